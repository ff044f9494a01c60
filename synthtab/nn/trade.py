"""TraDE (Fakoor and others, 2020): a causal transformer, with a GRU or sinusoids for positions."""

from typing import Literal

import torch
from torch import Tensor, nn

from synthtab.nn.kv_cache import KVCache
from synthtab.nn.layers import Block
from synthtab.nn.recurrent import recur, recurrent
from synthtab.nn.trunk import Architecture, Cache, Trunk
from synthtab.runtime.devices import fast_matrices


class TraDE(Trunk):
    sinusoids: Tensor

    def __init__(
        self,
        slots: int,
        architecture: Architecture,
        generator: torch.Generator,
        *,
        positions: Literal["gru", "sinusoids"] | None = "gru",
        static_attention: bool = True,
    ) -> None:
        super().__init__()
        width = architecture.width
        self.widths = architecture.key_width or width, width  # of the keys and the values
        if positions == "gru" and not architecture.gru:
            positions = "sinusoids"
        self.gru = recurrent(nn.GRU, width, generator) if positions == "gru" else None
        table = _sinusoids(slots, width) * (positions == "sinusoids")
        self.register_buffer("sinusoids", table, persistent=False)
        self.blocks = nn.ModuleList(
            Block(architecture, slots if static_attention else None, generator)
            for _ in range(architecture.layers)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, cache: Cache | None = None) -> Tensor:
        if self.gru:
            x = x + recur(self.gru, x, cache)
        else:
            x = x + (self.sinusoids[cache.slot] if cache else self.sinusoids)
        with fast_matrices(x.device):
            for index, block in enumerate(self.blocks):
                x = block(x, (cache.kv_cache, index) if cache and cache.kv_cache else None)
        return self.norm(x.float())

    def cache(self, most_rows: int) -> Cache:
        entries = len(self.sinusoids) * most_rows
        return Cache(KVCache(len(self.blocks), entries, *self.widths, self.sinusoids.device))


def _sinusoids(slots: int, width: int) -> Tensor:
    """[slots, 1, width]: the position encoding of Vaswani and others (2017)."""
    channels = torch.arange(width)
    angles = torch.arange(slots)[:, None, None] / 10_000 ** (channels // 2 * 2 / width)
    return torch.where(channels % 2 == 0, angles.sin(), angles.cos())
