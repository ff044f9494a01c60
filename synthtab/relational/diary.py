"""Which rows of a schedule are pending, as real histories go by or others are drawn."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from synthtab.core.arrays import Array
from synthtab.core.cells import DAY, Bools, Cells, Ints, Rows
from synthtab.relational.nesting import Nesting
from synthtab.relational.periods import PERIODS, joint, month_end, periods_of, successors
from synthtab.relational.schedule import ONCE, SINCE, UNTIL, Schedule

MOST_PENDING = 16
MOST_MARKS = 30

_ENTRY = np.dtype(
    [
        ("day", float),
        ("clock", float),
        ("start", float),  # the day of the subject's first row
        ("balance", float),
        ("move", float),  # of the balance
        ("marks", np.int32),  # a bit for each
        ("had", np.int32),  # the marks of the subject's rows so far
        ("repeats", np.int32),  # the row that came again as this one
        ("term", np.int8),
        ("due", float),
        ("rank", float),  # among pending rows
        ("owed", np.int32),  # how often it is sure to come again
        ("pending", np.int32, MOST_PENDING),  # the rows that are after it, the first due first
    ]
)
_NO_ENTRY = np.array((np.nan, 0, np.nan, np.nan, 0, 0, 0, -1, -1, np.nan, np.inf, 0, -1), _ENTRY)


class Diary:
    """What is pending after each row. Row -1 stands for the time before a subject's first."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self._entries = schedule, np.full(1, _NO_ENTRY)

    def next_due(self, before: Ints) -> Ints:
        """The row that is due first after each of these; -1 for none."""
        return self._entries["pending"][before, 0].astype(np.int64)

    def recalled(self, before: Ints) -> Iterator[tuple[dict[str, str], Ints]]:
        """For the rows after these: some known columns, and the rows whose cells they are."""
        yield self.schedule.carried, (heads := self.next_due(before))
        yield self.schedule.older, self._entries["repeats"][heads].astype(np.int64)

    def note_drawn(self, places: Ints, before: Ints, rows: Rows) -> None:
        schedule = self.schedule
        since, until = (schedule.term_of(rows, hidden) for hidden in (SINCE, UNTIL))
        self.note(places, before, _entries(schedule, rows, until), since >= 0)

    def note(
        self, places: Ints, before: Ints, new: Array, is_due: Bools, ranks: Ints | None = None
    ) -> None:
        """Rows that are due on one day come in the order of their `ranks`, or as they last did."""
        if (room := len(self._entries)) <= (needed := places.max(initial=0) + 1):
            self._entries = np.append(self._entries, np.full(max(room, needed), _NO_ENTRY))
        entries, last = self._entries, self._entries[before]
        new["day"] = np.fmax(new["day"], last["day"])
        new["start"], new["had"] = np.fmin(new["day"], last["start"]), last["had"] | new["marks"]
        new["move"] = np.nan_to_num(new["balance"] - last["balance"])
        new["rank"] = np.where(new["term"] < 0, np.inf, new["due"] if ranks is None else ranks)
        new["repeats"] = np.where(is_due, last["pending"][:, 0], -1)
        entries[places] = new
        pending = np.column_stack([last["pending"], places])
        pending[is_due, 0] = -1
        pending[~(entries["due"][pending] >= new["day"][:, None] + self.schedule.one_a_day)] = -1
        first = np.argsort(entries["rank"][pending], axis=1, kind="stable")[:, :MOST_PENDING]
        entries["pending"][places] = np.take_along_axis(pending, first, axis=1)

    def outlook(self, before: Ints, left: Ints) -> dict[str, Cells]:
        """The known numbers of the rows after these. `left` counts them and all that follow."""
        schedule, entries, heads = self.schedule, self._entries, self.next_due(before)
        day, due = entries["day"][before], entries["due"][heads]
        pending, had = entries["pending"][before], entries["had"][before]
        owed, marks = entries["owed"][pending].sum(1), entries["marks"][pending]
        wait, room = (
            (end - day).clip(min=0) / DAY for end in (np.fmin(due, schedule.end), schedule.end)
        )
        rate = (left - owed) / (room + 1)  # of the rows that are not yet scheduled
        cues = (
            np.log1p(wait) - 2,
            np.where(before < 0, np.nan, np.arcsinh(left - owed) / 1.5 - 1),
            np.arcsinh(60 * rate) - 1.5,
            np.arcsinh(8 * rate * (wait + 0.5)) - 1.5,
            np.log1p((day - entries["start"][before]) / DAY / 15) - 2,
            *(
                np.sqrt((marks >> bit & 1).sum(1)) + (had >> bit & 1) - 1
                for bit in range(len(schedule.marks))
            ),
            *(self._of_balance(before) if schedule.balance else ()),
        )
        due += entries["clock"][heads]
        numbers: Sequence[Array] = due, entries["term"][heads], owed, month_end(day), *cues
        return dict(zip(schedule.numbers, map(Cells.of_numbers, numbers), strict=True))

    def _of_balance(self, before: Ints) -> Array:
        last = self._entries[before]
        moves = self._entries["move"][last["pending"]]
        credits, debits = moves.clip(min=0).sum(1), -moves.clip(max=0).sum(1)
        sums = np.stack([last["balance"], credits, 4 * debits, last["balance"] - debits])
        return (2 * np.arcsinh(sums / self.schedule.scale) - 1.5).clip(-4, 4)


