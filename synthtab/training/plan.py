"""The size of the network and the length of training, from the size of the table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from synthtab.errors import SynthtabError
from synthtab.ledger import Budget
from synthtab.models import Architecture, Slot, design_of, sized
from synthtab.training.mmd import check_kernel

FEWEST_STEPS, MOST_STEPS = 200, 4000
WARM_UP = 20
CHECKS = 12
LARGE_ROWS = 200_000


@dataclass(frozen=True)
class Method:
    """What the user chooses about the network and its training."""

    architecture: str = "trade"
    mmd_kernel: str = "gaussians"
    scheduled_sampling: float = 0.0
    max_time: float | None = None  # seconds
    budget: Budget | None = None  # of a private fit

    def __post_init__(self) -> None:
        design_of(self.architecture)
        check_kernel(self.mmd_kernel)
        if not 0 <= self.scheduled_sampling <= 1:
            raise SynthtabError(
                f"Scheduled sampling must be from 0 to 1, but is {self.scheduled_sampling}."
            )
        if self.max_time is not None and not self.max_time >= 0:
            raise SynthtabError(f"max_time must be 0 seconds or more, but is {self.max_time}.")
        if self.budget and self.max_time is not None:
            raise SynthtabError(
                "A private fit takes a number of steps that is fixed in advance, so it can have "
                "no time cap. Leave that out. A fit that is killed can be resumed."
            )
        if self.budget and self.scheduled_sampling:
            raise SynthtabError("A private fit has no scheduled sampling. Leave that out.")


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
    scheduled_sampling: float = 0.0  # the last step's `own_share`

    def rate_at(self, step: int) -> float:
        return self.rate * min(step / WARM_UP, 1) * (1.02 - step / self.steps)

    def own_share(self, step: int) -> float:
        """The share of the cells that later ones see as the model drew them. It rises from 0."""
        return self.scheduled_sampling * step / self.steps

    def check_steps(self, rows: int) -> set[int]:
        """Evenly spaced, but closer at the start, since a small table is soon learned by heart."""
        steps = [0]
        while steps[-1] < self.steps:
            gap = min(max(rows / self.batch, steps[-1] / 2), self.steps / CHECKS)
            steps.append(steps[-1] + math.ceil(gap))
        return set(steps)


def plan_for(
    rows: int, slots: Sequence[Slot], method: Method, *, on_gpu: bool = False
) -> tuple[Architecture, Plan]:
    # Mixtures take longer to sharpen than softmaxes do.
    continuous = min(sum(slot.free > 0 for slot in slots), 12)
    steps = min(max(round((3 + continuous / 2) * math.sqrt(rows)), FEWEST_STEPS), MOST_STEPS)
    architecture, batch = sized(method.architecture), min(128 if rows < 16_000 else 256, rows)
    if rows >= LARGE_ROWS:
        architecture = sized(method.architecture, *((128, 3) if on_gpu else (96, 2)))
        batch = 1024 if on_gpu else batch
    # At this decay the weights forget in about eight epochs, so a small table is held more tightly.
    decay = min(5 * batch / rows, 1)
    return architecture, Plan(
        steps,
        batch,
        decay=decay,
        mmd_weight=Plan.mmd_weight * design_of(method.architecture).mmd,
        mmd_kernel=method.mmd_kernel,
        scheduled_sampling=method.scheduled_sampling,
    )
