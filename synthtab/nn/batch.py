"""What the network knows of a table: a row is a sequence of slots."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from synthtab.runtime.pool import FEWEST_ROWS, WorkerPool

PIECE_CELLS = {"cpu": 8192, "gpu": 262_144}


@dataclass(frozen=True)
class Slot:
    """One step of a row. A softmax picks its state; in a free state, a mixture picks a score."""

    scores: tuple[float | None, ...]  # for each state that is a fixed number, its normal score
    free: int = 0  # how many of the last states are free

    @property
    def states(self) -> int:
        return len(self.scores)


class Batch(NamedTuple):
    """Encoded rows."""

    state: Tensor  # [rows, slots]
    scores: Tensor  # [rows, slots, 2]: of the number and of its best residual, for later slots
    hint: Tensor  # [rows, slots]: the score that the slot's predictor expects, from earlier cells
    cell: Tensor  # [rows, free slots, views, 2]: the span of scores that round to this cell
    bounds: Tensor  # likewise, the span open to it; equal to `cell` unless its state is free
    allowed_bits: Tensor  # [rows, bytes]: each slot's open states, packed from a whole byte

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
