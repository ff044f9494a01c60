"""Finding the columns that sibling tables share, as batting and fielding do a year and a team."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from synthtab.core.cells import Ints
from synthtab.database.hidden.candidates import Candidates
from synthtab.database.hidden.table import HiddenTable, shared_codes, shared_parents
from synthtab.database.joined import Joined
from synthtab.relational.finding.evidence import Units, numbered
from synthtab.relational.finding.ordering import find_order, tells_time

_OF_SMALLER, _OF_LARGER = 0.9, 0.25  # of each table's values, the share that the other must have
_OF_CHANCE = 0.25  # of the values that would find no match by chance, the share that may
_FEWEST = 20  # of those values


def find_shared(
    joined: Joined, siblings: Sequence[str], candidates: Callable[[str], Candidates]
) -> Iterator[HiddenTable]:
    """The siblings have one owner, and hold the same key of it. None comes twice."""
    left = list(siblings)

    @cache
    def pair(one: str, other: str) -> _Pair:
        return _Pair(joined, one, other, candidates)

    while len(left) > 1:
        best = max((pair(*two) for two in combinations(left, 2)), key=lambda each: each.weight)
        if not best.shared:
            return
        members = [
            table
            for table in left
            if table in best.tables or any(pair(t, table).shares(best.shared) for t in best.tables)
        ]
        left = [table for table in left if table not in members]
        yield best.hidden(tuple(members))


class _Pair:
    """The rows of two tables, one under the other."""

    def __init__(
        self, joined: Joined, one: str, other: str, candidates: Callable[[str], Candidates]
    ) -> None:
        self.tables, self._joined, self._candidates = (one, other), joined, candidates
        self._parents, self._cut = shared_parents(joined, self.tables), joined.linked[one].size
        foreign = joined.layout.links_from(one, "owner")[0].columns
        names = [n for n in joined.columns[one] if n in joined.columns[other] and n not in foreign]
        self._codes = {name: self._codes_of(name) for name in names if self._is_alike(name)}
        shared: list[str] = []
        for name in sorted(self._codes, key=lambda name: -self._matched([name])[0]):
            if self._matched([*shared, name])[0] >= _OF_SMALLER and self._adds(name, shared):
                shared.append(name)
        self.shared = [name for name in names if name in shared] if self.shares(shared) else []
        self.weight = len(self.shared), len(self._parents)

    def shares(self, names: Sequence[str]) -> bool:
        if not names or not self._codes.keys() >= set(names):
            return False
        smaller, larger, count = self._matched(names)
        by_chance = 1 - self._matched(names, shuffled=names)[0]
        is_shown = 1 - smaller <= _OF_CHANCE * by_chance and by_chance * count >= _FEWEST
        is_whole = smaller >= _OF_SMALLER and larger >= _OF_LARGER
        return is_shown and is_whole and all(self._keeps_time(t, names) for t in self.tables)

    def hidden(self, members: tuple[str, ...]) -> HiddenTable:
        """An identifier among the columns is its key, if that settles all the others."""
        first, count = self._candidates(self.tables[0]), len(Units(self._units(self.shared)))
        columns = first.columns(self.shared)
        for name in (name for name in self.shared if first.traits[name].is_key):
            if self._codes[name].max() + 1 == count:
                return HiddenTable(
                    "", members, (name,), tuple(c for c in columns if c != name), True
                )
        return HiddenTable("", members, columns)

    def _is_alike(self, name: str) -> bool:
        one, other = map(self._candidates, self.tables)
        if name not in one.traits or name not in other.traits:
            return False
        links = (each.references.get(name) for each in (one, other))
        ends = {link and (link.columns, link.parent, link.keys) for link in links}
        return len(ends) == 1 and one.traits[name].is_numeric == other.traits[name].is_numeric

    def _codes_of(self, name: str) -> Ints:
        columns = self._candidates(self.tables[0]).columns([name])
        return numbered([shared_codes(self._joined, self.tables, each) for each in columns])

    def _adds(self, name: str, others: Sequence[str]) -> bool:
        """A column that is nearly always 0 matches whether it is shared or not."""
        names = [*others, name]
        lost = self._matched(others)[0] - self._matched(names)[0]
        return lost <= _OF_CHANCE * (self._matched(others)[0] - self._matched(names, [name])[0])

    def _units(self, names: Sequence[str], shuffled: Sequence[str] = ()) -> Ints:
        """The `shuffled` columns of the second table are dealt out at random."""
        second = np.random.default_rng(0).permutation(len(self._parents) - self._cut)
        dealt = np.append(np.arange(self._cut), self._cut + second)
        codes = (
            self._codes[name][dealt] if name in shuffled else self._codes[name] for name in names
        )
        return numbered([self._parents, *codes])

    def _matched(
        self, names: Sequence[str], shuffled: Sequence[str] = ()
    ) -> tuple[float, float, int]:
        """Of the values in each parent: the share of the table with fewer that the other has too,
        the same for the table with more, and how many the first has."""
        units = np.where(self._parents < 0, -1, self._units(names, shuffled))
        one, other = (np.unique(part[part >= 0]) for part in np.split(units, [self._cut]))
        both = len(np.intersect1d(one, other, assume_unique=True))
        fewer, more = sorted((len(one), len(other)))
        return both / max(fewer, 1), both / max(more, 1), fewer

    def _keeps_time(self, table: str, names: Sequence[str]) -> bool:
        """A ledger is not cut up by kind of payment: each unit must be one stretch of time."""
        rows = slice(self._cut) if table == self.tables[0] else slice(self._cut, None)
        parents, units = Units(self._parents[rows]), Units(self._units(names)[rows])
        clock = find_order(parents, list(self._candidates(table).traits.values()))
        if not (clock and tells_time(clock)):
            return True
        return units.are_runs(np.lexsort([units.of_row, clock.numbers, parents.of_row]))
