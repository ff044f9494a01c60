"""Which weights to keep: the best on held-out rows that have not begun to memorise."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from synthtab.models import Batch, Network
from synthtab.models.crew import Crew
from synthtab.training.ranks import ALONE, Ranks

MEMORISATION_LIMIT = 0.60
TOLERANCE = 0.025  # nats a slot
TOLERANT_BELOW = 0.57  # above this memorisation, only a better loss will do
PATIENCE = 2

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
    """Scores the network now and then, and holds on to its best weights.

    Each rank scores rows of its own, and all see every score, so all decide alike.
    """

    def __init__(
        self, network: Network, training: Batch, validation: Batch, crew: Crew, ranks: Ranks = ALONE
    ) -> None:
        self.network, self.training, self.validation = network, training, validation
        self.crew, self.ranks = crew, ranks
        counts = sum(ranks.each(training.rows)), sum(ranks.each(validation.rows))
        noise = math.sqrt((1 / counts[0] + 1 / counts[1]) / 12)  # the AUC's own error
        self.limit = MEMORISATION_LIMIT + noise
        self.checks: list[Check] = []
        self.kept: Check | None = None
        self.best = [weight.detach().clone() for weight in network.parameters()]

    def check(self, step: int) -> Check:
        seen, unseen = (
            self.ranks.gathered(self.crew.log_probs(self.network, rows).sum(1))
            for rows in (self.training, self.validation)
        )
        check = Check(step, -seen.mean().item(), -unseen.mean().item(), _auc(seen, unseen))
        self.checks.append(check)
        if self.kept is None or self._is_keeper(check):
            self.kept = check
            self.best = [weight.detach().clone() for weight in self.network.parameters()]
        return check

    def ending(self) -> Ending | None:
        """Why to stop now, if the last few checks brought nothing better."""
        if self.kept is None or self.kept in self.checks[-PATIENCE:]:
            return None
        return "memorising" if self.checks[-1].memorisation > self.limit else "converged"

    @torch.no_grad()
    def finish(self, network: Network, ending: Ending) -> History:
        """Put the best weights into `network`."""
        assert self.kept is not None
        for weight, best in zip(network.parameters(), self.best, strict=True):
            weight.copy_(best)
        return History(tuple(self.checks), self.kept, self.limit, ending)

    def _is_keeper(self, check: Check) -> bool:
        """Later weights give sharper rows, so they win unless their loss is clearly worse."""
        losses = (each.validation_loss for each in self.checks if each.memorisation <= self.limit)
        is_safe = check.memorisation <= TOLERANT_BELOW
        margin = is_safe * TOLERANCE * self.validation.state.shape[1]
        return check.memorisation <= self.limit and check.validation_loss <= min(losses) + margin


def _auc(high: Tensor, low: Tensor) -> float:
    low = low.sort().values
    wins = torch.searchsorted(low, high) + torch.searchsorted(low, high, right=True)
    return wins.float().mean().item() / (2 * len(low))
