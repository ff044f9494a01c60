"""Which proposals a failing row gets, and in what order."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from synthtab.database.conforming import proposals
from synthtab.database.conforming.conditions import Condition, Exclusion, Expression, Fit, UniqueKey
from synthtab.database.conforming.draft import Draft
from synthtab.database.conforming.links import Reference
from synthtab.database.conforming.proposals import Proposal
from synthtab.database.conforming.table import Table
from synthtab.database.conforming.values import MOMENT, SPAN, TEXT, TRUTH, WHOLE, blanks

_FEW, _MANY = 4, 24  # tries of a proposal that is random


class Choices:
    """The `block` has the rows that may give their cells to others."""

    def __init__(
        self, table: Table, block: Draft, pinned: set[str], rng: np.random.Generator
    ) -> None:
        self._table, self._block, self._rng = table, block, rng
        self._fixed = table.fixed | pinned

    def for_condition(self, goal: Condition) -> list[Proposal]:
        if isinstance(goal, Reference):
            return self._for_link(goal)
        if isinstance(goal, Fit):
            return self._for_cell(goal)
        free = self._free(goal.columns)
        texts = [name for name in free if self._block.columns[name].kind == "text"]
        invented = [name for name in free if self._block.columns[name].is_random]
        retouches = [p for n in texts for c in self._checks(n) for p in proposals.retouches(n, c)]
        made = [*self._spellings(free), *self._guesses(free), *self._other_parents(free)]
        nulls = [proposals.blanked(name) for name in free]
        first = [*retouches, *self._spellings(invented), *self._donations(goal, free), *made]
        # One cell may need another that some other check names.
        parts = [*retouches, *made, *self._guesses(n for n in self._near(free) if n not in free)]
        if not parts:
            return []
        chains = (proposals.chained(each, self._rng) for each in (parts, parts + 3 * nulls))
        return [*first, *[next(chains)] * _MANY, *nulls, *[next(chains)] * _MANY]

    def for_key(self, key: UniqueKey) -> list[Proposal]:
        """A row may also leave the rows of a partial key, as a second default address does."""
        block, rng, tries = self._block, self._rng, list[Proposal]()
        last_first = (name for name in reversed(key.keyed) if name not in self._table.linking)
        own = sorted(self._free(last_first), key=self._harm)
        labels = [name for name in own if len(key.keyed) > 1 and self._harm(name) > 1]
        for name in (name for name in own if name not in labels):
            tries += [*proposals.variants(name, key, block, rng), *self._spellings([name]) * _FEW]
        outside = self._free(name for name in key.columns if name not in key.keyed)
        if outside and (unbound := block.take(np.flatnonzero(~key.marks(block)[1]))):
            tries += [proposals.donated(unbound, outside, rng)] * _FEW
        tries += self._other_parents(self._free(key.keyed)) * _FEW
        tries += [proposals.donated(block, [name], rng) for name in labels] * _MANY
        tries += [each for name in labels for each in proposals.variants(name, key, block, rng)]
        return tries + [proposals.made_up(name, rng) for name in outside] * _FEW

    def for_span(self, exclusion: Exclusion) -> list[Proposal]:
        """The same length at another time, or with another parent, as in a room that is free."""
        names, rng = self._free(exclusion.timed), self._rng
        moves = [proposals.made_up(name, rng) for name in names] * _MANY
        if len(exclusion.ends) == 2:
            moves = proposals.shifts(names, self._block, rng)
        parents = self._other_parents(self._free(exclusion.key.keyed))
        return [*moves[:_FEW], *parents, *moves, *moves[-1:] * _MANY]

    def _harm(self, name: str) -> int:
        """A tick in a time is the least, and another label the most."""
        column = self._block.columns[name]
        if column.type in (MOMENT, SPAN):
            return 0
        if column.is_invented or column.type == WHOLE:
            return 1
        is_varied = 2 * len(self._block[name].unique()) >= len(self._block)
        return 1 if column.kind == "text" and is_varied else 2

    def _for_link(self, reference: Reference) -> list[Proposal]:
        """A copied table's row must not claim a parent that it never had, if it can have none."""
        fixed = self._table.shared(reference) | self._table.tied
        others: list[Proposal] = [partial(reference.others, fixed=fixed, rng=self._rng)] * _MANY
        blank: Proposal = partial(reference.blank, fixed=self._table.shared(reference))
        free: Proposal = partial(reference.others, fixed=self._table.tied, rng=self._rng)
        first = [blank, *others] if self._table.is_copied else [*others, blank]
        unpointed: Proposal = partial(reference.unpointed, fixed=self._table.shared(reference))
        return [reference.alike, unpointed, *first, *[free] * _MANY]

    def _for_cell(self, fit: Fit) -> list[Proposal]:
        name, column = fit.name, fit.column
        if links := [each for each in self._table.references if name in each.columns]:
            return [proposal for each in links for proposal in self._for_link(each)]
        if name in self._fixed:
            return []
        donations = [] if column.kind in ("binary", "uuid") else self._donations(fit, [name])
        made = [proposals.made_up(name, self._rng)] * _FEW
        return [
            *donations,
            *self._spellings([name]),
            *made,
            *self._guesses([name]),
            proposals.blanked(name),
        ]

    def _donations(self, goal: Condition, names: list[str]) -> list[Proposal]:
        """One cell, then all that the goal names, and then those that go with them too."""
        can_give = ~goal.fails(self._block)
        if isinstance(goal, Fit):
            can_give &= ~blanks(self._block[goal.name])
        if not (names and can_give.any()):
            return []
        donors = self._block.take(np.flatnonzero(can_give))
        groups = [*((name,) for name in names), tuple(names), tuple(self._near(names))]
        each = (proposals.donated(donors, group, self._rng) for group in dict.fromkeys(groups))
        return [proposal for proposal in each for _ in range(_FEW)]

    def _near(self, names: list[str]) -> list[str]:
        """With the columns that rules and checks join to them, other than keys."""
        table, near = self._table, dict.fromkeys(names)
        keys = {key.keyed[0] for key in table.declared.keys if len(key.keyed) == 1}
        groups = [rule.columns for rule in table.kept.rules]
        for group in (groups + [check.columns for check in table.declared.predicates]) * 2:
            if not near.keys().isdisjoint(group):
                near |= dict.fromkeys(n for n in self._free(group) if n not in keys)
        return list(near)

    def _free(self, names: Iterable[str]) -> list[str]:
        return [n for n in names if n in self._block.columns and n not in self._fixed]

    def _checks(self, name: str) -> Iterator[Expression]:
        return (p.expression for p in self._table.declared.predicates if name in p.columns)

    def _spellings(self, names: Iterable[str]) -> list[Proposal]:
        keyed = {name for key in self._table.declared.keys for name in key.keyed}
        tries: list[Proposal] = []
        for name in (name for name in names if self._block.columns[name].type == TEXT):
            column = self._block.columns[name]
            own = (
                p
                for c in self._checks(name)
                for p in proposals.spellings(name, column, c, self._rng)
            )
            may_recur = column.is_invented and name not in keyed
            tries += (proposals.by_value(name, each) if may_recur else each for each in own)
        return tries

    def _guesses(self, names: Iterable[str]) -> list[Proposal]:
        tries: list[Proposal] = []
        for name in (name for name in names if name not in self._table.linking):
            column = self._block.columns[name]
            if column.type == MOMENT:
                tries.append(partial(proposals.latest, name))
            for check in self._checks(name):
                tries += proposals.guesses(name, column, check, self._rng)
            if column.type not in (TEXT, TRUTH):
                tries += proposals.nudges(name, column.step, _MANY // 2, self._rng)
            tries += [proposals.made_up(name, self._rng)] * _FEW
        return tries

    def _other_parents(self, names: Iterable[str]) -> list[Proposal]:
        free, table, tries = set(names), self._table, list[Proposal]()
        for each in (each for each in table.references if not free.isdisjoint(each.columns)):
            fixed = self._fixed | table.shared(each)
            tries.append(partial(each.others, fixed=fixed, rng=self._rng))
        return tries * 2 * _FEW
