"""Importance sampling: drawing from a narrowed or tilted proposal, with a weight for each row."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from scipy.special import logsumexp
from torch import Tensor

from synthtab.codecs import FieldSupport, TableCodec
from synthtab.core.cells import Bools, Cells, Floats, Ints
from synthtab.nn import Network
from synthtab.nn.heads import RULED_OUT
from synthtab.nn.mixture import choose, uniform
from synthtab.rules import Condition, Constraint
from synthtab.sampling.decoding import DecodeState
from synthtab.sampling.tilt import Picks, ProposalTilt, in_bands

FAULT = -60.0
"""The log-weight of a cell that cannot be. Finite, as all of a row's particles may have one."""


class ImportanceSampler(DecodeState):
    """With their weights, the rows follow the network's distribution under the conditions."""

    def __init__(
        self,
        network: Network,
        codec: TableCodec,
        conditions: Sequence[Condition],
        count: int,
        generator: torch.Generator,
    ) -> None:
        super().__init__(network, codec, count, generator)
        self.conditions = conditions
        self.relations += conditions
        self.log_weights = np.zeros(count)
        self.choices: list[tuple[Picks, Picks | None]] = []  # of each slot that was tilted
        self._picks: dict[Condition, Ints] = {}  # the option that each row aims for

    def keep(self, rows: Ints) -> None:
        super().keep(rows)
        self.log_weights = self.log_weights[rows]
        self._picks = {condition: picks[rows] for condition, picks in self._picks.items()}

    def uniform(self, count: int) -> Floats:
        return _floats(uniform(self.tensor(np.zeros(count)), self.generator))

    def narrowing(self, name: str) -> list[Constraint]:
        return [self.aim(each, name) for each in self.codec.closed_by(name, self.conditions)]

    def aim(self, condition: Condition, column: str) -> Constraint:
        if condition not in self._picks:
            picks = self.uniform(len(self.stuck)) * condition.options
            self._picks[condition] = picks.astype(np.int64)
        return condition.narrowing(column, self.rows, self._picks[condition])

    def bounds_asked(self) -> dict[str, Constraint]:
        """For each column, what the conditions on it alone leave open, where they bound it."""
        constraints: dict[str, Constraint] = {}
        for condition in (each for each in self.conditions if len(each.columns) == 1):
            (name,) = condition.columns
            constraint = self.aim(condition, name)
            if np.isfinite(constraint.low).any() or np.isfinite(constraint.high).any():
                constraints[name] = constraints.get(name, Constraint()) & constraint
        return constraints

    def within(
        self,
        logits: Tensor,
        support: FieldSupport,
        narrow: FieldSupport,
        drawn: Bools,
        tilt: ProposalTilt | None = None,
    ) -> Cells:
        """Draw cells for some rows from `narrow`, a part of `support`. The others stay blank."""
        rows = np.flatnonzero(drawn)
        log_shares = logits[self.tensor(rows)].log_softmax(-1)
        if narrow is not support:
            log_shares += self._log_shares_left(support, narrow, rows)
        states = np.full(support.count, -1)
        of_states = self._pick(log_shares, tilt.states if tilt else None, rows, self.log_weights)
        states[rows] = of_states.picked

        bounds = cache(lambda: narrow.bounds(states))
        of_bands: list[Picks] = []
        band_weights = np.zeros(support.count)

        def scores(rows: Ints) -> tuple[Ints, Floats]:
            spans = bounds()[rows]
            if tilt:
                bands = in_bands(spans)
                masses = self.mixture(rows, states[rows]).log_mass(self.tensor(bands))
                band_weights[rows] = 0  # only the last draw of a row stands
                of_bands.append(self._pick(masses.log_softmax(-1), tilt.bands, rows, band_weights))
                spans = bands[np.arange(len(rows)), of_bands[-1].picked]
            return self.scores(rows, states[rows], spans)

        cells = narrow.decode(states, scores)
        # In a narrow range a state may have no number of its own, only those of other states.
        strayed = narrow is not support and narrow.inputs(cells)[0] != states
        self.stuck |= drawn & (support.stuck | narrow.stuck | strayed)
        self.log_weights += band_weights
        if tilt:
            self.choices.append((of_states, of_bands[0] if of_bands else None))
        return cells

    def weigh(self, logits: Tensor, support: FieldSupport, cells: Cells, seen: Bools) -> None:
        """Weigh some rows by the chance that they would have drawn these cells."""
        rows, encoded = np.flatnonzero(seen), support.encode(cells, censor=False)
        states = encoded.state[rows]
        log_shares = logits[self.tensor(rows)].log_softmax(-1)
        log_probs = log_shares.gather(1, self.tensor(states[:, None]))
        if encoded.spans:
            cell, bounds = (self.tensor(span[rows, None]) for span in encoded.spans)
            log_probs += self.mixture(rows, states).log_prob(cell, bounds)
        self.log_weights[rows] += np.where(encoded.ignored[rows], FAULT, _floats(log_probs[:, 0]))

    def _log_shares_left(self, support: FieldSupport, narrow: FieldSupport, rows: Ints) -> Tensor:
        """[rows, states]: how much of each state's chance lies within `narrow`."""
        left = RULED_OUT * self.tensor(~narrow.allowed[rows]).float()
        for state in range(support.first_grid, left.shape[1]):
            if narrow.allowed[rows, state].any():
                states = np.full(support.count, state)
                part, whole = (self.tensor(o.bounds(states)[rows, None]) for o in (narrow, support))
                left[:, state] += self.mixture(rows, states[rows]).log_prob(part, whole)[:, 0]
        return left

    def _pick(
        self, log_shares: Tensor, tilt: Floats | None, rows: Ints, log_weights: Floats
    ) -> Picks:
        """Pick by tilted shares, which need not add up to one, and correct `log_weights`."""
        tilt = np.zeros(log_shares.shape[1]) if tilt is None else tilt
        tilted = log_shares + self.tensor(tilt)
        chances = tilted.softmax(-1)
        picked = choose(chances, self.generator).cpu().numpy()
        log_weights[rows] += _floats(tilted.logsumexp(-1)) - tilt[picked]
        return Picks(rows, picked, chances.cpu().numpy())


def normalised(log_weights: Floats) -> Floats:
    """Weights that add up to one along the last axis."""
    weights: Floats = np.exp(log_weights - logsumexp(log_weights, axis=-1, keepdims=True))
    return weights


def ess(weights: Floats) -> Floats:
    """How many unweighted rows would be as good as rows with these normalised weights."""
    rows: Floats = 1 / np.square(weights).sum(-1)
    return rows


def _floats(tensor: Tensor) -> Floats:
    return tensor.cpu().numpy().astype(float)