def _entries(schedule: Schedule, rows: Rows, until: Ints) -> Array:
    """As far as each row's own cells go."""
    times, new = rows[schedule.order].numbers, np.full(len(until), _NO_ENTRY)
    new["day"], new["clock"], new["term"] = times // DAY * DAY, times % DAY, until
    new["balance"] = rows[schedule.balance].numbers if schedule.balance else np.nan
    for bit, (name, label) in enumerate(schedule.marks):
        new["marks"] |= (rows[name].find([label]) == 0) << bit
    for term in np.unique(until[until >= 0]):
        lasts, place = divmod(term, len(schedule.periods))
        period, own = PERIODS[schedule.periods[place]], until == term
        new["due"][own] = period.after(times[own])
        new["owed"][own] = period.repeats(times[own], schedule.end) if lasts else 1
    return new


def scheduled_cells(schedule: Schedule, nesting: Nesting, rows: Rows) -> dict[str, Cells]:
    """The hidden and the known columns of real rows, which are in history order."""
    places = nesting.places(1)
    rounds: Mapping[int, Ints] = pd.Series(places).groupby(places).indices
    later, until = _terms(schedule, nesting, rows, list(rounds.values()))
    diary, is_due = Diary(schedule), np.zeros(len(nesting), bool)
    entries = _entries(schedule, rows, until)
    before = np.where(places > 0, np.arange(len(nesting)) - 1, -1)
    for now in rounds.values():
        heads = diary.next_due(before[now])
        is_due[now] = (heads >= 0) & (later[heads] == now)
        diary.note(now, before[now], entries[now], is_due[now], later[now])
    heads, blanks = diary.next_due(before), np.full(len(nesting), np.nan)
    hidden = {
        name: Cells(blanks, pd.Categorical.from_codes(terms + 1, [ONCE, *schedule.terms]))
        for name, terms in ((SINCE, np.where(is_due, until[heads], -1)), (UNTIL, until))
    }
    carried = {
        n: rows[x].at(at) for sources, at in diary.recalled(before) for n, x in sources.items()
    }
    return hidden | carried | diary.outlook(before, nesting.counts(1) - places)


def _terms(
    schedule: Schedule, nesting: Nesting, rows: Rows, rounds: Sequence[Ints]
) -> tuple[Ints, Ints]:
    """The row as which each comes again, and on what term; -1 for none."""
    times, end = rows[schedule.order].numbers, schedule.end
    series = joint([nesting.units(0), *(rows[name].factorise()[0] for name in schedule.kind)])
    later = np.full(len(nesting), -1)
    for name in schedule.periods:
        due = PERIODS[name].after(times)
        later = successors(series, times, np.where(due <= end, due, np.nan), later)
    periods = periods_of(series, times, later, schedule.periods)
    repeats = np.stack([PERIODS[name].repeats(times, end) for name in schedule.periods])
    lasts = (later >= 0) & (repeats[periods, np.arange(len(later))] <= 1)
    for now in reversed(rounds):
        lasts[now] |= (later[now] >= 0) & lasts[later[now]] & (periods[later[now]] == periods[now])
    return later, periods + len(schedule.periods) * lasts
