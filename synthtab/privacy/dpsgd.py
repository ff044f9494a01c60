"""DP-SGD (Abadi and others, 2016): Poisson batches, each row's gradient clipped, and noise added.

Batches and noise come from the operating system, so no seed can reproduce them.
"""

import copy
import math
import random
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call, grad, vmap

from synthtab.core.cells import Ints
from synthtab.nn import Architecture, Batch, Network, sized
from synthtab.privacy.units import Units
from synthtab.runtime.devices import row_by_row
from synthtab.runtime.pool import WorkerPool
from synthtab.training import Plan

MOST_CELLS = 15_000_000  # that a fit sees, which bounds its time
PIECE_NUMBERS = {"cpu": 4_000_000, "gpu": 250_000_000}  # of gradients, held at once


def private_plan_for(
    count: int, epsilon: float, slots: int, name: str
) -> tuple[Architecture, Plan]:
    """`count` is the noised one. What stands out from the noise grows with its product with ε."""
    strength = count * epsilon / 40_000
    steps = min(max(round(200 * strength**0.4), 20), 1000)
    # Smaller batches would need so little noise that Rényi accounting turns wasteful.
    rate = min(0.45 * epsilon**0.6 / math.sqrt(steps), MOST_CELLS / (slots * count * steps), 1)
    width = 16 if strength < 3 else 32
    # A gradient's length grows with the root of the slots, and most rows are clipped a little.
    plan = Plan(
        steps, rate=1 / width, decay=0.1, muon=False, clip=math.sqrt(slots), sampling_rate=rate
    )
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
        # A functional call swaps a module's weights for a while, so each thread needs its own.
        self._shells = [copy.deepcopy(network) for _ in range(pool.size)]

    def backward(self, step: int) -> None:
        noised = self.noised_sum(self.units.batch(self.plan.sampling_rate))
        parts = noised.float().to(self.network.device).split(self._sizes)
        for weight, part in zip(self.network.parameters(), parts, strict=True):
            weight.grad = part.view_as(weight)  # Adam ignores scale, so no count divides it

    def noised_sum(self, rows: Ints) -> Tensor:
        total = self.pool.within_memory(lambda: self.clipped_sum(rows)).cpu().double()
        return total + self.plan.noise * self.plan.clip * _random_normals(len(total))

    def clipped_sum(self, rows: Ints) -> Tensor:
        """Of these rows' gradients, as one vector."""
        device, size = self.network.device, sum(self._sizes)
        most = PIECE_NUMBERS["cpu" if device.type == "cpu" else "gpu"] // size + 1
        weights = {name: weight.detach() for name, weight in self.network.named_parameters()}

        def of_share(job: tuple[Network, Ints]) -> Tensor:
            total = torch.zeros(size, device=device)
            if len(job[1]):
                batch = self.encode(job[1]).to(device)
                for span in self.pool.spans(batch.rows, most):
                    total += clipped(
                        row_gradients(job[0], weights, batch.take(span)), self.plan.clip
                    )
            return total

        jobs = zip(self._shells, np.array_split(rows, len(self._shells)), strict=True)
        return torch.stack(list(self.pool.map(of_share, jobs))).sum(0)


def row_gradients(shell: Network, weights: dict[str, Tensor], batch: Batch) -> list[Tensor]:
    """For each weight, [rows, its size]: the gradient of each row's negative log-likelihood."""

    def loss(weights: dict[str, Tensor], row: Batch) -> Tensor:
        return -functional_call(shell, weights, (Batch(*(each[None] for each in row)),)).sum()

    with row_by_row():
        gradients = vmap(grad(loss), in_dims=(None, 0))(weights, batch)
    return [gradient.flatten(1) for gradient in gradients.values()]


def clipped(gradients: list[Tensor], bound: float) -> Tensor:
    """The sum over the rows, each cut to length `bound`. One that is not finite adds nothing."""
    norms = torch.stack([each.norm(dim=1) for each in gradients]).norm(dim=0)
    if not (is_finite := norms.isfinite()).all():
        gradients, norms = [each[is_finite] for each in gradients], norms[is_finite]
    factors = (bound / (1.0001 * norms)).clamp(max=1)  # the margin covers rounding in the norm
    return torch.cat([factors @ each for each in gradients])


def _random_normals(count: int) -> Tensor:
    gauss = random.SystemRandom().gauss
    return torch.tensor([gauss() for _ in range(count)], dtype=torch.float64)
