"""A column's quantile map, from histograms that close in on where its numbers lie."""

import numpy as np
from scipy.special import ndtr, ndtri

from synthtab.codecs.quantile_map import TAIL_KNOTS, QuantileMap
from synthtab.core.cells import DAY, Floats, Ints
from synthtab.core.precision import Precision
from synthtab.privacy.accounting import Accountant

BINS = 16
MOST_ROUNDS = 4
ROUND = 0.15  # of what a column's quantiles may cost
FEWEST_BINS, MOST_BINS = 4, 48  # of the last histogram, beside those of the tails
FULL = 6.0  # in deviations of the noise: the numbers in each of those
TAILS = np.array([0.1, 0.4, 1.3, 4])  # how far its outer bins reach, in widths of the bulk
DOUBTS = np.array([1, 1.5, 2, 3, 3])  # in deviations: what each must hold, the farther the more
CROWDED = 0.3  # a bin with more of the numbers calls for another round
FAINT = 3.0  # in deviations of the noise: an outer bin with fewer numbers is taken as empty
ALONE = 1.6  # times that, for a bin whose neighbours are empty
LEAST_KEPT = 0.75  # of the numbers: a round that loses more has bins too fine for the noise
SCORES = np.linspace(-3, 3, 25 + 2 * TAIL_KNOTS)
TAIL_END = 6.0, 15.0  # the least and the greatest score at which a declared tail turns steep
POWERS = 4.0 ** np.arange(-100, 101)
MAGNITUDES: Floats = np.concatenate([-POWERS[::-1], [0], POWERS])
# For times, whose zero means nothing: eight years each, from the year 2 to 9994.
ERAS: Floats = 8 * 365.25 * DAY * np.arange(-246.0, 1004)


def find_range(
    accountant: Accountant, column: str, numbers: Floats, edges: Floats, share: float
) -> tuple[float, float] | None:
    """From the first to the last of the bins between `edges` that hold many numbers."""
    bins = np.searchsorted(edges, numbers, side="right").clip(1, len(edges) - 1)
    common = accountant.common("ranges", column, bins, share)
    return (edges[min(common) - 1], edges[max(common)]) if common else None


def find_quantile_map(
    accountant: Accountant,
    column: str,
    numbers: Floats,
    span: tuple[float, float],
    precision: Precision,
    share: float,
    limits: tuple[float, float],
) -> QuantileMap:
    """Cheap rounds close in on the bulk of the numbers within `span`, and lose their tails.

    So the last takes all that is left of `share`, and has wider and wider bins out to `limits`.
    """
    each = ROUND * share
    bulk, total, rounds = _closing_in(accountant, column, numbers, span, precision, each)
    noise = accountant.noise_for(share := share - rounds * each)
    bins = int(np.clip(total / (FULL * noise), FEWEST_BINS, MOST_BINS))
    inner = bulk.number(ndtri(_shares_below(bins)).clip(*SCORES[[0, -1]]))
    beyond = (inner[-1] - inner[0]) * TAILS
    cuts = np.concatenate([inner[0] - beyond, inner, inner[-1] + beyond]).clip(*limits)
    edges, counts = histogram(accountant, column, numbers, cuts, precision, share)
    middles = (edges[:-1] + edges[1:]) / 2
    far = np.searchsorted(beyond, np.maximum(inner[0] - middles, middles - inner[-1]))
    first, end = fullest(counts - noise * DOUBTS[far])
    counts = counts[first:end].clip(min=noise / 10)
    if counts.sum() < FAINT * noise * np.sqrt(len(counts)):
        return bulk
    return through(edges[first : end + 1], np.append(0, counts.cumsum() / counts.sum()))


def _shares_below(bins: int) -> Floats:
    """Numbers are taken as even within a bin, which overstates a tail that thins out.

    So the more bins the noise allows, the narrower the outer ones are beside the others.
    """
    even = np.linspace(0, 1, bins + 1)
    narrowing = (1 - np.cos(np.pi * even)) / 2
    return even + bins / MOST_BINS * (narrowing - even)


def histogram(
    accountant: Accountant,
    column: str,
    numbers: Floats,
    cuts: Floats,
    precision: Precision,
    share: float,
) -> tuple[Floats, Floats]:
    """The edges and the noised counts. The outer bins also count what lies beyond them."""
    edges = between_numbers(cuts, precision)
    places = np.searchsorted(edges[1:-1], numbers, side="right")
    exact = np.bincount(places, minlength=len(edges) - 1)
    return edges, accountant.counts("quantiles", column, exact, share)


def fullest(excess: Floats) -> tuple[int, int]:
    """The first and the end of the run with the greatest sum."""
    sums = np.append(0, excess.cumsum())
    end = 1 + int(np.argmax((sums - np.minimum.accumulate(sums))[1:]))
    return int(np.argmin(sums[:end])), end


