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
    heads: int = 4
    components: int = 10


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
        self.score_vectors = weight(len(slots), 2 * WAVES, width, scale=0.1, generator=generator)
        self.slot_vectors = weight(len(slots), width, scale=0.3, generator=generator)
        self.gru = gru(width, generator)
        self.blocks = nn.ModuleList(
            Block(width, architecture.heads, generator) for _ in range(architecture.layers)
        )
        self.norm = nn.LayerNorm(width)
        heads = nn.ModuleList(Head(slot, width, architecture.components) for slot in slots)
        self.heads = cast(Sequence[Head], heads)

    @property
    def device(self) -> torch.device:
        return self.slot_vectors.device

    def forward(self, batch: Batch) -> Prediction:
        cells = self._embed(batch.state, batch.scores, slice(None))  # [rows, slots, width]
        previous = F.pad(cells[:, :-1], (0, 0, 1, 0))
        hidden = self._trunk(previous + self.slot_vectors, None).unbind(1)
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
        free = self.free_slots
        of_scores = mixture.log_prob(batch.interval[:, free], batch.bounds[:, free])
        return of_states.index_add(1, free, of_scores)

    def begin(self, rows: int) -> tuple[Tensor, Cache]:
        """The first slot's hidden vectors, and the cache to pass to `advance`."""
        cache = Cache([Memory(len(self.slots)) for _ in self.blocks])
        return self._trunk(self.slot_vectors[:1].expand(rows, 1, -1), cache)[:, 0], cache

    def advance(self, cache: Cache, state: Tensor, scores: Tensor) -> Tensor:
        """Take in the slot just drawn, and return the next one's hidden vectors."""
        cell = self._embed(state[:, None], scores[:, None], slice(cache.slot, cache.slot + 1))
        cache.slot += 1
        return self._trunk(cell + self.slot_vectors[cache.slot], cache)[:, 0]

    def _embed(self, state: Tensor, scores: Tensor, slots: slice) -> Tensor:
        of_state = F.embedding(state + self.first_state[slots], self.state_vectors)
        return of_state + torch.einsum("rsf,sfw->rsw", waves(scores), self.score_vectors[slots])

    def _trunk(self, x: Tensor, cache: Cache | None) -> Tensor:
        summary, recurrent = self.gru(x, cache.recurrent if cache else None)
        if cache:
            cache.recurrent = recurrent
        x = x + summary
        with fast_matrices(x.device):
            for index, block in enumerate(self.blocks):
                x = block(x, cache.memories[index] if cache else None)
        return self.norm(x.float())
