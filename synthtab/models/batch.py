"""What the network knows of a table: a row is a sequence of slots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor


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
    scores: Tensor  # [rows, slots, 2]: of the number and of its best left-over, for later slots
    hint: Tensor  # [rows, slots]: what the slot itself is told, which follows from earlier cells
    cell: Tensor  # [rows, free slots, views, 2]: the span of scores that round to this cell
    bounds: Tensor  # likewise, the span open to it; equal to `cell` unless its state is free
    allowed_bits: Tensor  # [rows, bytes]: the states open to each slot, as by `numpy.packbits`

    @property
    def rows(self) -> int:
        return len(self.state)

    def take(self, rows: Tensor | slice) -> "Batch":
        return Batch(*(tensor[rows] for tensor in self))

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))

    def allowed(self, slots: Sequence[Slot]) -> list[Tensor]:
        """For each slot, a mask of shape [rows, states]. Each slot starts on a whole byte."""
        shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=self.state.device)
        bits = (self.allowed_bits[..., None] >> shifts & 1).flatten(1).bool()
        padded = bits.split([8 * -(-slot.states // 8) for slot in slots], dim=1)
        return [mask[:, : slot.states] for mask, slot in zip(padded, slots, strict=True)]
