"""Noised histograms, and what can be read from one at no further cost."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from synthtab.codecs.quantile_map import TAIL_KNOTS, QuantileMap
from synthtab.core.cells import Floats
from synthtab.core.precision import TINIEST

SCORES = np.linspace(-3, 3, 25 + 2 * TAIL_KNOTS)
DOUBTS = 0.6, 3.0  # in deviations of the noise: what a near and a far outer bin must hold
CLEAR = 4.0  # in deviations of the noise: a bin with so many is kept wherever it lies
REACHES = 1, 40  # in interquartile ranges: how far those two reach from the median
TAIL_END = 6.0, 15.0  # the least and the greatest score at which a declared tail turns steep

Span = tuple[float, float]


@dataclass(frozen=True)
class Histogram:
    """Within a bin, numbers are taken as even in ratio, since those of a long tail thin out.

    Nearer to zero than the narrowest bin is wide, they are taken as even in size.
    """

    edges: Floats
    counts: Floats
    noise: float = 1  # the deviation of each count

    @classmethod
    def over(cls, low: float, high: float) -> Self:
        return cls(np.array([low, high]), np.ones(1))

    @property
    def span(self) -> Span:
        return self.edges[0], self.edges[-1]

    @property
    def strength(self) -> float:
        """The sum of the counts, in deviations of its noise."""
        return float(self.counts.sum() / (self.noise * np.sqrt(len(self.counts))))

    def trimmed(self) -> Self:
        """Without the outer bins that noise could fill. A far one would spoil a mean."""
        low, median, high = self._fullest(DOUBTS[0]).quantiles(np.array([0.25, 0.5, 0.75]))
        reaches = np.maximum(median - self.edges[:-1], self.edges[1:] - median)
        logs = np.log(reaches) - np.log(max(high - low, TINIEST))
        return self._fullest(np.interp(logs, np.log(REACHES), DOUBTS))

    def quantiles(self, shares: Floats) -> Floats:
        below = np.append(0, self.counts.cumsum()) / self.counts.sum()
        return self._numbers(np.interp(shares, below, self._logs)).clip(*self.span)

    def quantile_map(self) -> QuantileMap:
        knots = self.quantiles(ndtr(SCORES))
        knots[[0, -1]] = self.span
        return QuantileMap.through(knots, SCORES)

    def doubled(self) -> Floats:
        """The ends of a span that reaches as far again on each side."""
        low, high = self._logs[[0, -1]]
        return self._numbers(np.array([2 * low - high, 2 * high - low]))

    def _fullest(self, doubts: Floats | float) -> Self:
        """The run of bins that holds most once each has lost its doubt, and every clear bin."""
        sums = np.append(0, (self.counts - doubts * self.noise).cumsum())
        end = 1 + int(np.argmax((sums - np.minimum.accumulate(sums))[1:]))
        is_kept = self.counts > CLEAR * self.noise
        is_kept[np.argmin(sums[:end]) : end] = True
        first, last = np.flatnonzero(is_kept)[[0, -1]]
        counts = (self.counts * is_kept)[first : last + 1].clip(min=self.noise / 10)
        return replace(self, edges=self.edges[first : last + 2], counts=counts)

    @property
    def _unit(self) -> float:
        return float(max(np.diff(self.edges).min(), 1e-12 * np.abs(self.edges).max(), TINIEST))

    @property
    def _logs(self) -> Floats:
        return np.arcsinh(self.edges / self._unit)

    def _numbers(self, logs: Floats) -> Floats:
        return self._unit * np.sinh(logs)


def stretched(fitted: QuantileMap, low: float, high: float) -> QuantileMap:
    """With thin tails out to the limits that are finite, where noise may have hidden some rows."""
    numbers, scores = np.array(fitted.numbers), np.array(fitted.scores)
    for side, limit in (-1, low), (1, high):
        edge, inner = fitted.number(side * np.array([SCORES[-1], 1]))
        if 0 < (gap := side * (limit - edge)) < np.inf:
            # The tail keeps about its own slope, and then turns steeply towards the limit. The
            # farther the limit, the later the turn, so that no extreme draw spoils a mean.
            width = abs(edge - inner)
            turn = np.clip(TAIL_END[0] + np.log10(gap) - np.log10(width), *TAIL_END)
            numbers[::side][-TAIL_KNOTS:] = edge, edge + side * width / (1 + width / gap), limit
            scores[::side][-TAIL_KNOTS:] = side * np.array([SCORES[-1], turn, turn + 2])
    return QuantileMap.through(numbers, scores)
