"""Figures with 99% intervals. The intervals allow for dependence within a cluster of rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Floats, Ints
from synthtab.evaluation.grades import Estimate

Z = 2.576
FEWEST_CLUSTERS = 5


def cluster_variance(deviations: Floats, clusters: Ints) -> float:
    """The variance of the sum of `deviations`, added up over its columns if it has several."""
    codes = pd.factorize(clusters)[0]
    columns = np.atleast_2d(deviations.T)
    variance = float(sum(np.square(np.bincount(codes, column)).sum() for column in columns))
    return variance * _widening(np.bincount(codes))


def _widening(sizes: Ints) -> float:
    """A few large clusters tell their own variance badly, which Student's t allows for."""
    from scipy.special import ndtr, stdtrit

    if sizes.sum() <= 2 * len(sizes):
        return 1.0
    count = max(FEWEST_CLUSTERS, sizes.sum() ** 2 / np.square(sizes).sum())
    return float((stdtrit(count - 1, ndtr(Z)) / Z) ** 2 * count / (count - 1))


def design_effect(values: Floats, clusters: Ints) -> float:
    """How many rows it takes to tell as much as one independent row would."""
    deviations = values - values.mean(axis=0)
    independent = float(np.square(deviations).sum())
    if independent < 1e-12:
        return 1.0
    return max(1.0, cluster_variance(deviations, clusters) / independent)


def wilson(share: float, count: float) -> Estimate:
    """Wilson's interval. `count` is an effective sample size, so it need not be whole."""
    shrinkage = Z**2 / count
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    margin = float(np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4)) / (1 + shrinkage)
    low, high = max(0.0, centre - margin), min(1.0, centre + margin)
    return Estimate(share, min(share, low), max(share, high))


def rate(hits: Bools | Floats, clusters: Ints | None = None) -> Estimate:
    values = hits.astype(float)
    effect = 1.0 if clusters is None else design_effect(values, clusters)
    return wilson(float(values.mean()), len(values) / effect)


def exactly(value: float) -> Estimate:
    return Estimate(value, value, value)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Newcombe's interval for the difference of two independent figures."""
    value = first.value - second.value
    down = np.hypot(first.value - first.low, second.high - second.value)
    up = np.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - float(down), value + float(up))


def gap(first: Bools, second: Bools, effect: float) -> float:
    """How far two shares differ beyond sampling noise, under a design effect."""
    sizes = [max(1, len(hits)) for hits in (first, second)]
    shares = (wilson(h.sum() / n, n / effect) for h, n in zip((first, second), sizes, strict=True))
    between = difference(*shares)
    return float(max(between.low, -between.high))


def bounded(estimate: Estimate, low: float, high: float, times: float = 1.0) -> Estimate:
    ends = (estimate.value, estimate.low, estimate.high)
    return Estimate(*(min(high, max(low, end * times)) for end in ends))


@dataclass(frozen=True)
class Score:
    """A statistic with each row's influence on it, from which its interval follows."""

    value: float
    influence: Floats

    def estimate(self, clusters: Ints, extra_variance: float = 0.0) -> Estimate:
        margin = Z * float(np.sqrt(cluster_variance(self.influence, clusters) + extra_variance))
        return Estimate(self.value, self.value - margin, self.value + margin)


def auc(scores: Floats, positive: Bools) -> Score:
    """The area under the ROC curve, with DeLong's influence. Ties count half."""
    influence = np.zeros(len(scores))
    ones, zeros = scores[positive], scores[~positive]
    if not len(ones) or not len(zeros):
        return Score(0.5, influence)
    beats, beaten = share_below(ones, zeros), 1 - share_below(zeros, ones)
    value = float(beats.mean())
    influence[positive] = (beats - value) / len(ones)
    influence[~positive] = (beaten - value) / len(zeros)
    return Score(value, influence)


def r_squared(predicted: Floats, truth: Floats) -> Score:
    errors, spreads = np.square(truth - predicted), np.square(truth - truth.mean())
    total = spreads.sum()
    if total < 1e-12:
        return Score(0.0, np.zeros(len(truth)))
    unexplained = float(errors.sum() / total)
    return Score(1 - unexplained, (unexplained * spreads - errors) / total)


def share_below(values: Floats, reference: Floats) -> Floats:
    """Each value's mid-rank among `reference`, from 0 to 1."""
    ordered = np.sort(reference)
    sides = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return sides / (2 * len(ordered))
