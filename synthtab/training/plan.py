"""The size of the network and the length of training, from the size of the table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from synthtab.nn import MOST_ATTENDED, Architecture, Slot, design_of, lean, sized

FEWEST_STEPS, MOST_STEPS = 200, 4000
WARM_UP = 20
VALIDATIONS = 12
WIDE_SLOTS = 32  # beyond which validations come closer together
MOST_CLOSENESS = 6
MANY_SLOTS, INPUT_RATE = 20, 0.3  # beyond so many, embeddings start better and so can move less
SCARCE = (20, 32, 4), (50, 32, 8), (100, 64, 8)  # below so many rows a slot: batch, Gaussians
LARGE_ROWS = 200_000
FOR_HISTORIES = 1.5  # times the steps, since a row also has its past to learn from


@dataclass(frozen=True)
class Plan:
    """The hyperparameters of one fit, be it of a table, of an array, or private."""

    steps: int  # at most: the stopping rule may end training sooner
    batch: int = 256
    rate: float = 0.025
    decay: float = 0.05
    validations: int = VALIDATIONS  # after the early ones
    starts_at_factors: bool = False
    cools: bool = False  # whether the rate also falls as memorisation nears its limit
    input_rate: float = 1.0  # the share of the rate for embeddings and static attention
    muon: bool = True  # for the trunk's matrices; all else takes AdamW
    clip: float = math.inf  # of the gradient's norm; in a private fit, of each row's
    likelihood_weight: float = 1.0
    mmd_weight: float = 0.1  # the paper's λ
    mmd_kernel: str = "gaussians"
    mmd_every: int = 25  # steps
    mmd_rows: int = 128
    scheduled_sampling: float = 0.0  # the last step's `own_share`
    sampling_rate: float = 1.0  # in a private fit, each unit's chance to be in a batch
    noise: float = math.nan  # in a private fit, its standard deviation in units of `clip`

    def rate_at(self, step: int) -> float:
        return self.rate * min(step / WARM_UP, 1) * (1.02 - step / self.steps)

    def has_mmd(self, step: int) -> bool:
        return self.mmd_weight > 0 and step % self.mmd_every == 0

    def own_share(self, step: int) -> float:
        """The share of the cells that later ones see as the model drew them. It rises from 0."""
        return self.scheduled_sampling * step / self.steps

    def validation_steps(self, rows: int, slots: int) -> set[int]:
        """Evenly spaced, but closer at the start, since a small table is soon memorised.

        Each slot adds to what tells a row apart, so a wide table can go from half learned to
        memorised within one epoch.
        """
        steps, closeness = [0], min(max(slots / WIDE_SLOTS, 1), MOST_CLOSENESS)
        while steps[-1] < self.steps:
            early_gap = max(rows / self.batch, steps[-1] / 2) / closeness
            steps.append(steps[-1] + math.ceil(min(early_gap, self.steps / self.validations)))
        return set(steps)


def decay_for(batch: int, rows: int) -> float:
    """Weights forget in about eight epochs, so a small table is regularised more."""
    return min(5 * batch / rows, 1)


def training_cells(rows: int, columns: int) -> int:
    """About how many cells a fit passes through the network, before the slots are known."""
    return math.prod(_steps_and_batch(rows, columns // 2)) * columns


def _steps_and_batch(rows: int, free_slots: int) -> tuple[int, int]:
    # Mixtures take longer to sharpen than softmaxes do.
    steps = round((3 + min(free_slots, 12) / 2) * math.sqrt(rows))
    return min(max(steps, FEWEST_STEPS), MOST_STEPS), min(128 if rows < 16_000 else 256, rows)


def plan_for(
    rows: int, slots: Sequence[Slot], name: str, *, on_gpu: bool = False
) -> tuple[Architecture, Plan]:
    steps, batch = _steps_and_batch(rows, sum(slot.free > 0 for slot in slots))
    architecture = sized(name)
    if rows >= LARGE_ROWS:
        architecture = sized(name, *((128, 3) if on_gpu else (96, 2)))
        batch = 1024 if on_gpu else batch
    elif design_of(name).has_lean_form:
        architecture = lean(architecture)
    mmd_weight = Plan.mmd_weight * design_of(name).mmd
    plan = Plan(steps, batch, decay=decay_for(batch, rows), mmd_weight=mmd_weight)
    if slots[-1].depth:
        steps, validations = (round(FOR_HISTORIES * each) for each in (steps, VALIDATIONS))
        plan = replace(plan, steps=min(steps, MOST_STEPS), validations=validations)
    elif len(slots) > MANY_SLOTS and (design_of(name).has_lean_form or name == "pooled"):
        input_rate = INPUT_RATE if rows < LARGE_ROWS else 1
        plan = replace(plan, starts_at_factors=True, input_rate=input_rate)
        if len(slots) > WIDE_SLOTS:
            return _for_wide(rows, len(slots), architecture, plan)
    return architecture, plan


def _for_wide(
    rows: int, slots: int, architecture: Architecture, plan: Plan
) -> tuple[Architecture, Plan]:
    """With few rows a slot, the memorisation limit ends training, so each row must go further.

    AdamW moves a weight that many rows agree on by the full rate, whatever the batch. What a
    single row adds to it grows with the root of the batch, so small batches learn more for as much
    memorising. So do fewer Gaussians. Small batches leave them too wide, unless the rate has cooled
    by the end.
    """
    if slots > MOST_ATTENDED:
        architecture, plan = sized("pooled", 32, layers=1), replace(plan, mmd_weight=0)
    for most_rows, batch, components in SCARCE:
        if rows < most_rows * slots and batch < plan.batch:
            smaller = plan.batch // batch
            return replace(architecture, components=components), replace(
                plan,
                steps=min(round(plan.steps * smaller**0.5), MOST_STEPS),
                batch=batch,
                cools=True,
                mmd_every=plan.mmd_every * smaller,
            )
    return architecture, plan
