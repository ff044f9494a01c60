"""Which numbers a part may take if the totals that follow from it are to lie in given ranges.

Interval arithmetic carries ranges forward through the formulas. Stretches of the part's own range
that cannot reach a total are then shaved off both ends, so no number that can is ever lost.
"""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from synthtab.core.cells import Bools, Floats
from synthtab.rules.formula import FLOAT_SLACK, Formula
from synthtab.rules.rule import Constraint
from synthtab.rules.terms import Product, Sum

SHAVINGS = 100  # about every second one gains a bit

Range = tuple[Floats, Floats]
"""For each row, the least and the greatest that a number can be. NaN where it is no number."""


@np.errstate(all="ignore")
def solved(part: str, formulas: Sequence[Formula], ranges: Mapping[str, Range]) -> Constraint:
    """`formulas` are in the order of drawing, and `ranges` has all their columns.

    A row that no number can save is not limited: its fault lies in other cells.
    """
    ends = np.stack(ranges[part])
    steps = ends[::-1] / 2 - ends / 2
    for _ in range(SHAVINGS):
        moved = ends + steps
        stretches = np.minimum(ends, moved), np.maximum(ends, moved)
        is_lost = _are_hopeless(formulas, {**ranges, part: stretches})
        ends, steps = np.where(is_lost, moved, ends), np.where(is_lost, steps, steps / 2)
        if not (ends[0] <= ends[1]).any():
            break
    return Constraint(*ends).only(ends[0] <= ends[1])


def _are_hopeless(formulas: Sequence[Formula], ranges: dict[str, Range]) -> Bools:
    misses = []
    for formula in formulas:
        (low, high), (least, most) = _reach(formula, ranges), ranges[formula.target]
        misses.append((low > most) | (high < least))
        ranges[formula.target] = np.fmax(low, least), np.fmin(high, most)
    return reduce(np.logical_or, misses)


def _reach(formula: Formula, ranges: Mapping[str, Range]) -> Range:
    """The range of the target, by those of its parts."""
    expression = formula.expression
    if isinstance(expression, Sum):
        terms = [_scaled(ranges[name], weight) for name, weight in expression.terms]
    else:
        terms = [_product(expression, ranges)]
    offset = expression.constant if isinstance(expression, Sum) else 0.0
    low = reduce(np.add, (end - FLOAT_SLACK * np.abs(end) for end, _ in terms))
    high = reduce(np.add, (end + FLOAT_SLACK * np.abs(end) for _, end in terms))
    return low + (offset - formula.slack), high + (offset + formula.slack)


def _product(product: Product, ranges: Mapping[str, Range]) -> Range:
    factors = []
    for name, power in product.terms:
        factors += [ranges[name] if power > 0 else _inverse(*ranges[name])] * round(abs(power))
    for name, weight in product.rates:
        low, high = _scaled(ranges[name], weight)
        factors.append((1 + low, 1 + high))
    return _scaled(reduce(_times, factors), product.constant)


def _scaled(ends: Range, weight: float) -> Range:
    low, high = ends if weight >= 0 else ends[::-1]
    return weight * low, weight * high


def _inverse(low: Floats, high: Floats) -> Range:
    has_zero = (low <= 0) & (high >= 0)
    return np.where(has_zero, -np.inf, 1 / high), np.where(has_zero, np.inf, 1 / low)


def _times(first: Range, second: Range) -> Range:
    corners = [one * other for one in first for other in second]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)
