"""How far a ratio of sums can differ between two samples of one population.

Were both tables drawn alike, each subject could as well have fallen in the other. The gap is then a
sum of fixed terms, each taken by the toss of a coin. However heavy the tails of the terms, such a
sum has a normal tail at most (Hoeffding 1963; Kearns and Saul 1998, for a biased coin).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from synthtab.core.cells import Bools, Floats, Ints


@dataclass(frozen=True)
class Gap:
    """Each field is [groups, columns]. A ratio of nothing is NaN."""

    real: Floats
    synthetic: Floats
    error: Floats  # the standard error of their difference

    @property
    def size(self) -> Floats:
        return np.asarray(self.synthetic - self.real)

    def beyond(self, errors: float) -> Floats:
        """What is left of the gap after so many standard errors."""
        return np.nan_to_num(np.abs(self.size) - errors * self.error, nan=-1.0)


def summed(codes: Ints, size: int, values: Floats) -> Floats:
    """Add up the rows of `values` by their codes."""
    rows = len(codes)
    return np.asarray(csc_array((np.ones(rows), codes, np.arange(rows + 1)), (size, rows)) @ values)


def ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


class Contributions:
    """What each subject adds to each group, which is the unit of evidence.

    No cluster has rows of both tables. The last group takes the rows that are in none.
    """

    def __init__(self, groups: Ints, size: int, clusters: Ints, is_synthetic: Bools) -> None:
        self.size, self._codes = size, pd.factorize(clusters * size + groups)[0]
        first = np.empty(self._codes.max() + 1, dtype=np.int64)
        first[self._codes] = np.arange(len(groups))
        self.groups, self.is_synthetic = groups[first], is_synthetic[first]
        lengths = np.bincount(clusters).astype(float)
        self._lengths, self._squared_lengths = lengths[clusters[first], None], lengths @ lengths
        self._rows = np.bincount(is_synthetic)
        odds = self._rows[1] / self._rows[0]
        self._coin = 0.25 if odds == 1 else (odds - 1) / (odds + 1) / (2 * np.log(odds))

    def of(self, values: Floats) -> Floats:
        """From [rows, columns] to [contributions, columns]."""
        count = len(self.groups)
        return values if count == len(values) else summed(self._codes, count, values)

    def totals(self, parts: Floats) -> Floats:
        """[2, groups, columns], the real table first."""
        sums = summed(self.groups + self.size * self.is_synthetic, 2 * self.size, parts)
        return sums.reshape(2, self.size, -1)

    def means(self, parts: Floats, counts: Floats) -> Gap:
        sums, weights = self.totals(parts), self.totals(counts)
        pooled = np.nan_to_num(ratio(sums.sum(axis=0), weights.sum(axis=0)))
        squares = self.totals(np.square(parts - pooled[self.groups] * counts)).sum(axis=0)
        return self._gap(sums, weights, squares)

    def per_row(self, parts: Floats) -> Gap:
        """Each group's totals over all the rows of its table, whose size then does not matter."""
        sums, weights = self.totals(parts), self._rows[:, None, None].astype(float)
        pooled = sums.sum(axis=0) / weights.sum()
        own, crossed = (self.totals(parts * each).sum(axis=0) for each in (parts, self._lengths))
        squares = own - 2 * pooled * crossed + np.square(pooled) * self._squared_lengths
        return self._gap(sums, weights, np.maximum(squares, 0))

    def _gap(self, sums: Floats, weights: Floats, squares: Floats) -> Gap:
        real, synthetic = ratio(sums, weights)
        return Gap(real, synthetic, ratio(np.sqrt(self._coin * squares), weights).sum(axis=0))
