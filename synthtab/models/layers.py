"""The transformer's parts. Their weights come from the caller's generator, never the global one."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

OCTAVES = 4
WAVES = 1 + 2 * OCTAVES
ROUTES = 8


def weight(*shape: int, scale: float, generator: torch.Generator) -> nn.Parameter:
    return nn.Parameter(scale * torch.randn(shape, generator=generator))


def gru(width: int, generator: torch.Generator) -> nn.GRU:
    layer = nn.GRU(width, width, batch_first=True, device="meta")
    for name, blank in list(layer.named_parameters()):
        scale = 0.6 * width**-0.5 if blank.ndim == 2 else 0
        setattr(layer, name, weight(*blank.shape, scale=scale, generator=generator))
    return layer


def waves(scores: Tensor) -> Tensor:
    """[..., n] -> [..., n * WAVES]: each score with a few of its sines and cosines."""
    angles = scores[..., None] * 2 ** torch.arange(OCTAVES, device=scores.device)
    damping = 0.7 ** torch.arange(OCTAVES, device=scores.device)
    parts = [scores[..., None], damping * angles.sin(), damping * (angles.cos())]
    return torch.cat(parts, dim=-1).flatten(-2)


class Memory:
    """One block's keys and values for the slots drawn so far."""

    def __init__(self, slots: int) -> None:
        self.slots, self.filled = slots, 0
        self.store: Tensor | None = None  # [2, rows, slots, width]

    def extend(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        if self.store is None:
            self.store = keys.new_empty(2, len(keys), self.slots, keys.shape[-1])
        self.store[0, :, self.filled], self.store[1, :, self.filled] = keys[:, 0], values[:, 0]
        self.filled += 1
        return self.store[0, :, : self.filled], self.store[1, :, : self.filled]


class Block(nn.Module):
    """Causal self-attention and a feed-forward layer, each normalised first and added back."""

    def __init__(self, width: int, heads: int, slots: int, generator: torch.Generator) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        scale = 0.6 * width**-0.5
        self.attend = weight(3 * width, width, scale=scale, generator=generator)
        self.routes = nn.Parameter(torch.zeros(ROUTES, slots, slots))
        self.merge = weight(width, width, scale=scale / 2, generator=generator)
        self.expand = weight(2 * width, width, scale=scale, generator=generator)
        self.shrink = weight(width, 2 * width, scale=scale / 2, generator=generator)

    def forward(self, x: Tensor, memory: Memory | None = None) -> Tensor:
        """[rows, slots, width] -> the same. With a memory, `x` is the next slot alone."""
        packed = F.linear(self.attention_norm(x), self.attend)
        if x.is_cpu:  # where attention is ten times slower in bf16
            packed = packed.float()
        queries, keys, values = packed.chunk(3, dim=-1)
        if memory is not None:
            keys, values = memory.extend(keys, values)
        seen = self._attended(queries, keys, values) + self._routed(values, x.shape[1])
        x = x + F.linear(seen, self.merge)
        return x + F.linear(F.gelu(F.linear(self.feed_norm(x), self.expand)), self.shrink)

    def _attended(self, *parts: Tensor) -> Tensor:
        queries, keys, values = (p.unflatten(-1, (self.heads, -1)).transpose(1, 2) for p in parts)
        with torch.autocast(queries.device.type, enabled=False):
            whole_row = queries.shape == keys.shape
            seen = F.scaled_dot_product_attention(queries, keys, values, is_causal=whole_row)
        return seen.transpose(1, 2).flatten(2)

    def _routed(self, values: Tensor, asking: int) -> Tensor:
        """Attention with fixed weights. A column has one place, so where to look can be learned."""
        rows, known, _ = values.shape
        if asking == known:
            routes, groups = (
                self.routes[:, :known, :known].tril(),
                values.unflatten(-1, (ROUTES, -1)),
            )
            return torch.einsum("gst,rtgw->rsgw", routes, groups).flatten(2)
        # Every route over every group is spare work, but it reads the memory without copying it.
        with torch.autocast(values.device.type, enabled=False):
            routes = self.routes[:, known - 1, :known].to(values.dtype).expand(rows, -1, -1)
            mixed = torch.bmm(routes, values).view(rows, 1, ROUTES, ROUTES, -1)
        return mixed.diagonal(dim1=2, dim2=3).mT.flatten(2)
