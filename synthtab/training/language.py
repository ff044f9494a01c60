"""Training a language model in the one loop, under the one stopping rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from synthtab.nn.language import LanguageModel, Passages
from synthtab.runtime.pool import WorkerPool
from synthtab.training.objective import replica
from synthtab.training.plan import Plan, decay_for

BATCH_TOKENS = 3200
FEWEST_STEPS, MOST_STEPS = 200, 2000
PIECES = 3  # of a batch on a CPU, each padded to its own longest text
SCORED_AT_ONCE = 64  # rows


def language_plan(rows: int, tokens: int) -> Plan:
    batch = min(max(BATCH_TOKENS * rows // tokens, 16), 256, math.ceil(rows / 16))
    steps = min(max(round(0.65 * math.sqrt(tokens)), FEWEST_STEPS), MOST_STEPS)
    return Plan(steps, batch, rate=0.015, decay=decay_for(batch, rows), validations=6)


class LanguageGradient:
    """Of the mean loss of a token. Each thread differentiates a replica of its own."""

    def __init__(
        self,
        network: LanguageModel,
        rows: Passages,
        batch: int,
        rng: np.random.Generator,
        pool: WorkerPool,
    ) -> None:
        self.rows, self.batch, self.rng, self.pool = rows, batch, rng, pool
        pieces = PIECES if pool.device.type == "cpu" else 1
        self._networks = [replica(network) if pool.size > 1 else network for _ in range(pieces)]
        self._scale = 1 / (batch * float((rows.lengths + 1).sum(1).float().mean()))
        self._waiting = np.zeros(0, dtype=np.int64)

    def compute(self, step: int, into: Sequence[Tensor]) -> None:
        if len(self._waiting) < self.batch:
            self._waiting = self.rng.permutation(len(self.rows.lengths))
        chosen, self._waiting = np.split(self._waiting, [self.batch])
        rows = self.rows.take(torch.tensor(chosen))

        def gradient_of(job: tuple[Tensor, LanguageModel]) -> tuple[Tensor, ...]:
            piece, network = job
            loss = -self._scale * network(rows.take(piece))[0].sum()
            return torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)

        jobs = zip(rows.by_length(len(self._networks)), self._networks, strict=False)
        first, *others = self.pool.map(gradient_of, jobs)
        torch._foreach_copy_(list(into), first)
        for part in others:
            torch._foreach_add_(list(into), part)


@dataclass(frozen=True, eq=False)
class ScoredTexts:
    """A row is judged by the mean over its tokens, since the sum would mostly tell its length."""

    rows: Passages
    owners: Tensor  # numbered from 0, on the CPU

    slots = 1

    def __len__(self) -> int:
        return len(self.owners.unique())

    def log_likelihoods(self, network: nn.Module, pool: WorkerPool) -> Tensor:
        @torch.no_grad()
        def of_piece(piece: Tensor) -> Tensor:
            return torch.div(*network(self.rows.take(piece))).cpu()

        pieces = self.rows.by_length(math.ceil(len(self.owners) / SCORED_AT_ONCE))
        return torch.cat(list(pool.map(of_piece, pieces)))[torch.cat(pieces).argsort().cpu()]
