"""The gradient for tables: the paper's equation 8, which is the log-likelihood plus MMD."""

import copy
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor, nn

from synthtab.nn import Batch, Network
from synthtab.runtime.pool import WorkerPool
from synthtab.runtime.ranks import ALONE, Ranks
from synthtab.training.mmd import KERNELS, mmd
from synthtab.training.plan import Plan
from synthtab.training.scheduled import with_own_cells

Draw = Callable[[Network, int, torch.Generator], Batch]
"""Samples that many rows from a network."""

Loss = Callable[[Network], Tensor]


class TableGradient:
    """Threads share out the terms of the loss, and ranks average their gradients."""

    def __init__(
        self,
        network: Network,
        plan: Plan,
        batches: Iterator[Batch],
        draw: Draw,
        seed: int,
        pool: WorkerPool,
        ranks: Ranks = ALONE,
    ) -> None:
        self.network, self.plan, self.draw, self.seed = network, plan, draw, seed
        self.pool, self.ranks = pool, ranks
        self._batches = enumerate(batches, 1)
        self._replicas: list[Network] = []

    def backward(self, step: int) -> None:
        # A resumed fit passes over the batches that it has already had.
        batch = next(batch for number, batch in self._batches if number >= step)
        total = self.ranks.averaged(self.pool.within_memory(lambda: self._total(batch, step)))
        for weight, gradient in zip(self.network.parameters(), total, strict=True):
            weight.grad = gradient.contiguous()

    def _total(self, batch: Batch, step: int) -> tuple[Tensor, ...]:
        def gradient_of(job: tuple[Loss, Network]) -> tuple[Tensor, ...]:
            loss, network = job
            return torch.autograd.grad(loss(network), list(network.parameters()))

        terms = self._terms(batch, step)
        parts = self.pool.map(gradient_of, zip(terms, self._networks(len(terms)), strict=True))
        total = next(parts)
        for part in parts:
            total = torch._foreach_add(total, part)
        return total

    def _networks(self, count: int) -> list[Network]:
        """One for each term, since threads that differentiate the same tensor can deadlock.

        In PyTorch 2.13, one takes the tensor's lock and then Python's; indexing does the reverse.
        """
        if self.pool.size == 1:
            return [self.network] * count
        self._replicas += [_replica(self.network) for _ in range(count - len(self._replicas))]
        return self._replicas[:count]

    def _terms(self, batch: Batch, step: int) -> list[Loss]:
        """Parts that add up to the loss, the slowest first."""
        terms: list[Loss] = [partial(self._mmd, batch, step)] * self.plan.has_mmd(step)
        pieces = enumerate(batch.pieces(self.pool), 1)
        return terms + [partial(self._nll, *piece, batch.rows, step) for piece in pieces]

    def _nll(self, place: int, piece: Batch, rows: int, step: int, network: Network) -> Tensor:
        inputs = piece
        if share := self.plan.own_share(step):
            seed = self.seed + step + (place << 20)
            generator = torch.Generator(network.device).manual_seed(seed)
            inputs = with_own_cells(network, piece, share, generator)
        scale = self.plan.likelihood_weight / (rows * len(network.slots))
        return -scale * network(piece, inputs).sum()

    def _mmd(self, batch: Batch, step: int, network: Network) -> Tensor:
        plan = self.plan
        generator = torch.Generator(network.device).manual_seed(self.seed + step)
        drawn = self.draw(network, plan.mmd_rows, generator)
        return plan.mmd_weight * mmd(network, batch, drawn, KERNELS[plan.mmd_kernel], generator)


def _replica(network: Network) -> Network:
    """Its weights are other tensors over the same memory, so they follow every update."""
    return copy.deepcopy(network, {id(w): nn.Parameter(w.detach()) for w in network.parameters()})
