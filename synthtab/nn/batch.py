"""What the network knows of a table: a row is a sequence of slots."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from synthtab.runtime.pool import FEWEST_ROWS, WorkerPool

PIECE_CELLS = {"cpu": 8192, "gpu": 262_144}
LAGS = 12  # the earlier units of its level that a slot is told of
PAST_SCORES, POSITIONS = 4, 3


@dataclass(frozen=True)
class Slot:
    """One step of a row. A softmax picks its state; in a free state, a mixture picks a score."""

    scores: tuple[float | None, ...]  # for each state that is a fixed number, its normal score
    free: int = 0  # how many of the last states are free
    depth: int = 0  # of its level

    @property
    def states(self) -> int:
        return len(self.scores)


@dataclass(frozen=True)
class Cue:
    """A cell of another table that each row is told."""

    states: int
    gain: float  # from 0 to 1: how loudly


class Past(NamedTuple):
    """What rows are told of their histories. In a table of one level, each last axis is empty."""

    states: Tensor  # [rows, slots, lags]: in the last units of the slot's level; -1 for none
    scores: Tensor  # [rows, slots, 4]: the slot's two scores in the last one, then their means
    # [rows, levels, 3]: how many units come before and after it in its parent, and before it in
    # its subject; -1 where that is not known
    position: Tensor
    cues: Tensor  # [rows, cues, 2]: each one's state and score

    @classmethod
    def unknown(
        cls, slots: Sequence[Slot], rows: int, device: torch.device, cues: int = 0
    ) -> "Past":
        """Of rows that stand alone, which may come from anywhere in a history."""
        levels = 1 + slots[-1].depth
        sizes = (LAGS, PAST_SCORES, POSITIONS) if levels > 1 else (0, 0, 0)
        return cls(
            torch.full((rows, len(slots), sizes[0]), -1, dtype=torch.int32, device=device),
            torch.zeros(rows, len(slots), sizes[1], device=device),
            torch.full((rows, levels, sizes[2]), -1.0, device=device),
            torch.zeros(rows, cues, 2, device=device),
        )

    def take(self, rows: Tensor) -> "Past":
        return Past(*(tensor.index_select(0, rows) for tensor in self))

    def to(self, device: torch.device) -> "Past":
        return Past(*(tensor.to(device) for tensor in self))


class Batch(NamedTuple):
    """Encoded rows."""

    state: Tensor  # [rows, slots]
    scores: Tensor  # [rows, slots, 2]: of the number and of its best residual, for later slots
    hint: Tensor  # [rows, slots]: the score that the slot's predictor expects, from earlier cells
    cell: Tensor  # [rows, free slots, views, 2]: the span of scores that round to this cell
    bounds: Tensor  # likewise, the span open to it; equal to `cell` unless its state is free
    allowed_bits: Tensor  # [rows, bytes]: each slot's open states, packed from a whole byte
    past_states: Tensor
    past_scores: Tensor
    position: Tensor
    cues: Tensor

    @property
    def past(self) -> Past:
        return Past(self.past_states, self.past_scores, self.position, self.cues)

    @property
    def rows(self) -> int:
        return len(self.state)

    @property
    def slots(self) -> int:
        return self.state.shape[1]

    def pieces(self, pool: WorkerPool) -> list["Batch"]:
        """Runs of rows that suit the device's cache or memory, as many for each thread."""
        cells = PIECE_CELLS["cpu" if pool.device.type == "cpu" else "gpu"]
        most = max(cells // self.slots, 2 * FEWEST_ROWS)
        return [self.take(span) for span in pool.spans(self.rows, most)]

    def take(self, rows: Tensor | slice) -> "Batch":
        return Batch(*(tensor[rows] for tensor in self))

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))

    def copy_(self, other: "Batch") -> None:
        for own, new in zip(self, other, strict=True):
            own.copy_(new)

    @classmethod
    def joined(cls, batches: Iterable["Batch"]) -> "Batch":
        return cls(*map(torch.cat, zip(*batches, strict=True)))

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self)
