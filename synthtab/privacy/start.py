"""Where a private network starts. It has few steps, and noise drowns whatever is faint in them."""

from collections.abc import Iterable

import torch

from synthtab.codecs import TableCodec
from synthtab.nn import Architecture, Network
from synthtab.nn.layers import FEATURES
from synthtab.nn.trade import TraDE
from synthtab.privacy import frequencies

# Times the usual scale of the weights.
STATES, SCORES, SLOTS = 10, 7, 0.3
LOOK = 0.5  # the size of each weight of static attention


def is_lean(network: Network) -> bool:
    return not network.architecture.gru


@torch.no_grad()
def first_network(
    codec: TableCodec, architecture: Architecture, counts: Iterable[float], start: torch.Generator
) -> Network:
    """It draws each state by its frequency. A lean one's heads see every earlier cell at once.

    What is the same in all rows would use up a row's clipped gradient, so that is made small.
    """
    network = Network(codec.slots, architecture, start)
    frequencies.init_biases(network, counts)
    if not codec.hierarchy:
        frequencies.favour_residuals(network, codec)
    if not (is_lean(network) and isinstance(trunk := network.trunk, TraDE)):
        return network
    cuts = network.heads.starts[1:-1]
    shares = network.heads.bias.exp().tensor_split(cuts)
    for vectors, own in zip(network.state_vectors.tensor_split(cuts), shares, strict=True):
        vectors.sub_(own @ vectors).mul_(STATES)
    network.score_vectors[:, ::FEATURES] *= SCORES
    network.slot_vectors.mul_(SLOTS).sub_(trunk.sinusoids)
    same = torch.eye(architecture.width)
    for name, weight in trunk.named_parameters():
        if name.endswith("static_attention"):
            weight.copy_(LOOK * torch.randn(weight.shape, generator=start).sign())
        elif name.endswith(("attend", "merge")):  # the values pass through as they are
            weight[-len(same) :] = same
    return network
