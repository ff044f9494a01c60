"""A column's quantiles, from histograms that close in on where its numbers lie."""

from dataclasses import dataclass

import numpy as np

from synthtab.core.cells import DAY, Floats
from synthtab.core.precision import TINIEST, Precision
from synthtab.privacy.accounting import Accountant
from synthtab.privacy.histograms import Histogram, Span

BINS, MOST_ROUNDS = 12, 4
ROUND = 0.15  # of what a column's quantiles may cost
CROWDED, LUMPY = 0.7, 0.3  # of the numbers: a bin with more calls for another round
FEWEST_BINS, MOST_BINS = 5, 48  # of the last histogram, beside those of the tails
TAILS = np.array([0.15, 0.6, 2, 6])  # how far its outer bins reach, in widths of the bulk
FAINT = 3.5  # the strength that noise alone seldom gives a trimmed histogram
# These are in deviations of the noise.
UNSEEN = 2.0  # the numbers supposed between two bins that passed a threshold
FULL = 5.0  # the numbers in each bin of the last histogram
AMPLE = 15.0  # with so many numbers in a lumpy bin, a round is worth its cost

POWERS = 4.0 ** np.arange(-100, 101)
MAGNITUDES: Floats = np.concatenate([-POWERS[::-1], [0], POWERS])
# For times, whose zero means nothing: eight years each, from the year 2 to 9994.
ERAS: Floats = 8 * 365.25 * DAY * np.arange(-246.0, 1004)


@dataclass(frozen=True)
class QuantileSearch:
    """The releases about one column's free numbers. Each `share` is of the whole budget."""

    accountant: Accountant
    column: str
    numbers: Floats
    precision: Precision

    def common_bins(self, edges: Floats, share: float) -> Histogram | None:
        """The bins between `edges` that hold many numbers, and one for each gap between them."""
        bins = np.searchsorted(edges, self.numbers, side="right").clip(1, len(edges) - 1)
        if not (common := self.accountant.common("ranges", self.column, bins, share)):
            return None
        ends, noise = np.union1d([*common], np.subtract([*common], 1)), self._noise(share)
        counts = [common.get(end, UNSEEN * noise) for end in ends[1:]]
        return Histogram(edges[ends], np.array(counts, float), noise)

    def histograms(
        self, start: Histogram | None, limits: Span, share: float
    ) -> tuple[Histogram, Histogram]:
        """The bulk, which cheap rounds close in on, and a finer one for all that is left."""
        each, rounds = ROUND * share, 0
        bulk = Histogram(start.edges.clip(*limits), start.counts) if start else None
        while rounds < MOST_ROUNDS and (not bulk or self._is_coarse(bulk, each)):
            rounds += 1
            cuts = _closer(bulk).clip(*limits) if bulk else _first_cuts(*limits, self.precision)
            if (seen := self._counted(cuts, each).trimmed()).strength < FAINT:
                break
            bulk = seen
        bulk = bulk or Histogram.over(*limits)
        return bulk, self._with_tails(bulk, limits, share - rounds * each)

    def _is_coarse(self, bulk: Histogram, share: float) -> bool:
        is_divisible = np.diff(bulk.edges) > 1.5 * self.precision.step(bulk.edges[1:])
        most, total = bulk.counts[is_divisible].max(initial=0), bulk.counts.sum()
        return bool(most > np.clip(AMPLE * self._noise(share), LUMPY * total, CROWDED * total))

    def _with_tails(self, bulk: Histogram, limits: Span, share: float) -> Histogram:
        """Rounds lose the tails, so wider and wider bins look for them again."""
        bins = np.clip(bulk.counts.sum() // (FULL * self._noise(share)), FEWEST_BINS, MOST_BINS)
        inner = bulk.quantiles(_shares_below(int(bins)))
        beyond = (inner[-1] - inner[0]) * TAILS
        cuts = np.concatenate([inner[0] - beyond, inner, inner[-1] + beyond])
        return self._counted(cuts.clip(*limits), share).trimmed()

    def _counted(self, cuts: Floats, share: float) -> Histogram:
        """The outer bins also count what lies beyond them."""
        edges = _between_numbers(cuts, self.precision)
        places = np.searchsorted(edges[1:-1], self.numbers, side="right")
        exact = np.bincount(places, minlength=len(edges) - 1)
        counts = self.accountant.counts("quantiles", self.column, exact, share)
        return Histogram(edges, counts, self._noise(share))

    def _noise(self, share: float) -> float:
        return self.accountant.noise_for(share)


def _first_cuts(low: float, high: float, precision: Precision) -> Floats:
    """Even steps and, where the span has several orders of magnitude, even ratios too."""
    largest, step = max(abs(low), abs(high)), 10.0**-precision.decimals
    least = max(low, -high, 4 * step, min(1e-12 * largest, 1))
    if largest < 50 * least:
        return np.linspace(low, high, BINS + 1)
    ratios = np.linspace(np.arcsinh(low / least), np.arcsinh(high / least), BINS + 1)
    return np.append(np.linspace(low, high, BINS // 2 + 1), least * np.sinh(ratios[1:-1]))


def _closer(bulk: Histogram) -> Floats:
    """Equal parts, and a wide bin on each side, which wins back what noise has trimmed off."""
    return np.append(bulk.quantiles(np.linspace(0, 1, BINS + 1)), bulk.doubled())


def _shares_below(bins: int) -> Floats:
    """The more bins the noise allows, the narrower the outer ones, where a tail thins out."""
    even = np.linspace(0, 1, bins + 1)
    narrowing = (1 - np.cos(np.pi * even)) / 2
    return even + bins / MOST_BINS * (narrowing - even)


def _between_numbers(cuts: Floats, precision: Precision) -> Floats:
    """So that every bin holds a number that can be written."""
    cuts = np.sort(precision.round(cuts))
    half = np.maximum(precision.step(cuts) / 2, TINIEST)
    return np.unique(np.append(cuts[:-1] - half[:-1], cuts[-1] + half[-1]))
