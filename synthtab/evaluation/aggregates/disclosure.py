"""Which figures may be shown, and how exactly."""

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats, Ints, headcount, ways_of

DOMINANT = (0.5, 0.85)  # the shares of a sum that one person may make, and two


def is_safe(values: Floats, people: Ints, min_count: int) -> bool:
    """Whether enough people stand behind the sum of these values, and no one or two dominate it."""
    filled = ~np.isnan(values)
    sizes, people = np.abs(values[filled]), people[filled]
    if headcount(people[sizes > 0] if sizes.any() else people) < min_count:
        return False
    parts = (np.sort(np.bincount(pd.factorize(way)[0], sizes))[::-1] for way in ways_of(people))
    return all((each[:2].cumsum() <= np.multiply(DOMINANT, sizes.sum())).all() for each in parts)


def rounded(value: float, scale: float) -> float:
    """To the third digit of `scale`, so that the gap between two sums spells out no one's cell."""
    return round(float(value), 2 - int(np.floor(np.log10(scale)))) if scale > 0 else float(value)


def fences(values: Floats, people: Ints, min_count: int) -> tuple[float, float] | None:
    """Round bounds, well outside the values that all but the few most extreme people have."""
    filled = ~np.isnan(values)
    ends = [_extreme(sign * values[filled], people[filled], min_count) for sign in (-1, 1)]
    low, high = -ends[0], ends[1]
    if not high > low:
        return None
    margin, digits = (high - low) / 4, -int(np.floor(np.log10((high - low) / 4)))
    return round(low - margin, digits), round(high + margin, digits)


def _extreme(values: Floats, people: Ints, min_count: int) -> float:
    """The highest value that `min_count` people reach."""
    reached = []
    for way in ways_of(people):
        highest = np.full(way.max(initial=0) + 2, -np.inf)
        np.maximum.at(highest, way, values)
        reached.append(np.sort(highest)[-min_count] if len(highest) > min_count else -np.inf)
    return float(min(reached))
