"""The network for tables: an embedding of each cell, a trunk, and a head for each slot."""

from collections.abc import Sequence
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from synthtab.nn.batch import Batch, Cue, Past, Slot
from synthtab.nn.briefing import Briefing
from synthtab.nn.heads import Heads, Prediction
from synthtab.nn.layers import FEATURES, fourier_features, weight
from synthtab.nn.recall import Recall
from synthtab.nn.registry import design_of
from synthtab.nn.trunk import Architecture, Cache
from synthtab.runtime.pool import WorkerPool


class Network(nn.Module):
    first_state: Tensor

    def __init__(
        self,
        slots: Sequence[Slot],
        architecture: Architecture,
        generator: torch.Generator,
        cues: Sequence[Cue] = (),
    ) -> None:
        super().__init__()
        self.slots, self.architecture, self.cues = tuple(slots), architecture, tuple(cues)
        self.design = design = design_of(architecture.name)
        width, own = architecture.width, len(slots) if design.by_slot else 1
        *starts, states = accumulate((slot.states for slot in slots), initial=0)
        self.register_buffer("first_state", torch.tensor(starts)[:, None], persistent=False)

        if not design.tied:
            self.state_vectors = weight(states, width, scale=0.1, generator=generator)
        inputs = 3 * (1 if design.linear else FEATURES)  # two scores and a hint
        self.score_vectors = weight(own, inputs, width, scale=0.1, generator=generator)
        self.slot_vectors = weight(own, 1, width, scale=0.3, generator=generator)
        self.trunk = design.trunk(len(slots), architecture, generator)
        self.heads = Heads(slots, width, architecture.components, linear=design.linear)
        self.recall = Recall(slots, width, generator) if slots[-1].depth else None
        self.briefing = Briefing(cues, len(slots), width, generator) if cues else None

    @property
    def device(self) -> torch.device:
        return self.slot_vectors.device

    def forward(self, batch: Batch, inputs: Batch | None = None) -> Tensor:
        """[rows, slots]: the log-probability of each cell, after its row's cells or `inputs`'s."""
        return self.heads.log_prob(self.hidden(inputs or batch), batch)

    def predict(self, batch: Batch) -> Prediction:
        return self.heads(self.hidden(batch), batch)

    def hidden(self, batch: Batch) -> Tensor:
        """[slots, rows, width]: what each slot knows of the cells before it."""
        state, scores, hint = (t.transpose(0, 1) for t in (batch.state, batch.scores, batch.hint))
        inputs = self._embed(state[:-1], scores[:-1], hint[1:], slice(-1))
        return self.trunk(F.pad(inputs, (0, 0, 0, 0, 1, 0)) + self._starts(batch.past))

    def begin(self, most_rows: int, past: Past | None = None) -> tuple[Tensor, Cache]:
        """The first slot's hidden vectors, and the cache to pass to `advance`.

        Without a past all rows begin alike, and so there is only one.
        """
        cache = self.trunk.cache(most_rows)
        starts = self._starts(past or Past.unknown(self.slots, 1, self.device, len(self.cues)))
        starts = starts.expand(-1, len(past.states) if past else 1, -1)
        cache.starts = self._each(starts)
        return self.trunk(starts[:1], cache)[0], cache

    def advance(self, cache: Cache, state: Tensor, scores: Tensor, hint: Tensor) -> Tensor:
        """Take in the slot just drawn and the next one's hint; return that one's hidden vectors."""
        cell = self._embed(state[None], scores[None], hint[None], slice(cache.slot, cache.slot + 1))
        cache.slot += 1
        return self.trunk(cell + cache.starts[cache.slot], cache)[0]

    def _starts(self, past: Past) -> Tensor:
        """What is added to each slot's input: its own vector, what it recalls, and its cues."""
        starts = self.slot_vectors + self.recall(past) if self.recall else self.slot_vectors
        return starts + self.briefing(past.cues) if self.briefing else starts

    def _embed(self, state: Tensor, scores: Tensor, hint: Tensor, slots: slice) -> Tensor:
        """[slots, rows, width]: each cell, together with the hint of the slot after it."""
        numbers = torch.cat([scores.mT, hint[:, None]], dim=1)
        shapes = numbers if self.design.linear else fourier_features(numbers)
        vectors = self.heads.states if self.design.tied else self.state_vectors
        of_state = F.embedding(state + self.first_state[slots], vectors)
        return torch.baddbmm(of_state, shapes.mT, self._each(self.score_vectors)[slots])

    def _each(self, vectors: Tensor) -> Tensor:
        return vectors.expand(len(self.slots), -1, -1)


def log_probs(network: nn.Module, batch: Batch, pool: WorkerPool) -> Tensor:
    """[rows, slots], on the CPU: the network's output for any number of rows, piece by piece."""

    @torch.no_grad()
    def of_piece(piece: Batch) -> Tensor:
        return network(piece.to(pool.device)).cpu()

    pieces = pool.within_memory(lambda: list(pool.map(of_piece, batch.pieces(pool))))
    return torch.cat([torch.zeros(0, batch.slots), *pieces])
