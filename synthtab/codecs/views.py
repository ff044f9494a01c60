"""Between numbers and their two normal scores: as themselves, and as left-overs."""

import numpy as np

from synthtab.cells import Floats, Ints, Rows
from synthtab.codecs.field import LeftOver
from synthtab.codecs.scale import Scale

RESOLUTION = 4e-15  # of a score: numbers that lie closer still get a span of some width
FAR = 20.0  # a score beyond every tail


class Views:
    """In a row with no left-over, the second view repeats the first."""

    def __init__(self, scale: Scale, left_over: LeftOver | None, known: Rows) -> None:
        self.scale, self.left_over = scale, left_over
        self.anchor = left_over.anchor.value(known) if left_over else np.empty(0)

    def left_over_scores(self, numbers: Floats) -> Floats:
        """NaN where there is none."""
        if not self.left_over:
            return np.full(len(numbers), np.nan)
        return self.left_over.scale.score(self.left_over.anchor.left_over(numbers, self.anchor))

    def numbers(self, views: Ints, scores: Floats, rows: Ints | slice) -> Floats:
        direct = self.scale.number(scores)
        if not (left_over := self.left_over):
            return direct
        restored = left_over.anchor.restore(left_over.scale.number(scores), self.anchor[rows])
        return np.where((views == 0) | np.isnan(restored), direct, restored)

    def between(self, low: Floats, high: Floats) -> Floats:
        """[rows, views, 2]: the scores of `low` and `high`."""
        direct = np.stack([self.scale.score(end) for end in (low, high)], axis=1)
        second = np.stack([self.left_over_scores(end) for end in (low, high)], axis=1)
        ends = np.stack([direct, np.where(np.isnan(second), direct, second)], axis=1)
        return ends + [0, RESOLUTION]

    def censored(self, numbers: Floats, half: Floats) -> Floats:
        """The scores around numbers. An extreme one is only "beyond the last knot", in one view."""
        ends = self.between(numbers - half, numbers + half)
        has_left_over = ~np.isnan(self.left_over_scores(numbers))
        seen = np.tile(self.scale.seen, (len(ends), 2, 1))
        if self.left_over:
            seen[has_left_over, 1] = self.left_over.scale.seen
        above, below = ends[..., 0] > seen[..., 1], ends[..., 1] < seen[..., 0]
        start = np.where(above, seen[..., 1], np.where(below, -FAR, ends[..., 0]))
        end = np.where(below, seen[..., 0], np.where(above, FAR, ends[..., 1]))
        unseen = has_left_over & (above | below).any(1)
        end[unseen, 0] = start[unseen, 0]
        return np.stack([start, end], axis=-1)


def as_spans(ends: Floats) -> Floats:
    """From both ends to the centre and half-width, which float32 holds however narrow it is."""
    low, high = ends[..., 0], ends[..., 1]
    return np.stack([(low + high) / 2, np.maximum(high - low, 0) / 2], axis=-1)
