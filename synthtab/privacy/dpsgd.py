"""DP-SGD (Abadi and others, 2016): Poisson batches, each row's gradient clipped, and noise added.

Batches and noise come from the operating system, so no seed can reproduce them.
"""

import copy
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call, vjp, vmap

from synthtab.core.cells import Ints
from synthtab.nn import Architecture, Batch, Network, design_of, lean, sized
from synthtab.nn.heads import Prediction
from synthtab.nn.mixture import VIEWS
from synthtab.privacy.start import is_lean
from synthtab.privacy.units import Units
from synthtab.runtime.devices import row_by_row
from synthtab.runtime.graphs import Graphed
from synthtab.runtime.pool import WorkerPool
from synthtab.training import Plan

MOST_CELLS = 15_000_000  # that a fit sees, which bounds its time
MOST_FLAT_CELLS = 8_000_000
PIECE_NUMBERS = {"cpu": 4_000_000, "gpu": 250_000_000}  # of gradients, held at once


def private_plan_for(
    count: int, epsilon: float, slots: int, name: str, *, is_flat: bool = False
) -> tuple[Architecture, Plan]:
    """`count` is the noised one. What stands out from the noise grows with its product with ε.

    A flat table's network has a better start, so it is smaller and takes longer strides.
    """
    growth, cells = (0.3, MOST_FLAT_CELLS) if is_flat else (0.4, MOST_CELLS)
    strength = count * epsilon / 40_000
    steps = min(max(round(200 * strength**growth), 20), 1000)
    # Smaller batches would need so little noise that Rényi accounting turns wasteful.
    rate = min(0.45 * epsilon**0.6 / math.sqrt(steps), cells / (slots * count * steps), 1)
    width = 16 if strength < 3 else 32
    # A gradient's length grows with the root of the slots, and most rows are clipped a little.
    plan = Plan(
        steps, rate=1 / width, decay=0.1, muon=False, clip=math.sqrt(slots), sampling_rate=rate
    )
    if is_flat and design_of(name).has_lean_form:
        return lean(sized(name, width, layers=1, components=VIEWS)), replace(plan, rate=1.6 / width)
    return sized(name, width, layers=1, components=8), plan


class NoisyGradient:
    """The sum of a batch's clipped gradients, with noise. It computes no loss that could leak."""

    def __init__(
        self,
        network: Network,
        plan: Plan,
        units: Units,
        encode: Callable[[Ints], Batch],
        pool: WorkerPool,
    ) -> None:
        self.network, self.plan, self.pool = network, plan, pool
        self.units, self.encode = units, encode
        self._sizes = [weight.numel() for weight in network.parameters()]
        most = PIECE_NUMBERS["cpu" if pool.device.type == "cpu" else "gpu"] // sum(self._sizes) + 1
        # Each thread's share of a batch seldom exceeds this, so little of a piece is padding.
        share = plan.sampling_rate * len(units) / pool.size
        self._most, self._usual = most, math.ceil(share + 2 * math.sqrt(share / pool.size)) or 1
        self.sums = [ClippedSum(network, plan.clip) for _ in range(pool.size)]

    def compute(self, step: int, into: Sequence[Tensor]) -> None:
        noised = self.noised_sum(self.units.batch(self.plan.sampling_rate))
        parts = noised.float().to(self.network.device).split(self._sizes)
        for gradient, part in zip(into, parts, strict=True):
            gradient.copy_(part.view_as(gradient))  # Adam ignores scale, so no count divides it

    def noised_sum(self, rows: Ints) -> Tensor:
        total = self.pool.within_memory(lambda: self.clipped_sum(rows)).cpu().double()
        return total + self.plan.noise * self.plan.clip * _random_normals(len(total))

    def clipped_sum(self, rows: Ints) -> Tensor:
        """Of these rows' gradients, as one vector."""
        piece = math.ceil(self._usual / self.pool.runs(self._usual, self._most))

        def of_share(job: tuple[ClippedSum, Ints]) -> Tensor:
            total, share = job
            return total.of(self.encode(share), piece) if len(share) else total.zeros()

        jobs = zip(self.sums, np.array_split(rows, len(self.sums)), strict=True)
        return torch.stack(list(self.pool.map(of_share, jobs))).sum(0)


