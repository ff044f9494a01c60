"""Rounding agrees with decimal arithmetic over the whole range of a float."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.precision import Precision


def exactly(number, precision, rounding):
    written = Decimal(repr(number))
    exponent = max(-precision.decimals, written.adjusted() + 1 - precision.digits)
    return float(written.quantize(Decimal(1).scaleb(exponent), rounding, Context(prec=700)))


@pytest.mark.parametrize(
    ("precision", "number", "down", "up"),
    [
        (Precision(0, 1), 9.73, 9, 10),
        (Precision(0, 1), -9.73, -10, -9),
        (Precision(0, 2), 997, 990, 1000),
        (Precision(3, 2), 0.0997, 0.099, 0.1),
        (Precision(2, 5), 0.001, 0, 0.01),
        (Precision(310, 3), 2.234e-308, 2.23e-308, 2.24e-308),
        (Precision(0, 2), 9.97e305, 9.9e305, 1e306),
    ],
)
def test_rounding_to_one_side_takes_the_nearest_number_there(precision, number, down, up):
    assert precision.round_down(np.array([number])) == down
    assert precision.round_up(np.array([number])) == up


@settings(max_examples=400)
@given(
    st.integers(-(10**9), 10**9) | st.integers(99_000, 101_000),
    st.integers(-12, 3) | st.integers(-305, 295),
    st.builds(Precision, st.sampled_from([0, 1, 2, 6, 30, 324]), st.integers(1, 12)),
)
def test_rounding_to_one_side_agrees_with_decimals(mantissa, exponent, precision):
    number = float(f"{mantissa}e{exponent}")
    assert precision.round_down(np.array([number])) == exactly(number, precision, ROUND_FLOOR)
    assert precision.round_up(np.array([number])) == exactly(number, precision, ROUND_CEILING)


@given(st.lists(st.tuples(st.integers(-999, 999), st.integers(-320, 305)), min_size=1))
def test_numbers_of_any_size_are_unchanged_at_their_own_precision(parts):
    numbers = np.array([float(f"{mantissa}e{exponent}") for mantissa, exponent in parts])
    assert (Precision.of(numbers).round(numbers) == numbers).all()
