"""When to stop, and which weights to keep: the best ones that have not begun to memorise."""

import math
import time
from dataclasses import dataclass
from typing import Literal, Protocol

import torch
from torch import Tensor, nn

from synthtab.core.records import stored
from synthtab.nn import Batch, log_probs
from synthtab.runtime.pool import WorkerPool
from synthtab.runtime.ranks import ALONE, Ranks

MEMORISATION_LIMIT = 0.60
TOLERANCE = 0.025  # nats a slot
TOLERANT_BELOW = 0.57  # above this memorisation, only a better loss will do
CAUTION = 0.04  # or from this far below the limit, where few rows make that higher
PATIENCE = 2
COOLING_FROM, COOLED_AT = 0.05, 0.003  # below the limit

Ending = Literal["planned", "converged", "memorising", "time", "interrupt"]


@stored("Check")
class Validation:
    """Losses are in nats a row."""

    step: int
    training_loss: float
    validation_loss: float
    memorisation: float  # AUC of telling training from validation subjects by their likelihood


@stored("History", validations="checks")
class History:
    validations: tuple[Validation, ...]
    kept: Validation
    limit: float  # on memorisation
    ending: Ending

    @property
    def is_stopped_at_once(self) -> bool:
        """Whether the memorisation limit left only the weights of the first two validations."""
        return self.ending == "memorising" and self.kept in self.validations[:2]


class Scorable(Protocol):
    """Rows that memorisation is judged by. Its length is the number of their owners."""

    @property
    def owners(self) -> Tensor | None: ...

    @property
    def slots(self) -> int: ...

    def __len__(self) -> int: ...

    def log_likelihoods(self, network: nn.Module, pool: WorkerPool) -> Tensor:
        """Of each row, on the CPU."""


