"""A column's states, from what was declared and from private releases. Nothing else is read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from synthtab.codecs.columns import Codec, Moment, Single
from synthtab.codecs.field import Field
from synthtab.codecs.grids import WEEKDAYS, Grid, Lattice
from synthtab.codecs.quantile_map import QuantileMap
from synthtab.core.cells import DAY, Cells, Floats, Value
from synthtab.core.precision import FULL_DIGITS, Precision
from synthtab.privacy.accounting import Accountant
from synthtab.privacy.histograms import Histogram, Span, stretched
from synthtab.privacy.quantiles import ERAS, FAINT, MAGNITUDES, QuantileSearch
from synthtab.schema import Column
from synthtab.schema.domains import Domain
from synthtab.schema.kinds.number import Number
from synthtab.schema.kinds.seconds import TimeOfDay
from synthtab.schema.kinds.time import Time

# What each release costs, in parts.
VALUES, RANGE, QUANTILES = 1.0, 0.5, 1.0
MOST_POINT_MASSES = 40
STANDING_OUT = 4  # times the usual count
NUMBERS = VALUES + RANGE + QUANTILES
WHOLE = Precision(0, FULL_DIGITS)
ANYWHERE, ONE_DAY = (-np.inf, np.inf), (0, DAY - 1e-6)


@dataclass(frozen=True)
class CodecFinder:
    """Finds the states of one column. `part` is the share of the budget that one part costs."""

    accountant: Accountant
    column: Column
    part: float
    has_point_masses: bool = True

    @staticmethod
    def most_parts(column: Column) -> float:
        return VALUES if column.measure == "category" else (1 + has_two_fields(column)) * NUMBERS

    def codec(self, cells: Cells, domain: Domain, *, whole: bool = False) -> Codec:
        """With `whole`, a time is one number, and not a date and a time of day."""
        fmt = self.column.format
        precision, grid = precision_of(self.column)
        if whole or domain.values is not None or not isinstance(fmt, Time):
            within = ONE_DAY if isinstance(fmt, TimeOfDay) else ANYWHERE
            return Single(self._field(cells, domain, precision, [grid], within=within))
        dates, *_, clocks = Moment(Field(), Field()).split(cells)
        days = replace(domain, low=np.floor(domain.low / DAY) * DAY, named=())
        date = self._field(dates, days, WHOLE, [*WEEKDAYS], DAY)
        if not has_two_fields(self.column):
            return Moment(date, None)
        finder = replace(self, has_point_masses=True)
        clock = finder._field(clocks, Domain(named=(None,)), precision, [grid], within=ONE_DAY)
        return Moment(date, clock)

    def count(self, cells: Cells, named: Iterable[Value]) -> Codec:
        """Of how many units parents have. If nothing can be released, each gets one."""
        values = dict.fromkeys((*self._common(cells), *named))
        masses = tuple(value for value in values if isinstance(value, float) and value >= 1)
        rest, share = cells.numbers[~np.isin(cells.numbers, masses)], (NUMBERS - VALUES) * self.part
        # One release, of bins that double in width. Finer ones would lose the long tail.
        powers = np.log2(rest).astype(np.int64)
        if not (common := self.accountant.common("ranges", self.column.name, powers, share)):
            return count_codec(masses, None)
        ends = np.arange(min(common), max(common) + 2)
        counts = np.array([common.get(power, 1.0) for power in ends[:-1]])
        return count_codec(masses, Histogram(2.0**ends - 0.5, counts).quantile_map())

    def amounts(self, cells: Cells) -> Field:
        """Of numbers that are as fine as the column's, and may be of any size."""
        precision, grid = precision_of(self.column)
        finder = replace(self, column=replace(self.column, format=Number()))
        return finder._field(cells, Domain(), precision, [grid])

    def _field(
        self,
        cells: Cells,
        domain: Domain,
        precision: Precision,
        grids: list[Grid],
        step: float = 0,
        within: tuple[float, float] = ANYWHERE,
    ) -> Field:
        """`step` is how far apart the numbers are, if that is more than their precision says.

        All of the domain can be drawn, while `within` only says where to look for the numbers.
        """
        limits = np.array([domain.low, domain.high])
        low = precision.round_up(limits.clip(*within))[0]
        high = precision.round_down(limits.clip(*within))[1]
        numbers = precision.round(cells.numbers).clip(low, high)
        found = domain.values
        if found is None:
            found = self._common(Cells(numbers, cells.labels))
        values = dict.fromkeys((*found, *domain.named))
        labels = tuple(value for value in values if not isinstance(value, float))
        masses = tuple(value for value in values if isinstance(value, float))
        field = Field(labels, masses, precision=precision)
        if domain.values is None and self.column.measure != "category":
            rest = numbers[~np.isnan(numbers) & ~np.isin(numbers, masses)]
            if quantile_map := self._quantile_map(rest, masses, (low, high), precision):
                half = np.maximum(precision.step(limits), step) / 2
                quantile_map = stretched(quantile_map, *(limits + half * [-1, 1]))
                field = replace(field, grids=tuple(grids), quantile_map=quantile_map)
                masses += quantile_map.numbers[0] - step / 2, quantile_map.numbers[-1] + step / 2
        if not masses:
            return replace(field, labels=labels or (None,))
        return replace(field, span=(float(max(min(masses), low)), float(min(max(masses), high))))

    @property
    def _parts_for_values(self) -> float:
        return VALUES

    def _common(self, cells: Cells) -> tuple[Value, ...]:
        """Every common label. Of many common numbers, only those that stand out."""
        keys, values = cells.factorise()
        released = self.accountant.common(
            "common values", self.column.name, keys, self._parts_for_values * self.part
        )
        # The keys are places among all values, so they must not settle the order of ties.
        counts = {values[key]: count for key, count in released.items()}
        ranked = sorted(counts, key=lambda value: (-counts[value], repr(value)))
        numbers = [value for value in ranked if isinstance(value, float) and self.has_point_masses]
        if len(numbers) > MOST_POINT_MASSES:
            usual = np.median([counts[number] for number in numbers])
            numbers = [n for n in numbers[:MOST_POINT_MASSES] if counts[n] > STANDING_OUT * usual]
        return tuple(value for value in ranked if value in numbers or not isinstance(value, float))

    def _quantile_map(
        self, numbers: Floats, masses: Sequence[float], limits: Span, precision: Precision
    ) -> QuantileMap | None:
        """Of the numbers that are none of the point masses."""
        search, start = QuantileSearch(self.accountant, self.column.name, numbers, precision), None
        if not np.isfinite(limits).all():
            edges = ERAS if self.column.measure == "time" else MAGNITUDES
            if not (start := search.common_bins(edges, RANGE * self.part)):
                return None
            span = np.clip(start.span, *limits)
            # A tail may go on for one more bin, but a number's does not cross zero.
            low, high = span if edges is ERAS else np.outer(span, [1 / 4, 4])
            limits = max(np.min(low), limits[0]), min(np.max(high), limits[1])
        bulk, fine = search.histograms(start, limits, QUANTILES * self.part)
        return (fine if fine.strength >= FAINT else bulk).quantile_map()


