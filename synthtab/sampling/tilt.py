"""Learning which early cells lead to rows that meet a condition, so as to draw those more often."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor

from synthtab.codecs.views import FAR, as_spans
from synthtab.core.arrays import constant
from synthtab.core.cells import Floats, Ints
from synthtab.nn import Slot

EDGES = np.array([-FAR, *np.arange(-3, 3.1, 0.5), FAR])  # cut the normal scores into bands
PRIOR_ROWS = 2.0  # that keep a choice made by few rows from swinging


class Picks(NamedTuple):
    """What some rows picked, and the chances that they picked by."""

    rows: Ints
    picked: Ints
    chances: Floats  # [rows, options]


@dataclass(frozen=True)
class ProposalTilt:
    """Log-factors on the chances of one slot's states, and of the bands of its scores."""

    states: Floats
    bands: Floats

    @classmethod
    def neutral(cls, slot: Slot) -> Self:
        return cls(np.zeros(slot.states), np.zeros(len(EDGES) - 1))

    def towards(self, states: Picks, bands: Picks | None, weights: Floats) -> "ProposalTilt":
        """A step of iterative scaling, to the choices of rows that count `weights` each."""
        of_bands = _step(bands, weights) if bands else 0
        return ProposalTilt(self.states + _step(states, weights), self.bands + of_bands)


def in_bands(bounds: Tensor) -> Tensor:
    """[rows, views, 2] -> [rows, bands, views, 2]: the part of each span in each band."""
    centre, half = bounds.permute(2, 1, 0)[..., None]  # each [views, rows, 1]
    edges = constant(EDGES, bounds).clip(centre - half, centre + half)
    return as_spans(edges[..., :-1], edges[..., 1:])


def _step(choices: Picks, weights: Floats) -> Floats:
    weights = weights[choices.rows]
    wanted = np.bincount(choices.picked, weights, minlength=choices.chances.shape[1])
    return np.log((wanted + PRIOR_ROWS) / (weights @ choices.chances + PRIOR_ROWS))
