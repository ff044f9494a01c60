"""A coordinate's residual: how far through the points of its place it lies."""

from functools import cached_property
from itertools import accumulate

import numpy as np

from synthtab.core.arrays import Array, Interpolation, constant, namespace
from synthtab.core.cells import NO_FIX, Floats
from synthtab.core.listing import Listing, Value
from synthtab.core.records import stored
from synthtab.rules import AnyRows

GRAIN = 2.0**-11  # degrees, or 54 m from south to north: nothing finer is stored or learned
MARGIN = 0.1  # of the residual, beyond each end of a line
REACH = 0.3  # the length of that margin, as a share of the outermost tile
DEGREES, SHARES = 1024.0, 2.0  # the room that each line has, when all are laid end to end

Tile = tuple[int, int, int]
"""Where it starts and ends, in grains, and how many subjects it holds."""
Line = tuple[Tile, ...]
"""Rising, and never overlapping."""

_NO_FIX = Listing(NO_FIX)


@stored("Tiles")
class Tiles:
    """A row's region is its value in the first of the `places` that lists it, or else the last.

    The first coordinate of a point has a line for each region, whose tiles are strips. The second
    has a line along each strip. The residual is the share of the line's subjects before the number.
    """

    places: tuple[tuple[str, tuple[Value, ...]], ...]
    lines: tuple[Line, ...]
    first: str | None = None  # of the second coordinate: the first one's column
    strips: tuple[tuple[int, ...], ...] = ()  # likewise: where each region's strips meet

    @property
    def sources(self) -> tuple[str, ...]:
        return *(name for name, _ in self.places), *filter(None, [self.first])

    @property
    def span(self) -> tuple[float, float]:
        starts, ends = zip(*((line[0][0], line[-1][1]) for line in self.lines), strict=True)
        return min(starts) * GRAIN, max(ends) * GRAIN

    def value(self, rows: AnyRows) -> Array:
        """Each row's line, or the only one. NaN where the first coordinate is missing."""
        region = self._region(rows)
        if self.first is None:
            return region
        first = rows[self.first].numbers
        xp, keys = namespace(first), DEGREES * region + first
        line = xp.searchsorted(constant(self._cuts, first), keys, side="right")
        is_fixed = (abs(first) <= 360) & (_NO_FIX.find_numbers(first) == len(NO_FIX))
        return xp.where(is_fixed, line + xp.zeros_like(first), np.nan)

    def residual(self, numbers: Array, value: Array) -> Array:
        return self._maps[0](DEGREES * value + numbers.clip(-400, 400)) - SHARES * value

    def restore(self, residual: Array, value: Array) -> Array:
        within = (residual + 0 * value).clip(1e-6 - MARGIN, 1 + MARGIN - 1e-6)
        return self._maps[1](SHARES * value + within) - DEGREES * value

    def _region(self, rows: AnyRows) -> Array:
        starts = list(accumulate((len(values) for _, values in self.places), initial=0))
        region = float(starts.pop())
        each = zip(self.places, self._listings, starts, strict=True)
        for (name, values), listing, start in reversed(list(each)):
            found = listing.find(rows[name])
            xp, numbers = namespace(found), rows[name].numbers
            region = xp.where(found < len(values), xp.zeros_like(numbers) + start + found, region)
        return region

    @cached_property
    def _listings(self) -> list[Listing]:
        return [Listing(values) for _, values in self.places]

    @cached_property
    def _cuts(self) -> Floats:
        """Between strips, and after each region's last."""
        each = (np.append(GRAIN * np.array(cuts), DEGREES / 2) for cuts in self.strips)
        return np.concatenate([DEGREES * region + cuts for region, cuts in enumerate(each)])

    @cached_property
    def _maps(self) -> tuple[Interpolation, Interpolation]:
        """From degrees to residuals and back, for all lines at once."""
        room = np.array([DEGREES, SHARES])
        knots = [_knots(line) + at * room for at, line in enumerate(self.lines)]
        degrees, shares = np.ascontiguousarray(np.concatenate(knots).T)
        return Interpolation(degrees, shares), Interpolation(shares, degrees)


def _knots(line: Line) -> Floats:
    """[knots, 2]: degrees and residuals. They are level across gaps, and past the margins."""
    starts, ends, counts = np.array(line, dtype=float).T
    edges = GRAIN * np.stack([starts, ends], axis=1).ravel()
    shares = (np.append(0, counts.cumsum()) / counts.sum()).repeat(2)[1:-1]
    low, high = (edges[[0, -1]] + REACH * (edges[[0, -1]] - edges[[1, -2]])).clip(-399, 399)
    before = [(-400, -MARGIN), (low, -MARGIN)]
    after = [(high, 1 + MARGIN), (400, 1 + MARGIN)]
    return np.array([*before, *zip(edges, shares, strict=True), *after])
