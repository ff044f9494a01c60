"""Rows that come again on a set day, as pay, a rent or a subscription does, among other rows.

Each row says in a hidden column, `UNTIL`, whether it will come again, after what period, and
whether it will go on so to the table's end. It is then pending. A later row says in `SINCE`
whether it is the first pending one, which gives it its date and its labels. No other row may pass
that date, or take a place in the history that pending rows need.
"""

from collections.abc import Sequence
from functools import cache, cached_property, reduce
from operator import and_

import numpy as np

from synthtab.core.arrays import Array, integers, namespace
from synthtab.core.cells import DAY, Bools
from synthtab.core.listing import Listing, with_numbers
from synthtab.core.records import stored
from synthtab.relational.periods import PERIODS
from synthtab.rules import AnyRows, AnyRule, Choice, Constraint
from synthtab.rules.terms import applied

SINCE, UNTIL = "schedule(since)", "schedule(until)"  # blank in a row that stands alone
ONCE = "once"
# Known columns: the term of the row that is due next, how many rows the pending ones stand for,
# and the last day of the previous row's month.
TERM, OWED, MONTH_END = "schedule(term)", "schedule(owed)", "schedule(month end)"
CUES = "wait", "spare", "rate", "chance", "age"
BALANCE_CUES = "balance", "credits", "debits", "cover"


def due_of(name: str) -> str:
    """A known column: the cell of the row that is due next, and for the time, when it is due."""
    return applied("due", name)


@stored("Limit")
class Limit:
    """How far the amounts of one kind of row go. A fee is never as large as a salary."""

    amount: str
    column: str
    label: str | None
    span: tuple[float, float]

    @cached_property
    def _listing(self) -> Listing:
        return Listing([self.label])

    def constraint(self, known: AnyRows) -> Constraint:
        holds, nothing = self._listing.find(known[self.column]) == 0, known[TERM].numbers * np.nan
        return Constraint(*(namespace(holds).where(holds, end, nothing) for end in self.span))


