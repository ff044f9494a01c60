"""The one walk over a table's columns, by which rows are encoded, drawn and completed."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING

import torch

from synthtab.codecs.support import Encoded, FieldSupport
from synthtab.codecs.tensors import TensorCells, TensorRows
from synthtab.core.cells import Bools, Rows
from synthtab.relational.schedule import SINCE
from synthtab.rules import Constraint
from synthtab.runtime.devices import float64_device

if TYPE_CHECKING:
    from synthtab.codecs.table import TableCodec


class Walker(ABC):
    """Builds `count` rows slot by slot. A subclass says where each slot's cells come from."""

    def __init__(
        self, codec: "TableCodec", count: int, device: torch.device, told: TensorRows | None = None
    ) -> None:
        """`told` has the codec's known columns. Any that it lacks are blank."""
        self.codec = codec
        self.zeros = torch.zeros(count, dtype=torch.float64, device=float64_device(device))
        self.rows: dict[str, TensorCells] = {  # those, and the columns that are done
            name: (told or {}).get(name) or TensorCells.blanks(field, self.zeros)
            for name, field in codec.known.items()
        }
        self.parts: list[TensorCells] = []  # of the column in hand

    def walk(self, until: int | None = None) -> TensorRows:
        """Go on to the end, or until so many columns are done."""
        done = len(self.rows) - len(self.codec.known)
        for name, column in list(self.codec.columns.items())[done:until]:
            self.parts, zeros = [], None
            for part in range(len(column.fields)):
                if zeros is not self.zeros:  # at first, and if the last slot has changed the rows
                    by_rules, more = self.codec.constraint(name, self.rows), self.narrowing(name)
                    narrowed, zeros = reduce(and_, more, by_rules), self.zeros
                support = column.support(self.parts, self.rows, by_rules, zeros)
                narrow = column.support(self.parts, self.rows, narrowed, zeros) if more else support
                cells = self.fill(name, part, support, narrow)
                self.parts.append(cells)
            self.finish(name, column.join(self.parts))
        return {name: cells for name, cells in self.rows.items() if name in self.codec.columns}

    def narrowing(self, name: str) -> list[Constraint]:
        """What is asked of the next column, beyond its rules."""
        return []

    @abstractmethod
    def fill(
        self, name: str, part: int, support: FieldSupport, narrow: FieldSupport
    ) -> TensorCells:
        """The next slot's cells. The rules allow `support`, and `narrowing` leaves `narrow`."""

    def finish(self, name: str, cells: TensorCells) -> None:
        self.rows[name] = cells
        if name == SINCE and (schedule := self.codec.schedule):
            is_due = schedule.term_of(self.rows, SINCE) >= 0  # no other row has any of its cells
            for known in schedule.recalled:
                blanks = TensorCells.blanks(self.rows[known].field, self.zeros)
                self.rows[known] = self.rows[known].where(is_due, blanks)


def told_of(codec: "TableCodec", rows: Rows, device: torch.device) -> TensorRows:
    """Those of the codec's known columns that the rows have."""
    fields = ((name, field) for name, field in codec.known.items() if name in rows)
    return {name: TensorCells.of(rows[name], field, device) for name, field in fields}


class Encoder(Walker):
    """Takes the cells from a table. Later slots see a `masked` cell, but it has no loss."""

    def __init__(
        self, codec: "TableCodec", rows: Rows, masked: Mapping[str, Bools], censor: bool
    ) -> None:
        cpu = torch.device("cpu")
        super().__init__(codec, len(next(iter(rows.values()))), cpu, told_of(codec, rows, cpu))
        self._parts = {name: column.split(rows[name]) for name, column in codec.columns.items()}
        self._masked = {name: torch.tensor(mask) for name, mask in masked.items()}
        self._censor = censor
        self.slots: list[Encoded] = []

    def fill(
        self, name: str, part: int, support: FieldSupport, narrow: FieldSupport
    ) -> TensorCells:
        cells = TensorCells.of(self._parts[name][part], support.field, self.zeros.device)
        masked = self._masked.get(name, False)
        self.slots.append(support.encode(cells, censor=self._censor, masked=masked))
        return cells
