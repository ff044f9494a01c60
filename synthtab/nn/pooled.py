"""A transformer layer whose attention is a plain mean, so that it costs in line with the slots."""

import torch
import torch.nn.functional as F
from torch import Tensor

from synthtab.nn.layers import weight
from synthtab.nn.trunk import Architecture, Cache, Trunk

OF_MEAN, OF_LAST = 6.0, 0.3  # a mean over many cells is far smaller than one cell
PRIOR_SLOTS = 8  # of zeros, which keep the mean of the first few cells from being too loud


class Pooled(Trunk):
    """Each slot sees the mean of all the cells before it, and the last of them."""

    def __init__(self, slots: int, architecture: Architecture, generator: torch.Generator) -> None:
        super().__init__()
        width, scale = architecture.width, 0.6 * architecture.width**-0.5
        self.expand = weight(2 * width, width, scale=scale, generator=generator)
        self.shrink = weight(width, 2 * width, scale=scale / 2, generator=generator)

    def forward(self, x: Tensor, cache: Cache | None = None) -> Tensor:
        if cache:
            sums = cache.kept["sum"] = x + cache.kept.get("sum", 0)
            means = sums / (cache.slot + 1 + PRIOR_SLOTS)
        else:
            counts = torch.arange(1, len(x) + 1, device=x.device)[:, None, None]
            means = x.cumsum(0) / (counts + PRIOR_SLOTS)
        seen = OF_MEAN * means + OF_LAST * x
        return seen + F.linear(F.gelu(F.linear(seen, self.expand)), self.shrink)
