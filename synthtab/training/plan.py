"""The size of the network and the length of training, from the size of the table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from synthtab.models import Architecture, Slot

FEWEST_STEPS, MOST_STEPS = 200, 4000


@dataclass(frozen=True)
class Plan:
    steps: int  # at most: the referee may end training sooner
    batch: int = 256
    rate: float = 0.025
    decay: float = 0.05
    likelihood_weight: float = 1.0
    mmd_weight: float = 0.1  # the paper's λ
    mmd_kernel: str = "gaussians"
    mmd_every: int = 25  # steps
    mmd_rows: int = 128


def plan_for(rows: int, slots: Sequence[Slot]) -> tuple[Architecture, Plan]:
    # Mixtures take longer to sharpen than softmaxes do.
    continuous = min(sum(slot.free > 0 for slot in slots), 12)
    steps = min(max(round((3 + continuous / 2) * math.sqrt(rows)), FEWEST_STEPS), MOST_STEPS)
    batch = min(128 if rows < 16_000 else 256, rows)
    # At this decay the weights forget in about eight epochs, so a small table is held more tightly.
    decay = min(5 * batch / rows, 1)
    architecture = Architecture(width=64 if rows < 200_000 else 96)
    return architecture, Plan(steps, batch, decay=decay)
