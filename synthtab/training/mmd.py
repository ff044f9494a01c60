"""Maximum mean discrepancy between real rows and rows that the model drew.

The rows come from the product's own sampler, so they keep every mask and bound. One parallel pass
then gives each drawn cell its gradient, holding the cells before it fixed: by Gumbel-softmax for
its state, and by reparameterising the Gaussians for its score.
"""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor

from synthtab.core.errors import SynthtabError
from synthtab.nn import Batch, Network
from synthtab.nn.mixture import uniform

Features = list[Tensor]  # for each group: [slots, rows, states + 1], a one-hot state and a score
Kernel = Callable[[Features, Features], Tensor]
Rows = TypeVar("Rows")


def gaussians(first: Features, second: Features) -> Tensor:
    """The sum of five Gaussian kernels, whose bandwidths double."""
    a, b = (torch.cat([g.transpose(0, 1).flatten(1) for g in of], 1) for of in (first, second))
    distance = squared_distances(a, b) / sum(map(len, first))
    return torch.stack([(-distance / 2**power).exp() for power in range(-3, 2)]).sum(0)


def subsets(first: Features, second: Features) -> Tensor:
    """The paper's equation 6: a product that expands to a Gaussian kernel on every subset."""
    distances = torch.cat([squared_distances(a, b) for a, b in zip(first, second, strict=True)])
    # This constant puts most of the weight on subsets of one to three slots.
    constant = len(distances) / 2
    return (((-distances / 2).exp() + constant) / (1 + constant)).log().sum(0).exp()


KERNELS: dict[str, Kernel] = {"gaussians": gaussians, "subsets": subsets}


def check_kernel(name: str) -> None:
    if name not in KERNELS:
        raise SynthtabError(f"The MMD kernel must be {' or '.join(KERNELS)}, but is {name!r}.")


def mmd(
    network: Network, real: Batch, drawn: Batch, kernel: Kernel, generator: torch.Generator
) -> Tensor:
    log_shares, mixture = network.predict(drawn)
    states = [
        _relaxed(of_group, chosen, generator)
        for of_group, chosen in zip(log_shares, _one_hot(network, drawn), strict=True)
    ]
    x = _features(network, real, _one_hot(network, real), real.cell[..., -1, 0])
    y = _features(network, drawn, states, mixture.reparameterise(drawn.cell, drawn.bounds))
    return estimate(kernel, x, y)


def estimate(kernel: Callable[[Rows, Rows], Tensor], x: Rows, y: Rows) -> Tensor:
    """The unbiased estimate of the squared discrepancy (the paper's equation 5)."""
    return _off_diagonal(kernel(x, x)) - 2 * kernel(x, y).mean() + _off_diagonal(kernel(y, y))


def _one_hot(network: Network, batch: Batch) -> list[Tensor]:
    return [
        (batch.state.T[group.slots, :, None] == group.offsets).float()
        for group in network.heads.groups
    ]


def _features(network: Network, batch: Batch, states: list[Tensor], scores: Tensor) -> Features:
    is_free = (batch.cell != batch.bounds).flatten(-2).any(-1)
    # The span of an extreme cell is a whole tail, whose centre is far out.
    scores = torch.where(is_free, scores.clamp(-4, 4), 0)
    scores = torch.zeros_like(batch.hint).index_copy(1, network.heads.free_slots, scores)
    return [
        torch.cat([of_group, scores.T.index_select(0, group.slots)[..., None]], dim=-1)
        for of_group, group in zip(states, network.heads.groups, strict=True)
    ]


def _relaxed(log_shares: Tensor, chosen: Tensor, generator: torch.Generator) -> Tensor:
    """The one-hot `chosen`, with the gradient of a Gumbel-softmax whose noise made that choice."""
    # In a race of exponential clocks the winner rings first, and the others some time after it.
    waits = -uniform(log_shares, generator).clamp(1e-9, 1 - 1e-6).log()
    first = (waits * chosen).sum(-1, keepdim=True)
    rings = first + (1 - chosen) * waits / log_shares.detach().exp().clamp(min=1e-20)
    soft = (log_shares - log_shares.detach() - rings.log()).softmax(-1)
    return chosen + soft - soft.detach()


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    return a.square().sum(-1)[..., None] - 2 * a @ b.mT + b.square().sum(-1)[..., None, :]


def _off_diagonal(matrix: Tensor) -> Tensor:
    return (matrix.sum() - matrix.diagonal().sum()) / max(len(matrix) * (len(matrix) - 1), 1)
