"""Rows that come again on a set day, as pay, a rent or a subscription does, among other rows.

Each row says in a hidden column `UNTIL` whether it will come again, and after what period. It is
then pending. A later row says in `SINCE` whether it is the first pending one, which gives it its
date and its labels. No other row may pass that date.
"""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
import pandas as pd

from synthtab.core.arrays import Array, integers, look_up, namespace
from synthtab.core.cells import DAY, Bools, Cells, Floats, Ints, Rows
from synthtab.core.listing import Listing
from synthtab.core.records import stored
from synthtab.relational.nesting import Nesting
from synthtab.relational.periods import PERIODS, joint, month_end, periods_of, successors
from synthtab.rules import AnyRows, Choice, Constraint
from synthtab.rules.terms import applied

SINCE, UNTIL = "schedule(since)", "schedule(until)"  # blank in a row that stands alone
ONCE = "once"
PERIOD, MONTH_END = "schedule(period)", "schedule(month end)"
MOST_PENDING = 16
MOST_MARKS = 30

_CUES = "wait", "spare", "rate", "chance", "age"
_ENTRY = np.dtype(
    [
        ("day", float),
        ("start", float),  # the day of the subject's first row
        ("marks", np.int32),
        ("had", np.int32),  # the marks of the subject's rows so far
        ("period", np.int8),
        ("due", float),
        ("rank", float),  # among pending rows
        ("times", np.int32),  # that it would come again before the end
        ("pending", np.int32, MOST_PENDING),  # the rows that are after it, the first due first
    ]
)
_NO_ENTRY = np.array((np.nan, np.nan, 0, 0, -1, np.nan, np.inf, 0, -1), _ENTRY)


def due_of(name: str) -> str:
    """A known column: the cell of the row that is due next, and for the time, the day it is due."""
    return applied("due", name)


@stored("Schedule")
class Schedule:
    order: str
    kind: tuple[str, ...]  # the labels that a row has again
    amounts: tuple[str, ...]  # the numbers that it may have again
    periods: tuple[str, ...]
    end: float  # the last day on which a row can be due
    one_a_day: bool = False
    marks: tuple[tuple[str, str | None], ...] = ()  # labels: each row is told if one is pending

    @cached_property
    def labels(self) -> Listing:
        """Of the two hidden columns."""
        return Listing([None, ONCE, *self.periods])

    @property
    def carried(self) -> dict[str, str]:
        """Each known column that is a cell of the row that is due, with its source."""
        return {due_of(name): name for name in (*self.kind, *self.amounts)}

    @property
    def numbers(self) -> tuple[str, ...]:
        """The other known columns."""
        return due_of(self.order), PERIOD, MONTH_END, *self.cues

    @property
    def cues(self) -> tuple[str, ...]:
        """Those that the network is told. They are about as large as normal scores."""
        return tuple(f"schedule({name})" for name in (*_CUES, *self.marks))

    def marks_of(self, rows: Rows) -> Ints:
        """A bit for each."""
        found = np.zeros(len(rows[self.order]), np.int64)
        for bit, (name, label) in enumerate(self.marks):
            found |= (rows[name].find([label]) == 0) << bit
        return found

    def is_due(self, rows: AnyRows) -> Array:
        return look_up(self._is_period, self.labels.find(rows[SINCE]))

    def constraint(self, name: str, known: AnyRows, labels: Listing) -> Constraint:
        """What is open to a column, whose labels these are."""
        period, due = known[PERIOD].numbers, known[due_of(self.order)].numbers
        xp = namespace(period)
        if name in (SINCE, UNTIL):
            alone = xp.isnan(period)
            if name == SINCE:
                opens = [period == place for place in range(len(self.periods))]
            else:
                times = known[self.order].numbers
                opens = [~alone & (PERIODS[p].after(times) <= self.end) for p in self.periods]
            case = sum(integers(each) << bit for bit, each in enumerate([alone, ~alone, *opens]))
            return Constraint(choices=(Choice(self.labels, _subsets(len(opens) + 2), case),))
        if name == self.order:
            is_due = self.is_due(known)
            high = xp.where(is_due | (not self.one_a_day), due + DAY, due) - 1
            return Constraint(xp.where(is_due, due, np.nan), high, is_number=is_due)
        if name in self.kind:
            size = len(labels.values)
            case = xp.where(self.is_due(known), labels.find(known[due_of(name)]), size)
            return Constraint(choices=(Choice(labels, _same_or_any(size), case),))
        return Constraint()

    def cells(self, nesting: Nesting, rows: Rows) -> dict[str, Cells]:
        """The hidden and the known columns of real rows, which are in history order."""
        times, places, counts = rows[self.order].numbers, nesting.places(1), nesting.counts(1)
        series = joint([nesting.units(0), *(rows[name].factorise()[0] for name in self.kind)])
        later = np.full(len(nesting), -1)
        for name in self.periods:
            due = PERIODS[name].after(times)
            later = successors(series, times, np.where(due <= self.end, due, np.nan), later)
        until = periods_of(series, times, later, self.periods)

        diary, is_due = Diary(self, len(nesting)), np.zeros(len(nesting), bool)
        marks = self.marks_of(rows)
        before = np.where(places > 0, np.arange(len(nesting)) - 1, -1)
        for now in pd.Series(places).groupby(places).indices.values():
            heads = diary.next_due(before[now])
            is_due[now] = (heads >= 0) & (later[heads] == now)
            diary.note(
                now, before[now], times[now], marks[now], is_due[now], until[now], later[now]
            )
        heads = diary.next_due(before)
        since = np.where(is_due, until[heads], -1)
        hidden = {SINCE: self._labelled(since), UNTIL: self._labelled(until)}
        heads = np.where(is_due, heads, -1)
        carried = {name: rows[source].at(heads) for name, source in self.carried.items()}
        return hidden | carried | diary.outlook(before, counts - places)

    def _labelled(self, periods: Ints) -> Cells:
        labels = pd.Categorical.from_codes(periods + 1, [ONCE, *self.periods])
        return Cells(np.full(len(periods), np.nan), labels)

    @cached_property
    def _is_period(self) -> Bools:
        return np.array([False, False, *[True] * len(self.periods), False])


