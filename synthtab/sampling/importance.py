"""Importance sampling: drawing from a narrowed or tilted proposal, with a weight for each row."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import logsumexp
from torch import Tensor

from synthtab.codecs import Context, FieldSupport, TableCodec, TensorCells, to_host
from synthtab.core.cells import Bools, Cells, Floats, Ints, take
from synthtab.nn import Network
from synthtab.nn.heads import RULED_OUT
from synthtab.nn.mixture import choose
from synthtab.rules import Condition, Constraint
from synthtab.sampling.decoding import DecodeState
from synthtab.sampling.tilt import Picks, ProposalTilt, in_bands

FAULT = -60.0
"""The log-weight of a cell that cannot be. Finite, as all of a row's particles may have one."""


class ImportanceSampler(DecodeState):
    """With their weights, the rows follow the network's distribution under the conditions.

    The weights and the conditions are worked out on the host, from a copy of the columns so far.
    """

    def __init__(
        self,
        network: Network,
        codec: TableCodec,
        conditions: Sequence[Condition],
        count: int,
        generator: torch.Generator,
        context: Context | None = None,
        most: int = 0,
    ) -> None:
        super().__init__(network, codec, count, generator, context, most)
        self.conditions = conditions
        self.known: dict[str, Cells] = {}
        self.log_weights = np.zeros(count)
        self.choices: list[tuple[Picks, Picks | None]] = []  # of each slot that was tilted
        self._picks: dict[Condition, Ints] = {}  # the option that each row aims for

    @property
    def count(self) -> int:
        return len(self.zeros)

    def keep(self, rows: Tensor | Ints) -> None:
        rows = np.asarray(rows)
        super().keep(self.tensor(rows))
        self.known, self.log_weights = take(self.known, rows), self.log_weights[rows]
        self._picks = {condition: picks[rows] for condition, picks in self._picks.items()}

    def finish(self, name: str, cells: TensorCells) -> None:
        super().finish(name, cells)
        self.known[name] = self.on_host(name, cells)
        for condition in self.codec.closed_by(name, self.conditions):
            self.stuck |= self.tensor(condition.broken(self.known))

    def on_host(self, name: str, cells: TensorCells) -> Cells:
        return to_host({name: cells})[0][name]

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.zeros.device)

    def uniform(self, count: int) -> Floats:
        return _floats(torch.rand(count, device=self.network.device, generator=self.generator))

    def narrowing(self, name: str) -> list[Constraint]:
        return [constraint.converted(self.tensor) for constraint in self.asked_of(name)]

    def asked_of(self, name: str) -> list[Constraint]:
        return [self.aim(each, name) for each in self.codec.closed_by(name, self.conditions)]

    def aim(self, condition: Condition, column: str) -> Constraint:
        if condition not in self._picks:
            picks = self.uniform(self.count) * condition.options
            self._picks[condition] = picks.astype(np.int64)
        return condition.narrowing(column, self.known, self._picks[condition])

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
    ) -> TensorCells:
        """Draw cells for some rows from `narrow`, a part of `support`. The others' mean nothing."""
        rows = np.flatnonzero(drawn)
        places, is_drawn = self.tensor(rows), self.tensor(drawn)
        log_shares = self.log_shares(logits, support, narrow, rows)
        of_states, log_weights = self._pick(log_shares, tilt.states if tilt else None, rows)
        self.log_weights[rows] += log_weights
        states = self.zeros.long().index_copy(0, places, self.tensor(of_states.picked))
        of_bands: list[Picks] = []

        def scores(rows: Tensor, states: Tensor, bounds: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            if not tilt:
                return self.scores(rows, states, bounds)
            bands = in_bands(bounds)
            masses = self.mixture(rows, states).log_mass(bands.float().to(logits.device))
            picks, log_weights = self._pick(masses.log_softmax(-1), tilt.bands, rows.cpu().numpy())
            is_free = (states >= support.first_grid).cpu().numpy()
            of_bands.append(Picks(*(each[is_free] for each in picks)))
            within = bands[self.tensor(np.arange(len(rows))), self.tensor(picks.picked)]
            return *self.scores(rows, states, within)[:2], self.tensor(log_weights)

        cells, landed, of_scores = narrow.decode(states, scores)
        # In a narrow range a state may have no number of its own, only those of other states.
        strayed = narrow is not support and landed != states
        self.stuck |= is_drawn & (support.stuck | narrow.stuck | strayed)
        self.log_weights += _floats(of_scores)
        if tilt:
            self.choices.append((of_states, of_bands[0] if of_bands else None))
        return cells

    def log_shares(
        self, logits: Tensor, support: FieldSupport, narrow: FieldSupport, rows: Ints
    ) -> Tensor:
        """[rows, states]: the log of the chance of each state, and of a cell within `narrow`."""
        places = self.tensor(rows)
        log_shares = logits[places.to(logits.device)].log_softmax(-1)
        if narrow is not support and len(rows):
            log_shares += self._log_shares_left(support, narrow, places)
        return log_shares

    def feed(self, support: FieldSupport, cells: TensorCells) -> None:
        self._last = support.inputs(cells)

    def weigh(self, logits: Tensor, support: FieldSupport, cells: TensorCells, seen: Bools) -> None:
        """Weigh some rows by the chance that they would have drawn these cells."""
        rows, encoded = self.tensor(np.flatnonzero(seen)), support.encode(cells, censor=False)
        states, device = encoded.state[rows], logits.device
        log_probs = logits[rows.to(device)].log_softmax(-1).gather(1, states[:, None].to(device))
        if encoded.spans and (is_free := states >= support.first_grid).any():
            cell, bounds = (span[rows[is_free], None].float().to(device) for span in encoded.spans)
            mixture = self.mixture(rows[is_free], states[is_free])
            log_probs[is_free.to(device)] += mixture.log_prob(cell, bounds)
        ignored = encoded.ignored[rows].to(device)
        self.log_weights[seen] += _floats(log_probs[:, 0].masked_fill(ignored, FAULT))

    def _log_shares_left(self, support: FieldSupport, narrow: FieldSupport, rows: Tensor) -> Tensor:
        """[rows, states]: how much of each state's chance lies within `narrow`."""
        device = self.network.device
        allowed = narrow.allowed.expand(self.count, -1)[rows].to(device)
        left = RULED_OUT * (~allowed).float()
        for state in range(support.first_grid, left.shape[1]):
            if allowed[:, state].any():
                states = self.zeros.long() + state
                part, whole = (
                    s.bounds(states)[rows, None].float().to(device) for s in (narrow, support)
                )
                left[:, state] += self.mixture(rows, states[rows]).log_prob(part, whole)[:, 0]
        return left

    def _pick(self, log_shares: Tensor, tilt: Floats | None, rows: Ints) -> tuple[Picks, Floats]:
        """Pick by tilted shares, which need not add up to one. The log-weights make up for both."""
        tilt = np.zeros(log_shares.shape[1]) if tilt is None else tilt
        tilted = log_shares + log_shares.new_tensor(tilt)
        chances = tilted.softmax(-1)
        picked = choose(chances, self.generator).cpu().numpy()
        log_weights = _floats(tilted.logsumexp(-1)) - tilt[picked]
        return Picks(rows, picked, chances.cpu().numpy()), log_weights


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
