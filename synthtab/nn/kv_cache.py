"""The keys and values of the slots drawn so far, and attention over them.

Each is written once and never moved. A row holds only the places of its own, so rows with a common
prefix share theirs, and resampling copies none. This is bound by memory, so a CPU reads each one
once, in PyTorch's fused kernels for sparse products and for bags of embeddings.
"""

import warnings

import torch
import torch.nn.functional as F
from torch import Tensor

from synthtab.runtime.devices import is_static, roomy

# PyTorch says once, of the first such tensor, that their support is in beta.
with warnings.catch_warnings(action="ignore"):
    torch.zeros(1, 1).to_sparse_csr()


class KVCache:
    def __init__(
        self, layers: int, entries: int, key_width: int, width: int, device: torch.device
    ) -> None:
        self._keys = roomy((layers, entries, key_width), device)
        self._values = roomy((layers, entries, width), device)
        self._filled = 0
        self._places: Tensor | None = None  # [rows, known slots]
        self._of_groups: dict[int, Tensor] = {}

    def take(self, rows: Tensor) -> None:
        assert self._places is not None
        self._places = self._places.index_select(0, rows)

    def append(self, layer: int, keys: Tensor, values: Tensor) -> None:
        """Take in the next slot, for each layer in turn."""
        if layer == 0:
            start, self._filled = self._filled, self._filled + len(keys)
            new = torch.arange(start, self._filled, dtype=torch.int32, device=keys.device)[:, None]
            self._places = new if self._places is None else torch.cat([self._places, new], 1)
            self._of_groups.clear()
        own = slice(self._filled - len(keys), self._filled)
        self._keys[layer, own], self._values[layer, own] = keys, values

    def scores(self, layer: int, queries: Tensor) -> Tensor:
        """[rows, heads, width / heads] -> [rows, heads, known slots]: the dot products."""
        rows, heads, size = queries.shape
        keys, places = self._keys[layer].view(-1, size), self._places_of(heads)
        if is_static(keys.device):
            return (F.embedding(places, keys) * queries[:, :, None]).sum(3)
        starts = torch.arange(0, places.numel() + 1, places.shape[2], dtype=torch.int32)
        shape, blank = (rows * heads, len(keys)), torch.zeros(places.numel())
        mask = torch.sparse_csr_tensor(
            starts, places.flatten(), blank, shape, check_invariants=False
        )
        products = torch.sparse.sampled_addmm(mask, queries.reshape(-1, size), keys.T, beta=0)
        return products.values().view_as(places)

    def weighted_sum(self, layer: int, shares: Tensor) -> Tensor:
        """[rows, groups, known slots] -> [rows, width]. Each group weighs its part of the width."""
        rows, groups, known = shares.shape
        values = self._values[layer].view(-1, self._values.shape[2] // groups)
        places = self._places_of(groups)
        if is_static(values.device):
            return (F.embedding(places, values) * shares[..., None]).sum(2).flatten(1)
        places, shares = places.view(-1, known), shares.float().reshape(-1, known)
        return F.embedding_bag(places, values, mode="sum", per_sample_weights=shares).view(rows, -1)

    def _places_of(self, groups: int) -> Tensor:
        """[rows, groups, known slots], where each entry is cut into so many parts."""
        assert self._places is not None
        if groups not in self._of_groups:
            parts = torch.arange(groups, dtype=torch.int32, device=self._places.device)[:, None]
            self._of_groups[groups] = (self._places * groups)[:, None] + parts
        return self._of_groups[groups]
