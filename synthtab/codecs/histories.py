"""Where rows stand in their histories, and what the network and the rules are told of that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from synthtab.codecs.given import cues_of
from synthtab.codecs.table import TableCodec
from synthtab.codecs.tensors import TensorCells, TensorRows
from synthtab.codecs.walk import told_of
from synthtab.core.cells import Bools, Cells, Ints, Rows, take
from synthtab.nn import Batch, Past
from synthtab.nn.batch import LAGS, POSITIONS
from synthtab.relational import Nesting
from synthtab.relational.diary import scheduled_cells
from synthtab.relational.schedule import SINCE, UNTIL
from synthtab.runtime.devices import float64_device
from synthtab.runtime.pool import WorkerPool


class Cursor(NamedTuple):
    """Where each of some rows stands. The subject's own level has no earlier units."""

    opens: Ints  # [rows]: the depth of the highest unit that begins here
    earlier: Ints  # [rows, levels, lags]: the first rows of the last units; -1 for none
    position: Ints  # [rows, levels, 3]: units before and after in the parent, before in the subject

    @classmethod
    def first(cls, rows: int, levels: int) -> "Cursor":
        earlier, position = np.full((rows, levels, LAGS), -1), np.zeros((rows, levels, POSITIONS))
        return cls(np.zeros(rows, np.int64), earlier, position.astype(np.int64))

    def take(self, rows: Ints | slice) -> "Cursor":
        return Cursor(*(array[rows] for array in self))

    @classmethod
    def at(cls, nesting: Nesting, positions: Ints, rows: Ints) -> "Cursor":
        """`positions` are those of all the nesting's rows."""
        lags, depths = np.arange(LAGS) + 1, range(positions.shape[1])
        earlier = np.stack([nesting.earlier(depth, lags, rows) for depth in depths], axis=1)
        return cls(nesting.opens[rows], earlier, positions[rows])

    def past(self, codec: TableCodec, states: Tensor, scores: Tensor, told: TensorRows) -> Past:
        """`states` and `scores` are those of all the rows that `earlier` points to."""
        cues = cues_of(codec.briefed, told, len(self.opens)).to(states.device)
        device, depths = states.device, [slot.depth for slot in codec.slots]
        if not depths[-1]:  # the rows have nothing of their own but identifiers
            return Past.unknown(codec.slots, len(self.opens), device)._replace(cues=cues)
        rows = torch.tensor(self.earlier[:, depths], device=device)  # [rows, slots, lags]
        exists = rows >= 0
        places = rows.clamp(min=0) * len(depths) + torch.arange(len(depths), device=device)[:, None]
        window = scores.flatten(0, 1)[places] * exists[..., None]
        means = window.sum(2) / exists.sum(2, keepdim=True).clamp(min=1)
        position = np.minimum(self.position, codec.longest[:, None] * [1, 1, np.inf])
        # A first unit is not told a count that is drawn in its own row.
        position[..., 1][(position[..., 0] == 0) & np.isfinite(codec.longest)] = -1
        position[:, 0] = -1  # a subject stands nowhere
        return Past(
            states.flatten()[places].where(exists, -1),
            torch.cat([window[:, :, 0], means], dim=2),
            torch.tensor(position[:, : depths[-1] + 1], dtype=torch.float32, device=device),
            cues,
        )


def positions_in(codec: TableCodec, nesting: Nesting, rows: Rows) -> Ints:
    """Each row's `Cursor.position`. `rows` has the counts."""
    positions = np.zeros((len(nesting), len(codec.longest), POSITIONS), np.int64)
    for depth, count in enumerate(codec.counts, 1):
        before = nesting.places(depth)
        after, ever = rows[count].numbers - before - 1, nesting.places(depth, within=0)
        positions[:, depth] = np.stack([before, after, ever], axis=1)
    return positions


@dataclass(frozen=True, eq=False)
class Context:
    """All that rows are given before they are drawn."""

    told: TensorRows  # the codec's known columns
    past: Past
    opens: Tensor  # a row holds the cells of the levels above this depth, and draws the others
    held: Sequence[TensorCells]  # for each slot

    def __getitem__(self, rows: Tensor) -> "Context":
        return Context(
            {name: cells[rows] for name, cells in self.told.items()},
            self.past.take(rows.to(self.past.states.device)),
            self.opens[rows],
            [cells[rows] for cells in self.held],
        )


def standing_alone(codec: TableCodec, rows: Rows) -> Rows:
    """The codec's columns. Nothing says whether a row that stands alone comes again."""
    blanks = Cells.of_numbers(np.full(len(next(iter(rows.values()))), np.nan))
    return {name: blanks if name in (SINCE, UNTIL) else rows[name] for name in codec.columns}


class HistoryEncoder:
    """Encodes any of a table's rows, each with its past. `rows` come from `with_context`."""

    def __init__(self, codec: TableCodec, nesting: Nesting, rows: Rows, pool: WorkerPool) -> None:
        rows = {**rows, **{habit.name: habit.cells(nesting, rows) for habit in codec.habits}}
        rows |= scheduled_cells(codec.schedule, nesting, rows) if codec.schedule else {}

        def inputs(span: slice) -> tuple[Tensor, Tensor]:
            batch = codec.encode(take(rows, span))
            return batch.state.int(), batch.scores

        self.codec, self.nesting, self.rows = codec, nesting, rows
        parts = pool.map(inputs, pool.spans(len(nesting), codec.chunk_rows) or [slice(0)])
        self._states, self._scores = map(torch.cat, zip(*parts, strict=True))
        self._positions = positions_in(codec, nesting, rows)

    def past(self, which: Ints) -> Past:
        given = {name: self.rows[name][which] for name in self.codec.briefed}
        told = told_of(self.codec, given, self._states.device)
        cursor = Cursor.at(self.nesting, self._positions, which)
        return cursor.past(self.codec, self._states, self._scores, told)

    def encode(self, which: Ints, masked: Mapping[str, Bools] | None = None) -> Batch:
        return self.codec.encode(take(self.rows, which), masked, self.past(which))

    def encode_alone(self, which: Ints, masked: Mapping[str, Bools] | None = None) -> Batch:
        """As rows that are told nothing of their histories."""
        rows = {name: self.rows[name][which] for name in self.codec.columns}
        return self.codec.alone.encode(standing_alone(self.codec, rows), masked)

    def context(self, which: Ints, device: torch.device) -> Context:
        """What these rows were given."""
        rows, cells_on = take(self.rows, which), float64_device(device)
        held = [
            TensorCells.of(part, field, cells_on)
            for name, column in self.codec.columns.items()
            for part, field in zip(column.split(rows[name]), column.fields, strict=True)
        ]
        opens = torch.tensor(self.nesting.opens[which], device=cells_on)
        told = told_of(self.codec, rows, cells_on)
        return Context(told, self.past(which).to(device), opens, held)
