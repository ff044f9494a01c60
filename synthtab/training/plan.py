"""The size of the network and the length of training, from the size of the table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from synthtab.models import Architecture, Slot


@dataclass(frozen=True)
class Plan:
    steps: int  # at most: training stops once held-out rows gain nothing
    batch: int = 256
    rate: float = 0.01
    decay: float = 0.03
    likelihood_weight: float = 1.0
    mmd_weight: float = 0.1  # the paper's λ
    mmd_kernel: str = "gaussians"
    mmd_every: int = 20  # steps
    mmd_rows: int = 128


def plan_for(rows: int, slots: Sequence[Slot]) -> tuple[Architecture, Plan]:
    steps = round(min(max(8 * math.sqrt(rows), 300), 6000))
    batch = 128 if rows < 8000 else 256
    batch = min(batch, rows)
    return Architecture(), Plan(steps, batch, decay=min(20 * batch / rows, 1))
