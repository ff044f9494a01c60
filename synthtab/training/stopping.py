"""Which weights to keep: the best on held-out rows that have not begun to memorise."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from synthtab.models import Batch, TraDE

MEMORISATION_LIMIT = 0.60
TOLERANCE = 0.025  # nats a slot
TOLERANT_BELOW = 0.57  # above this memorisation, only a better loss will do
PATIENCE = 2
CHUNK_CELLS = 16_384

Ending = Literal["planned", "converged", "memorising", "time", "interrupt"]


@dataclass(frozen=True)
class Check:
    """Losses are in nats a row."""

    step: int
    training_loss: float
    validation_loss: float
    memorisation: float  # AUC of telling training from validation rows by their likelihood


@dataclass(frozen=True)
class History:
    checks: tuple[Check, ...]
    kept: Check
    limit: float  # on memorisation
    ending: Ending


class Referee:
    """Scores the network now and then, and holds on to its best weights."""

    def __init__(self, training: Batch, validation: Batch) -> None:
        self.training, self.validation = training, validation
        noise = math.sqrt((1 / training.rows + 1 / validation.rows) / 12)  # the AUC's own error
        self.limit = MEMORISATION_LIMIT + noise
        self.checks: list[Check] = []
        self.best: tuple[Check, dict[str, Tensor]] | None = None

    def check(self, network: TraDE, step: int) -> Check:
        seen, unseen = (
            _log_likelihoods(network, rows) for rows in (self.training, self.validation)
        )
        check = Check(step, -seen.mean().item(), -unseen.mean().item(), _auc(seen, unseen))
        self.checks.append(check)
        if self.best is None or self._is_keeper(check):
            self.best = check, {name: value.clone() for name, value in network.state_dict().items()}
        return check

    def ending(self) -> Ending | None:
        """Why to stop now, if the last few checks brought nothing better."""
        if self.best is None or self.best[0] in self.checks[-PATIENCE:]:
            return None
        return "memorising" if self.checks[-1].memorisation > self.limit else "converged"

    def finish(self, network: TraDE, ending: Ending) -> History:
        """Put the best weights back into the network."""
        assert self.best is not None
        kept, weights = self.best
        network.load_state_dict(weights)
        return History(tuple(self.checks), kept, self.limit, ending)

    def _is_keeper(self, check: Check) -> bool:
        """Later weights give sharper rows, so they win unless their loss is clearly worse."""
        losses = (each.validation_loss for each in self.checks if each.memorisation <= self.limit)
        is_safe = check.memorisation <= TOLERANT_BELOW
        margin = is_safe * TOLERANCE * self.validation.state.shape[1]
        return check.memorisation <= self.limit and check.validation_loss <= min(losses) + margin


@torch.no_grad()
def _log_likelihoods(network: TraDE, batch: Batch) -> Tensor:
    size = max(CHUNK_CELLS // len(network.slots), 1)
    chunks = (batch.take(slice(start, start + size)) for start in range(0, batch.rows, size))
    return torch.cat([network.log_prob(chunk).sum(1) for chunk in chunks])


def _auc(high: Tensor, low: Tensor) -> float:
    low = low.sort().values
    wins = torch.searchsorted(low, high) + torch.searchsorted(low, high, right=True)
    return wins.float().mean().item() / (2 * len(low))
