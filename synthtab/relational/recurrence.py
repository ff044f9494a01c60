"""How identifiers recur in a table with levels: among a level's units, and within a subject."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Ints, headcount
from synthtab.identifiers import Identifier
from synthtab.identifiers.detection.evidence import ColumnEvidence, codes_of
from synthtab.identifiers.generation.repeats import Repeats, learn_repeats
from synthtab.relational.levels import Hierarchy
from synthtab.relational.nesting import Nesting

NEW, AGAIN = "new", "again"


def flags_of(texts: pd.Series, nesting: Nesting, depth: int) -> Cells:
    """For an identifier at this depth, in history order: is it blank, new, or the subject's again?

    Unlike its values, that can be learned: a guest has no key, and a payee is paid every month.
    """
    firsts = nesting.firsts(depth)
    cells = texts.to_numpy()[nesting.source[firsts]]
    codes = np.where(cells == "", -1, _is_again(cells, nesting.units(0)[firsts]))
    labels = pd.Categorical.from_codes(codes[nesting.units(depth)], [NEW, AGAIN])
    return Cells(np.full(len(labels), np.nan), labels)


def blank_or_new(flags: Cells) -> Cells:
    return Cells(flags.numbers, pd.Categorical.from_codes(-flags.blank.astype(np.int8), [NEW]))


def leader_of(name: str, hierarchy: Hierarchy, identifiers: Mapping[str, Identifier]) -> str:
    """The identifier of its level that this one follows in the end, as a name does a key."""
    follows = identifiers[name].repeats.follows
    depth = hierarchy.depth_of(name)
    if follows and follows in identifiers and hierarchy.depth_of(follows) == depth:
        return leader_of(follows, hierarchy, identifiers)
    return name


@dataclass(eq=False)
class Recurrence:
    """`texts` and `people` are in the table's order, and `identifiers` were learned on its rows."""

    hierarchy: Hierarchy
    identifiers: Mapping[str, Identifier]
    texts: Mapping[str, pd.Series]
    nesting: Nesting
    people: Ints
    min_count: int

    @cached_property
    def flags(self) -> dict[str, Cells]:
        """Of the identifiers that enough people leave blank, or use again by no accident."""
        people, found = self.people[self.nesting.source], {}
        for name in self.identifiers:
            flags = flags_of(self.texts[name], self.nesting, self.hierarchy.depth_of(name))
            again = np.asarray(flags.labels == AGAIN)
            if headcount(people[again]) >= self.min_count and self._is_habit(name):
                found[name] = flags
            elif headcount(people[flags.blank]) >= self.min_count:
                found[name] = blank_or_new(flags)
        return found

    def by_level(self) -> dict[str, Identifier]:
        """The identifiers, with repeats that count their level's units, and not its rows."""
        learned = {}
        for name, identifier in self.identifiers.items():
            repeats = identifier.repeats if self._follows(name) else self._repeats(name)
            if name in self.flags or self._is_key(name):
                repeats = replace(repeats, blanks={}, alone=1.0)
            learned[name] = replace(identifier, repeats=repeats)
        return learned

    def _repeats(self, name: str) -> Repeats:
        firsts = self.nesting.firsts(self.hierarchy.depth_of(name))
        if name in self.flags:
            firsts = firsts[self.flags[name].labels[firsts] == NEW]
        rows = self.nesting.source[firsts]
        texts = {
            other: self.texts[other].iloc[rows].reset_index(drop=True)
            for other, each in self.identifiers.items()
            if each.repeats.same_person and each.repeats.follows == name and self._follows(other)
        }
        own = self.texts[name].iloc[rows].reset_index(drop=True)
        # People who share a first name are not one person, with one surname and e-mail address.
        whole = own.str.cat(list(texts.values()), " ") if texts else own
        whole = whole.where(codes_of(own) >= 0, own)
        evidence = ColumnEvidence(name, whole, "category", self.min_count, self.people[rows])
        return learn_repeats({name: evidence}, {name: self.identifiers[name].kind}, None)[name]

    def _is_habit(self, name: str) -> bool:
        is_text = self.identifiers[name].kind in ("text", "prose")
        if self._follows(name) or self._is_key(name) or is_text:
            return False
        firsts = self.nesting.firsts(self.hierarchy.depth_of(name))
        cells = self.texts[name].to_numpy()[self.nesting.source[firsts]]
        cells, subjects = cells[cells != ""], self.nesting.units(0)[firsts][cells != ""]
        shuffled = np.random.default_rng(0).permutation(cells)
        again, by_chance = (_is_again(each, subjects).sum() for each in (cells, shuffled))
        return bool(again > 2 * by_chance + 4 * np.sqrt(by_chance + 1))

    def _follows(self, name: str) -> bool:
        return leader_of(name, self.hierarchy, self.identifiers) != name

    def _is_key(self, name: str) -> bool:
        return any(name in level.key for level in self.hierarchy.levels)


def _is_again(cells: np.ndarray, subjects: Ints) -> Bools:
    return np.asarray(pd.DataFrame({"cell": cells, "subject": subjects}).duplicated())
