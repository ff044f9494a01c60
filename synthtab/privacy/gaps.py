"""How far apart a level's units lie in its order, from private releases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from synthtab.codecs.columns import Codec, Moment, Single
from synthtab.codecs.field import Field, Residual
from synthtab.codecs.grids import WEEKDAYS, Lattice, Monthly, grid_of
from synthtab.codecs.pace import Pace
from synthtab.codecs.quantile_map import QuantileMap
from synthtab.core.cells import DAY, Cells, Floats
from synthtab.privacy.fields import NUMBERS, CodecFinder, has_two_fields, precision_of
from synthtab.privacy.histograms import SCORES, Span, stretched
from synthtab.rules import Sum
from synthtab.rules.terms import previous_of
from synthtab.schema.domains import Domain
from synthtab.schema.kinds.time import Time

MOST_STEPS = 8
CLOSE, MONTH = DAY / 4, 28 * DAY
DAY_OF_MONTH = 0.25  # what its release costs, in parts
MOST_PARTS = NUMBERS + DAY_OF_MONTH
MOSTLY = 0.8
REACH = 1.5  # times the longest gap that was seen between two times of a row
# Of a pace. It begins below zero, so that a row may fall on the day of the last.
EXPONENTIAL = QuantileMap.through(-np.log(ndtr(-SCORES)) - 0.01, SCORES)


def find_order_codec(
    finder: CodecFinder, cells: Cells, domain: Domain, gaps: Floats, depth: int, pace: Pace | None
) -> Codec:
    """For the column that orders a level. No unit may have more than one of the `gaps`."""
    found = replace(Gaps.find(finder, gaps, previous_of(finder.column.name)), pace=pace)
    # The first unit of a group may lie anywhere from the last of the group before.
    found = replace(found, are_regular=depth == 1 and bool(found.steps) and not found.quantile_map)
    # A history that keeps a pace would leap to a common date, however far off that is.
    finder = replace(finder, has_point_masses=not pace)
    codec = finder.codec(cells, domain, whole=has_two_fields(finder.column) and found.are_close)
    is_monthly = isinstance(codec, Moment) and not codec.clock and found.usual_step >= MONTH
    if is_monthly and (grid := _day_of_month(finder, cells.numbers)):
        return Moment(found.by_months(codec.fields[0], grid), None)
    return found.in_codec(codec)


def find_following_codec(
    finder: CodecFinder, codec: Codec, earlier: str, gaps: Floats, since: Span, domain: Domain
) -> Codec:
    """For a time that comes after an `earlier` one, whose span is `since`."""
    found, field = Gaps.find(finder, gaps, earlier), codec.fields[0]
    lengths = *found.steps, *([found.quantile_map.number(SCORES[-1])] if found.quantile_map else ())
    if not (lengths and codec.span and isinstance(codec, Moment)):
        return codec
    found = replace(found, are_regular=not found.quantile_map)
    found = replace(found, reach=(0.0, REACH * max(lengths)))
    ends = min(codec.span[0], since[0]), max(codec.span[1], since[1] + max(lengths))
    span = max(ends[0], domain.low), float(min(ends[1], domain.high))
    # It would leap to a common date, however far off that is.
    field = replace(field, points=(), grids=WEEKDAYS, span=span, quantile_map=_even(span, DAY))
    if codec.clock and found.are_close:
        precision, grid = precision_of(finder.column)
        return found.in_codec(Single(replace(field, grids=(grid,), precision=precision)))
    return found.in_codec(replace(codec, date=field))


@dataclass(frozen=True)
class Gaps:
    """From `previous(x)` to x, or from one time of a row to a later one."""

    previous: str
    steps: tuple[float, ...]  # the commonest, first
    quantile_map: QuantileMap | None  # of the others
    are_regular: bool = False  # if so none lies beyond the steps: a jump would cut a series short
    pace: Pace | None = None  # its end is still to be set
    reach: Span | None = None  # of the others, if it is less than the column's span allows

    @classmethod
    def find(cls, finder: CodecFinder, gaps: Floats, previous: str) -> Self:
        column = finder.column
        unit = DAY if isinstance(column.format, Time) and not has_two_fields(column) else 1
        finder = replace(finder, column=replace(column, name=f"gaps of {column.name}"))
        field = finder.amounts(Cells.of_numbers(gaps / unit))
        steps = unit * field.point_masses[field.point_masses >= 0][:MOST_STEPS]
        if scale := field.quantile_map:
            scale = QuantileMap.through(unit * np.array(scale.numbers), np.array(scale.scores))
        return cls(previous, tuple(steps.tolist()), scale)

    @property
    def usual_step(self) -> float:
        """The commonest other than none; NaN if there is no such."""
        return next(filter(None, self.steps), np.nan)

    @property
    def are_close(self) -> bool:
        """Whether times follow each other within hours, so that a date says little."""
        median = self.quantile_map.number(0.0) if self.quantile_map else np.nan
        return bool(np.fmin(self.usual_step, median) < CLOSE)

    def in_codec(self, codec: Codec) -> Codec:
        if isinstance(codec, Single):
            return Single(self.added_to(codec.field))
        if not codec.clock:
            return Moment(self.added_to(codec.date), None)
        days = replace(self, steps=(0.0, *(step // DAY * DAY for step in self.steps)))
        clocks = Gaps(self.previous, tuple(step % DAY for step in self.steps), None)
        return Moment(days.added_to(codec.date), clocks.added_to(codec.clock))

    def added_to(self, field: Field) -> Field:
        """The common gaps become derived values, and the others a residual."""
        if not field.span:
            return field
        last, (low, high) = Sum(((self.previous, 1.0),)), field.span
        derived = (replace(last, constant=step) for step in dict.fromkeys(self.steps))
        field = replace(field, points=(*derived, *field.points))
        # A residual bounds its number, in whichever view that is drawn.
        step, residuals = field.precision.step(np.array([high]))[0], []
        if self.are_regular:
            residuals.append(Residual(last, _even(self.steps, step / 2)))
        elif self.quantile_map:
            reach = self.reach or (low - high, high - low)
            residuals.append(Residual(last, stretched(self.quantile_map, *reach)))
        if self.pace and field.quantile_map and not self.are_regular:
            end = min(high, float(field.quantile_map.number(SCORES[-1]))) + step
            residuals.insert(0, Residual(replace(self.pace, end=end), EXPONENTIAL))
        return replace(field, residuals=tuple(residuals)) if field.grids else field

    def by_months(self, field: Field, grid: Monthly) -> Field:
        """Months differ in length, so no step is exact, and a residual is rounded to the grid."""
        if not field.span:
            return field
        gaps = *self.steps, *(self.quantile_map.numbers if self.quantile_map else ())
        lengths = min(gaps) - 3 * DAY, max(gaps) + 3 * DAY
        months = replace(self, steps=lengths, quantile_map=_even(lengths, 0), pace=None)
        field = replace(field, grids=(grid,), quantile_map=_even(field.span, MONTH / 2))
        return replace(months.added_to(field), points=())


def _even(numbers: Sequence[float], margin: float) -> QuantileMap:
    low, high = min(numbers) - margin, max(numbers) + margin
    inner = np.interp(ndtr(SCORES[1:-1]), [0, 1], [low, high])
    return QuantileMap.through(np.array([low, *inner, high]), SCORES)


def _day_of_month(finder: CodecFinder, dates: Floats) -> Monthly | None:
    """The first or the last, if most dates fall on it."""
    grids = Monthly(0), Monthly(-1), Lattice(DAY)
    exact = np.bincount(grid_of(grids, dates[~np.isnan(dates)]), minlength=len(grids))
    share = DAY_OF_MONTH * finder.part
    counts = finder.accountant.counts("frequencies", finder.column.name, exact, share)
    shares = zip(grids[:2], counts > MOSTLY * counts.clip(min=1).sum(), strict=False)
    return next((grid for grid, is_usual in shares if is_usual), None)
