"""Synthetic histories on their way out: chosen from, joined, and put in the table's order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from synthtab.core.cells import Bools, Ints, Rows, concatenate, take
from synthtab.relational.levels import Hierarchy
from synthtab.relational.nesting import Nesting


@dataclass(frozen=True, eq=False)
class Histories:
    """Whole subjects, in history order."""

    rows: Rows
    nesting: Nesting

    @classmethod
    def joined(cls, parts: Sequence["Histories"]) -> "Histories":
        opens = np.concatenate([part.nesting.opens for part in parts])
        rows = concatenate([part.rows for part in parts])
        return cls(rows, Nesting(np.arange(len(opens)), opens))

    def __len__(self) -> int:
        return len(self.nesting)

    @property
    def subjects(self) -> int:
        return len(self.nesting.firsts(0))

    def only(self, kept: Bools) -> "Histories":
        nesting = replace(self.nesting.only(kept), source=np.arange(kept.sum()))
        return Histories(take(self.rows, kept), nesting)

    def arranged(self, hierarchy: Hierarchy, rng: np.random.Generator) -> Ints:
        """The rows as the real table would list them."""
        arrangement, top = hierarchy.arrangement, hierarchy.levels[0]
        subjects, sign = self.nesting.units(0), -1 if arrangement.direction == "backwards" else 1
        keys = [self.rows[name].factorise()[0] for name in top.key if name in self.rows]
        by_key = keys[::-1] if top.rises and len(top.key) > 1 else []
        turns, last = np.arange(len(self)), hierarchy.levels[-1]
        if last.booking and last.order:
            parents = self.nesting.units(len(hierarchy.levels) - 2)
            turns = np.argsort(last.booking.listed(parents, self.rows[last.order].numbers, rng))
        order = np.lexsort([sign * turns, subjects, *by_key])
        if arrangement.sorted_by in self.rows:
            ranks = sign * self.rows[str(arrangement.sorted_by)].factorise()[0]
            return order[np.argsort(ranks[order], kind="stable")]
        if arrangement.together == 0 and arrangement.direction != "mixed":
            return order
        # Each run of rows draws its place at random, and a subject's runs take theirs in turn.
        depth = max(arrangement.together, 1)
        runs = np.cumsum(np.diff(self.nesting.units(depth)[order], prepend=-1) != 0) - 1
        owners = np.cumsum(np.diff(subjects[order], prepend=-1) != 0)
        owners = owners[np.flatnonzero(np.diff(runs, prepend=-1))]
        places = rng.random(len(owners)) + owners * (arrangement.together == 0)
        if arrangement.direction != "mixed":
            places = places[np.lexsort([places, owners])]
        return order[np.argsort(places[runs], kind="stable")]
