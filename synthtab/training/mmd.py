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
    logits, mixture = network(drawn)
    states = [
        _relaxed(of_slot, chosen, generator)
        for of_slot, chosen in zip(logits, _one_hot(network, drawn), strict=True)
    ]
    scores = mixture.reparameterise(drawn.cell, drawn.bounds) if mixture else drawn.cell[..., -1, 0]
    x = _features(network, real, _one_hot(network, real), real.cell[..., -1, 0])
    y = _features(network, drawn, states, scores)
    return _off_diagonal(kernel(x, x)) - 2 * kernel(x, y).mean() + _off_diagonal(kernel(y, y))


def _one_hot(network: TraDE, batch: Batch) -> list[Tensor]:
    states = zip(batch.state.unbind(1), network.slots, strict=True)
    return [F.one_hot(state, slot.states).float() for state, slot in states]


def _features(network: TraDE, batch: Batch, states: list[Tensor], scores: Tensor) -> Features:
    is_free = (batch.cell != batch.bounds).flatten(-2).any(-1)
    # The span of an extreme cell is a whole tail, whose centre is far out.
    scores = torch.where(is_free, scores.clamp(-4, 4), 0)
    scores = torch.zeros_like(batch.hint).index_copy(1, network.free_slots, scores)
    return [torch.cat(pair, dim=1) for pair in zip(states, scores.split(1, dim=1), strict=True)]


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
