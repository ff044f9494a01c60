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
from synthtab.privacy.fields import NUMBERS, RANGE, WHOLE, CodecFinder, count_codec
from synthtab.privacy.histograms import Span
from synthtab.privacy.quantiles import ERAS, FAINT, POWERS, QuantileSearch
from synthtab.schema import Column

# What each release costs, in parts. Histograms take what a number has left.
LABELS, POINT_MASSES = 2.5, 0.5
WIDE_ERAS: Floats = ERAS[::6]
WIDE_MAGNITUDES: Floats = np.concatenate([-POWERS[::-2], [0], POWERS[::2]])
BESIDE_MASSES = 5.0  # the strength that free numbers need in a column that may well have none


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
        search, start = QuantileSearch(self.accountant, self.column.name, numbers, precision), None
        left = NUMBERS - POINT_MASSES
        if not np.isfinite(limits).all():
            edges = WIDE_ERAS if self.column.measure == "time" else WIDE_MAGNITUDES
            start, left = search.common_bins(edges, RANGE * self.part), left - RANGE
            if not (marks := [*(start.span if start else ()), *filter(np.isfinite, masses)]):
                return None
            low, high = self._around(min(marks), max(marks))
            limits = max(low, limits[0]), min(high, limits[1])
        _, fine = search.histograms(start, limits, left * self.part)
        is_clear = fine.strength >= (BESIDE_MASSES if masses else FAINT)
        return fine.quantile_map() if is_clear else None

    def _around(self, low: float, high: float) -> Span:
        """One more wide bin on each side, and for numbers all the way to zero."""
        if self.column.measure == "time":
            era = WIDE_ERAS[1] - WIDE_ERAS[0]
            return low - era, high + era
        return min(16 * low, 0), max(16 * high, 16 * (high >= 0))
