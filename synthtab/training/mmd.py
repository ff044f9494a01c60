"""Maximum mean discrepancy between real rows and rows that the model drew.

The rows come from the product's own sampler, so they keep every mask and bound. One parallel pass
then gives each drawn cell its gradient, holding the cells before it fixed: by Gumbel-softmax for
its state, and by reparameterising the Gaussians for its score.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from synthtab.errors import SynthtabError
from synthtab.models import Batch, TraDE
from synthtab.models.mixture import uniform

Features = list[Tensor]  # for each slot: [rows, states + 1], the one-hot state and the score
Kernel = Callable[[Features, Features], Tensor]


def gaussians(first: Features, second: Features) -> Tensor:
    """The sum of five Gaussian kernels, whose bandwidths double."""
    distance = _squared_distances(torch.cat(first, 1), torch.cat(second, 1)) / len(first)
    return torch.stack([(-distance / 2**power).exp() for power in range(-3, 2)]).sum(0)


def subsets(first: Features, second: Features) -> Tensor:
    """The paper's equation 6: a product that expands to a Gaussian kernel on every subset."""
    # This constant puts most of the weight on subsets of one to three slots.
    constant = len(first) / 2
    distances = torch.stack([_squared_distances(a, b) for a, b in zip(first, second, strict=True)])
    return (((-distances / 2).exp() + constant) / (1 + constant)).log().sum(0).exp()


KERNELS: dict[str, Kernel] = {"gaussians": gaussians, "subsets": subsets}


def check_kernel(name: str) -> None:
    if name not in KERNELS:
        raise SynthtabError(f"The MMD kernel must be {' or '.join(KERNELS)}, but is {name!r}.")


def mmd(
    network: TraDE, real: Batch, drawn: Batch, kernel: Kernel, generator: torch.Generator
) -> Tensor:
    """The unbiased estimate of the squared discrepancy (the paper's equation 5)."""
    x, y = _features(network, real), _features(network, drawn)
    logits, mixture = network(drawn)
    states = [
        _relaxed(of_slot, cell[:, :-1], generator) for of_slot, cell in zip(logits, y, strict=True)
    ]
    scores = _scores(drawn)
    if mixture is not None:
        free = network.free_slots
        moving = mixture.reparameterise(drawn.cell[:, free], drawn.bounds[:, free])
        scores = torch.where(_is_free(drawn), scores.index_copy(1, free, moving), scores)
    y = [torch.cat(pair, dim=1) for pair in zip(states, scores.split(1, dim=1), strict=True)]
    return _off_diagonal(kernel(x, x)) - 2 * kernel(x, y).mean() + _off_diagonal(kernel(y, y))


def _is_free(batch: Batch) -> Tensor:
    return (batch.cell != batch.bounds).flatten(-2).any(-1)


def _scores(batch: Batch) -> Tensor:
    return batch.cell[..., -1, 0] * _is_free(batch)


def _features(network: TraDE, batch: Batch) -> Features:
    scores = _scores(batch)
    return [
        torch.cat([F.one_hot(batch.state[:, index], slot.states), scores[:, index, None]], dim=1)
        for index, slot in enumerate(network.slots)
    ]


def _relaxed(logits: Tensor, chosen: Tensor, generator: torch.Generator) -> Tensor:
    """The one-hot `chosen`, with the gradient of a Gumbel-softmax whose noise made that choice."""
    log_shares = logits.log_softmax(-1)
    # In a race of exponential clocks the winner rings first, and the others some time after it.
    waits = -uniform(logits, generator).clamp(1e-9, 1 - 1e-6).log()
    first = (waits * chosen).sum(-1, keepdim=True)
    rings = first + (1 - chosen) * waits / log_shares.detach().exp().clamp(min=1e-20)
    soft = (log_shares - log_shares.detach() - rings.log()).softmax(-1)
    return chosen + soft - soft.detach()


def _squared_distances(a: Tensor, b: Tensor) -> Tensor:
    return a.square().sum(1)[:, None] - 2 * a @ b.T + b.square().sum(1)


def _off_diagonal(matrix: Tensor) -> Tensor:
    return (matrix.sum() - matrix.diagonal().sum()) / max(len(matrix) * (len(matrix) - 1), 1)