@stored("Schedule")
class Schedule:
    order: str
    place: str
    count: str
    kind: tuple[str, ...]  # the labels that a row has again
    amounts: tuple[str, ...]  # the numbers that it may have again
    periods: tuple[str, ...]
    end: float  # the last day on which a row can be due
    one_a_day: bool = False
    has_clock: bool = False
    marks: tuple[tuple[str, str | None], ...] = ()  # labels: each row is told if one is pending
    balance: str | None = None  # a running one: each row is told how pending ones will move it
    scale: float = 1.0  # about its usual size
    limits: tuple[Limit, ...] = ()

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """How a row may come again: for a while at each period, or at each to the end."""
        return *self.periods, *(f"{period} to the end" for period in self.periods)

    @cached_property
    def labels(self) -> Listing:
        """Of the two hidden columns."""
        return Listing([None, ONCE, *self.terms])

    @property
    def carried(self) -> dict[str, str]:
        """Each known column that is a cell of the row that is due, with its source."""
        return {due_of(name): name for name in (*self.kind, *self.amounts)}

    @property
    def older(self) -> dict[str, str]:
        """Likewise, of the row which that one repeats. Pay goes back to it after a bonus."""
        return {due_of(due_of(name)): name for name in self.amounts}

    @property
    def recalled(self) -> dict[str, str]:
        return self.carried | self.older

    @property
    def numbers(self) -> tuple[str, ...]:
        """The other known columns."""
        return due_of(self.order), TERM, OWED, MONTH_END, *self.cues

    @property
    def cues(self) -> tuple[str, ...]:
        """Those that the network is told. They are about as large as normal scores."""
        names = *CUES, *self.marks, *(BALANCE_CUES if self.balance else ())
        return tuple(f"schedule({name})" for name in names)

    @property
    def noted(self) -> tuple[str, ...]:
        """The columns of a row that later ones need to know of."""
        return self.order, *self.kind, *filter(None, [self.balance])

    def term_of(self, rows: AnyRows, hidden: str) -> Array:
        """Each row's place among the terms; negative for none."""
        return self.labels.find(rows[hidden]) - 2

    def constraint(
        self, name: str, known: AnyRows, labels: Listing, rules: Sequence[AnyRule]
    ) -> Constraint:
        """What is open to a column, whose labels these are."""
        if name in (SINCE, UNTIL):
            opens = self._open_since(known, rules) if name == SINCE else self._open_until(known)
            alone = namespace(*opens).isnan(known[TERM].numbers)
            cases = map(integers, [alone, *(each & ~alone for each in opens)])
            tables = _closing(len(self.labels.values))
            choices = (Choice(self.labels, *each) for each in zip(tables, cases, strict=True))
            return Constraint(choices=tuple(choices))
        if name != self.order and name not in self.kind:
            limits = (each for each in self.limits if each.amount == name and each.column in known)
            return reduce(and_, (each.constraint(known) for each in limits), Constraint())
        is_due, due = self.term_of(known, SINCE) >= 0, known[due_of(name)]
        xp, size = namespace(is_due), len(labels.values)
        if name in self.kind:
            case = xp.where(is_due, labels.find(due), size)
            return Constraint(choices=(Choice(labels, _same_or_any(size), case),))
        day = due.numbers // DAY * DAY
        high = xp.where(is_due | (not self.one_a_day), day + DAY, day) - 1
        high = xp.where(self._is_barred(known, rules, ()), np.nan, high)
        return Constraint(xp.where(is_due, day, np.nan), high, is_number=is_due)

    def _spare(self, known: AnyRows) -> Array:
        """Of this row and those to come, how many no pending row needs."""
        return known[self.count].numbers - known[self.place].numbers + 1 - known[OWED].numbers

    def _is_barred(self, known: AnyRows, rules: Sequence[AnyRule], kind: Sequence[str]) -> Array:
        """Whether the row that is due would break a rule by its day, or by these labels."""
        due = known[due_of(self.order)]
        day = due.numbers // DAY * DAY
        times = [with_numbers(due, day + clock) for clock in (0, (DAY - 1) * self.has_clock)]
        as_due = {**known, **{name: known[due_of(name)] for name in kind}}
        is_barred = namespace(day).isnan(day)
        for rule in rules:
            if set(rule.columns) <= {*as_due, self.order}:
                at_dawn, at_dusk = (rule.broken(as_due | {self.order: each}) for each in times)
                is_barred = is_barred | at_dawn & at_dusk
        return is_barred

    def _open_since(self, known: AnyRows, rules: Sequence[AnyRule]) -> list[Array]:
        """A row that the rules do not allow just now has to wait for another."""
        is_barred = self._is_barred(known, rules, self.kind)
        terms = [~is_barred & (known[TERM].numbers == place) for place in range(len(self.terms))]
        return [(self._spare(known) >= 1) | is_barred, *terms]

    def _open_until(self, known: AnyRows) -> list[Array]:
        since, times = self.term_of(known, SINCE), known[self.order].numbers
        room = self._spare(known) - integers(since < 0)
        repeats = [PERIODS[name].repeats(times, self.end) for name in self.periods]
        goes_on = [(since == place) & (n > 0) for place, n in enumerate(repeats, len(repeats))]
        is_free = sum(map(integers, goes_on)) == 0
        for_a_while = [is_free & (n > 1) & (room >= 1) for n in repeats]
        to_the_end = [
            must | is_free & (n > 0) & (room >= n) for must, n in zip(goes_on, repeats, strict=True)
        ]
        return [is_free, *for_a_while, *to_the_end]


@cache
def _closing(size: int) -> tuple[Bools, ...]:
    """For each value, a `Choice`'s table in which the first case closes it."""
    others = ~np.eye(size, size + 1, dtype=bool)
    return tuple(np.stack([each, np.ones(size + 1, bool)]) for each in others)


@cache
def _same_or_any(size: int) -> Bools:
    return np.vstack([np.eye(size, size + 1, dtype=bool), np.ones(size + 1, bool)])
