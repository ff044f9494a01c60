"""Training a network for arrays: the paper's equation 8, with the best weights kept."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from synthtab.errors import SynthtabError
from synthtab.models.mixture import uniform
from synthtab.models.plain import PlainNetwork
from synthtab.training.averaging import follow, frozen_copy
from synthtab.training.mmd import estimate, squared_distances
from synthtab.training.optimiser import Optimiser
from synthtab.training.plan import CHECKS, Plan
from synthtab.training.recipes import Recipe

BANDWIDTHS = 1, 2, 4, 8, 16
SCORED_CELLS = 16_384  # at once


def train(
    network: PlainNetwork,
    training: Tensor,
    validation: Tensor,
    recipe: Recipe,
    generator: torch.Generator,
) -> PlainNetwork:
    """Returns the running average of the weights, as it was when it did best on `validation`."""
    plan = _plan(recipe, len(training))
    optimiser = Optimiser(network, plan.decay, muon=recipe.optimiser == "muon")
    average = best = frozen_copy(network)
    best_score, batches = -math.inf, _batches(training, plan.batch, generator)
    for step, rows in zip(range(1, plan.steps + 1), batches, strict=False):
        loss = -network(rows, _told(network, rows, plan.own_share(step), generator)).mean()
        if not loss.isfinite():
            raise SynthtabError(f"Training diverged at step {step}. Choose a lower rate.")
        if network.design.mmd and plan.mmd_weight and step % plan.mmd_every == 0:
            discrepancy = mmd(network, rows, recipe.temperature, generator)
            loss = loss + plan.mmd_every * plan.mmd_weight * discrepancy
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), recipe.clip)
        optimiser.step(plan.rate_at(step))
        follow(average, network, step)
        if (plan.steps - step) % math.ceil(plan.steps / CHECKS) == 0:
            score = log_probs(average, validation).mean().item()
            if score > best_score:
                best, best_score = frozen_copy(average), score
    return best


@torch.no_grad()
def log_probs(network: PlainNetwork, rows: Tensor) -> Tensor:
    """[rows, columns], in pieces that fit in memory."""
    return torch.cat([network(piece) for piece in rows.split(SCORED_CELLS // rows.shape[1] + 1)])


def mmd(
    network: PlainNetwork, real: Tensor, temperature: float, generator: torch.Generator
) -> Tensor:
    """Between `real` and as many drawn rows, under the paper's five Gaussian kernels."""
    drawn = network.sample(len(real), generator)
    drawn = network.predict(drawn).reparameterise(drawn.T, temperature, generator).T
    return estimate(_kernel, real, drawn)


def _kernel(first: Tensor, second: Tensor) -> Tensor:
    distances = squared_distances(first, second)
    # Past the clamp, exp gives subnormal floats, which are as good as zero and far slower.
    return torch.stack([(-distances / s**2).clamp(min=-50).exp() for s in BANDWIDTHS]).sum(0)


def _plan(recipe: Recipe, rows: int) -> Plan:
    batch = min(recipe.batch, rows)
    usual = recipe.epochs * rows / batch if recipe.epochs else max(10 * math.sqrt(rows), 300)
    return Plan(
        recipe.steps or math.ceil(usual),
        batch,
        recipe.rate,
        min(5 * batch / rows, 1) if recipe.decay is None else recipe.decay,
        mmd_weight=recipe.mmd_weight,
        mmd_every=recipe.mmd_every,
        scheduled_sampling=recipe.scheduled_sampling,
    )


def _batches(rows: Tensor, size: int, generator: torch.Generator) -> Iterator[Tensor]:
    while True:
        order = torch.randperm(len(rows), generator=generator, device=rows.device)
        yield from (rows[part] for part in order.split(size) if len(part) == size)


@torch.no_grad()
def _told(network: PlainNetwork, rows: Tensor, share: float, generator: torch.Generator) -> Tensor:
    """Scheduled sampling: this share of the cells, as later ones see them, are the model's own."""
    if not share:
        return rows
    own = network.predict(rows).sample(generator).T
    return torch.where(uniform(rows, generator) < share, own, rows)
