"""Which columns are drawn first, and what the later ones are drawn from."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.codecs.grids import Lattice
from synthtab.rules import ResidualSearch
from synthtab.rules.search.lineup import WORTH_WHILE, lined_up
from tests.making import codec_of, table


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def houses(rng, count):
    """A district, which has the most labels, shapes twenty features. A serial shapes nothing."""
    district = rng.integers(0, 12, count)
    is_typical = rng.random((20, count)) < 0.7
    typical = rng.integers(0, 3, (20, 12))[:, district]
    features = np.where(is_typical, typical, rng.integers(0, 3, (20, count))).astype(str)
    columns = {f"feature {i}": cells for i, cells in enumerate(features)}
    return table(serial=rng.random(count).round(3), **columns, district=district.astype(str))


def test_with_few_rows_the_column_that_tells_most_comes_first(rng):
    order = list(codec_of(*houses(rng, 600)).columns)
    assert (order[0], order[-1]) == ("district", "serial")


def test_with_many_rows_the_columns_with_the_fewest_values_come_first(rng):
    assert list(codec_of(*houses(rng, 4500)).columns)[-2:] == ["district", "serial"]


def test_monthly_balances_are_drawn_in_the_order_that_they_came_about(rng):
    columns, balance = {}, rng.lognormal(9, 1, 2000).round()
    for month in range(4):
        paid = (balance * rng.lognormal(-3, 0.3, 2000)).round()
        columns |= {f"balance {month}": balance, f"paid {month}": paid}
        balance = balance - paid + rng.exponential(30, 2000).round()
    rows, measures = table(**dict(reversed(columns.items())))
    best = ResidualSearch(rows, measures, ()).best
    for month in (1, 2, 3):
        assert str(best[f"balance {month}"]) == f"`balance {month - 1}` - `paid {month - 1}`"


@settings(max_examples=40)
@given(st.lists(st.tuples(*[st.sampled_from("abcde")] * 2, st.floats(0.3, 3)), max_size=12))
def test_no_order_of_a_few_columns_gains_much_more_than_the_one_found(links):
    options = {
        name: sorted(((g, (b,)) for a, b, g in links if a == name != b), reverse=True)
        for name in "abcde"
    }

    def gained(order):
        return sum(
            max((gain for gain, (source,) in options[name] if source in order[:place]), default=0)
            for place, name in enumerate(order)
        )

    found = lined_up(options, {"a": ["e"]})
    assert sorted(found) == list("abcde")
    assert found.index("e") < found.index("a")
    allowed = (each for each in permutations("abcde") if each.index("e") < each.index("a"))
    assert gained(found) >= max(map(gained, allowed)) - WORTH_WHILE - 1e-9


def test_a_smooth_residual_gives_no_derived_values(rng):
    x = rng.normal(0, 5, 3000).round(2)
    codec = codec_of(*table(x=x, y=(x + rng.normal(0, 0.5, 3000)).round(2)))
    assert max(len(column.field.derived) for column in codec.columns.values()) <= 1
    assert any(column.field.residuals for column in codec.columns.values())


def test_a_fee_that_recurs_among_cents_is_still_a_derived_value(rng):
    price = rng.lognormal(4, 0.5, 3000).round(2)
    fee = np.where(rng.random(3000) < 0.3, 2.95, rng.normal(4, 0.5, 3000))
    codec = codec_of(*table(price=price, total=(price + fee).round(2)))
    derived = [each for column in codec.columns.values() for each in column.field.derived.values()]
    assert [abs(each.constant) for each in derived] == [2.95]


def test_a_meter_that_reads_in_fifths_is_drawn_as_a_residual_on_its_own_grid(rng):
    power = rng.gamma(2, 0.6, 4000).round(3)
    current = (5 * (4.2 * power + rng.normal(0.2, 0.12, 4000))).round() / 5
    rows, measures = table(power=power, current=current)
    field = codec_of(rows, measures, rules=()).columns["current"].field
    assert field.residuals
    assert not field.derived
    assert len(field.points) < 5
    assert field.grids[-1] == Lattice(0.2)


def test_one_year_is_never_a_multiple_of_another(rng):
    built = rng.integers(1880, 2000, 3000)
    rebuilt = built + np.where(rng.random(3000) < 0.5, 0, rng.geometric(0.05, 3000))
    codec = codec_of(*table(built=built, rebuilt=rebuilt))
    derived = [str(e) for column in codec.columns.values() for e in column.field.derived.values()]
    assert not [each for each in derived if "*" in each]
