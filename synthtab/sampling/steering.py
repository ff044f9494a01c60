"""Drawing otherwise than the network would, with a weight for each row that makes up for it."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import torch
from scipy.special import logsumexp
from torch import Tensor

from synthtab.cells import Bools, Cells, Floats, Ints, Rows
from synthtab.codecs import Offer
from synthtab.models import Network
from synthtab.models.heads import RULED_OUT
from synthtab.models.mixture import choose, uniform
from synthtab.rules import Condition, Limit
from synthtab.sampling.drawing import Drawing
from synthtab.sampling.leaning import Choices, Lean, in_bands

FAULT = -60.0
"""The log-weight of a cell that cannot be. It is finite, since every try at a row may have one."""


class Steered(Drawing):
    """Importance sampling: weighted, the rows follow the network's distribution where they fall."""

    def __init__(self, network: Network, count: int, generator: torch.Generator) -> None:
        super().__init__(network, count, generator)
        self.log_weights = np.zeros(count)
        self.choices: list[tuple[Choices, Choices | None]] = []  # of each slot that was leaned on
        self._picks: dict[Condition, Ints] = {}  # the option that each row aims for

    def keep(self, rows: Ints) -> None:
        super().keep(rows)
        self.log_weights = self.log_weights[rows]
        self._picks = {condition: picks[rows] for condition, picks in self._picks.items()}

    def uniform(self, count: int) -> Floats:
        return _floats(uniform(self.tensor(np.zeros(count)), self.generator))

    def aim(self, condition: Condition, column: str, known: Rows) -> Limit:
        if condition not in self._picks:
            picks = self.uniform(len(self.stuck)) * condition.options
            self._picks[condition] = picks.astype(np.int64)
        return condition.narrowing(column, known, self._picks[condition])

    def aims(self, conditions: Iterable[Condition]) -> dict[str, Limit]:
        """For each column, what the conditions on it alone leave open, where they bound it."""
        limits: dict[str, Limit] = {}
        for condition in (each for each in conditions if len(each.columns) == 1):
            (name,) = condition.columns
            limit = self.aim(condition, name, {})
            if np.isfinite(limit.low).any() or np.isfinite(limit.high).any():
                limits[name] = limits.get(name, Limit()) & limit
        return limits

    def within(
        self, logits: Tensor, offer: Offer, narrow: Offer, drawn: Bools, lean: Lean | None = None
    ) -> Cells:
        """Draw cells for some rows from `narrow`, a part of what is on offer. Others stay blank."""
        rows = np.flatnonzero(drawn)
        log_shares = logits[self.tensor(rows)].log_softmax(-1)
        if narrow is not offer:
            log_shares += self._log_shares_left(offer, narrow, rows)
        states = np.full(offer.count, -1)
        of_states = self._pick(log_shares, lean.states if lean else None, rows, self.log_weights)
        states[rows] = of_states.picked

        bounds = cache(lambda: narrow.bounds(states))
        of_bands: list[Choices] = []
        band_weights = np.zeros(offer.count)

        def scores(rows: Ints) -> tuple[Ints, Floats]:
            spans = bounds()[rows]
            if lean:
                bands = in_bands(spans)
                masses = self.mixture(rows, states[rows]).log_mass(self.tensor(bands))
                band_weights[rows] = 0  # only the last draw of a row stands
                of_bands.append(self._pick(masses.log_softmax(-1), lean.bands, rows, band_weights))
                spans = bands[np.arange(len(rows)), of_bands[-1].picked]
            return self.scores(rows, states[rows], spans)

        cells = narrow.decode(states, scores)
        # In a narrow range a state may have no number of its own, only those of other states.
        strayed = narrow is not offer and narrow.inputs(cells)[0] != states
        self.stuck |= drawn & (offer.stuck | narrow.stuck | strayed)
        self.log_weights += band_weights
        if lean:
            self.choices.append((of_states, of_bands[0] if of_bands else None))
        return cells

    def weigh(self, logits: Tensor, offer: Offer, cells: Cells, seen: Bools) -> None:
        """Weigh some rows by the chance that they would have drawn these cells."""
        rows, encoded = np.flatnonzero(seen), offer.encode(cells, censor=False)
        states = encoded.state[rows]
        log_shares = logits[self.tensor(rows)].log_softmax(-1)
        log_probs = log_shares.gather(1, self.tensor(states[:, None]))
        if encoded.spans:
            cell, bounds = (self.tensor(span[rows, None]) for span in encoded.spans)
            log_probs += self.mixture(rows, states).log_prob(cell, bounds)
        self.log_weights[rows] += np.where(encoded.ignored[rows], FAULT, _floats(log_probs[:, 0]))

    def _log_shares_left(self, offer: Offer, narrow: Offer, rows: Ints) -> Tensor:
        """[rows, states]: how much of each state's chance lies within `narrow`."""
        left = RULED_OUT * self.tensor(~narrow.allowed[rows]).float()
        for state in range(offer.first_grid, left.shape[1]):
            if narrow.allowed[rows, state].any():
                states = np.full(offer.count, state)
                part, whole = (self.tensor(o.bounds(states)[rows, None]) for o in (narrow, offer))
                left[:, state] += self.mixture(rows, states[rows]).log_prob(part, whole)[:, 0]
        return left

    def _pick(
        self, log_shares: Tensor, lean: Floats | None, rows: Ints, log_weights: Floats
    ) -> Choices:
        """Pick by leaned shares, which need not add up to one, and correct `log_weights`."""
        lean = np.zeros(log_shares.shape[1]) if lean is None else lean
        leaned = log_shares + self.tensor(lean)
        chances = leaned.softmax(-1)
        picked = choose(chances, self.generator).cpu().numpy()
        log_weights[rows] += _floats(leaned.logsumexp(-1)) - lean[picked]
        return Choices(rows, picked, chances.cpu().numpy())


def normalised(log_weights: Floats) -> Floats:
    """Weights that add up to one along the last axis."""
    weights: Floats = np.exp(log_weights - logsumexp(log_weights, axis=-1, keepdims=True))
    return weights


def worth(weights: Floats) -> Floats:
    """How many unweighted rows would be as good as rows with these normalised weights."""
    rows: Floats = 1 / np.square(weights).sum(-1)
    return rows


def _floats(tensor: Tensor) -> Floats:
    return tensor.cpu().numpy().astype(float)
