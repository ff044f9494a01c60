"""A column as one field or several."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from synthtab.codecs.context import FitContext
from synthtab.codecs.field import Field
from synthtab.codecs.fitting import fit_field
from synthtab.codecs.support import FieldSupport
from synthtab.core.cells import DAY, Bools, Cells, Floats, Measure, Rows
from synthtab.core.records import stored
from synthtab.rules import PARTS, Choice, Constraint

CALENDAR = {"month": range(1, 13), "weekday": range(1, 8)}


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
        self, parts: list[Cells], known: Rows, constraint: Constraint, count: int
    ) -> FieldSupport:
        return FieldSupport(self.field, known, constraint, count)

    def join(self, parts: list[Cells]) -> Cells:
        return parts[0]

    def withheld(self, cells: Cells) -> Bools:
        return self.field.withheld(cells.numbers)


@stored("Moment")
class Moment:
    """A date, then its month and weekday, then perhaps a time of day.

    The month and weekday follow from the date. They are slots so that later ones can use them.
    """

    date: Field
    clock: Field | None

    @property
    def fields(self) -> tuple[Field, ...]:
        calendar = (Field((None,), tuple(map(float, values))) for values in CALENDAR.values())
        return self.date, *calendar, *([self.clock] if self.clock else [])

    @property
    def span(self) -> tuple[float, float] | None:
        if not (self.date.span and self.date.has_numbers):
            return None
        low, high = self.date.span
        return float(-_date(-low)), float(_date(high)) + (DAY - 1e-6 if self.clock else 0)

    def split(self, cells: Cells) -> list[Cells]:
        parts = [PARTS[part](cells.numbers) for part in CALENDAR]
        parts += [_clock(cells.numbers)] if self.clock else []
        return [Cells(_date(cells.numbers), cells.labels), *map(Cells.of_numbers, parts)]

    def support(
        self, parts: list[Cells], known: Rows, constraint: Constraint, count: int
    ) -> FieldSupport:
        """The support for the next part, given those before it."""
        field = self.fields[len(parts)]
        if not parts:
            if self.clock:
                constraint = replace(
                    constraint, low=_date(constraint.low), high=_date(constraint.high)
                )
            return FieldSupport(field, _mapped(known, field.sources, _date), constraint, count)
        dates = parts[0].numbers
        if field is self.clock:
            blank_or_not = Choice((None,), np.eye(2, dtype=bool), np.isfinite(dates).astype(int))
            constraint = Constraint() & Constraint(
                constraint.low - dates, constraint.high - dates, (blank_or_not,)
            )
            return FieldSupport(field, _mapped(known, field.sources, _clock), constraint, count)
        values = (None, *field.point_masses.tolist())
        case = self.split(parts[0])[len(parts)].find(values)
        exactly = Choice(values, np.eye(len(values) + 1, dtype=bool), case)
        return FieldSupport(field, {}, Constraint(choices=(exactly,)), count)

    def join(self, parts: list[Cells]) -> Cells:
        date = parts[0]
        return Cells(date.numbers + parts[-1].numbers, date.labels) if self.clock else date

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
    of_dates = replace(context, earlier=dates, predictors=on_times, subtotals=())
    date = fit_field(Cells(_date(cells.numbers), cells.labels), "date", of_dates)
    if not has_clock:
        return Moment(date, None)
    of_clocks = replace(
        of_dates, earlier=_mapped(earlier, earlier, _clock), predictors=(), named=()
    )
    return Moment(date, fit_field(Cells.of_numbers(clocks), "seconds", of_clocks))


def _follows_closely(cells: Cells, context: FitContext) -> bool:
    if not context.predictors:
        return False
    gaps = cells.numbers - context.predictors[0].value(context.earlier)
    gaps = gaps[~np.isnan(gaps)]
    return len(gaps) > 0 and bool(np.median(np.abs(gaps - np.median(gaps))) < DAY / 8)


def _date(seconds: Floats | float) -> Floats:
    return np.floor(np.divide(seconds, DAY)) * DAY


def _clock(seconds: Floats) -> Floats:
    return np.round(seconds % DAY, 6)


def _mapped(rows: Rows, names: Iterable[str], part: Callable[[Floats], Floats]) -> Rows:
    return {name: Cells(part(rows[name].numbers), rows[name].labels) for name in names}
