"""Training a network for arrays: the paper's equation 8, with the best weights kept."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from synthtab.core.cells import Bools, Floats
from synthtab.core.errors import SynthtabError
from synthtab.density.anchors import anchors_of
from synthtab.density.network import ArrayNetwork
from synthtab.density.options import DensityOptions
from synthtab.nn.mixture import uniform
from synthtab.runtime.graphs import Graphed
from synthtab.training import Plan, StoppingRule, Trainer
from synthtab.training.loop import OnStep
from synthtab.training.mmd import estimate, squared_distances
from synthtab.training.plan import VALIDATIONS

BANDWIDTHS = 1, 2, 4, 8, 16
SCORED_CELLS = 16_384  # at once


def new_network(
    rows: Floats, binary: Bools, options: DensityOptions, generator: torch.Generator
) -> ArrayNetwork:
    return ArrayNetwork(
        torch.from_numpy(binary),
        options.sizes,
        generator,
        octaves=options.octaves,
        window=options.window,
        anchors=anchors_of(rows, binary, options.components) if options.anchored else None,
    )


def train_on_array(
    network: ArrayNetwork,
    training: Tensor,
    validation: Tensor,
    options: DensityOptions,
    generator: torch.Generator,
    on_step: OnStep = lambda step, steps: None,
) -> ArrayNetwork:
    """Returns the running average of the weights, as it was when it did best on `validation`."""
    plan = options.plan(len(training))
    gradient = ArrayGradient(network, plan, training, options.temperature, generator)
    stopping = BestLikelihood(network, plan, validation)
    trainer = Trainer(network, plan, gradient, stopping)
    trainer.run(on_step)
    stopping.restore_best(trainer.average)
    return trainer.average


class ArrayGradient:
    """Steps with MMD and without are two graphs."""

    def __init__(
        self,
        network: ArrayNetwork,
        plan: Plan,
        rows: Tensor,
        temperature: float,
        generator: torch.Generator,
    ) -> None:
        self.network, self.plan, self.temperature = network, plan, temperature
        self.generator, self._batches = generator, _batches(rows, plan.batch, generator)
        self._batch, self._own_share = torch.empty_like(rows[: plan.batch]), rows.new_zeros(())
        self._into: Sequence[Tensor] = ()
        self.backward = Graphed(self._backward, rows.device, [generator])

    def compute(self, step: int, into: Sequence[Tensor]) -> None:
        self._batch.copy_(next(self._batches))
        self._own_share.fill_(self.plan.own_share(step))
        self._into = into
        self.backward(self.plan.has_mmd(step))

    def _backward(self, has_mmd: bool) -> None:
        network, plan, rows, inputs = self.network, self.plan, self._batch, self._batch
        if plan.scheduled_sampling:
            inputs = _with_own_cells(network, rows, self._own_share, self.generator)
        loss = -network(rows, inputs).mean()
        if has_mmd:
            discrepancy = mmd(network, rows, self.temperature, self.generator)
            loss = loss + plan.mmd_every * plan.mmd_weight * discrepancy
        pairs = zip(network.parameters(), self._into, strict=True)
        weights, into = zip(*(pair for pair in pairs if pair[0].requires_grad), strict=True)
        torch._foreach_copy_(into, torch.autograd.grad(loss, weights, materialize_grads=True))
        norm = nn.utils.get_total_norm(into)
        torch._foreach_mul_(into, (plan.clip / (norm + 1e-6)).clamp(max=1))


class BestLikelihood(StoppingRule):
    """Takes every step, and keeps the weights that do best on the validation rows."""

    def __init__(self, network: ArrayNetwork, plan: Plan, validation: Tensor) -> None:
        super().__init__()
        self.steps = range(plan.steps, 0, -math.ceil(plan.steps / VALIDATIONS))
        self.validation, self.score = validation, -math.inf
        self.keep(network)

    def is_met(self, step: int, average: nn.Module) -> bool:
        if step not in self.steps:
            return False
        if not all(weight.isfinite().all() for weight in average.parameters()):
            raise SynthtabError(f"Training diverged by step {step}. Choose a lower rate.")
        if (score := float(log_probs(average, self.validation).mean())) > self.score:
            self.score = score
            self.keep(average)
        return False


@torch.no_grad()
def log_probs(network: nn.Module, rows: Tensor) -> Tensor:
    """[rows, columns], in pieces that fit in memory."""
    return torch.cat([network(piece) for piece in rows.split(SCORED_CELLS // rows.shape[1] + 1)])


def mmd(
    network: ArrayNetwork, real: Tensor, temperature: float, generator: torch.Generator
) -> Tensor:
    """Between `real` and as many drawn rows, under the paper's five Gaussian kernels."""
    drawn = network.sample(len(real), generator)
    drawn = network.predict(drawn).reparameterise(drawn.T, temperature, generator).T
    return estimate(_kernel, real, drawn)


def _kernel(first: Tensor, second: Tensor) -> Tensor:
    distances = squared_distances(first, second)
    # Past the clamp, exp gives subnormal floats, which are as good as zero and far slower.
    return torch.stack([(-distances / s**2).clamp(min=-50).exp() for s in BANDWIDTHS]).sum(0)


def _batches(rows: Tensor, size: int, generator: torch.Generator) -> Iterator[Tensor]:
    while True:
        order = torch.randperm(len(rows), generator=generator, device=rows.device)
        yield from (rows[part] for part in order.split(size) if len(part) == size)


@torch.no_grad()
def _with_own_cells(
    network: ArrayNetwork, rows: Tensor, share: Tensor, generator: torch.Generator
) -> Tensor:
    """Scheduled sampling: this share of the cells, as later ones see them, are the model's own."""
    own = network.predict(rows).sample(generator).T
    return torch.where(uniform(rows, generator) < share, own, rows)