class ClippedSum:
    """Adds up clipped gradients in pieces of one size, so that CUDA can replay the work.

    The last piece is padded with rows that count for nothing.
    """

    def __init__(self, network: Network, bound: float) -> None:
        # A functional call swaps a module's weights for a while, so each thread needs its own.
        self._shell, self._bound = copy.deepcopy(network), bound
        if is_lean(network):
            self._shell.heads.register_forward_hook(_damped)
        self._weights = {name: weight.detach() for name, weight in network.named_parameters()}
        self._total = torch.zeros(sum(map(Tensor.numel, network.parameters()))).to(network.device)
        self._pieces: dict[int, tuple[Batch, Tensor]] = {}  # the rows, and which of them count
        self.add = Graphed(self._add, network.device)

    def zeros(self) -> Tensor:
        return self._total.zero_()

    def of(self, batch: Batch, size: int) -> Tensor:
        self.zeros()
        device = self._total.device
        batch, places = batch.to(device), torch.arange(size, device=device)
        if size not in self._pieces:
            self._pieces[size] = batch.take(0 * places), places < 0
        piece, counts = self._pieces[size]
        for start in range(0, batch.rows, size):
            piece.copy_(batch.take((start + places).clamp(max=batch.rows - 1)))
            counts.copy_(start + places < batch.rows)
            self.add(size)
        return self._total

    def _add(self, size: int) -> None:
        piece, counts = self._pieces[size]
        self._total += clipped(
            row_gradients(self._shell, self._weights, piece), self._bound, counts
        )


def _damped(heads: object, inputs: object, prediction: Prediction) -> Prediction:
    """The same, but with less of a gradient for the means of narrow components.

    Theirs would crowd all other columns out of a row's bound (compare Seitzer and others, 2022).
    """
    mixture = prediction.mixture
    means = torch.lerp(mixture.means.detach(), mixture.means, mixture.scales.detach().sqrt())
    return prediction._replace(mixture=replace(mixture, means=means))


def row_gradients(shell: Network, weights: dict[str, Tensor], batch: Batch) -> list[Tensor]:
    """For each weight, [rows, its size]: the gradient of each row's negative log-likelihood."""

    def loss(weights: dict[str, Tensor], row: Batch) -> Tensor:
        return -functional_call(shell, weights, (Batch(*(each[None] for each in row)),)).sum()

    def gradient(row: Batch) -> dict[str, Tensor]:
        # `torch.func.grad` would also prepare for second derivatives.
        value, backward, *_ = vjp(lambda weights: loss(weights, row), weights)
        return backward(torch.ones_like(value), retain_graph=False, create_graph=False)[0]

    with row_by_row():
        return [each.flatten(1) for each in vmap(gradient)(batch).values()]


def clipped(gradients: list[Tensor], bound: float, counts: Tensor) -> Tensor:
    """The sum over the rows that count, each cut to length `bound`. One not finite adds nothing."""
    norms = torch.stack([each.norm(dim=1) for each in gradients]).norm(dim=0)
    factors = (bound / (1.0001 * norms)).clamp(max=1)  # the margin covers rounding in the norm
    factors = torch.where(counts & norms.isfinite(), factors, 0)
    return torch.cat([factors @ each.nan_to_num(0, 0, 0) for each in gradients])


def _random_normals(count: int) -> Tensor:
    """The Box-Muller transform of 53-bit uniforms, as in `SystemRandom.gauss`, but all at once."""
    bits = np.frombuffer(os.urandom(16 * count), np.uint64).reshape(2, count)
    turn, share = (bits >> 11) / 2.0**53
    return torch.from_numpy(np.cos(math.tau * turn) * np.sqrt(-2 * np.log(1 - share)))
