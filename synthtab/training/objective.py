"""The paper's equation 8, log-likelihood plus MMD, and its gradient on threads or on ranks."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from synthtab.models import Batch, TraDE
from synthtab.models.crew import Crew
from synthtab.training.mmd import KERNELS, mmd
from synthtab.training.plan import Plan
from synthtab.training.ranks import ALONE, Ranks

Draw = Callable[[TraDE, int, torch.Generator], Batch]
"""Samples that many rows from a network."""

Term = Callable[[], Tensor]


class Objective:
    def __init__(
        self, network: TraDE, plan: Plan, draw: Draw, seed: int, crew: Crew, ranks: Ranks = ALONE
    ) -> None:
        self.network, self.plan, self.draw, self.seed, self.crew = network, plan, draw, seed, crew
        # This also gives every rank the first one's weights.
        self._shared = (
            nn.parallel.DistributedDataParallel(_Sum(network), broadcast_buffers=False)
            if ranks.count > 1
            else None
        )

    def backward(self, batch: Batch, step: int) -> None:
        """Give each weight its gradient, averaged over the ranks."""
        if self._shared:
            self._shared(self._terms(batch, step)).backward()
            return
        weights = list(self.network.parameters())

        def gradient_of(term: Term) -> tuple[Tensor, ...]:
            return torch.autograd.grad(term(), weights)

        def gradient() -> tuple[Tensor, ...]:
            parts = self.crew.map(gradient_of, self._terms(batch, step))
            total = next(parts)
            for part in parts:
                total = torch._foreach_add(total, part)
            return total

        for weight, of_weight in zip(weights, self.crew.within_memory(gradient), strict=True):
            weight.grad = of_weight.contiguous()

    def _terms(self, batch: Batch, step: int) -> list[Term]:
        """Parts that add up to the loss, the slowest first."""
        has_mmd = self.plan.mmd_weight > 0 and step % self.plan.mmd_every == 0
        terms: list[Term] = [partial(self._discrepancy, batch, step)] * has_mmd
        return terms + [partial(self._surprise, p, batch.rows) for p in self.crew.pieces(batch)]

    def _surprise(self, piece: Batch, rows: int) -> Tensor:
        scale = self.plan.likelihood_weight / (rows * len(self.network.slots))
        return -scale * self.network.log_prob(piece).sum()

    def _discrepancy(self, batch: Batch, step: int) -> Tensor:
        network, plan = self.network, self.plan
        generator = torch.Generator(network.device).manual_seed(self.seed + step)
        drawn = self.draw(network, plan.mmd_rows, generator)
        return plan.mmd_weight * mmd(network, batch, drawn, KERNELS[plan.mmd_kernel], generator)


class _Sum(nn.Module):
    """DistributedDataParallel follows the gradients of one call of a module."""

    def __init__(self, network: TraDE) -> None:
        super().__init__()
        self.network = network

    def forward(self, terms: list[Term]) -> Tensor:
        return torch.stack([term() for term in terms]).sum()
