"""TraDE (Fakoor and others, 2020): a GRU embedding, a causal transformer and a head per slot."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.models.batch import Batch, Slot
from synthtab.models.devices import fast_matrices, roomy
from synthtab.models.heads import Heads, Prediction
from synthtab.models.layers import WAVES, Block, Memory, gru, waves, weight


@dataclass(frozen=True)
class Architecture:
    width: int = 64
    layers: int = 2
    heads: int = 2
    components: int = 16


@dataclass
class Cache:
    """What the network remembers of the slots drawn so far. The caller owns it."""

    memories: list[Memory]
    recurrent: Tensor | None = None
    slot: int = 0

    def take(self, rows: Tensor) -> None:
        """Go on with these rows, some perhaps several times. One that stays in place is free."""
        assert self.recurrent is not None
        self.recurrent = self.recurrent.index_select(1, rows)
        moved = (rows != torch.arange(len(rows), device=rows.device)).nonzero()[:, 0]
        for memory in self.memories:
            memory.copy(rows[moved], moved)


class TraDE(nn.Module):
    first_state: Tensor

    def __init__(
        self, slots: Sequence[Slot], architecture: Architecture, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.slots, self.architecture = tuple(slots), architecture
        width = architecture.width
        *starts, states = accumulate((slot.states for slot in slots), initial=0)
        self.register_buffer("first_state", torch.tensor(starts)[:, None], persistent=False)

        self.state_vectors = weight(states, width, scale=0.1, generator=generator)
        inputs = 3 * WAVES  # two scores and a hint
        self.score_vectors = weight(len(slots), inputs, width, scale=0.1, generator=generator)
        self.slot_vectors = weight(len(slots), 1, width, scale=0.3, generator=generator)
        self.gru = gru(width, generator)
        self.blocks = nn.ModuleList(
            Block(width, architecture.heads, len(slots), generator)
            for _ in range(architecture.layers)
        )
        self.norm = nn.LayerNorm(width)
        self.heads = Heads(slots, width, architecture.components)

    @property
    def device(self) -> torch.device:
        return self.slot_vectors.device

    def forward(self, batch: Batch) -> Prediction:
        return self.heads(self.hidden(batch), batch)

    def log_prob(self, batch: Batch) -> Tensor:
        """[rows, slots]: the log-probability of each cell."""
        return self.heads.log_prob(self.hidden(batch), batch)

    def hidden(self, batch: Batch) -> Tensor:
        """[slots, rows, width]: what each slot knows of the cells before it."""
        state, scores, hint = (t.transpose(0, 1) for t in (batch.state, batch.scores, batch.hint))
        told = self._embed(state[:-1], scores[:-1], hint[1:], slice(-1))
        return self._trunk(F.pad(told, (0, 0, 0, 0, 1, 0)) + self.slot_vectors, None)

    def begin(self, most_rows: int) -> tuple[Tensor, Cache]:
        """The first slot's hidden vector, for one row, and the cache to pass to `advance`."""
        slots, width = len(self.slots), self.architecture.width
        scratch = roomy((slots * width * most_rows,), self.device)
        stores = roomy((len(self.blocks), slots, 2 * width, most_rows), self.device)
        cache = Cache([Memory(store, scratch) for store in stores])
        return self._trunk(self.slot_vectors[:1], cache)[0], cache

    def advance(self, cache: Cache, state: Tensor, scores: Tensor, hint: Tensor) -> Tensor:
        """Take in the slot just drawn and the next one's hint; return that one's hidden vectors."""
        cell = self._embed(state[None], scores[None], hint[None], slice(cache.slot, cache.slot + 1))
        cache.slot += 1
        return self._trunk(cell + self.slot_vectors[cache.slot], cache)[0]

    def _embed(self, state: Tensor, scores: Tensor, hint: Tensor, slots: slice) -> Tensor:
        """[slots, rows, width]: each cell, together with the hint of the slot after it."""
        shapes = waves(torch.cat([scores.mT, hint[:, None]], dim=1))
        of_state = F.embedding(state + self.first_state[slots], self.state_vectors)
        return torch.baddbmm(of_state, shapes.mT, self.score_vectors[slots])

    def _trunk(self, x: Tensor, cache: Cache | None) -> Tensor:
        with fast_matrices(torch.device("cpu")):  # on a GPU, autocast may run a GRU in float16
            summary, recurrent = self.gru(x, cache.recurrent if cache else None)
        if cache:
            cache.recurrent = recurrent
        x = x + summary
        with fast_matrices(x.device):
            for index, block in enumerate(self.blocks):
                x = block(x, cache.memories[index] if cache else None)
        return self.norm(x.float())
