import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.codecs import FieldSupport, TableCodec, TensorCells
from synthtab.codecs.grids import Lattice, Monthly
from synthtab.core.cells import DAY, Cells
from synthtab.core.precision import Precision
from synthtab.core.records import from_json, to_json
from synthtab.rules import Constraint
from tests.making import codec_of, round_trip, table

N = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def field_of(numbers, times=(), **others):
    return codec_of(*table(times, x=numbers, **others)).columns["x"].fields[0]


def test_spikes_are_found_and_a_smooth_column_has_none(rng):
    smooth = rng.normal(500, 100, N).round()
    assert field_of(smooth).points == ()
    spiky = np.concatenate([smooth, [0] * 900, [999] * 40, [512] * 80])
    assert field_of(spiky).points == (0, 512, 999)


def test_each_common_value_of_a_short_list_is_a_state(rng):
    assert sorted(field_of(rng.integers(1, 8, N)).points) == [1, 2, 3, 4, 5, 6, 7]


def test_round_amounts_and_price_endings_get_grids(rng):
    amounts = rng.gamma(2, 9000, N)
    rounded = np.where(rng.random(N) < 0.4, amounts.round(-2), amounts.round(2))
    assert Lattice(100.0) in field_of(rounded).grids
    priced = np.where(rng.random(N) < 0.5, amounts.round() + 0.99, amounts.round(2))
    assert Lattice(1.0, 0.99) in field_of(priced).grids
    assert field_of(amounts.round(2)).grids == (Precision(2, 7),)


def test_month_ends_get_a_grid(rng):
    days = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(0, 30_000, N), "D")
    days = days.where(rng.random(N) < 0.7, days + pd.offsets.MonthEnd(0))
    seconds = (days - pd.Timestamp(0)).total_seconds()
    assert Monthly(-1) in field_of(seconds, ["x"]).grids


def test_a_copy_of_an_earlier_column_is_a_derived_value(rng):
    bill = rng.gamma(2, 300, N).round()
    paid = np.where(rng.random(N) < 0.3, bill, rng.gamma(2, 300, N).round(2))
    assert "bill" in map(str, field_of(paid, bill=bill).derived.values())


def test_a_percentage_of_the_rest_of_a_total_is_a_derived_value(rng):
    fare, fee = (rng.gamma(2, 12, N) * 2).round() / 2, rng.choice([1.3, 3.8], N)
    tip = np.where(rng.random(N) < 0.5, 0.2 * (fare + fee), rng.gamma(2, 2, N)).round(2)
    derived = field_of(tip, fare=fare, total=(fare + fee + tip).round(2)).derived
    assert {"0.2 * fare + 0.26", "0.2 * fare + 0.76"} <= set(map(str, derived.values()))


def test_a_column_of_nothing_but_derived_values_has_a_state_for_rows_without_one(rng):
    bill = rng.gamma(2, 300, N).round(2)
    field = codec_of(*table(bill=bill, x=bill)).columns["x"].field
    bills = TensorCells.of(Cells.of_numbers([np.nan, 1e9]), field, torch.device("cpu"))
    support = FieldSupport(field, {"bill": bills}, Constraint(), torch.zeros(2).double())
    assert field.derived
    assert not support.stuck.any()


SHAPES = {
    "integers": lambda rng, n: rng.poisson(300, n).astype(float),
    "cents": lambda rng, n: rng.lognormal(3, 2, n).round(2),
    "long floats": lambda rng, n: rng.normal(0, 1e-7, n),
    "huge": lambda rng, n: rng.normal(0, 1e30, n),
    "thousands": lambda rng, n: rng.integers(-500, 500, n) * 1000.0,
    "zeros and blanks": lambda rng, n: (
        rng.choice([0, np.nan, 1, 1], n) * rng.gamma(1, 9, n).round(1)
    ),
}


@settings(max_examples=40)
@given(st.sampled_from(sorted(SHAPES)), st.integers(30, 600), st.integers(0, 2**32))
def test_cells_survive_encoding_and_decoding(shape, size, seed):
    numbers = SHAPES[shape](np.random.default_rng(seed), size)
    field = field_of(numbers)
    decoded = round_trip(field, numbers)
    learned = ~field.withheld(numbers)
    np.testing.assert_allclose(decoded[learned], numbers[learned], rtol=1e-6)
    assert (np.isnan(decoded) == np.isnan(numbers)).all()


def test_a_codec_survives_json(rng):
    start = 19_000 * DAY + rng.integers(0, 900 * DAY, N)
    end = start + rng.integers(0, 4000, N)
    codec = codec_of(*table(["start", "end"], start=start, end=end, c=rng.choice(["a", "b"], N)))
    assert from_json(TableCodec, to_json(codec)) == codec
