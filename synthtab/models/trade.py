"""TraDE (Fakoor and others, 2020): a GRU embedding, a causal transformer and a head per slot."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.models.batch import Batch, Slot
from synthtab.models.devices import fast_matrices
from synthtab.models.heads import Head
from synthtab.models.layers import WAVES, Block, Memory, gru, waves, weight
from synthtab.models.mixture import Mixture


@dataclass(frozen=True)
class Architecture:
    width: int = 64
    layers: int = 2
    heads: int = 2
    components: int = 16


class Prediction(NamedTuple):
    """Each cell's distribution, given the cells before it."""

    logits: list[Tensor]  # for each slot: [rows, states]
    mixture: Mixture | None  # [rows, slots with free states, components]


@dataclass
class Cache:
    """What the network remembers of the slots drawn so far. The caller owns it."""

    memories: list[Memory]
    recurrent: Tensor | None = None
    slot: int = 0


class TraDE(nn.Module):
    first_state: Tensor
    free_slots: Tensor

    def __init__(
        self, slots: Sequence[Slot], architecture: Architecture, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.slots, self.architecture = tuple(slots), architecture
        width = architecture.width
        *starts, states = accumulate((slot.states for slot in slots), initial=0)
        free = [index for index, slot in enumerate(slots) if slot.free]
        self.register_buffer("first_state", torch.tensor(starts), persistent=False)
        self.register_buffer("free_slots", torch.tensor(free, dtype=torch.long), persistent=False)

        self.state_vectors = weight(states, width, scale=0.1, generator=generator)
        inputs = 3 * WAVES  # two scores and a hint
        self.score_vectors = weight(len(slots), inputs, width, scale=0.1, generator=generator)
        self.slot_vectors = weight(len(slots), width, scale=0.3, generator=generator)
        self.gru = gru(width, generator)
        self.blocks = nn.ModuleList(
            Block(width, architecture.heads, len(slots), generator)
            for _ in range(architecture.layers)
        )
        self.norm = nn.LayerNorm(width)
        heads = nn.ModuleList(Head(slot, width, architecture.components) for slot in slots)
        self.heads = cast(Sequence[Head], heads)

    @property
    def device(self) -> torch.device:
        return self.slot_vectors.device

    def forward(self, batch: Batch) -> Prediction:
        told = self._embed(batch.state[:, :-1], batch.scores[:, :-1], batch.hint[:, 1:], slice(-1))
        hidden = self._trunk(F.pad(told, (0, 0, 1, 0)) + self.slot_vectors, None).unbind(1)
        logits, mixtures = [], []
        for index, allowed in enumerate(batch.allowed(self.slots)):
            logits.append(self.heads[index].logits(hidden[index], allowed))
            if self.slots[index].free:
                mixtures.append(self.heads[index].raw_mixture(hidden[index], batch.state[:, index]))
        return Prediction(logits, Mixture.from_raw(torch.stack(mixtures, 1)) if mixtures else None)

    def log_prob(self, batch: Batch) -> Tensor:
        """[rows, slots]: the log-probability of each cell."""
        logits, mixture = self(batch)
        losses = [
            F.cross_entropy(of_slot, state, reduction="none")
            for of_slot, state in zip(logits, batch.state.unbind(1), strict=True)
        ]
        of_states = -torch.stack(losses, dim=1)
        if mixture is None:
            return of_states
        return of_states.index_add(1, self.free_slots, mixture.log_prob(batch.cell, batch.bounds))

    def begin(self, rows: int) -> tuple[Tensor, Cache]:
        """The first slot's hidden vectors, and the cache to pass to `advance`."""
        cache = Cache([Memory(len(self.slots)) for _ in self.blocks])
        return self._trunk(self.slot_vectors[:1].expand(rows, 1, -1), cache)[:, 0], cache

    def advance(self, cache: Cache, state: Tensor, scores: Tensor, hint: Tensor) -> Tensor:
        """Take in the slot just drawn and the next one's hint; return that one's hidden vectors."""
        slot = slice(cache.slot, cache.slot + 1)
        cell = self._embed(state[:, None], scores[:, None], hint[:, None], slot)
        cache.slot += 1
        return self._trunk(cell + self.slot_vectors[cache.slot], cache)[:, 0]

    def _embed(self, state: Tensor, scores: Tensor, hint: Tensor, slots: slice) -> Tensor:
        """[rows, slots, width]: each cell, together with the hint of the slot after it."""
        shapes = waves(torch.cat([scores, hint[..., None]], dim=-1))
        of_state = F.embedding(state + self.first_state[slots], self.state_vectors)
        return of_state + torch.einsum("rsf,sfw->rsw", shapes, self.score_vectors[slots])

    def _trunk(self, x: Tensor, cache: Cache | None) -> Tensor:
        summary, recurrent = self.gru(x, cache.recurrent if cache else None)
        if cache:
            cache.recurrent = recurrent
        x = x + summary
        with fast_matrices(x.device):
            for index, block in enumerate(self.blocks):
                x = block(x, cache.memories[index] if cache else None)
        return self.norm(x.float())
