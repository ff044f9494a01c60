"""The paper's equation 8, log-likelihood plus MMD, and its gradient on threads or on ranks."""

import copy
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from synthtab.models import Batch, Network
from synthtab.models.crew import Crew
from synthtab.training.mmd import KERNELS, mmd
from synthtab.training.plan import Plan
from synthtab.training.ranks import ALONE, Ranks
from synthtab.training.scheduled import with_own_cells

Draw = Callable[[Network, int, torch.Generator], Batch]
"""Samples that many rows from a network."""

Term = Callable[[Network], Tensor]


class Objective:
    def __init__(
        self, network: Network, plan: Plan, draw: Draw, seed: int, crew: Crew, ranks: Ranks = ALONE
    ) -> None:
        self.network, self.plan, self.draw, self.seed, self.crew = network, plan, draw, seed, crew
        self._twins: list[Network] = []
        # This also gives every rank the first one's weights.
        self._shared = (
            nn.parallel.DistributedDataParallel(_Sum(network)) if ranks.count > 1 else None
        )

    def backward(self, batch: Batch, step: int) -> None:
        """Give each weight its gradient, averaged over the ranks."""
        if self._shared:
            self._shared(self._terms(batch, step)).backward()
            return

        def gradient_of(job: tuple[Term, Network]) -> tuple[Tensor, ...]:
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

    def _networks(self, count: int) -> list[Network]:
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
        pieces = enumerate(self.crew.pieces(batch), 1)
        return terms + [partial(self._surprise, *piece, batch.rows, step) for piece in pieces]

    def _surprise(self, place: int, piece: Batch, rows: int, step: int, network: Network) -> Tensor:
        told = piece
        if share := self.plan.own_share(step):
            generator = torch.Generator(network.device).manual_seed(
                self.seed + step + (place << 20)
            )
            told = with_own_cells(network, piece, share, generator)
        scale = self.plan.likelihood_weight / (rows * len(network.slots))
        return -scale * network(piece, told).sum()

    def _discrepancy(self, batch: Batch, step: int, network: Network) -> Tensor:
        plan = self.plan
        generator = torch.Generator(network.device).manual_seed(self.seed + step)
        drawn = self.draw(network, plan.mmd_rows, generator)
        return plan.mmd_weight * mmd(network, batch, drawn, KERNELS[plan.mmd_kernel], generator)


def _twin(network: Network) -> Network:
    """Its weights are other tensors over the same memory, so they follow every update."""
    return copy.deepcopy(network, {id(w): nn.Parameter(w.detach()) for w in network.parameters()})


class _Sum(nn.Module):
    """DistributedDataParallel follows the gradients of one call of a module."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, terms: list[Term]) -> Tensor:
        return torch.stack([term(self.network) for term in terms]).sum()
