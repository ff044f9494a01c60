"""The lookups and conditional values that are worth a test, from a few noised cross tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import ceil, sqrt

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from synthtab.core.cells import Bools, Floats, Ints, Value
from synthtab.privacy.search.evidence import CLEAN, DIRT, PURPOSE, TELLING, Candidate, Evidence
from synthtab.rules.lookup import Among, Conditional, Lookup
from synthtab.rules.terms import Term

# Shares of the budget: for choosing the pairs, for each table, and for each lookup's keys.
CHOICE, TABLE, KEYS = 0.015, 0.004, 0.008
MOST_TABLES, MOST_LOOKUPS, MOST_COLUMNS, MOST_CELLS = 19, 6, 60, 50_000
KEPT_FOR_AMOUNTS = 5  # of the tables, which many related categories would otherwise use up
FAINT, CLEAR = 3.0, 4.5  # in deviations of the noise
MOSTLY = 0.75  # of a column's rows, whose keys a lookup must fix
MANY_VALUES, NAMESAKES = 8, 0.02  # among many states, a few have a small city of the same name
# Of a case's rows. If noise could hide more exceptions, it may be a mere tendency. That is less
# likely where it leaves a cell blank or an amount at zero.
MOST_DOUBT, MOST_DOUBT_OF_NOTHING = 0.01, 0.03
NOTABLE = 0.05  # of the rows, for a case that is one amount among many


@dataclass(frozen=True, eq=False)
class Coded:
    """A column's released values. One more code stands for all others."""

    term: Term
    values: tuple[Value, ...]
    shares: Floats  # of each code, as released
    codes: Ints  # of the real rows
    is_amount: bool  # it has free numbers too

    def is_nothing(self, code: int) -> bool:
        return self.values[code] is None or (self.is_amount and self.values[code] == 0)

    def is_notable(self, code: int) -> bool:
        return not self.is_amount or self.is_nothing(code) or self.shares[code] >= NOTABLE

    @cached_property
    def notable(self) -> "Coded":
        """With the values that are not notable among the others."""
        kept = [code for code in range(len(self.values)) if self.is_notable(code)]
        new = np.full(len(self.shares), len(kept))
        new[kept] = range(len(kept))
        values = tuple(self.values[code] for code in kept)
        shares = np.bincount(new, self.shares).astype(float)
        return replace(self, values=values, shares=shares, codes=new[self.codes])


Case = tuple[Coded, int]


