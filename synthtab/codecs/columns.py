"""A column as one field or several."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np
from torch import Tensor

from synthtab.codecs.context import FitContext
from synthtab.codecs.field import Field
from synthtab.codecs.fitting import fit_field
from synthtab.codecs.support import FieldSupport
from synthtab.codecs.tensors import TensorCells, TensorRows
from synthtab.core.arrays import Array, constant, namespace
from synthtab.core.cells import DAY, Bools, Cells, Measure
from synthtab.core.listing import Column, Listing, with_numbers
from synthtab.core.records import stored
from synthtab.rules import PARTS, Choice, Constraint

CALENDAR = {
    "month": Field((None,), tuple(map(float, range(1, 13)))),
    "weekday": Field((None,), tuple(map(float, range(1, 8)))),
    "day": Field((None,), tuple(map(float, range(1, 32)))),
}
BLANK = Listing([None])
SAME = {
    size: np.eye(size + 1, dtype=bool) for size in (1, 8, 13, 32)
}  # tables that leave no choice


@stored("Plain")
class Single:
    """A category, a number, a duration, or a time that follows closely on another."""

    field: Field

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.field,)

    @property
    def span(self) -> tuple[float, float] | None:
        """The least and the greatest number that it can give."""
        if not (self.field.span and self.field.has_numbers):
            return None
        low, high = np.array(self.field.span)[:, None]
        return self.field.precision.round_up(low)[0], self.field.precision.round_down(high)[0]

    def split(self, cells: Cells) -> list[Cells]:
        return [cells]

    def support(
        self, parts: list[TensorCells], known: TensorRows, constraint: Constraint, zeros: Tensor
    ) -> FieldSupport:
        return FieldSupport(self.field, known, constraint, zeros)

    def join(self, parts: list[TensorCells]) -> TensorCells:
        return parts[0]

    def withheld(self, cells: Cells) -> Bools:
        return self.field.withheld(cells.numbers)


@stored("Moment")
class Moment:
    """A date, then its month and weekday, then perhaps a time of day.

    The month and weekday follow from the date. They are slots so that later ones can use them,
    as is the day of the month where rows keep to a schedule.
    """

    date: Field
    clock: Field | None
    calendar: tuple[str, ...] = ("month", "weekday")

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.date, *map(CALENDAR.__getitem__, self.calendar), *filter(None, [self.clock])

    @property
    def span(self) -> tuple[float, float] | None:
        if not (self.date.span and self.date.has_numbers):
            return None
        low, high = self.date.span
        return float(-_date(-low)), float(_date(high)) + (DAY - 1e-6 if self.clock else 0)

    def split(self, cells: Cells) -> list[Cells]:
        parts = [_part(part, cells.numbers) for part in self.calendar]
        parts += [_clock(cells.numbers)] if self.clock else []
        return [Cells(_date(cells.numbers), cells.labels), *map(Cells.of_numbers, parts)]

    def support(
        self, parts: list[TensorCells], known: TensorRows, constraint: Constraint, zeros: Tensor
    ) -> FieldSupport:
        """The support for the next part, given those before it."""
        field, low, high = self.fields[len(parts)], constraint.low, constraint.high
        if not parts:
            if self.clock:
                constraint = replace(constraint, low=_date(low), high=_date(high))
            days = {**known, **_mapped(known, field.sources, _date)}
            return FieldSupport(field, days, constraint, zeros)
        dates = parts[0].numbers
        if field is self.clock:
            blank_or_not = Choice(BLANK, SAME[1], dates.isfinite().long())
            constraint = Constraint() & Constraint(low - dates, high - dates, (blank_or_not,))
            return FieldSupport(field, _mapped(known, field.sources, _clock), constraint, zeros)
        state = _part(self.calendar[len(parts) - 1], dates).nan_to_num().long()
        exactly = Choice(field.states, SAME[len(field.states.values)], state)
        return FieldSupport(field, {}, Constraint(choices=(exactly,)), zeros)

    def join(self, parts: list[TensorCells]) -> TensorCells:
        date = parts[0]
        return replace(date, numbers=date.numbers + parts[-1].numbers) if self.clock else date

    def withheld(self, cells: Cells) -> Bools:
        return self.date.withheld(_date(cells.numbers))


Codec = Single | Moment


def fit_codec(cells: Cells, measure: Measure, context: FitContext) -> Codec:
    if measure != "time":
        return Single(fit_field(cells, "seconds" if measure == "seconds" else "number", context))
    clocks = _clock(cells.numbers)
    has_clock = bool(np.nansum(clocks))
    if _follows_closely(cells, context) and (has_clock or len(context.predictors[0].terms) > 1):
        return Single(fit_field(cells, "seconds", context))
    earlier, on_times = context.earlier, [a for a in context.predictors if len(a.terms) == 1]
    dates = _mapped(earlier, earlier, _date)
    if pace := context.pace:
        dates |= {name: earlier[name] for name in (pace.place, pace.count)}
    of_dates = replace(context, earlier=dates, predictors=on_times, subtotals=())
    date = fit_field(Cells(_date(cells.numbers), cells.labels), "date", of_dates)
    calendar = ("month", "weekday", *["day"] * bool(context.due))
    if not has_clock:
        return Moment(date, None, calendar)
    of_clocks = replace(
        of_dates,
        earlier=_mapped(earlier, earlier, _clock),
        predictors=(),
        named=(),
        formulas=(),
        pace=None,
        due=context.due[:1],
        scales=(),
    )
    return Moment(date, fit_field(Cells.of_numbers(clocks), "seconds", of_clocks), calendar)


def _follows_closely(cells: Cells, context: FitContext) -> bool:
    if not context.predictors:
        return False
    gaps = cells.numbers - context.predictors[0].value(context.earlier)
    gaps = gaps[~np.isnan(gaps)]
    return len(gaps) > 0 and bool(np.median(np.abs(gaps - np.median(gaps))) < DAY / 8)


def _part(part: str, seconds: Array) -> Array:
    """The last day of any month counts as the 31st."""
    numbers = PARTS[part](seconds)
    if part != "day":
        return numbers
    return namespace(seconds).where(PARTS[part](seconds + DAY) == 1, 31, numbers)


def _date(seconds: Array) -> Array:
    return namespace(seconds).floor(seconds / constant(DAY, seconds)) * DAY


def _clock(seconds: Array) -> Array:
    return namespace(seconds).round(seconds % DAY, decimals=6)


def _mapped(
    rows: Mapping[str, Column], names: Iterable[str], part: Callable[[Array], Array]
) -> dict[str, Column]:
    return {name: with_numbers(rows[name], part(rows[name].numbers)) for name in names}
