"""A column as the search for levels sees it, and what it asks of a set of units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats, Ints, Measure

DIRTY = 0.03  # of the rows that could break a pattern, the share that may
ENOUGH = 8  # breaches that chance must make, for their absence to mean anything
_OF_CHANCE = 0.1  # of those, the share that may be seen
_FEWEST_CHANGES = 5  # units
_PLAINLY_VARIES = 0.3  # of the rows, the share unlike their unit's first


@dataclass(frozen=True, eq=False)
class Trait:
    """One column."""

    name: str
    measure: Measure | None  # None where it is not modelled
    codes: Ints  # which of the distinct values each row holds; -1 for a blank
    read: Callable[[], Floats]
    is_key: bool = False  # whether it is an identifier that may stand for a group
    is_dropped: bool = False

    @cached_property
    def numbers(self) -> Floats:
        """NaN where a cell is no number. An identifier has its rank among the others."""
        return self.read()

    @property
    def is_numeric(self) -> bool:
        return self.measure not in (None, "category")

    def at(self, rows: Ints) -> Self:
        """`rows` ascend."""
        if len(rows) == len(self.codes):
            return self
        return replace(self, codes=self.codes[rows], read=lambda: self.numbers[rows])


class Units:
    """Rows, divided into units. Except in `split`, a blank is a value like any other."""

    def __init__(self, labels: Ints) -> None:
        self.of_row: Ints = pd.factorize(labels)[0]  # numbered as they first appear
        self.sizes = np.bincount(self.of_row)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def recurrences(self) -> int:
        """How many rows are not the first of their unit."""
        return len(self.of_row) - len(self)

    @cached_property
    def firsts(self) -> Ints:
        return np.flatnonzero(np.diff(np.maximum.accumulate(self.of_row), prepend=-1))

    @cached_property
    def gathered(self) -> Ints:
        """The rows unit by unit, and within each as the table has them."""
        return np.argsort(self.of_row, kind="stable")

    def at(self, rows: Ints) -> "Units":
        return Units(self.of_row[rows])

    def split(self, codes: Ints) -> "Units":
        """By a key. A row with none is a unit by itself."""
        return Units(np.where(codes < 0, -1 - np.arange(len(codes)), self._pairs(codes)))

    def refined(self, codes: Ints) -> "Units":
        return Units(self._pairs(codes))

    def strays(self, codes: Ints) -> int:
        """How many rows differ from the commonest value of their unit."""
        return int(self._strays_of_each(codes).sum())

    def repeats(self, codes: Ints) -> int:
        """How many rows have a value that an earlier row of their unit has."""
        return len(codes) - len(pd.unique(self._pairs(codes)))

    def steps(self, numbers: Floats, *, ascending: bool = False) -> Floats:
        """From each number to the next of its unit: as the table has them, or once sorted."""
        rows = np.lexsort((numbers, self.of_row)) if ascending else self.gathered
        rows = rows[~np.isnan(numbers[rows])]
        steps: Floats = np.diff(numbers[rows])[np.diff(self.of_row[rows]) == 0]
        return steps

    def shuffled(self, codes: Ints) -> Ints:
        """The codes as chance would deal each unit's own among its rows."""
        rows = np.random.default_rng(0).permutation(len(codes))
        dealt = np.empty_like(codes)
        dealt[self.gathered] = codes[rows[np.argsort(self.of_row[rows], kind="stable")]]
        return dealt

    def holds_constant(self, codes: Ints, parents: "Units") -> bool:
        """In every row, or in all but a few and far beyond chance."""
        differing = np.count_nonzero(codes != codes[self.firsts][self.of_row])
        if differing > _PLAINLY_VARIES * self.recurrences:
            return False
        if not differing:
            return True
        return self.beats_chance(self.strays, codes, parents) and not self._changes(codes)

    def beats_chance(self, breaches: Callable[[Ints], int], codes: Ints, within: "Units") -> bool:
        """Whether the breaches are few, and far fewer than if the codes were shuffled."""
        seen = breaches(codes)
        if seen > DIRTY * self.recurrences:
            return False
        return breaches(within.shuffled(codes)) >= max(ENOUGH, seen / _OF_CHANCE)

    def crossings(self, codes: Ints) -> float:
        """Of the times that a key recurs, the share that bring it to another unit."""
        values = whole(len(codes)).split(codes)
        return (len(self.split(codes)) - len(values)) / max(values.recurrences, 1)

    def are_runs(self, rows: Ints | slice = slice(None)) -> bool:
        """Whether, in this order of the rows, nearly every unit has its own together."""
        runs = np.count_nonzero(np.diff(self.of_row[rows], prepend=-1))
        return bool(runs - len(self) <= DIRTY * self.recurrences)

    def _strays_of_each(self, codes: Ints) -> Ints:
        pairs = self.refined(codes)
        most = np.zeros(len(self), np.int64)
        np.maximum.at(most, self.of_row[pairs.firsts], pairs.sizes)
        return self.sizes - most

    def _changes(self, codes: Ints) -> bool:
        """Dirt is scattered. Strays that cluster in some units are changes, as of a plan."""
        strays = self._strays_of_each(codes)
        clusters = strays[strays > 1 + 3 * self.sizes * strays.sum() / len(codes)]
        return bool(len(clusters) >= _FEWEST_CHANGES and clusters.sum() > strays.sum() / 2)

    def _pairs(self, codes: Ints) -> Ints:
        return self.of_row * (int(codes.max(initial=0)) + 2) + codes + 1


def numbered(columns: Sequence[Ints]) -> Ints:
    """Each row's combination of these codes, from 0."""
    return reduce(Units.refined, columns, whole(len(columns[0]))).of_row


def whole(rows: int) -> Units:
    """One unit of all the rows."""
    return Units(np.zeros(rows, np.int64))
