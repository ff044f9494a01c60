"""Between numbers and their normal scores in each view: as themselves, and as residuals."""

import numpy as np

from synthtab.codecs.field import Residual
from synthtab.codecs.quantile_map import QuantileMap
from synthtab.core.cells import Floats, Ints, Rows
from synthtab.nn.mixture import VIEWS

RESOLUTION = 4e-15  # of a score: numbers that lie closer still get a span of some width
FAR = 20.0  # a score beyond every tail

# For so many residuals, the one that each view shows; 0 is the number itself. The best is last.
LAYOUTS = np.array([[0, 0, 0, 0], [0, 0, 1, 1], [0, 2, 1, 1], [0, 3, 2, 1]])
MOST_RESIDUALS = VIEWS - 1


class Views:
    """In a row where a residual is undefined, its view shows the number itself."""

    def __init__(
        self, quantile_map: QuantileMap, residuals: tuple[Residual, ...], known: Rows
    ) -> None:
        self.quantile_map, self.residuals = quantile_map, residuals
        self.values = [residual.predictor.value(known) for residual in residuals]
        self.layout = LAYOUTS[len(residuals)]

    def best_residual(self, numbers: Floats) -> Floats:
        """Its score as the network is told it: never an extreme, and zero if there is none."""
        scores = self._residual_scores(0, numbers)
        return np.nan_to_num(scores.clip(*self.residuals[0].quantile_map.seen))

    def at_best(self, score: float) -> Floats:
        """For each row, the number whose best residual has this score. NaN where it has none."""
        best = self.residuals[0]
        return best.predictor.restore(best.quantile_map.number(np.array([score])), self.values[0])

    def numbers(self, views: Ints, scores: Floats, rows: Ints) -> Floats:
        numbers = self.quantile_map.number(scores)
        for place, residual in enumerate(self.residuals):
            left = residual.quantile_map.number(scores)
            restored = residual.predictor.restore(left, self.values[place][rows])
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
        ends = [np.stack([self.quantile_map.score(end) for end in (low, high)], axis=1)]
        seen = [np.broadcast_to(self.quantile_map.seen, ends[0].shape)]
        for place, residual in enumerate(self.residuals):
            scores = np.stack([self._residual_scores(place, end) for end in (low, high)], axis=1)
            ends.append(np.where(np.isnan(scores), ends[0], scores))
            seen.append(np.where(np.isnan(scores), seen[0], residual.quantile_map.seen))
        widened = np.stack(ends, axis=1) + np.array([0, RESOLUTION])
        return widened[:, self.layout], np.stack(seen, axis=1)[:, self.layout]

    def _residual_scores(self, place: int, numbers: Floats) -> Floats:
        residual = self.residuals[place]
        return residual.quantile_map.score(residual.predictor.residual(numbers, self.values[place]))


def as_spans(ends: Floats) -> Floats:
    """From both ends to the centre and half-width, which float32 holds however narrow it is."""
    low, high = ends[..., 0], ends[..., 1]
    return np.stack([(low + high) / 2, np.maximum(high - low, 0) / 2], axis=-1)