def count_codec(masses: tuple[float, ...], scale: QuantileMap | None) -> Codec:
    if not scale:
        masses = masses or (1.0,)
        return Single(Field(points=masses, span=(min(masses), max(masses))))
    ends = *masses, scale.numbers[0] + 0.5, scale.numbers[-1] - 0.5
    return Single(Field((), masses, (WHOLE,), WHOLE, (min(ends), max(ends)), scale))


def has_two_fields(column: Column) -> bool:
    return isinstance(column.format, Time) and column.format.clock is not None


def precision_of(column: Column) -> tuple[Precision, Grid]:
    """As fine as the column's spelling is."""
    fmt = column.format
    if isinstance(fmt, Number):
        decimals = fmt.decimals[-1] if fmt.rounded else FULL_DIGITS
        is_scientific = fmt.exponent is not None and fmt.exponent.always
        precision = Precision(decimals, FULL_DIGITS - (fmt.rounded and decimals > 0))
        precision = Precision(300, min(decimals + 1, FULL_DIGITS)) if is_scientific else precision
        return precision, precision
    clock = getattr(fmt, "clock", None)
    decimals = min(clock.fractions[-1], 3) if clock else 0
    precision = Precision(decimals, FULL_DIGITS - (decimals > 0))
    return precision, Lattice(60) if clock and not clock.seconds else precision
