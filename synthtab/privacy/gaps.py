"""How far apart a level's units lie in its order, from private releases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from synthtab.codecs.columns import Codec, Moment, Single
from synthtab.codecs.field import Field, Residual
from synthtab.codecs.grids import Lattice, Monthly, grid_of
from synthtab.codecs.pace import Pace
from synthtab.codecs.quantile_map import QuantileMap
from synthtab.core.cells import DAY, Cells, Floats
from synthtab.privacy.fields import NUMBERS, ROUND, CodecFinder, has_two_fields
from synthtab.privacy.quantiles import SCORES, stretched, through
from synthtab.rules import Sum
from synthtab.rules.terms import previous_of
from synthtab.schema.domains import Domain
from synthtab.schema.kinds.time import Time

MOST_STEPS = 8
CLOSE, MONTH = DAY / 4, 28 * DAY
MOST_PARTS = NUMBERS + ROUND
MOSTLY = 0.8
# Of a pace. It begins below zero, so that a row may fall on the day of the last.
EXPONENTIAL = QuantileMap.through(-np.log(ndtr(-SCORES)) - 0.01, SCORES)


def find_order_codec(
    finder: CodecFinder, cells: Cells, domain: Domain, gaps: Floats, depth: int, pace: Pace | None
) -> Codec:
    """For the column that orders a level. No unit may have more than one of the `gaps`."""
    found = replace(Gaps.find(finder, gaps), pace=pace)
    # The first unit of a group may lie anywhere from the last of the group before.
    found = replace(found, are_regular=depth == 1 and bool(found.steps) and not found.quantile_map)
    # A history that keeps a pace would leap to a common date, however far off that is.
    finder = replace(finder, has_point_masses=not pace)
    codec = finder.codec(cells, domain, whole=has_two_fields(finder.column) and found.are_close)
    if isinstance(codec, Single):
        return Single(found.added_to(codec.field))
    if codec.clock:
        days = replace(found, steps=(0.0, *(step // DAY * DAY for step in found.steps)))
        clocks = Gaps(found.previous, tuple(step % DAY for step in found.steps), None)
        return Moment(days.added_to(codec.date), clocks.added_to(codec.clock))
    if found.usual_step >= MONTH and (grid := _day_of_month(finder, cells.numbers)):
        return Moment(found.by_months(codec.date, grid), None)
    return Moment(found.added_to(codec.date), None)


@dataclass(frozen=True)
class Gaps:
    """From `previous(x)` to x."""

    previous: str
    steps: tuple[float, ...]  # the commonest, first
    quantile_map: QuantileMap | None  # of the others
    are_regular: bool = False  # if so none lies beyond the steps: a jump would cut a series short
    pace: Pace | None = None  # its end is still to be set

    @classmethod
    def find(cls, finder: CodecFinder, gaps: Floats) -> Self:
        column = finder.column
        unit = DAY if isinstance(column.format, Time) and not has_two_fields(column) else 1
        finder = replace(finder, column=replace(column, name=f"gaps of {column.name}"))
        field = finder.amounts(Cells.of_numbers(gaps / unit))
        steps = unit * field.point_masses[field.point_masses >= 0][:MOST_STEPS]
        if scale := field.quantile_map:
            scale = QuantileMap.through(unit * np.array(scale.numbers), np.array(scale.scores))
        return cls(previous_of(column.name), tuple(steps.tolist()), scale)

    @property
    def usual_step(self) -> float:
        """The commonest other than none; NaN if there is no such."""
        return next(filter(None, self.steps), np.nan)

    @property
    def are_close(self) -> bool:
        """Whether times follow each other within hours, so that a date says little."""
        median = self.quantile_map.number(0.0) if self.quantile_map else np.nan
        return bool(np.fmin(self.usual_step, median) < CLOSE)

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
            residuals.append(Residual(last, stretched(self.quantile_map, low - high, high - low)))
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
    return through(np.array([min(numbers) - margin, max(numbers) + margin]), np.array([0.0, 1.0]))


def _day_of_month(finder: CodecFinder, dates: Floats) -> Monthly | None:
    """The first or the last, if most dates fall on it."""
    grids = Monthly(0), Monthly(-1), Lattice(DAY)
    exact = np.bincount(grid_of(grids, dates[~np.isnan(dates)]), minlength=len(grids))
    counts = finder.accountant.counts("frequencies", finder.column.name, exact, ROUND * finder.part)
    shares = zip(grids[:2], counts > MOSTLY * counts.clip(min=1).sum(), strict=False)
    return next((grid for grid, is_usual in shares if is_usual), None)
