"""The gradient for tables: the paper's equation 8, which is the log-likelihood plus MMD."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain

import torch
from torch import Tensor, nn

from synthtab.nn import Batch, Network
from synthtab.runtime.graphs import Graphed
from synthtab.runtime.pool import WorkerPool
from synthtab.training.averaging import Module
from synthtab.training.mmd import KERNELS, mmd
from synthtab.training.plan import Plan
from synthtab.training.scheduled import with_own_cells

Draw = Callable[[Network, int, torch.Generator], Batch]
"""Samples that many rows from a network."""

Loss = Callable[[Network], Tensor]


class TableGradient:
    """Threads share out the terms of the loss. Steps with MMD and without are two graphs."""

    def __init__(
        self,
        network: Network,
        plan: Plan,
        batches: Iterator[Batch],
        draw: Draw,
        seed: int,
        pool: WorkerPool,
    ) -> None:
        """All the batches must be of one size."""
        self.network, self.plan, self.draw, self.seed, self.pool = network, plan, draw, seed, pool
        first = next(batches)
        self._batches = enumerate(chain([first], batches), 1)
        self._batch = Batch(*map(torch.empty_like, first))
        self._own_share = torch.zeros((), device=network.device)
        self._generator = torch.Generator(network.device)
        self._replicas: list[Network] = []
        self._weights_of = cache(lambda network: tuple(network.parameters()))
        self._into: Sequence[Tensor] = ()
        self.backward = Graphed(self._backward, network.device, [self._generator])

    def compute(self, step: int, into: Sequence[Tensor]) -> None:
        # A resumed fit passes over the batches that it has already had.
        self._batch.copy_(next(batch for number, batch in self._batches if number >= step))
        self._own_share.fill_(self.plan.own_share(step))
        self._generator.manual_seed(self.seed + step)
        self._into = into
        self.backward(self.plan.has_mmd(step))

    def _backward(self, has_mmd: bool) -> None:
        def gradient_of(job: tuple[Loss, Network]) -> tuple[Tensor, ...]:
            loss, network = job
            return torch.autograd.grad(loss(network), self._weights_of(network))

        def attempt() -> None:
            terms = self._terms(has_mmd)
            parts = self.pool.map(gradient_of, zip(terms, self._networks(len(terms)), strict=True))
            torch._foreach_copy_(list(self._into), next(parts))
            for part in parts:
                torch._foreach_add_(list(self._into), part)

        self.pool.within_memory(attempt)

    def _networks(self, count: int) -> list[Network]:
        """One for each term, since threads that differentiate the same tensor can deadlock.

        In PyTorch 2.13, one takes the tensor's lock and then Python's; indexing does the reverse.
        """
        if self.pool.size == 1:
            return [self.network] * count
        self._replicas += [replica(self.network) for _ in range(count - len(self._replicas))]
        return self._replicas[:count]

    def _terms(self, has_mmd: bool) -> list[Loss]:
        """Parts that add up to the loss, the slowest first."""
        inputs = self._batch
        if self.plan.scheduled_sampling:
            inputs = with_own_cells(self.network, inputs, self._own_share, self._generator)
        pieces = zip(self._batch.pieces(self.pool), inputs.pieces(self.pool), strict=True)
        terms: list[Loss] = [self._mmd] if has_mmd else []
        return terms + [partial(self._nll, *piece) for piece in pieces]

    def _nll(self, piece: Batch, inputs: Batch, network: Network) -> Tensor:
        scale = self.plan.likelihood_weight / self._batch.state.numel()
        return -scale * network(piece, inputs).sum()

    def _mmd(self, network: Network) -> Tensor:
        plan, generator = self.plan, self._generator
        drawn = self.draw(network, plan.mmd_rows, generator)
        kernel = KERNELS[plan.mmd_kernel]
        return plan.mmd_weight * mmd(network, self._batch, drawn, kernel, generator)


def replica(network: Module) -> Module:
    """Its weights are other tensors over the same memory, so they follow every update."""
    return copy.deepcopy(network, {id(w): nn.Parameter(w.detach()) for w in network.parameters()})
