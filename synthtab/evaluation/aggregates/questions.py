"""Counts, sums and means by one grouping, graded.

A gap is a fault if it is clear, allowing for how many questions were asked, and if it is wide even
at the near end of its own 99% interval.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Floats, Ints
from synthtab.evaluation.aggregates.facts import Facts, Grouping
from synthtab.evaluation.aggregates.noise import Contributions, Gap, ratio
from synthtab.evaluation.aggregates.results import Statistic
from synthtab.evaluation.grades import Limits
from synthtab.evaluation.intervals import Z

TOTAL_LIMITS = Limits(warn=0.2, fail=0.5)  # as shares of the larger count or sum
MEAN_LIMITS = Limits(warn=0.25, fail=0.75)  # in mean absolute deviations
WEIGHT_LIMITS = Limits(warn=0.001, fail=0.01)  # a group's share of the rows caps its grade
VANISHED = 0.1  # of its real count
LEAD = 0.1
SWAYED = 4  # how many deviations a group's mean could move, were all its rows swapped for others


class Numbers:
    """Some columns of numbers, [rows, columns]. The ranks see what a heavy tail drowns."""

    def __init__(self, columns: Mapping[str, Floats], is_synthetic: Bools) -> None:
        self.names = list(columns)
        values = np.array([*columns.values()]).reshape(len(columns), len(is_synthetic)).T
        ranks = pd.DataFrame(values).rank().to_numpy()
        self.filled = np.ascontiguousarray(~np.isnan(values), dtype=float)
        self.values, self.ranks = (np.nan_to_num(each.copy(order="C")) for each in (values, ranks))
        self.deviation, self.rank_deviation = (
            _deviation(v[~is_synthetic]) for v in (values, ranks)
        )
        # Nobody adds up ages or latitudes, which lie far from zero.
        self.is_amount = np.nanmean(np.abs(values[~is_synthetic]), axis=0) < 3 * self.deviation


@dataclass(frozen=True)
class Graded:
    """One statistic. The arrays are [groups, columns]."""

    statistic: Statistic
    gap: Gap
    scale: Floats  # what a gap is measured in
    grades: Ints  # 0 passes, 1 warns and 2 fails
    is_reversed: Bools  # whether the group vanished, or its total changed its sign
    rivals: Ints  # the copy's leader, in the place of a real one that it overtook; else -1

    @classmethod
    def of(cls, statistic: Statistic, gap: Gap, scale: Floats, grades: Ints) -> "Graded":
        return cls(statistic, gap, scale, grades, grades < 0, np.full(grades.shape, -1))


def graded(amounts: Floats, limits: Limits) -> Ints:
    return np.asarray((amounts > limits.warn).astype(np.int64) + (amounts > limits.fail))


class Questions:
    """`errors` is how many standard errors make a gap clear."""

    def __init__(self, facts: Facts, grouping: Grouping, errors: float) -> None:
        self.facts, self.grouping, self.errors = facts, grouping, errors
        clusterings = [facts.clusters]
        if grouping.column in facts.shared:
            clusterings.append(facts.apart(facts.shared[grouping.column]))
        size = len(grouping.labels) + 1
        self._parts = [
            Contributions(grouping.codes, size, each, facts.is_synthetic) for each in clusterings
        ]
        self.shares = self._per_row(np.ones((len(facts.sample), 1)))
        self.weights = np.maximum(self.shares.real, self.shares.synthetic)
        self._cap = graded(self.weights, WEIGHT_LIMITS)
        self._cap_if_reversed = graded(grouping.holders[:, None], WEIGHT_LIMITS).clip(self._cap)
        # The rows whose rare labels were hidden may all have joined one group.
        self._joined = self.shares.size.clip(0, grouping.rare)
        self._mixed = np.nan_to_num(ratio(self._joined, self.shares.synthetic))

    def counts(self) -> Graded:
        gap = self.shares
        is_clear = gap.beyond(self.errors) > self._joined
        grades = graded(ratio(gap.beyond(Z) - self._joined, self.weights), TOTAL_LIMITS) * is_clear
        found = Graded.of("count", gap, self.weights, grades.clip(max=self._cap))
        return self._led(self._reversed(found, is_clear & (gap.synthetic <= VANISHED * gap.real)))

    def sums_and_means(self, numbers: Numbers) -> Iterator[Graded]:
        means, ranks = (self.means(v, numbers.filled) for v in (numbers.values, numbers.ranks))
        sums = self._per_row(numbers.values)
        parts = self._parts[0]
        gross = parts.totals(parts.of(np.abs(numbers.values)))[0, :-1]
        gross = gross / np.count_nonzero(~self.facts.is_synthetic)
        typical = np.nan_to_num(ratio(gross, self.shares.real))
        scale = np.where(numbers.is_amount, typical, 0).clip(numbers.deviation)

        # A shift in rank counts only where the mean visibly goes with it.
        least = MEAN_LIMITS.warn * typical.clip(numbers.deviation / 10, numbers.deviation)
        is_visible = means.size * np.sign(ranks.size) > least
        by_rank = self._grades(ranks, numbers.rank_deviation, MEAN_LIMITS) * is_visible
        of_means = np.maximum(self._grades(means, scale, MEAN_LIMITS), by_rank)
        yield self._led(Graded.of("mean", means, scale, of_means))

        scale = np.maximum(gross, np.abs(sums.synthetic))
        grades = self._grades(sums, scale, TOTAL_LIMITS)
        has_flipped = (sums.real * sums.synthetic < 0) & (np.abs(sums.real) > LEAD * gross)
        found = Graded.of("sum", sums, scale, grades)
        found = self._led(self._reversed(found, has_flipped & (grades + of_means > 0)))
        yield replace(found, grades=found.grades * (numbers.is_amount | found.is_reversed))

    def means(self, values: Floats, filled: Floats) -> Gap:
        return _labelled([each.means(each.of(values), each.of(filled)) for each in self._parts])

    def _per_row(self, values: Floats) -> Gap:
        return _labelled([each.per_row(each.of(values)) for each in self._parts])

    def _grades(self, gap: Gap, scale: Floats, limits: Limits) -> Ints:
        grades = graded(ratio(gap.beyond(Z), scale) - SWAYED * self._mixed, limits)
        return np.asarray((grades * (gap.beyond(self.errors) > 0)).clip(max=self._cap))

    def _reversed(self, found: Graded, is_reversed: Bools) -> Graded:
        grades = np.where(is_reversed, self._cap_if_reversed, found.grades)
        return replace(found, grades=grades, is_reversed=is_reversed)

    def _led(self, found: Graded) -> Graded:
        """A real leader warns if another group clearly overtakes it from well behind."""
        gap, columns = found.gap, np.arange(found.grades.shape[1])
        leaders, rivals = (
            np.nan_to_num(each, nan=-np.inf).argmax(axis=0) for each in (gap.real, gap.synthetic)
        )
        leader, rival = (leaders, columns), (rivals, columns)
        noise = gap.error[leader] + gap.error[rival]
        is_clear = gap.size[rival] - gap.size[leader] > self.errors * noise
        is_clear |= found.grades[leader] + found.grades[rival] > 0
        is_changed = gap.real[leader] - gap.real[rival] > noise.clip(LEAD * found.scale[leader])
        is_changed &= is_clear & (SWAYED * self._mixed[rivals, 0] < LEAD)
        is_changed &= (self._cap[leaders, 0] > 0) & ~found.is_reversed[leader]
        places = np.full(found.grades.shape, -1)
        places[leader] = np.where(is_changed, rivals, -1)
        return replace(found, grades=found.grades.clip(places >= 0), rivals=places)


def _deviation(values: Floats) -> Floats:
    """The mean distance from the median. Where nearly all are 1, a mean of 1.002 is no news."""
    median = np.nanmedian(values, axis=0)
    distances = np.abs(values - median)
    least = np.nansum(distances, axis=0) / (distances > 0).sum(axis=0) / 10
    return np.asarray(np.maximum(np.nanmean(distances, axis=0), least * (median != 0)))


def _labelled(gaps: list[Gap]) -> Gap:
    """With the noise of every way to cluster the rows."""
    error = np.sqrt(np.sum([np.square(gap.error) for gap in gaps], axis=0))
    return Gap(gaps[0].real[:-1], gaps[0].synthetic[:-1], error[:-1])
