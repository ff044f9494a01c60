"""A part is narrowed to the numbers that can give its total, and none of those is lost."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthtab.core.cells import Cells
from synthtab.rules import Formula, Product, Sum, solved

SUM = Formula("t", Sum((("a", 1.0), ("b", 1.0))))
DIFFERENCE = Formula("t", Sum((("b", 2.0), ("a", -0.5)), 3.0))
PRODUCT = Formula("t", Product((("a", 1.0), ("b", 1.0))))
RATIO = Formula("t", Product((("b", 1.0), ("a", -1.0))))
SQUARE = Formula("t", Product((("b", 1.0), ("a", -2.0))))
INNER = Formula("s", Product((("a", 1.0), ("b", 1.0))))
OUTER = Formula("t", Sum((("s", 1.0), ("b", 1.0))))


def ends_of_a(formulas, **ranges):
    ranges = {"s": (-1e9, 1e9), **ranges}
    constraint = solved(
        "a", formulas, {n: tuple(np.array([r], float).T) for n, r in ranges.items()}
    )
    return constraint.low[0], constraint.high[0]


@pytest.mark.parametrize(
    ("formulas", "b", "t", "ends"),
    [
        ([SUM], (10, 20), (150, 150), (130, 140)),
        ([SUM], (12.5, 12.5), (150, 150), (137.5, 137.5)),
        ([DIFFERENCE], (10, 20), (3, 13), (20, 80)),
        ([PRODUCT], (2, 5), (100, 100), (20, 50)),
        ([RATIO], (10, 20), (2, 2), (5, 10)),
        ([SQUARE], (100, 400), (4, 4), (5, 10)),
        ([INNER, OUTER], (4, 4), (104, 104), (25, 25)),
        ([SUM], (np.nan, np.nan), (150, 150), (1, 1000)),
        ([SUM], (10, 20), (5000, 5000), (-np.inf, np.inf)),
    ],
)
def test_a_part_is_narrowed_to_what_can_give_the_total(formulas, b, t, ends):
    assert ends_of_a(formulas, a=(1, 1000), b=b, t=t) == pytest.approx(ends)


NUMBERS = st.integers(-(10**5), 10**5).filter(bool).map(lambda cents: cents / 100)


@given(
    st.sampled_from([[SUM], [DIFFERENCE], [PRODUCT], [RATIO], [SQUARE], [INNER, OUTER]]),
    NUMBERS,
    NUMBERS,
    st.sampled_from([0, 0.5, 2000]),
)
def test_no_number_that_gives_the_total_is_lost(formulas, a, b, margin):
    rows = {"a": Cells.of_numbers([a]), "b": Cells.of_numbers([b])}
    for formula in formulas:
        rows[formula.target] = Cells.of_numbers(formula.expression.value(rows))
    t = rows["t"].numbers[0]
    low, high = ends_of_a(formulas, a=(-1001, 1001), b=(b - margin, b + margin), t=(t, t))
    assert -1001 <= low <= a <= high <= 1001