class PairingSearch:
    """Cases that only ever come together, such as `no service` in six columns, form a group."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._accountant = evidence, evidence.accountant
        self._noise = self._accountant.noise_for(TABLE)
        self._columns = list(self._coded())
        self._groups, self._grouped = DisjointSet(), DisjointSet(self._columns)
        self._lookups_left = MOST_LOOKUPS

    def candidates(self) -> Iterator[Candidate]:
        """The columns of a group count as one, so that no table is spent on what is known."""
        seen: list[tuple[Coded, Coded]] = []
        for first, second in self._dependent():
            if len(seen) >= MOST_TABLES - KEPT_FOR_AMOUNTS * (not _has_amount(first, second)):
                continue
            pair = {self._grouped[first], self._grouped[second]}
            if len(pair) == 1 or any(pair == {self._grouped[c] for c in old} for old in seen):
                continue
            seen.append((first, second))
            yield from self._of_table(first, second)
        for group in self._groups.subsets():
            # Each is tied to the one that is drawn first, or two could be drawn at odds.
            first_case, *others = sorted(group, key=lambda c: (self._columns.index(c[0]), c[1]))
            for case in (case for case in others if case[0] is not first_case[0]):
                both = _conditional(first_case, case), _conditional(case, first_case)
                yield Candidate(both, DIRT * self._evidence.count * case[0].shares[case[1]])

    def _coded(self) -> Iterator[Coded]:
        """In the order that they are drawn."""
        evidence, measures = self._evidence, self._evidence.measures
        names = [name for name in evidence.codec.columns if measures.get(name, "time") != "time"]
        wanted = sorted(names, key=lambda name: measures[name] != "category")[:MOST_COLUMNS]
        for name in (name for name in names if name in wanted):
            (field,) = evidence.codec.columns[name].fields
            values = (*field.labels, *field.point_masses.tolist())
            if values and field.slot.states > 1 and not field.derived:
                counts = evidence.counts[name][: len(values)]
                counts = np.append(counts, max(evidence.count - counts.sum(), 0))
                codes = evidence.rows[name].find(values)
                yield Coded(Term(name), values, counts / counts.sum(), codes, bool(field.grids))

    def _dependent(self) -> list[tuple[Coded, Coded]]:
        """The pairs that are clearly far from independent, the farthest first, and amounts last."""
        pairs = [
            (first, second)
            for first, second in combinations(self._columns, 2)
            if first.shares.size * second.shares.size <= MOST_CELLS
        ]
        if not pairs:
            return []
        distances, usual, reach = [], [], ceil(sqrt(len(pairs)))  # a unit moves each by one
        for pair in pairs:
            # Two amounts often rise together, but a rule can only tie their notable values.
            first, second = (c.notable if all(c.is_amount for c in pair) else c for c in pair)
            expected = self._evidence.count * np.outer(first.shares, second.shares)
            distances.append(np.abs(_crossed(first, second) - expected.round().astype(int)).sum())
            usual.append(np.sqrt(2 / np.pi * expected).sum())
        noised = self._accountant.counts(PURPOSE, None, np.array(distances), CHOICE, reach) - usual
        least = max(CLEAN * reach * self._accountant.noise_for(CHOICE), 4 * self._telling)
        ranked = (pairs[place] for place in np.argsort(-noised) if noised[place] >= least)
        return sorted(ranked, key=lambda pair: _has_amount(*pair))

    @property
    def _telling(self) -> float:
        return TELLING * self._evidence.noise

    def _of_table(self, first: Coded, second: Coded) -> Iterator[Candidate]:
        exact = _crossed(first, second)
        table = self._accountant.counts(PURPOSE, _named(first, second), exact.ravel(), TABLE)
        table = table.reshape(exact.shape)
        ways = (first, second, table), (second, first, table.T)
        for key, value, counts in sorted(ways, key=lambda way: -len(way[0].values)):
            if lookup := self._lookup(key, value, counts):
                yield lookup
                if not key.is_amount:
                    return
                break  # it says nothing of the key's free numbers, which a condition may rule out
        fixed = {pair for way in ways for pair in self._fixing(*way)}
        for key, value, counts in ways:
            for case, result in self._fixing(key, value, counts):
                if (result, case) in fixed:
                    self._join(case, result)
                rows = counts[case[1], result[1]]
                doubt = MOST_DOUBT_OF_NOTHING if value.is_nothing(result[1]) else MOST_DOUBT
                if CLEAN * self._evidence.noise <= doubt * rows:
                    yield Candidate((_conditional(case, result),), DIRT * rows)

    def _join(self, first: Case, second: Case) -> None:
        for case in first, second:
            self._groups.add(case)
        self._groups.merge(first, second)
        self._grouped.merge(first[0], second[0])

    def _fixing(self, key: Coded, value: Coded, counts: Floats) -> Iterator[tuple[Case, Case]]:
        """The keys whose rows all seem to hold one value, where chance would not have it so."""
        for case, row in enumerate(counts[:-1]):
            top = int(row.argmax())
            rest = np.delete(row, top)
            strays = max(rest.max(), rest.sum() / sqrt(len(rest)))
            is_clean = strays < FAINT * self._noise + MOST_DOUBT * row[top]
            is_telling = row[top] * (1 - value.shares[top]) >= self._telling
            if is_clean and is_telling and top < len(value.values) and key.is_notable(case):
                yield (key, case), (value, top)

    def _lookup(self, key: Coded, value: Coded, counts: Floats) -> Candidate | None:
        """A second count drops each key whose rows often lie outside its listed values."""
        counts = counts[:-1] / self._noise
        listed = (counts >= CLEAR) | (counts == counts.max(1, keepdims=True)) & (counts >= FAINT)
        listed = np.pad(listed[:, :-1], [(0, 1), (0, 1)])
        if not (self._lookups_left and self._by_chance(key, value, listed)):
            return None
        self._lookups_left -= 1
        bins = 2 * key.codes + listed[key.codes, value.codes]
        exact = np.bincount(bins, minlength=2 * len(listed))
        noised = self._accountant.counts(PURPOSE, _named(key, value), exact, KEYS)
        outside, inside = noised.reshape(-1, 2).T
        noise = self._accountant.noise_for(KEYS)
        is_kept = (outside <= CLEAN * noise + NAMESAKES * inside) & (inside >= CLEAN * noise)
        listed &= is_kept[:, None]
        if not (by_chance := self._by_chance(key, value, listed)):
            return None
        pairs = tuple((key.values[k], value.values[v]) for k, v in np.argwhere(listed).tolist())
        dirt = NAMESAKES if listed.any(0).sum() >= MANY_VALUES else DIRT
        return Candidate((Lookup(key.term, value.term, pairs),), dirt * by_chance)

    def _by_chance(self, key: Coded, value: Coded, listed: Bools) -> float:
        """The rows that chance would put outside these pairs. Zero if they make no lookup."""
        is_single = listed.sum(1) == 1
        is_lookup = key.shares @ is_single >= MOSTLY * key.shares[:-1].sum()
        rows = self._evidence.count * (key.shares * listed.any(1)) @ ~listed @ value.shares
        is_telling = rows >= self._telling and listed[is_single].any(0).sum() > 1
        return float(rows) if is_lookup and is_telling else 0


def _has_amount(first: Coded, second: Coded) -> bool:
    return first.is_amount or second.is_amount


def _crossed(first: Coded, second: Coded) -> Ints:
    shape = len(first.shares), len(second.shares)
    cells = np.ravel_multi_index((first.codes, second.codes), shape)
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def _conditional(when: Case, then: Case) -> Conditional:
    tests = (Among((column.values[code],)) for column, code in (when, then))
    return Conditional(when[0].term, then[0].term, *tests)


def _named(first: Coded, second: Coded) -> str:
    return f"{first.term.column} and {second.term.column}"
