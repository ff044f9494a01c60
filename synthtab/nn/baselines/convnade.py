"""The convolutional NADE (Uria and others, 2016): masked convolutions along the slots."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.nn.layers import weight
from synthtab.nn.trunk import Architecture, Cache, Trunk
from synthtab.runtime.devices import fast_matrices

TAPS = 3


class ConvNADE(Trunk):
    """Each layer's taps are three times as far apart, until the last slot sees the first."""

    def __init__(self, slots: int, architecture: Architecture, generator: torch.Generator) -> None:
        super().__init__()
        width, depth = architecture.width, architecture.layers
        while TAPS**depth < slots:
            depth += 1
        self.layers = nn.ModuleList(
            _Convolution(width, min(TAPS**level, slots), generator) for level in range(depth)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, cache: Cache | None = None) -> Tensor:
        with fast_matrices(x.device):
            for index, layer in enumerate(self.layers):
                x = x + layer(cache.past(str(index), x) if cache else x, len(x))
        return self.norm(x.float())


class _Convolution(nn.Module):
    def __init__(self, width: int, gap: int, generator: torch.Generator) -> None:
        super().__init__()
        self.gap, self.norm, scale = gap, nn.LayerNorm(width), 0.6 * width**-0.5
        self.kernel = weight(2 * width, TAPS * width, scale=scale, generator=generator)
        self.shrink = weight(width, 2 * width, scale=scale / 2, generator=generator)

    def forward(self, x: Tensor, wanted: int) -> Tensor:
        """The output at the last `wanted` slots of `x`."""
        reach = (TAPS - 1) * self.gap
        padded = F.pad(self.norm(x), (0, 0, 0, 0, reach, 0))[len(x) - wanted :]
        taps = [padded[start : start + wanted] for start in range(0, reach + 1, self.gap)]
        return F.linear(F.gelu(F.linear(torch.cat(taps, -1), self.kernel)), self.shrink)
