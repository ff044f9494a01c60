"""Between numbers and their normal scores in each view: as themselves, and as residuals."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from synthtab.codecs.field import Residual
from synthtab.codecs.quantile_map import QuantileMap
from synthtab.core.arrays import look_up
from synthtab.geography.tiles import GRAIN
from synthtab.nn.mixture import VIEWS

RESOLUTION = 4e-15  # of a score: numbers that lie closer still get a span of some width
FAR = 20.0  # a score beyond every tail

# For so many residuals, the one that each view shows; 0 is the number itself. The best is last.
LAYOUTS = list(np.array([[0, 0, 0, 0], [0, 0, 1, 1], [0, 2, 1, 1], [0, 3, 2, 1]]))
MOST_RESIDUALS = VIEWS - 1


@dataclass(frozen=True, eq=False)
class Views:
    """In a row where a residual is undefined, its view shows the number itself."""

    quantile_map: QuantileMap
    residuals: tuple[Residual, ...]
    predicted: list[Tensor]  # for each residual, its predictor's value in each row

    def take(self, rows: Tensor) -> "Views":
        return replace(self, predicted=[values[rows] for values in self.predicted])

    def best_residual(self, numbers: Tensor) -> Tensor:
        """Its score as the network sees it: never an extreme, and zero if there is none."""
        scores = self._residual_scores(0, numbers)
        return scores.clip(*self.residuals[0].quantile_map.seen).nan_to_num()

    def at_best(self, score: float) -> Tensor:
        """For each row, the number whose best residual has this score. NaN where it has none."""
        best = self.residuals[0]
        return best.predictor.restore(float(best.quantile_map.number(score)), self.predicted[0])

    def numbers(self, views: Tensor, scores: Tensor) -> Tensor:
        numbers = self.quantile_map.number(scores)
        shown = look_up(LAYOUTS[len(self.residuals)], views)
        for place, residual in enumerate(self.residuals):
            left = residual.quantile_map.number(scores)
            restored = residual.predictor.restore(left, self.predicted[place])
            numbers = torch.where((shown == place + 1) & ~restored.isnan(), restored, numbers)
        return numbers

    def on_tiles(self, numbers: Tensor, scores: Tensor) -> Tensor:
        """Where another view drew a coordinate off the tiles, its score is read in their view."""
        best, lines = self.residuals[0], self.predicted[0]
        tiles, left = best.predictor, best.predictor.residual(numbers, lines)
        is_off = (tiles.restore(left.clip(0, 1), lines) - numbers).abs() > GRAIN / 100
        return tiles.restore(best.quantile_map.number(scores), lines).where(is_off, numbers)

    def between(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        """[views, rows] twice: the scores of `low` and of `high`."""
        ends = torch.stack([low, high])
        own = self.quantile_map.score(ends)
        others = (self._residual_scores(place, ends) for place in range(len(self.residuals)))
        start, end = self._by_view([own, *(each.where(~each.isnan(), own) for each in others)])
        return start, end + RESOLUTION

    def censored(self, numbers: Tensor, half: Tensor) -> tuple[Tensor, Tensor]:
        """The scores around numbers, where no view learns how far out an extreme one lies."""
        start, end = self.between(numbers - half, numbers + half)
        least, most = self._seen(numbers)
        above, below = start > most, end < least
        start = torch.where(above, most, start.masked_fill(below, -FAR))
        end = torch.where(below, least, end.masked_fill(above, FAR))
        # A whole tail outweighs any cell, so only the best view may use one, and then it alone.
        extreme, is_best = above | below, (least == least[-1]) & (most == most[-1])
        return start, torch.where(~is_best & (extreme | extreme[-1]), start, end)

    def _seen(self, numbers: Tensor) -> Tensor:
        """[2, views, rows]: the range of scores that rests on data."""

        def filled(quantile_map: QuantileMap) -> Tensor:
            return torch.stack([torch.full_like(numbers, end) for end in quantile_map.seen])

        seen = [filled(self.quantile_map)]
        for residual, predicted in zip(self.residuals, self.predicted, strict=True):
            is_undefined = residual.predictor.residual(numbers, predicted).isnan()
            seen.append(torch.where(is_undefined, seen[0], filled(residual.quantile_map)))
        return self._by_view(seen)

    def _by_view(self, pairs: list[Tensor]) -> Tensor:
        """From [2, rows] for the number and for each residual, to [2, views, rows]."""
        return torch.stack([pairs[shown] for shown in LAYOUTS[len(self.residuals)]], dim=1)

    def _residual_scores(self, place: int, numbers: Tensor) -> Tensor:
        residual = self.residuals[place]
        left = residual.predictor.residual(numbers, self.predicted[place])
        return residual.quantile_map.score(left)


def as_grains(numbers: Tensor, half: Tensor) -> tuple[Tensor, Tensor]:
    """A coordinate stands for its whole grain: the centre and the half-width of that."""
    centres = ((numbers / GRAIN).floor() + 0.5) * GRAIN
    return torch.where(half < GRAIN / 2, centres, numbers), half.clamp(min=GRAIN / 2)


def as_spans(start: Tensor, end: Tensor) -> Tensor:
    """[views, rows] twice -> [rows, views, 2]: the centre and the half-width.

    In that form, float32 holds a span however narrow it is.
    """
    spans = torch.stack([start + end, (end - start).clamp(min=0)]) / 2
    return spans.movedim((0, 1), (-1, -2))
