import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.codecs import hide_rare_labels
from synthtab.codecs.quantile_map import QuantileMap
from synthtab.core.cells import DAY
from synthtab.core.records import to_json
from synthtab.sampling import sample
from tests.making import codec_of, strangers, table, untrained


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def stored_numbers(codec):
    text = json.dumps(to_json(codec))
    return {float(number) for number in re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", text)}


def test_a_rare_label_gives_way_to_one_that_suits_the_row(rng):
    code = rng.integers(0, 12, 900)
    city, state = [f"C{c}" for c in code], [f"S{c // 3}" for c in code]
    city[:40] = [f"hamlet {i // 4}" for i in range(40)]
    rows, _ = table(city=city, state=state)
    hidden = hide_rare_labels(rows, strangers(rows), 5, rng)
    assert list(hidden["state"].labels) == state
    assert list(hidden["city"].labels[40:]) == city[40:]
    assert [f"S{int(name[1:]) // 3}" for name in hidden["city"].labels] == state


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_no_rare_value_becomes_common_by_being_copied(seed):
    rng = np.random.default_rng(seed)
    product = rng.integers(0, 150, 700)
    variant = 2 * np.maximum(product, 12) + (product % 15 == 0) * rng.integers(0, 2, 700)
    rows, measures = table(
        code=[f"P{p}" for p in product], name=[f"N{v}" for v in variant], price=variant * 1.5
    )
    codec = codec_of(hide_rare_labels(rows, strangers(rows), 5, rng), measures)
    for name, column in codec.columns.items():
        for value in (*column.field.labels, *column.field.point_masses.tolist()):
            assert (rows[name].find([value]) == 0).sum() >= 5


def test_subjects_are_counted_not_rows(rng):
    subjects = np.concatenate([np.arange(300) % 4, np.arange(4, 304)])
    rows, measures = table(
        label=["regulars"] * 300 + ["others"] * 300,
        amount=np.concatenate([[777.25] * 300, rng.gamma(2, 400, 300).round(2)]),
    )
    codec = codec_of(rows, measures, subjects=subjects)
    assert "regulars" not in json.dumps(to_json(codec))
    assert 777.25 not in stored_numbers(codec)


@settings(max_examples=30)
@given(st.integers(12, 3000), st.integers(0, 2**32))
def test_no_knot_is_anybodys_number_or_moves_with_the_extremes(size, seed):
    numbers = np.sort(np.random.default_rng(seed).lognormal(0, 2, size))
    quantile_map = QuantileMap.fit(numbers, np.arange(size), 5)
    numbers[-4:] *= 1000
    numbers[:4] -= 1000
    assert QuantileMap.fit(numbers, np.arange(size), 5) == quantile_map
    assert quantile_map is None or not set(quantile_map.numbers) & set(numbers)


def test_tails_stay_long_and_no_rows_pile_on_a_cap(rng):
    numbers = rng.lognormal(10, 1, 3000).round()
    codec = codec_of(*table(x=numbers))
    assert not {numbers.min(), numbers.max()} & stored_numbers(codec)
    network, generator = untrained(codec)
    top = np.sort(sample(network, codec, 20_000, generator)["x"].numbers)[-20:]
    assert len(set(top)) == 20
    assert top[0] > np.quantile(numbers, 0.99)


def test_an_extreme_that_many_share_is_kept(rng):
    codec = codec_of(*table(x=np.minimum(rng.gamma(2, 300, 3000).round(), 1500)))
    assert codec.columns["x"].field.span[1] == 1500


def test_a_quasi_identifier_keeps_no_exact_value_however_common(rng):
    born = np.concatenate([rng.integers(0, 9000, 600), [4321] * 400]) * DAY
    rows, measures = table(["born"], born=born)
    assert 4321 * DAY in stored_numbers(codec_of(rows, measures))
    assert 4321 * DAY not in stored_numbers(codec_of(rows, measures, quasi=["born"]))
