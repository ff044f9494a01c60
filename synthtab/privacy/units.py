"""The units that a private fit protects: whose rows are whose, and which of them are drawn."""

import math
import os

import numpy as np

from synthtab.core.cells import Bools, Ints
from synthtab.relational import Nesting


class Units:
    """The rows of each protected unit. A unit that joins a batch brings one of them.

    A row whose owner is negative belongs to none.
    """

    def __init__(self, owners: Ints) -> None:
        self._rows = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
        _, self._starts, self._sizes = np.unique(
            owners[self._rows], return_index=True, return_counts=True
        )

    def __len__(self) -> int:
        return len(self._sizes)

    def batch(self, rate: float) -> Ints:
        return self.one_of_each(np.flatnonzero(by_chance(len(self), rate)))

    def one_of_each(self, units: Ints) -> Ints:
        return self._rows[self._starts[units] + _random_words(len(units)) % self._sizes[units]]


class NestedUnits(Units):
    """A subject brings one of its groups, and that one of its rows, so a long one is no likelier.

    `depth` is that of the rows.
    """

    def __init__(self, nesting: Nesting, depth: int) -> None:
        subjects, *groups = (nesting.units(d)[nesting.firsts(d + 1)] for d in range(depth))
        super().__init__(subjects)
        self._groups = [Units(parents) for parents in groups]

    def one_of_each(self, units: Ints) -> Ints:
        units = super().one_of_each(units)
        for level in self._groups:
            units = level.one_of_each(units)
        return units


def by_chance(count: int, chance: float) -> Bools:
    return _random_words(count) < math.floor(chance * 2**32)


def _random_words(count: int) -> Ints:
    return np.frombuffer(os.urandom(4 * count), np.uint32).astype(np.int64)
