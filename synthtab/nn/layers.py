"""The transformer's parts. Their weights come from the caller's generator, never the global one."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.nn.kv_cache import KVCache
from synthtab.nn.mixture import softmax
from synthtab.nn.trunk import Architecture
from synthtab.runtime.devices import is_row_by_row

OCTAVES = 4
FEATURES = 1 + 2 * OCTAVES
STATIC_HEADS = 8
LONG = 128  # slots


def weight(*shape: int, scale: float, generator: torch.Generator) -> nn.Parameter:
    return nn.Parameter(scale * torch.randn(shape, generator=generator))


def fourier_features(scores: Tensor, count: int = OCTAVES) -> Tensor:
    """[..., n, rows] -> [..., n * (1 + 2 * count), rows]: each score with its sines and cosines."""
    octaves = torch.arange(count, device=scores.device)[:, None]
    scores = scores[..., None, :]
    angles, damping = scores * 2.0**octaves, 0.7**octaves
    return torch.cat([scores, damping * angles.sin(), damping * angles.cos()], -2).flatten(-3, -2)


class Block(nn.Module):
    """Causal self-attention and a feed-forward layer, each normalised first and added back."""

    def __init__(self, sizes: Architecture, slots: int | None, generator: torch.Generator) -> None:
        """With the number of `slots`, it has static attention too."""
        super().__init__()
        width, key_width = sizes.width, sizes.key_width or sizes.width
        self.heads, self.dropout = sizes.heads, nn.Dropout(sizes.dropout)
        self.widths = [key_width, key_width, width]  # of the queries, the keys and the values
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        scale = 0.6 * width**-0.5
        self.attend = weight(sum(self.widths), width, scale=scale, generator=generator)
        self.static_attention = (
            nn.Parameter(torch.zeros(STATIC_HEADS, slots, slots)) if slots else None
        )
        self.merge = weight(width, width, scale=scale / 2, generator=generator)
        self.expand = weight(2 * width, width, scale=scale, generator=generator)
        self.shrink = weight(width, 2 * width, scale=scale / 2, generator=generator)

    def forward(self, x: Tensor, kv_cache: tuple[KVCache, int] | None = None) -> Tensor:
        """[slots, rows, width] -> the same. With a cache and its layer, `x` is one slot."""
        normed = self.attention_norm(x)
        seen = self._attend_cached(normed[0], *kv_cache) if kv_cache else self._attend(normed)
        x = x + self.dropout(F.linear(seen, self.merge))
        expanded = F.gelu(F.linear(self.feed_norm(x), self.expand))
        return x + self.dropout(F.linear(expanded, self.shrink))

    def _attend(self, x: Tensor) -> Tensor:
        """Columns never move, so static attention simply learns where each slot should look."""
        queries, keys, values = (F.linear(x, part) for part in self.attend.split(self.widths))
        attended = _causal_attention(queries, keys, values, self.heads)
        if self.static_attention is None:
            return attended.flatten(2)
        groups = values.unflatten(-1, (STATIC_HEADS, -1))
        fixed = torch.einsum("gst,trgw->srgw", self.static_attention.tril(), groups)
        return fixed.flatten(2) + attended.flatten(2)

    def _attend_cached(self, x: Tensor, cache: KVCache, layer: int) -> Tensor:
        """The same, for one slot."""
        queries, keys, values = F.linear(x, self.attend).split(self.widths, dim=1)
        cache.append(layer, keys, values)
        queries = queries.float().unflatten(1, (self.heads, -1))
        shares = softmax(cache.scores(layer, queries * queries.shape[2] ** -0.5))
        if self.static_attention is not None:
            known = shares.shape[2]
            static = self.static_attention[:, known - 1, :known].unflatten(0, (self.heads, -1))
            shares = (shares[:, :, None] + static).flatten(1, 2)
        return cache.weighted_sum(layer, shares)


def _causal_attention(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """Each is [slots, rows, any width]. Returns [slots, rows, heads, width / heads]."""
    slots, rows, _ = queries.shape
    q, k, v = (t.unflatten(2, (heads, -1)).movedim(0, 2) for t in (queries, keys, values))
    if (q.is_cuda or (q.is_cpu and slots > LONG)) and not is_row_by_row.get():
        return F.scaled_dot_product_attention(q, k, v, is_causal=True).movedim(2, 0)
    # The CPU's fused kernel is made for long sequences, and takes twice as long on a row.
    # Before PyTorch 2.12, that of MPS is wrong where the values are wider than the keys.
    future = q.new_full((slots, slots), -torch.inf).triu(1)
    scores = torch.baddbmm(future, q.flatten(0, 1), k.flatten(0, 1).mT, alpha=q.shape[3] ** -0.5)
    return torch.bmm(scores.softmax(-1), v.flatten(0, 1)).unflatten(0, (rows, heads)).movedim(2, 0)
