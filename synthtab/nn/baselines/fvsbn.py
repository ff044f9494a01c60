"""The fully visible belief network (Neal, 1992): each slot is linear in the cells before it."""

import torch
from torch import Tensor, nn

from synthtab.nn.trunk import Architecture, Cache, Trunk


class FVSBN(Trunk):
    def __init__(self, slots: int, architecture: Architecture, generator: torch.Generator) -> None:
        super().__init__()
        self.gain = slots**-0.5
        start = torch.randn(architecture.width, slots, slots, generator=generator)
        self.links = nn.Parameter(torch.eye(slots) + self.gain * start)  # to a slot, from a slot

    def forward(self, x: Tensor, cache: Cache | None = None) -> Tensor:
        if cache:
            x, links = cache.past("x", x), self.links[:, cache.slot, None, : cache.slot + 1]
        else:
            links = self.links.tril()
        return self.gain * torch.einsum("wts,srw->trw", links, x)
