"""The paper's equation 8, log-likelihood plus MMD, and its gradient on threads or on ranks."""

import copy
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

Term = Callable[[TraDE], Tensor]


class Objective:
    def __init__(
        self, network: TraDE, plan: Plan, draw: Draw, seed: int, crew: Crew, ranks: Ranks = ALONE
    ) -> None:
        self.network, self.plan, self.draw, self.seed, self.crew = network, plan, draw, seed, crew
        self._twins: list[TraDE] = []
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

        def gradient_of(job: tuple[Term, TraDE]) -> tuple[Tensor, ...]:
            term, network = job
            return torch.autograd.grad(term(network), list(network.parameters()))

        def gradient() -> tuple[Tensor, ...]:
            terms = self._terms(batch, step)
            parts = self.crew.map(gradient_of, zip(terms, self._networks(len(terms)), strict=True))
            total = next(parts)
            for part in parts:
                total = torch._foreach_add(total, part)
            return total

        total = self.crew.within_memory(gradient)
        for weight, of_weight in zip(self.network.parameters(), total, strict=True):
            weight.grad = of_weight.contiguous()

    def _networks(self, count: int) -> list[TraDE]:
        """One for each term, since threads that differentiate the same tensor can deadlock.

        In PyTorch 2.13, one takes the tensor's lock and then Python's; indexing does the reverse.
        """
        if self.crew.size == 1:
            return [self.network] * count
        self._twins += [_twin(self.network) for _ in range(count - len(self._twins))]
        return self._twins[:count]

    def _terms(self, batch: Batch, step: int) -> list[Term]:
        """Parts that add up to the loss, the slowest first."""
        has_mmd = self.plan.mmd_weight > 0 and step % self.plan.mmd_every == 0
        terms: list[Term] = [partial(self._discrepancy, batch, step)] * has_mmd
        return terms + [partial(self._surprise, p, batch.rows) for p in self.crew.pieces(batch)]

    def _surprise(self, piece: Batch, rows: int, network: TraDE) -> Tensor:
        scale = self.plan.likelihood_weight / (rows * len(network.slots))
        return -scale * network.log_prob(piece).sum()

    def _discrepancy(self, batch: Batch, step: int, network: TraDE) -> Tensor:
        plan = self.plan
        generator = torch.Generator(network.device).manual_seed(self.seed + step)
        drawn = self.draw(network, plan.mmd_rows, generator)
        return plan.mmd_weight * mmd(network, batch, drawn, KERNELS[plan.mmd_kernel], generator)


def _twin(network: TraDE) -> TraDE:
    """Its weights are other tensors over the same memory, so they follow every update."""
    return copy.deepcopy(network, {id(w): nn.Parameter(w.detach()) for w in network.parameters()})


class _Sum(nn.Module):
    """DistributedDataParallel follows the gradients of one call of a module."""

    def __init__(self, network: TraDE) -> None:
        super().__init__()
        self.network = network

    def forward(self, terms: list[Term]) -> Tensor:
        return torch.stack([term(self.network) for term in terms]).sum()