def _closing_in(
    accountant: Accountant,
    column: str,
    numbers: Floats,
    span: tuple[float, float],
    precision: Precision,
    share: float,
) -> tuple[QuantileMap, float, int]:
    """A map, the numbers in it, and the rounds taken. Bins hold equal parts of the last map."""
    edges, below, cuts = np.array(span), np.array([0.0, 1.0]), first_cuts(*span, precision)
    faint, total, rounds = FAINT * accountant.noise_for(share), 0.0, 0
    while rounds < MOST_ROUNDS:
        rounds += 1
        cuts, counts = histogram(accountant, column, numbers, cuts, precision, share)
        clear = clear_bins(counts, faint)
        if not len(clear) or counts[clear[0] : clear[-1] + 1].sum() < LEAST_KEPT * total:
            break
        counts = np.where(counts > faint / 2, counts, faint / 30)[clear[0] : clear[-1] + 1]
        edges, below = cuts[clear[0] : clear[-1] + 2], np.append(0, counts.cumsum() / counts.sum())
        total = counts.sum()
        is_divisible = np.diff(edges) > 1.5 * precision.step(edges[1:])
        if counts[is_divisible].max(initial=0) < max(CROWDED * total, 4 * faint):
            break
        # The outer bins stay, or the tails would never be trimmed.
        cuts = np.append(np.interp(np.linspace(0, 1, BINS + 1), below, edges), edges[[1, -2]])
    return through(edges, below), total, rounds


def clear_bins(counts: Floats, faint: float) -> Ints:
    """The bins that hold numbers. One that stands alone needs more, as it may lie very far out."""
    is_clear = counts > faint
    has_neighbour = np.convolve(is_clear, [1, 0, 1])[1:-1] > 0
    return np.flatnonzero(is_clear & has_neighbour | (counts > ALONE * faint))


def find_count_map(
    accountant: Accountant, column: str, counts: Floats, share: float
) -> QuantileMap | None:
    """From one release, of bins that double in width. Finer ones would lose the long tail."""
    common = accountant.common("ranges", column, np.log2(counts).astype(np.int64), share)
    if not common:
        return None
    powers = np.arange(min(common), max(common) + 2)
    below = np.cumsum([0, *(common.get(power, 1) for power in powers[:-1])])
    return through(2.0**powers - 0.5, below / below[-1])


def through(edges: Floats, below: Floats) -> QuantileMap:
    """With these shares of the numbers below the edges, and the numbers even between them."""
    knots = np.interp(ndtr(SCORES), below, edges)
    knots[[0, -1]] = edges[[0, -1]]
    return QuantileMap.through(knots, SCORES)


def stretched(fitted: QuantileMap, low: float, high: float) -> QuantileMap:
    """With thin tails out to the limits that are finite, where noise may have hidden some rows."""
    numbers, scores = np.array(fitted.numbers), np.array(fitted.scores)
    for side, limit in (-1, low), (1, high):
        edge, inner = fitted.number(side * np.array([SCORES[-1], 1]))
        if 0 < (gap := side * (limit - edge)) < np.inf:
            # The tail keeps about its own slope, and then turns steeply towards the limit. The
            # farther the limit, the later the turn, so that no extreme draw spoils a mean.
            width = abs(edge - inner)
            turn = np.clip(TAIL_END[0] + np.log10(gap / width), *TAIL_END)
            numbers[::side][-TAIL_KNOTS:] = edge, edge + side * width * gap / (gap + width), limit
            scores[::side][-TAIL_KNOTS:] = side * np.array([SCORES[-1], turn, turn + 2])
    return QuantileMap.through(numbers, scores)


def first_cuts(low: float, high: float, precision: Precision, bins: int = BINS) -> Floats:
    """Even steps and, where the span has several orders of magnitude, even ratios too."""
    largest, step = max(abs(low), abs(high)), 10.0**-precision.decimals
    least = max(low, -high, 4 * step, 1e-12 * largest)
    if largest < 50 * least:
        return np.linspace(low, high, bins + 1)
    ratios = np.linspace(np.arcsinh(low / least), np.arcsinh(high / least), bins + 1)
    return np.append(np.linspace(low, high, bins // 2 + 1), least * np.sinh(ratios[1:-1]))


def between_numbers(cuts: Floats, precision: Precision) -> Floats:
    """So that every bin holds a number that can be written."""
    cuts = np.sort(precision.round(cuts))
    half = precision.step(cuts) / 2
    return np.unique(np.append(cuts[:-1] - half[:-1], cuts[-1] + half[-1]))
