"""NADE (Larochelle and Murray, 2011): one hidden layer over the sum of the cells so far."""

import torch
from torch import Tensor, nn

from synthtab.nn.trunk import Architecture, Cache, Trunk


class NADE(Trunk):
    def __init__(self, slots: int, architecture: Architecture, generator: torch.Generator) -> None:
        super().__init__()
        self.gain = slots**-0.5
        self.bias = nn.Parameter(torch.zeros(slots, 1, architecture.width))

    def forward(self, x: Tensor, cache: Cache | None = None) -> Tensor:
        if not cache:
            return (self.bias + self.gain * x.cumsum(0)).relu()
        cache.kept["sum"] = x + cache.kept.get("sum", 0)
        return (self.bias[cache.slot] + self.gain * cache.kept["sum"]).relu()
