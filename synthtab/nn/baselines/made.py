"""MADE (Germain and others, 2015): a deep NADE whose dense layers are masked to be causal."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from synthtab.nn.layers import weight
from synthtab.nn.trunk import Architecture, Cache, Trunk
from synthtab.runtime.devices import fast_matrices

UNITS = 512  # in a hidden layer, dealt out among the slots


class MADE(Trunk):
    def __init__(self, slots: int, architecture: Architecture, generator: torch.Generator) -> None:
        super().__init__()
        hidden = [max(UNITS // slots, 2)] * architecture.layers
        sizes = pairwise([architecture.width, *hidden, architecture.width])
        self.layers = nn.ModuleList(_Masked(slots, *size, generator) for size in sizes)

    def forward(self, x: Tensor, cache: Cache | None = None) -> Tensor:
        with fast_matrices(x.device):
            for index, layer in enumerate(self.layers):
                x = x.relu() if index else x
                x = layer(cache.past(str(index), x), cache.slot) if cache else layer(x, 0)
        return x.float()


class _Masked(nn.Module):
    """A dense layer in which a slot's units read those of that slot and the earlier ones."""

    mask: Tensor

    def __init__(self, slots: int, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.links = weight(slots, outputs, slots, inputs, scale=1.0, generator=generator)
        self.bias = nn.Parameter(torch.zeros(slots, 1, outputs))
        seen = torch.ones(slots, slots).tril()
        scaled = seen * (2 / (inputs * seen.sum(1, keepdim=True))).sqrt()
        self.register_buffer("mask", scaled[:, None, :, None], persistent=False)

    def forward(self, x: Tensor, first: int) -> Tensor:
        """The units of the slots from `first` to the last one in `x`."""
        wanted = slice(first, len(x))
        links = self.links[wanted, :, : len(x)] * self.mask[wanted, :, : len(x)]
        return torch.einsum("tosi,sri->tro", links, x) + self.bias[wanted]
