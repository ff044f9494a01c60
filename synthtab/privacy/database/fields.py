"""A column's states on a small share of the budget, as a database has many columns to pay for.

Few narrow bins would pass a threshold then. So wide ones only show where to look, and histograms,
which need no threshold, do the rest.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from synthtab.codecs.columns import Codec
from synthtab.codecs.quantile_map import QuantileMap
from synthtab.core.cells import Cells, Floats, Value
from synthtab.core.precision import Precision
from synthtab.privacy.fields import NUMBERS, WHOLE, CodecFinder, Span, count_codec
from synthtab.privacy.quantiles import (
    BINS,
    ERAS,
    MOST_ROUNDS,
    POWERS,
    find_range,
    first_cuts,
    fullest,
    histogram,
    through,
)
from synthtab.schema import Column

# What each release costs, in parts. The last histogram takes what a number has left.
LABELS, POINT_MASSES, RANGE, ROUND = 2.5, 0.5, 0.5, 0.25
WIDE_ERAS: Floats = ERAS[::6]
WIDE_MAGNITUDES: Floats = np.concatenate([-POWERS[::-2], [0], POWERS[::2]])
FEWEST_BINS, CROWDED = 6, 0.35
CLEAR, FAINT, FULL = 2.5, 1.2, 6.0  # in deviations of the noise: the numbers in a bin
BESIDE_MASSES = 5.0  # the same, of free numbers in a column that may well have none


class ThriftyFinder(CodecFinder):
    @staticmethod
    def most_parts(column: Column) -> float:
        return LABELS if column.measure == "category" else CodecFinder.most_parts(column)

    def count(self, cells: Cells, named: Iterable[Value]) -> Codec:
        """A parent may have no children."""
        values = dict.fromkeys((*self._common(cells), *named))
        masses = tuple(value for value in values if isinstance(value, float) and value >= 0)
        rest = cells.numbers[~np.isin(cells.numbers, masses)]
        limits = float(0 in masses), np.inf
        return count_codec(masses, self._quantile_map(rest, masses, limits, WHOLE))

    @property
    def _parts_for_values(self) -> float:
        return LABELS if self.column.measure == "category" else POINT_MASSES

    def _quantile_map(
        self, numbers: Floats, masses: Sequence[float], limits: Span, precision: Precision
    ) -> QuantileMap | None:
        span, left = limits, NUMBERS - POINT_MASSES
        if not np.isfinite(limits).all():
            if not (found := self._whereabouts(numbers, masses)):
                return None
            span, left = (max(found[0], limits[0]), min(found[1], limits[1])), left - RANGE
        cuts = first_cuts(*span, precision, FEWEST_BINS)
        for _ in range(MOST_ROUNDS - 1):
            left -= ROUND
            edges, counts = self._histogram(numbers, cuts, precision, ROUND)
            counts = np.where(counts > CLEAR * self._noise(ROUND), counts, 0)
            if not counts.any():
                break
            bins = np.clip(counts.sum() // (FULL * self._noise(left)), FEWEST_BINS, BINS)
            cuts = _closer(edges, counts, int(bins)).clip(*span)
            is_divisible = np.diff(edges) > 1.5 * precision.step(edges[1:])
            if counts[is_divisible].max(initial=0) < CROWDED * counts.sum():
                break
        edges, counts = self._histogram(numbers, cuts, precision, left)
        edges = _widened(edges, counts).clip(min(span[0], edges[0]), max(span[1], edges[-1]))
        first, end = fullest(counts - FAINT * (noise := self._noise(left)))
        counts = counts[first:end].clip(min=noise / 10)
        if counts.sum() < (BESIDE_MASSES if masses else CLEAR + 1) * noise * np.sqrt(len(counts)):
            return None
        return through(edges[first : end + 1], np.append(0, counts.cumsum() / counts.sum()))

    def _whereabouts(self, numbers: Floats, masses: Sequence[float]) -> Span | None:
        """The wide bins that hold many numbers or a point mass, and one more on each side."""
        edges = WIDE_ERAS if self.column.measure == "time" else WIDE_MAGNITUDES
        found = find_range(self.accountant, self.column.name, numbers, edges, RANGE * self.part)
        if not (marks := [*(found or ()), *masses]):
            return None
        low, high = min(marks), max(marks)
        if self.column.measure == "time":
            return low - (edges[1] - edges[0]), high + (edges[1] - edges[0])
        return min(16 * low, 0), max(16 * high, 16 * (high >= 0))

    def _histogram(
        self, numbers: Floats, cuts: Floats, precision: Precision, parts: float
    ) -> tuple[Floats, Floats]:
        looked_at = self.accountant, self.column.name, numbers
        return histogram(*looked_at, cuts, precision, parts * self.part)

    def _noise(self, parts: float) -> float:
        return self.accountant.noise_for(parts * self.part)


def _closer(edges: Floats, counts: Floats, bins: int) -> Floats:
    """Cuts into equal parts of what was counted, and on each side a bin for what was too faint."""
    first, *_, last = np.flatnonzero(counts)[[0, -1]]
    below = np.append(0, counts[first : last + 1].cumsum() / counts.sum())
    cuts = np.interp(np.linspace(0, 1, bins + 1), below, edges[first : last + 2])
    return np.concatenate([[2 * cuts[0] - cuts[1]], cuts, [2 * cuts[-1] - cuts[-2]]])


def _widened(edges: Floats, counts: Floats) -> Floats:
    """An outer bin that holds much has caught numbers from beyond it, and so reaches further."""
    if len(counts) < 3:
        return edges
    low, high = (edges[-2] - edges[1]) * counts[[0, -1]] / max(counts[1:-1].clip(min=0).sum(), 1)
    return np.array([min(edges[0], edges[1] - low), *edges[1:-1], max(edges[-1], edges[-2] + high)])
