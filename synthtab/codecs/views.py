"""Between numbers and their normal scores in each view: as themselves, and as left-overs."""

import numpy as np

from synthtab.cells import Floats, Ints, Rows
from synthtab.codecs.field import LeftOver
from synthtab.codecs.scale import Scale
from synthtab.models.mixture import VIEWS

RESOLUTION = 4e-15  # of a score: numbers that lie closer still get a span of some width
FAR = 20.0  # a score beyond every tail

# For so many left-overs, the one that each view shows; 0 is the number itself. The best is last.
LAYOUTS = np.array([[0, 0, 0, 0], [0, 0, 1, 1], [0, 2, 1, 1], [0, 3, 2, 1]])
MOST_LEFT_OVERS = VIEWS - 1


class Views:
    """In a row where a left-over is undefined, its view shows the number itself."""

    def __init__(self, scale: Scale, left_overs: tuple[LeftOver, ...], known: Rows) -> None:
        self.scale, self.left_overs = scale, left_overs
        self.values = [left_over.anchor.value(known) for left_over in left_overs]
        self.layout = LAYOUTS[len(left_overs)]

    def best_left_over(self, numbers: Floats) -> Floats:
        """Its score as the network is told it: never an extreme, and zero if there is none."""
        scores = self._left_over_scores(0, numbers)
        return np.nan_to_num(scores.clip(*self.left_overs[0].scale.seen))

    def at_best(self, score: float) -> Floats:
        """For each row, the number whose best left-over has this score. NaN where it has none."""
        best = self.left_overs[0]
        return best.anchor.restore(best.scale.number(np.array([score])), self.values[0])

    def numbers(self, views: Ints, scores: Floats, rows: Ints) -> Floats:
        numbers = self.scale.number(scores)
        for place, left_over in enumerate(self.left_overs):
            left = left_over.scale.number(scores)
            restored = left_over.anchor.restore(left, self.values[place][rows])
            shown = (self.layout[views] == place + 1) & ~np.isnan(restored)
            numbers = np.where(shown, restored, numbers)
        return numbers

    def between(self, low: Floats, high: Floats) -> Floats:
        """[rows, views, 2]: the scores of `low` and `high`."""
        return self._between(low, high)[0]

    def censored(self, numbers: Floats, half: Floats) -> Floats:
        """The scores around numbers, where no view learns how far out an extreme one lies."""
        ends, seen = self._between(numbers - half, numbers + half)
        above, below = ends[..., 0] > seen[..., 1], ends[..., 1] < seen[..., 0]
        start = np.where(above, seen[..., 1], np.where(below, -FAR, ends[..., 0]))
        end = np.where(below, seen[..., 0], np.where(above, FAR, ends[..., 1]))
        # A whole tail outweighs any cell, so only the best view may use one, and then it alone.
        extreme, is_best = above | below, (seen == seen[:, -1:]).all(-1)
        unused = ~is_best & (extreme | extreme[:, -1:])
        return np.stack([start, np.where(unused, start, end)], axis=-1)

    def _between(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The scores, and beside them the range that rests on data."""
        ends = [np.stack([self.scale.score(end) for end in (low, high)], axis=1)]
        seen = [np.broadcast_to(self.scale.seen, ends[0].shape)]
        for place, left_over in enumerate(self.left_overs):
            scores = np.stack([self._left_over_scores(place, end) for end in (low, high)], axis=1)
            ends.append(np.where(np.isnan(scores), ends[0], scores))
            seen.append(np.where(np.isnan(scores), seen[0], left_over.scale.seen))
        widened = np.stack(ends, axis=1) + np.array([0, RESOLUTION])
        return widened[:, self.layout], np.stack(seen, axis=1)[:, self.layout]

    def _left_over_scores(self, place: int, numbers: Floats) -> Floats:
        left_over = self.left_overs[place]
        return left_over.scale.score(left_over.anchor.left_over(numbers, self.values[place]))


def as_spans(ends: Floats) -> Floats:
    """From both ends to the centre and half-width, which float32 holds however narrow it is."""
    low, high = ends[..., 0], ends[..., 1]
    return np.stack([(low + high) / 2, np.maximum(high - low, 0) / 2], axis=-1)
