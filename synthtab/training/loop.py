"""The one training loop. Each kind of fit brings its own gradient and stopping rule."""

from collections.abc import Callable, Sequence
from typing import Generic, Protocol

import torch
from torch import Tensor

from synthtab.core.errors import SynthtabError
from synthtab.runtime.graphs import Graphed
from synthtab.runtime.ranks import ALONE, Ranks
from synthtab.training.averaging import Module, average_share, frozen_copy, update_average
from synthtab.training.checkpoint import Checkpoint
from synthtab.training.optimiser import Optimiser
from synthtab.training.plan import Plan
from synthtab.training.stopping import StoppingRule

OnStep = Callable[[int, int], None]
"""Takes the steps that are done, and the steps that are planned."""


class Gradient(Protocol):
    def compute(self, step: int, into: Sequence[Tensor]) -> None:
        """Write this step's gradient of each weight into these tensors, the same at each step."""


class Trainer(Generic[Module]):
    """Fits a network in place, and keeps a running average of its weights.

    A step has two static halves, which CUDA replays as graphs: the gradient, and the update.
    Between them, the ranks average their gradients.
    """

    def __init__(
        self,
        network: Module,
        plan: Plan,
        gradient: Gradient,
        stopping: StoppingRule,
        checkpoint: Checkpoint | None = None,
        ranks: Ranks = ALONE,
    ) -> None:
        self.network, self.plan, self.gradient, self.stopping = network, plan, gradient, stopping
        self.optimiser = Optimiser(network, plan.decay, muon=plan.muon, input_rate=plan.input_rate)
        self.average: Module = frozen_copy(network)
        self.step, self.ranks = 0, ranks
        self._weights = weights = tuple(network.parameters())
        self._averages = tuple(self.average.parameters())
        sizes = [weight.numel() for weight in weights]
        self._flat = weights[0].new_zeros(sum(sizes))
        self._gradients = list(map(Tensor.view_as, self._flat.split(sizes), weights))
        self._rate, self._share = weights[0].new_zeros(()), weights[0].new_zeros(())
        self.update = Graphed(self._update, weights[0].device)
        self._checkpoint = checkpoint if ranks.own == 0 else None  # one rank saves for all
        if checkpoint and checkpoint.is_resumed:
            self.step, stopping.validations = checkpoint.restore(self._tensors())
        if checkpoint and len(set(ranks.each(self.step))) > 1:
            raise SynthtabError(
                f"The processes do not see the same {checkpoint.path}. "
                "Put the model in a folder that all the machines share."
            )

    def run(self, on_step: OnStep = lambda step, steps: None) -> None:
        while self.step < self.plan.steps:
            self.take_step()
            on_step(self.step, self.plan.steps)
            if self.stopping.is_met(self.step, self.average) or self.step == self.plan.steps:
                return
            if self._checkpoint and self._checkpoint.is_due:
                self.save()

    def take_step(self) -> None:
        self.step += 1
        self.gradient.compute(self.step, self._gradients)
        self.ranks.average(self._flat)
        warmth = self.stopping.warmth if self.plan.cools else 1
        self._rate.fill_(warmth * self.plan.rate_at(self.step))
        self._share.fill_(average_share(self.step))
        self.update()

    def save(self) -> bool:
        """Whether a checkpoint was written."""
        state = self.step, self.stopping.validations, self._tensors()
        return self._checkpoint is not None and self._checkpoint.save(*state)

    @torch.no_grad()
    def _update(self) -> None:
        self.optimiser.step(self._gradients, self._rate)
        update_average(self._averages, self._weights, self._share)

    def _tensors(self) -> list[Tensor]:
        return [*self._weights, *self._averages, *self.stopping.best, *self.optimiser.state]
