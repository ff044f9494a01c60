"""The units that a private fit protects: whose rows are whose, and which of them are drawn."""

import math
import os

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints
from synthtab.relational import Nesting
from synthtab.schema.headers import named_columns
from synthtab.schema.values import Values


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


def hashed_holdout(frame: pd.DataFrame, subject: str | None, share: float, seed: int) -> Bools:
    """Which rows are held out. A hash of a unit's own cells decides, so no unit affects another."""
    # Each cell is spelled alone. pandas would give all times the precision of the finest one.
    own = [owners_of(frame, subject)] if subject else map(texts_of, named_columns(frame).values())
    hashes = pd.util.hash_pandas_object(pd.concat(own, axis=1, ignore_index=True), index=False)
    repeat = 0 if subject else hashes.groupby(hashes).cumcount()  # equal rows are independent
    salted = pd.DataFrame({"hash": hashes, "repeat": repeat, "seed": str(seed)})
    aside: Bools = pd.util.hash_pandas_object(salted, index=False).to_numpy() / 2.0**64 < share
    return aside


def owners_of(frame: pd.DataFrame, subject: str | None) -> pd.Series:
    if subject is None:
        return pd.Series(np.arange(len(frame)))
    texts = texts_of(named_columns(frame)[subject])
    return texts.mask(texts == "")


def texts_of(cells: pd.Series) -> pd.Series:
    return Values.of(cells).stripped()


def _random_words(count: int) -> Ints:
    return np.frombuffer(os.urandom(4 * count), np.uint32).astype(np.int64)
