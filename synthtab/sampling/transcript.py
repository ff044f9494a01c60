"""The rows that have been drawn for some histories, kept where the next ones can read them."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from synthtab.codecs import Context, Cursor, TableCodec, TensorCells, to_host
from synthtab.codecs.walk import told_of
from synthtab.core.cells import Cells, Ints, Rows
from synthtab.relational.context import LOOK_BACK
from synthtab.relational.diary import Diary
from synthtab.runtime.devices import float64_device

Record = tuple[Tensor, ...]
"""Some rows' numbers, codes, states and scores, each [rows, slots, ...]."""


class Transcript:
    def __init__(self, codec: TableCodec, device: torch.device) -> None:
        self.codec, self.device, self.rows = codec, device, 0
        self.diary = Diary(codec.schedule) if codec.schedule else None
        slots, cells_on = len(codec.slots), float64_device(device)
        self._record: Record = (
            torch.zeros(1, slots, dtype=torch.float64, device=cells_on),
            *(torch.zeros(1, slots, dtype=torch.int32, device=cells_on) for _ in range(2)),
            torch.zeros(1, slots, 2, device=cells_on),
        )

    def append(self, record: Record) -> None:
        start, self.rows = self.rows, self.rows + len(record[0])
        if (room := len(self._record[0])) < self.rows:
            more = max(self.rows - room, room // 2)
            self._record = tuple(
                torch.cat([each, each.new_zeros(more, *each.shape[1:])]) for each in self._record
            )
        for each, new in zip(self._record, record, strict=True):
            each[start : self.rows] = new

    def context(self, cursor: Cursor, last: Ints, given: Rows) -> Context:
        """For rows that stand at `cursor`, after the rows `last`, which `Lanes` describes."""
        hierarchy = self.codec.hierarchy
        assert hierarchy
        cells_on = self._record[0].device
        told = dict(told_of(self.codec, given, cells_on))
        for depth, level in enumerate(hierarchy.levels[1:], 1):
            places = torch.tensor(cursor.position[:, depth, 0] + 1.0, device=cells_on)
            told[level.place] = TensorCells(
                places, 0 * places.long(), self.codec.known[level.place]
            )
            own = {n: x for n, x in self.codec.previous.items() if hierarchy.depth_of(x) == depth}
            told |= self._earlier(own, cursor.earlier[:, depth, 0])
            for name, order in ((name, x) for name, x in own.items() if x == level.order):
                rows = self._last_timed(order, cursor.earlier[:, depth])
                told |= self._earlier({name: order}, rows)
        for habit, rows in zip(self.codec.habits, last.T[1:], strict=True):
            told |= self._earlier({habit.name: habit.column}, rows)
        if diary := self.diary:
            outlook = diary.outlook(last[:, 0], cursor.position[:, 1, 1] + 1)
            told |= told_of(self.codec, outlook, cells_on)
            for sources, rows in diary.recalled(last[:, 0]):
                told |= self._earlier(sources, rows)
        past = cursor.past(self.codec, self._record[2], self._record[3], told).to(self.device)
        opens = torch.tensor(cursor.opens, device=cells_on)
        return Context(told, past, opens, self._slots(last[:, 0]))

    def _earlier(self, sources: Mapping[str, str], rows: Ints) -> dict[str, TensorCells]:
        """These rows' cells under new names, with blanks for -1."""
        columns, exists = (
            self._columns(rows),
            torch.tensor(rows >= 0, device=self._record[0].device),
        )
        zeros = torch.zeros_like(exists, dtype=torch.float64)
        return {
            name: columns[x].where(exists, TensorCells.blanks(columns[x].field, zeros))
            for name, x in sources.items()
        }

    def _last_timed(self, order: str, earlier: Ints) -> Ints:
        """Of each row's earlier ones, the last that has a number in this column."""
        if not self.codec.columns[order].fields[0].labels:
            return earlier[:, 0]
        earlier = earlier[:, :LOOK_BACK]
        is_timed = self._columns(earlier.ravel())[order].numbers.isfinite().cpu().numpy()
        lags = (is_timed.reshape(earlier.shape) & (earlier >= 0)).argmax(1)
        return earlier[np.arange(len(earlier)), lags]

    def table(self, rows: Ints) -> dict[str, Cells]:
        return to_host(self._columns(rows))[0]

    def _columns(self, rows: Ints) -> dict[str, TensorCells]:
        slots = iter(self._slots(rows))
        return {
            name: column.join([next(slots) for _ in column.fields])
            for name, column in self.codec.columns.items()
        }

    def _slots(self, rows: Ints) -> list[TensorCells]:
        places = torch.tensor(rows.clip(min=0), device=self._record[0].device)
        numbers, codes = (each[places].T.contiguous() for each in self._record[:2])
        fields = (field for column in self.codec.columns.values() for field in column.fields)
        return [TensorCells(*each) for each in zip(numbers, codes.long(), fields, strict=True)]


def record_of(cells: Sequence[TensorCells], inputs: Sequence[tuple[Tensor, Tensor]]) -> Record:
    """From each slot's cells, and its states and scores."""
    parts = ((c.numbers, c.codes, *each) for c, each in zip(cells, inputs, strict=True))
    return tuple(torch.stack(part, dim=1) for part in zip(*parts, strict=True))