@dataclass(frozen=True, eq=False)
class Scored:
    """A table's rows: each on its own, or with those of the same owner."""

    batch: Batch
    owners: Tensor | None = None  # numbered from 0, on the CPU

    def __len__(self) -> int:
        return self.batch.rows if self.owners is None else len(self.owners.unique())

    def share(self, ranks: Ranks) -> "Scored":
        if self.owners is None:
            return Scored(self.batch.take(slice(ranks.own, None, ranks.count)))
        own = (self.owners % ranks.count == ranks.own).nonzero()[:, 0]
        batch = self.batch.take(own.to(self.batch.state.device))
        return Scored(batch, self.owners[own] // ranks.count)

    @property
    def slots(self) -> int:
        return self.batch.slots

    def log_likelihoods(self, network: nn.Module, pool: WorkerPool) -> Tensor:
        return log_probs(network, self.batch, pool).sum(1)


class StoppingRule:
    """This one takes every planned step, and looks at no row. A subclass may stop sooner."""

    def __init__(self) -> None:
        self.validations: list[Validation] = []
        self.best: list[Tensor] = []  # the weights to keep

    def is_met(self, step: int, average: nn.Module) -> bool:
        """Called after each step, with the running average of the weights."""
        return False

    @property
    def warmth(self) -> float:
        """The share of the planned rate that a plan with cooling takes next."""
        return 1.0

    def keep(self, network: nn.Module) -> None:
        self.best = [weight.detach().clone() for weight in network.parameters()]

    @torch.no_grad()
    def restore_best(self, network: nn.Module) -> None:
        for weight, best in zip(network.parameters(), self.best, strict=True):
            weight.copy_(best)


class EarlyStopping(StoppingRule):
    """Validates at some `steps`, and stops once that brings nothing better, or at a deadline.

    Each rank scores rows of its own, and all see every score, so all decide alike.
    """

    def __init__(
        self,
        network: nn.Module,
        training: Scorable,
        validation: Scorable,
        steps: set[int],
        pool: WorkerPool,
        ranks: Ranks = ALONE,
        deadline: float = math.inf,  # on `time.monotonic`
        control: nn.Module | None = None,
    ) -> None:
        """`control` is a network that cannot know which rows are trained on."""
        super().__init__()
        self.training, self.validation, self.steps = training, validation, steps
        self.pool, self.ranks, self.deadline = pool, ranks, deadline
        counts = sum(ranks.each(len(training))), sum(ranks.each(len(validation)))
        standard_error = math.sqrt((1 / counts[0] + 1 / counts[1]) / 12)  # of the AUC
        self.limit = MEMORISATION_LIMIT + standard_error
        self.ending: Ending = "planned"
        self._seconds = 0.0  # that the latest validation took, and so the last one will need
        self.keep(network)
        self._control = None if control is None else self._log_likelihoods(control)[1]

    def is_met(self, step: int, average: nn.Module) -> bool:
        if step in self.steps:
            latest = self.validate(step, average)
            if self.kept not in self.validations[-PATIENCE:]:
                self.ending = "memorising" if latest.memorisation > self.limit else "converged"
                return True
        is_late = time.monotonic() + self._seconds >= self.deadline
        if self.deadline < math.inf and any(self.ranks.each(int(is_late))):
            self.ending = "time"
        return self.ending == "time"

    @property
    def warmth(self) -> float:
        """As the root of the room under the limit, the rate falls about linearly with the steps."""
        room = self.limit - self.validations[-1].memorisation if self.validations else math.inf
        return math.sqrt(min(max(room, COOLED_AT) / COOLING_FROM, 1))

    def validate(self, step: int, average: nn.Module) -> Validation:
        started = time.monotonic()
        (seen, unseen), owners = self._log_likelihoods(average)
        self._seconds = time.monotonic() - started
        memorisation = _auc(*owners) - (_luck(owners, self._control) if self._control else 0)
        latest = Validation(step, -seen, -unseen, memorisation)
        self.validations.append(latest)
        if self.kept is latest:
            self.keep(average)
        return latest

    @property
    def kept(self) -> Validation:
        """Later weights give sharper rows, so they win unless their loss is clearly worse."""
        kept, least = self.validations[0], math.inf
        tolerance = TOLERANCE * self.validation.slots
        tolerant_below = max(TOLERANT_BELOW, self.limit - CAUTION)
        for each in self.validations:
            if each.memorisation <= self.limit:
                least = min(least, each.validation_loss)
                margin = (each.memorisation <= tolerant_below) * tolerance
                kept = each if each.validation_loss <= least + margin else kept
        return kept

    def finish(self, step: int, average: nn.Module, network: nn.Module) -> History:
        """Validate the last step too, and put the best weights into `network`."""
        if not self.validations or self.validations[-1].step < step:
            self.validate(step, average)
        self.restore_best(network)
        return History(tuple(self.validations), self.kept, self.limit, self.ending)

    def _log_likelihoods(self, network: nn.Module) -> tuple[list[float], list[Tensor]]:
        """Of the training rows and of the validation rows: the mean, and each owner's."""
        means, owners = [], []
        for scored in (self.training, self.validation):
            of_rows = scored.log_likelihoods(network, self.pool)
            means.append(self.ranks.gathered(of_rows).mean().item())
            owners.append(self.ranks.gathered(_by_owner(of_rows, scored.owners)))
        return means, owners


def _by_owner(of_rows: Tensor, owners: Tensor | None) -> Tensor:
    """The mean over each one's rows."""
    return of_rows if owners is None else owners.bincount(of_rows).float() / owners.bincount()


def _luck(now: list[Tensor], control: list[Tensor]) -> float:
    """How much of an AUC is the luck of the split, as when a few unusual subjects are held out.

    A network that treats both sides alike shows that luck. It serves as a control variate.
    """
    ranks = torch.stack([torch.cat(each).argsort().argsort() for each in (now, control)])
    return ranks.float().corrcoef()[0, 1].nan_to_num().item() * (_auc(*control) - 0.5)


def _auc(high: Tensor, low: Tensor) -> float:
    low = low.sort().values
    wins = torch.searchsorted(low, high) + torch.searchsorted(low, high, right=True)
    return wins.float().mean().item() / (2 * len(low))
