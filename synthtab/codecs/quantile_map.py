"""The quantile map between numbers and normal scores, made so that it holds nobody's value."""

import math
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import ndtri

from synthtab.core.arrays import Array, Interpolation, namespace
from synthtab.core.cells import Floats, Ints, headcount, rows_to_meet
from synthtab.core.precision import TINIEST
from synthtab.core.records import stored

MOST_KNOTS = 400
ROWS_A_KNOT = 25
TAIL_KNOTS = 3
WIDE = 1e12  # the ratio of the largest to the smallest, past which a mean says little of numbers
MODERATE = 1e100  # numbers beyond it, or below its inverse, overflow in sums and products
LAST_KNOT = 1.7e308  # nearly the largest float


@stored("Scale")
class QuantileMap:
    """A rising line through knots. The outer `TAIL_KNOTS` on each side are extrapolated."""

    numbers: tuple[float, ...]
    scores: tuple[float, ...]
    log_from: float = 0.0  # if set, the line is straight in the logarithm of sizes above this

    @classmethod
    def fit(cls, numbers: Floats, subjects: Ints, min_count: int) -> Self | None:
        """Each knot is a mean over `min_count` subjects or more. None if there are too few."""
        order = np.argsort(numbers, kind="stable")
        numbers, subjects = numbers[order], subjects[order]
        windows = _windows(subjects, min_count)
        if not windows:
            return None
        log_from = _log_from(numbers[windows[0][0] : windows[-1][1]], min_count)
        knots = np.array([_warp(numbers[start:end], log_from).mean() for start, end in windows])
        # An extreme subject with many rows would stretch the tail, so it counts as a usual one.
        usual = (min_count - 1) * len(numbers) / headcount(subjects)
        first, last = windows[0][0], windows[-1][1]
        below, above = min(first, usual), min(len(numbers) - last, usual)
        count = below + last - first + above
        scores = ndtri((np.mean(windows, axis=1) - first + below) / count)
        reach = -ndtri(0.3 / count)
        low, low_scores = _tail(-knots[::-1], -scores[::-1], reach)
        high, high_scores = _tail(knots, scores, reach)
        knots = _unwarp(np.concatenate([-low[::-1], knots, high]), log_from)
        return cls.through(
            knots, np.concatenate([-low_scores[::-1], scores, high_scores]), log_from
        )

    @classmethod
    def through(cls, knots: Floats, scores: Floats, log_from: float = 0.0) -> Self:
        for place in range(1, len(knots)):  # ties would make the map flat
            knots[place] = max(knots[place], np.nextafter(knots[place - 1], np.inf))
        return cls(tuple(knots.tolist()), tuple(scores.tolist()), log_from)

    @cached_property
    def _lines(self) -> tuple[Interpolation, Interpolation]:
        knots = _warp(np.array(self.numbers), self.log_from), np.array(self.scores)
        return Interpolation(*knots), Interpolation(*knots[::-1])

    @property
    def seen(self) -> tuple[float, float]:
        """The outermost scores that rest on data. Nothing learns how far past them a number is."""
        return self.scores[TAIL_KNOTS], self.scores[-1 - TAIL_KNOTS]

    def score(self, numbers: Array) -> Array:
        return self._lines[0](_warp(numbers, self.log_from))

    def number(self, scores: Array) -> Array:
        return _unwarp(self._lines[1](scores), self.log_from)


def is_wide(numbers: Floats, min_count: int) -> bool:
    """Whether more than a few lie orders of magnitude apart, or near the ends of a float."""
    sizes = np.sort(np.abs(numbers[numbers != 0]))
    if len(sizes) < min_count:
        return False
    least, most = sizes[min_count - 1], sizes[-min_count]
    return bool(most / WIDE > least or not 1 / MODERATE < most < MODERATE)


def _log_from(rising: Floats, min_count: int) -> float:
    """Numbers of both signs need a straight stretch across zero, with few of them on it."""
    if not (is_wide(rising, min_count) or np.abs(rising).max() > MODERATE):
        return 0.0
    if rising[0] >= 0 or rising[-1] <= 0:
        return TINIEST
    sizes = np.sort(np.abs(rising[rising != 0]))[: max(min_count, len(rising) // 200)]
    return float(np.clip(10 ** np.floor(np.log10(sizes[-1])), TINIEST, LAST_KNOT / 100))


def _warp(numbers: Array, log_from: float) -> Array:
    """`log(1 + size / log_from)` with the number's sign, in a form that cannot overflow."""
    if not log_from:
        return numbers
    xp, sizes = namespace(numbers), abs(numbers).clip(max=LAST_KNOT)
    return xp.copysign(xp.log(sizes + log_from) - math.log(log_from), numbers)


def _unwarp(warped: Array, log_from: float) -> Array:
    if not log_from:
        return warped
    xp, logs = namespace(warped), (abs(warped) + math.log(log_from)).clip(max=math.log(LAST_KNOT))
    return xp.copysign((xp.exp(logs) - log_from).clip(min=0), warped)


def _windows(subjects: Ints, min_count: int) -> list[tuple[int, int]]:
    """Runs of sorted rows, narrowest in the tails, that leave out the most extreme subjects."""
    count = len(subjects)
    first = rows_to_meet(subjects, min_count) - 1
    last = count - rows_to_meet(subjects[::-1], min_count) + 1
    if last <= first or rows_to_meet(subjects[first:last], min_count + 1) > last - first:
        return []
    angles = np.linspace(0, np.pi, min(max(count // ROWS_A_KNOT, 6), MOST_KNOTS) + 1)
    edges = [first]
    for wanted in first + (last - first) * (1 - np.cos(angles[1:-1])) / 2:
        edge = max(round(wanted), edges[-1] + rows_to_meet(subjects[edges[-1] : last], min_count))
        if edge < last and rows_to_meet(subjects[edge:last], min_count) <= last - edge:
            edges.append(edge)
    if len(edges) > 1:
        return list(pairwise([*edges, last]))
    inner = subjects[first:last]
    return [
        (first, first + rows_to_meet(inner, min_count)),
        (last - rows_to_meet(inner[::-1], min_count), last),
    ]


def _tail(knots: Floats, scores: Floats, reach: float) -> tuple[Floats, Floats]:
    """Carry on past the last knot, steepening or flattening as the knots before it do."""
    stride = min(0.6, (scores[-1] - scores[0]) / 2)
    inner, outer = np.diff(np.interp(scores[-1] - stride * np.array([2, 1, 0]), scores, knots))
    growth = np.clip(outer / inner, 0.35, 2.2) if inner > 0 else 1.0
    added = np.linspace(0, max(reach - scores[-1], 0.3), TAIL_KNOTS + 1)
    slopes = outer / stride * growth ** np.minimum((added[1:] + stride / 2) / 0.6, 2.5)
    return knots[-1] + np.cumsum(slopes * np.diff(added)), scores[-1] + added[1:]