class Diary:
    """What is pending after each row. Row -1 stands for the time before a subject's first."""

    def __init__(self, schedule: Schedule, rows: int = 0) -> None:
        self.schedule, self._entries = schedule, np.full(rows + 1, _NO_ENTRY)

    def next_due(self, before: Ints) -> Ints:
        """The row that is due first after each of these; -1 for none."""
        return self._entries["pending"][before, 0].astype(np.int64)

    def note_drawn(self, places: Ints, before: Ints, rows: Rows) -> None:
        schedule = self.schedule
        until = (schedule.labels.find(rows[UNTIL]) - 2).clip(min=-1)
        times, marks = rows[schedule.order].numbers, schedule.marks_of(rows)
        self.note(places, before, times, marks, schedule.is_due(rows), until)

    def note(
        self,
        places: Ints,
        before: Ints,
        times: Floats,
        marks: Ints,
        is_due: Bools,
        until: Ints,
        ranks: Ints | None = None,
    ) -> None:
        """Rows that are due on one day come in the order of their `ranks`, or as they last did."""
        if (room := len(self._entries)) <= (needed := places.max(initial=0) + 1):
            self._entries = np.append(self._entries, np.full(max(room, needed), _NO_ENTRY))
        schedule, entries, last = self.schedule, self._entries, self._entries[before]
        new = np.full(len(places), _NO_ENTRY)
        new["day"] = np.fmax(times // DAY * DAY, last["day"])
        new["start"], new["period"] = np.fmin(new["day"], last["start"]), until
        new["marks"], new["had"] = marks, last["had"] | marks
        for place in np.unique(until[until >= 0]):
            period, own = PERIODS[schedule.periods[place]], until == place
            new["due"][own] = due = period.after(times[own])
            new["rank"][own] = due if ranks is None else ranks[own]
            new["times"][own] = np.nan_to_num(1 + (schedule.end - due) // period.length)
        entries[places] = new
        pending = np.column_stack([last["pending"], places])
        pending[is_due, 0] = -1
        is_ahead = entries["due"][pending] >= new["day"][:, None] + schedule.one_a_day
        pending[~is_ahead] = -1
        first = np.argsort(entries["rank"][pending], axis=1, kind="stable")[:, :MOST_PENDING]
        entries["pending"][places] = np.take_along_axis(pending, first, axis=1)

    def outlook(self, before: Ints, left: Ints) -> dict[str, Cells]:
        """The known numbers of the rows after these. `left` counts them and all that follow."""
        schedule, entries, heads = self.schedule, self._entries, self.next_due(before)
        day, due = entries["day"][before], entries["due"][heads]
        wait, room = (np.fmin(due, schedule.end) - day) / DAY, (schedule.end - day) / DAY
        pending, had = entries["pending"][before], entries["had"][before]
        spare, marks = left - entries["times"][pending].sum(1), entries["marks"][pending]
        rate = spare / (room.clip(min=0) + 1)
        cues = (
            np.log1p(wait.clip(min=0)) - 2,
            np.where(before < 0, np.nan, np.arcsinh(spare) / 1.5 - 1),
            np.arcsinh(60 * rate) - 1.5,
            np.arcsinh(8 * rate * (wait.clip(min=0) + 0.5)) - 1.5,
            np.log1p((day - entries["start"][before]) / DAY / 15) - 2,
            *(
                np.sqrt((marks >> bit & 1).sum(1)) + (had >> bit & 1) - 1
                for bit in range(len(schedule.marks))
            ),
        )
        numbers: Sequence[Array] = due, entries["period"][heads], month_end(day), *cues
        return dict(zip(schedule.numbers, map(Cells.of_numbers, numbers), strict=True))


@cache
def _subsets(size: int) -> Bools:
    """A `Choice`'s table, where each bit of the case opens one value."""
    return (np.arange(2**size)[:, None] >> np.arange(size + 1) & 1).astype(bool)


@cache
def _same_or_any(size: int) -> Bools:
    return np.vstack([np.eye(size, size + 1, dtype=bool), np.ones(size + 1, bool)])
