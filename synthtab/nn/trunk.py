"""The one interface that every architecture implements."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from synthtab.core.records import stored
from synthtab.nn.kv_cache import KVCache


@stored("Architecture")
class Architecture:
    width: int = 64
    layers: int = 2
    heads: int = 2
    components: int = 16
    name: str = "trade"
    dropout: float = 0.0
    key_width: int | None = None  # of the queries and keys of all heads together; None is `width`
    gru: bool = True  # if not, a design that would have one takes sinusoidal positions


@dataclass
class Cache:
    """What a trunk remembers of the slots drawn so far. The caller owns it."""

    kv_cache: KVCache | None = None
    kept: dict[str, Tensor] = field(default_factory=dict)  # each is [any, rows, any]
    slot: int = 0
    starts: Tensor = field(init=False)  # the network's own: [slots, rows or 1, width]

    def past(self, name: str, x: Tensor) -> Tensor:
        """Every slot that was passed under this name, ending with `x`."""
        self.kept[name] = torch.cat([self.kept[name], x]) if name in self.kept else x
        return self.kept[name]

    def take(self, rows: Tensor) -> None:
        """Go on with these rows, some perhaps several times."""
        self.kept = {name: tensor.index_select(1, rows) for name, tensor in self.kept.items()}
        if self.starts.shape[1] > 1:
            self.starts = self.starts.index_select(1, rows)
        if self.kv_cache:
            self.kv_cache.take(rows)


class Trunk(nn.Module, ABC):
    """Sums up, for each slot, the cells before it. A slot's input embeds the cell just before."""

    @abstractmethod
    def forward(self, x: Tensor, cache: Cache | None = None) -> Tensor:
        """[slots, rows, width] -> the same. With a cache, `x` is the slot `cache.slot` alone."""

    def cache(self, most_rows: int) -> Cache:
        return Cache()
