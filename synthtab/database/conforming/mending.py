"""Mending a table's rows: each that fails takes the first proposal that does no harm."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints
from synthtab.database.conforming.choices import Choices
from synthtab.database.conforming.conditions import Condition, Exclusion, Fit, Predicate, UniqueKey
from synthtab.database.conforming.draft import Draft, Edits
from synthtab.database.conforming.links import Reference
from synthtab.database.conforming.marks import MarkSet
from synthtab.database.conforming.proposals import Proposal
from synthtab.database.conforming.ranges import Timetable
from synthtab.database.conforming.table import Table
from synthtab.database.conforming.values import TEXT, blanks

_ROUNDS = 3
_TRIAL_ROWS = 200  # of many, on which a proposal must succeed before the others get it
_MOST_DONORS = 10_000

Goal = Condition | UniqueKey | Exclusion


class Care(IntEnum):
    """What a mend must leave unbroken. Each includes those before it."""

    TYPES = 0
    DECLARATIONS = 1
    RULES = 2


class Mender:
    """Given the whole `block`, the rows are edited copies of some of its own."""

    def __init__(
        self,
        table: Table,
        rows: Draft,
        rng: np.random.Generator,
        *,
        waiting: Collection[Reference] = (),
        pinned: Collection[str] = (),
        block: Draft | None = None,
    ) -> None:
        self._table, self._rows, self._rng, self._block = table, rows, rng, block
        self._pinned = set(pinned)
        ready = {n for each in table.references if each not in waiting for n in each.columns}
        later = {n for each in waiting for n in each.columns if n not in each.link.keys} - ready
        self._conditions = [
            each
            for each in table.conditions
            if each not in waiting and later.isdisjoint(each.columns)
        ]
        self._keys = [key for key in table.declared.keys if later.isdisjoint(key.columns)]
        self._exclusions = [] if waiting or block else table.declared.exclusions
        self._taken: dict[UniqueKey, MarkSet] = {}
        self._booked: dict[Exclusion, Timetable] = {}
        self.mended, self.left_out = Counter[str](), Counter[str]()

    def mend(self) -> Draft:
        """The rows that cannot be mended are left out."""
        binding = [c for c in self._conditions if not isinstance(c, Reference) or c.is_declared]
        hopeless: dict[Condition, Ints] = {}
        for _ in range(_ROUNDS):
            before = self._rows
            for condition in binding:
                hopeless[condition] = self._meet(condition)
            if self._rows is before:
                break
        else:
            hopeless = {each: self._rows.rows[each.fails(self._rows)] for each in binding}
        for condition, rows in hopeless.items():
            self._leave_out(rows, condition)
        self._taken.clear()
        for key in self._keys:
            self._separate(key, self._repeated(key))
        for exclusion in self._exclusions:
            self._booked[exclusion] = booked = Timetable(exclusion.used)
            self._separate(exclusion, ~booked.book(exclusion.spans(self._rows)))
        return self._rows

    def _separate(self, goal: UniqueKey | Exclusion, clashes: Bools) -> None:
        if len(places := np.flatnonzero(clashes)):
            choices = self._choices()
            tries = choices.for_key(goal) if isinstance(goal, UniqueKey) else choices.for_span(goal)
            left = self._search(goal, places, tries, (Care.RULES, Care.DECLARATIONS))
            self.mended[goal.title] += len(places) - len(left)
            self._leave_out(self._rows.rows[left], goal)

    def _meet(self, condition: Condition) -> Ints:
        """Returns the rows that still fail."""
        fails = condition.fails(self._rows)
        if count := int(fails.sum()):
            if isinstance(condition, Fit):
                fails = self._approach(condition, fails)
            places = np.flatnonzero(fails)
            if len(places):
                proposals = self._choices().for_condition(condition)
                places = self._search(condition, places, proposals, reversed(Care))
            self.mended[condition.title] += count - len(places)
            return self._rows.rows[places]
        return self._rows.rows[:0]

    def _approach(self, fit: Fit, fails: Bools) -> Bools:
        """Each value goes to the nearest that fits. A link's follow its parent's instead."""
        name, column, values = fit.name, fit.column, self._rows[fit.name]
        is_off = fails & ~blanks(values)
        if name in self._table.tied and column.type != TEXT:
            is_off &= ~column.overflows(values)
        if name in self._table.linking or not is_off.any():
            return fails
        can_give = ~fails & ~blanks(values) & (not self._table.is_copied)
        fitting = values.take(self._rng.permutation(np.flatnonzero(can_give))[:_MOST_DONORS])
        nearest = column.nearest(values.filter(is_off), self._rng, fitting)
        self._rows = self._rows.edited({name: nearest}, np.flatnonzero(is_off))
        self._taken.clear()
        return fit.fails(self._rows)

    def _search(
        self,
        goal: Goal,
        places: Ints,
        proposals: Sequence[Proposal],
        cares: Iterable[Care],
    ) -> Ints:
        """Returns the places that no proposal helped."""
        for care in (c for c in cares if c < Care.RULES or self._table.kept.rules):
            for propose in proposals:
                if len(places) > 2 * _TRIAL_ROWS:
                    some = self._rows.take(self._rng.choice(places, _TRIAL_ROWS, replace=False))
                    if not self._accepts(goal, some, propose(some), care).any():
                        continue
                rows = self._rows.take(places)
                is_good = self._accepts(goal, rows, edits := propose(rows), care)
                if is_good.any():
                    good = {name: new.filter(is_good) for name, new in edits.items()}
                    self._apply(good, places[is_good])
                if not len(places := places[~is_good]):
                    return places
        return places

    def _accepts(self, goal: Goal, rows: Draft, edits: Edits, care: Care) -> Bools:
        if not edits:
            return np.zeros(len(rows), bool)
        trial, kept = rows.edited(edits), self._table.kept
        is_good = np.ones(len(rows), bool)
        if not isinstance(goal, UniqueKey | Exclusion):
            is_good = ~goal.fails(trial)
        for other in self._conditions:
            is_due = care > Care.TYPES or not isinstance(other, Predicate)
            if is_due and is_good.any() and not edits.keys().isdisjoint(other.columns):
                is_excused = not isinstance(other, Fit) and other.fails(rows)  # as it failed before
                is_good &= ~other.fails(trial) | is_excused
        if care == Care.RULES and is_good.any() and not edits.keys().isdisjoint(kept.ruled):
            is_good &= ~kept.broken(trial) | kept.broken(rows)
        for key in self._keys if care > Care.TYPES and is_good.any() else ():
            if key is goal or not edits.keys().isdisjoint(key.columns):
                (marks, binds), (old, was_bound) = key.marks(trial), key.marks(rows)
                is_new = is_good & binds & ((marks != old) | ~was_bound | (key is goal))
                new = marks[is_new]
                is_used = key.used.has(new) | self._taken_in(key).has(new)
                is_good[is_new] = ~(is_used | pd.Index(new).duplicated())
        for exclusion, booked in self._booked.items():
            # A trial books too, which can only make the search warier.
            if not edits.keys().isdisjoint((*exclusion.key.columns, *exclusion.timed)):
                is_good[is_good] = booked.book(exclusion.spans(trial.take(np.flatnonzero(is_good))))
        return is_good

    def _apply(self, edits: Edits, places: Ints) -> None:
        self._rows = self._rows.edited(edits, places)
        for key, taken in self._taken.items():
            if not edits.keys().isdisjoint(key.columns):
                marks, binds = key.marks(self._rows.take(places))
                taken.add(marks[binds])

    def _taken_in(self, key: UniqueKey) -> MarkSet:
        if key not in self._taken:
            self._taken[key] = MarkSet()
            for marks, binds in map(key.marks, filter(None, (self._block, self._rows))):
                self._taken[key].add(marks[binds])
        return self._taken[key]

    def _repeated(self, key: UniqueKey) -> Bools:
        marks, binds = key.marks(self._rows)
        is_repeated = np.zeros(len(marks), bool)
        is_repeated[binds] = pd.Index(marks[binds]).duplicated() | key.used.has(marks[binds])
        if self._block:
            theirs, are_bound = key.marks(self._block)
            own = self._block.rows.searchsorted(self._rows.rows)
            is_new = binds & ((marks != theirs[own]) | ~are_bound[own])
            is_repeated |= is_new & MarkSet(theirs[are_bound]).has(marks)
        return is_repeated

    def _leave_out(self, rows: Ints, cause: Goal) -> None:
        if len(rows) and (is_lost := np.isin(self._rows.rows, rows)).any():
            self.left_out[cause.title] += int(is_lost.sum())
            self._rows = self._rows.take(np.flatnonzero(~is_lost))

    def _choices(self) -> Choices:
        return Choices(self._table, self._block or self._rows, self._pinned, self._rng)
