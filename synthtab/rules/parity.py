"""Statistical parity: the groups of some sensitive columns, and the outcomes of a target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from synthtab.core.cells import Floats, Ints, Rows, Value
from synthtab.core.errors import SynthtabError
from synthtab.rules.conditions import Comparison, Condition, Membership
from synthtab.rules.lookup import Among
from synthtab.rules.order import Bound
from synthtab.rules.terms import Term

TARGET_RANGES, SENSITIVE_RANGES = 10, 5
MOST_VALUES = 10  # numbers that are taken one by one
MOST_PARTS = 500  # groups times outcomes
FEWEST_COMPARED = 50  # rows of a group whose rate counts towards a gap


@dataclass(frozen=True)
class Bins:
    """A column's values, one by one, and then the ranges of its numbers if it has many."""

    term: Term
    values: tuple[Value, ...]
    cuts: tuple[float, ...] = ()  # each is the top of a range

    @classmethod
    def of(cls, term: Term, rows: Rows, ranges: int) -> Self:
        """The ranges are as nearly equal in rows as repeated numbers allow."""
        codes, values = rows[term.column].factorise()
        numbers = [value for value in values if isinstance(value, float)]
        if len(numbers) <= MOST_VALUES:
            return cls(term, tuple(values))
        below = np.bincount(codes)[: len(numbers)].cumsum()
        misses = below[:-1, None] / below[-1] - np.arange(1, ranges) / ranges
        cuts = np.take(numbers, np.unique(np.abs(misses).argmin(axis=0)))
        return cls(term, tuple(values[len(numbers) :]), tuple(cuts.tolist()))

    def __len__(self) -> int:
        return len(self.values) + len(self.cuts) + bool(self.cuts)

    def find(self, rows: Rows) -> Ints:
        """Each row's bin, or -1."""
        cells = rows[self.term.column]
        listed = np.append(np.arange(len(self.values)), -1)[cells.find(self.values)]
        in_range = len(self.values) + np.searchsorted(self.cuts, cells.numbers)
        return np.where(bool(self.cuts) & ~np.isnan(cells.numbers), in_range, listed)

    def ends(self, place: int) -> tuple[float | None, ...]:
        """What a range lies above, and what it goes up to."""
        return (None, *self.cuts, None)[place - len(self.values) :][:2]

    def conditions(self, place: int) -> list[Condition]:
        if place < len(self.values):
            return [Membership(self.term, Among((self.values[place],)))]
        return [
            Comparison(Bound(self.term, end, is_floor, strict=is_floor))
            for is_floor, end in zip((True, False), self.ends(place), strict=True)
            if end is not None
        ]


@dataclass(frozen=True)
class Parity:
    """A group is a bin of each sensitive column, and an outcome is a bin of the target."""

    target: Bins
    sensitive: tuple[Bins, ...]

    @classmethod
    def of(cls, terms: Sequence[Term], rows: Rows) -> Self:
        """`terms` has the target first. Refuses what no choice among such rows can achieve."""
        sensitive = tuple(Bins.of(term, rows, SENSITIVE_RANGES) for term in terms[1:])
        parity = cls(Bins.of(terms[0], rows, TARGET_RANGES), sensitive)
        columns = parity.target, *sensitive
        if lone := [bins.term for bins in columns if len(bins) < 2]:
            raise SynthtabError(
                f"{lone[0]} has only one value in the rows that are asked for, so there is nothing "
                "to make fair by it. Choose another column, or loosen a condition."
            )
        if (parts := math.prod(map(len, columns))) > MOST_PARTS:
            sizes = ", ".join(f"{bins.term} has {len(bins):,}" for bins in columns)
            raise SynthtabError(
                f"A fair copy takes up to {MOST_PARTS:,} combinations of values, and these columns "
                f"have {parts:,}: {sizes}. Name fewer or coarser columns."
            )
        if np.count_nonzero(parity.counts(rows), axis=1).max() < 2:
            raise SynthtabError(
                f"{terms[0]} follows from {' and '.join(map(str, terms[1:]))} in every row, so it "
                "cannot be independent of them. Choose other columns."
            )
        return parity

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.sensitive))

    def groups(self, rows: Rows) -> Ints:
        """Each row's group, or -1."""
        places = np.array([bins.find(rows) for bins in self.sensitive])
        groups = np.ravel_multi_index(tuple(places), self.shape, mode="clip")
        return np.where(places.min(axis=0) < 0, -1, groups)

    def counts(self, rows: Rows) -> Floats:
        """[groups, outcomes]"""
        groups, outcomes = self.groups(rows), self.target.find(rows)
        counts = np.zeros((math.prod(self.shape) + 1, len(self.target) + 1))
        np.add.at(counts, (groups, outcomes), 1)
        return counts[:-1, :-1]

    def conditions(self, group: int) -> list[Condition]:
        places = zip(self.sensitive, np.unravel_index(group, self.shape), strict=True)
        return [each for bins, place in places for each in bins.conditions(int(place))]

    def outcomes(self, counts: Floats) -> dict[str, list[int]]:
        """The outcomes whose rates are told, with their bins.

        Of two, the rarer says it all. Ranges are told as one outcome: the upper half.
        """
        target, totals = self.target, counts.sum(axis=0)
        places = [int(totals.argmin())] if len(target) == 2 else range(len(target.values))
        told = {spelled(target.conditions(place)): [place] for place in places}
        if len(target) > 2 and target.cuts:
            below = totals[len(target.values) :].cumsum()
            first = len(target.values) + 1 + int(np.abs(below[:-1] - below[-1] / 2).argmin())
            told[str(target.conditions(first)[0])] = list(range(first, len(target)))
        return told


def spelled(conditions: Sequence[Condition]) -> str:
    return " and ".join(map(str, conditions))


def gap(hits: Floats, sizes: Floats) -> float | None:
    """The highest rate less the lowest, among groups with enough rows to have a steady one."""
    rates = hits[steady := sizes >= FEWEST_COMPARED] / sizes[steady]
    return float(np.ptp(rates)) if len(rates) > 1 else None
