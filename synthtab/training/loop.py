"""The training loop, on the paper's equation 8: log-likelihood plus MMD."""

import copy
import math
import time
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from synthtab.models import Batch, TraDE
from synthtab.training.mmd import KERNELS, mmd
from synthtab.training.optimiser import Optimiser
from synthtab.training.plan import Plan
from synthtab.training.stopping import Ending, History, Referee

Draw = Callable[[TraDE, int], Batch]
"""Samples that many rows from a network."""

CHECKS = 12
WATCHED_ROWS = 1500
WARM_UP = 20


def train(
    network: TraDE,
    training: Batch,
    validation: Batch,
    plan: Plan,
    draw: Draw,
    generator: torch.Generator,
    *,
    deadline: float = math.inf,
    on_step: Callable[[int], None] = lambda step: None,
) -> History:
    """Fit `network` in place. The deadline, on `time.monotonic`, and Ctrl-C both end it early."""
    _start_at_frequencies(network, training)
    average = copy.deepcopy(network).requires_grad_(False)
    optimiser = Optimiser(network, plan.decay)
    referee = Referee(next(_batches(training, WATCHED_ROWS, generator)), validation)
    batches = _batches(training, plan.batch, generator)
    checks = _check_steps(plan, training.rows)
    ending: Ending | None = None
    step = 0
    try:
        while ending is None:
            step += 1
            objective(network, next(batches), plan, step, draw, generator).backward()
            optimiser.step(plan.rate * min(step / WARM_UP, 1) * (1.02 - step / plan.steps))
            _blend(average, network, share=max(10 / (step + 9), 0.01))
            on_step(step)
            if step in checks:
                referee.check(average, step)
                ending = referee.ending()
            if step == plan.steps:
                ending = ending or "planned"
            elif time.monotonic() >= deadline:
                ending = "time"
    except KeyboardInterrupt:
        ending = "interrupt"
    if not referee.checks or referee.checks[-1].step < step:
        referee.check(average, step)
    return referee.finish(network, ending)


def objective(
    network: TraDE, batch: Batch, plan: Plan, step: int, draw: Draw, generator: torch.Generator
) -> Tensor:
    loss = -plan.likelihood_weight * network.log_prob(batch).mean()
    if plan.mmd_weight and step % plan.mmd_every == 0:
        drawn = draw(network, plan.mmd_rows)
        discrepancy = mmd(network, batch, drawn, KERNELS[plan.mmd_kernel], generator)
        loss = loss + plan.mmd_weight * discrepancy
    return loss


def _check_steps(plan: Plan, rows: int) -> set[int]:
    """Evenly spaced, but closer at the start, since a small table is soon learned by heart."""
    steps = [0]
    while steps[-1] < plan.steps:
        gap = min(max(rows / plan.batch, steps[-1] / 2), plan.steps / CHECKS)
        steps.append(steps[-1] + math.ceil(gap))
    return set(steps)


def _batches(rows: Batch, size: int, generator: torch.Generator) -> Iterator[Batch]:
    size = min(size, rows.rows)
    while True:
        order = torch.randperm(rows.rows, generator=generator, device=generator.device)
        for start in range(0, rows.rows - size + 1, size):
            yield rows.take(order[start : start + size])


@torch.no_grad()
def _start_at_frequencies(network: TraDE, training: Batch) -> None:
    """Set each state's bias to how often it was taken when it was open."""
    rows = training.take(slice(None, None, math.ceil(training.rows / 20_000)))
    for index, allowed in enumerate(rows.allowed(network.slots)):
        taken = torch.bincount(rows.state[:, index], minlength=allowed.shape[1])
        network.heads[index].bias.copy_(((taken + 0.5) / (allowed.sum(0) + 1)).log())


@torch.no_grad()
def _blend(average: TraDE, network: TraDE, share: float) -> None:
    torch._foreach_lerp_(list(average.parameters()), list(network.parameters()), share)
