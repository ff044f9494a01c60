"""The rows of data in a delimited file, gathered chunk by chunk without the rows that are not."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.tables.dialect import Dialect, Table
from synthtab.tables.layout import SAMPLE_ROWS, find_margins, skipped_rows
from synthtab.tables.likeness import Row
from synthtab.tables.limits import Budget
from synthtab.tables.sampling import Sampler


class Body:
    """The latest rows are held back from the sample, because they may be totals or notes."""

    def __init__(self, budget: Budget, detect_labels: bool) -> None:
        self._sampler = Sampler(budget)
        self._detect_labels = detect_labels
        self._head: list[Row] = []  # the first rows, once they have been passed on
        self._held: list[pa.Table] = []
        self._gap: list[pa.Table] = []  # empty lines that count as cells if a value follows
        self._width = 1
        self._empty = self._repeated = 0

    def add_rows(self, table: pa.Table, width: int, empty: pa.Array, repeated: pa.Array) -> None:
        self._width = width
        self._empty += pc.sum(empty, min_count=0).as_py()
        self._repeated += pc.sum(repeated, min_count=0).as_py()
        filler = pc.or_(empty, repeated)
        self._hold(table.filter(pc.invert(filler)) if pc.any(filler).as_py() else table)

    def add_column(self, cells: pa.ChunkedArray, empty: pa.Array) -> None:
        """In a table of one column, only the empty lines after the last value are skipped."""
        table = pa.table({"0": cells.fill_null("")})
        end = int(np.flatnonzero(~np.asarray(empty)).max(initial=-1)) + 1
        while end and self._gap:
            self._hold(self._gap.pop(0))
        self._hold(table[:end])
        self._gap.append(table[end:])

    def finish(self, names: Sequence[str], dialect: Dialect) -> Table:
        held = pa.concat_tables(self._held)
        head = self._head or _texts(held[:SAMPLE_ROWS])
        kept, margins = find_margins(head, _texts(held[-SAMPLE_ROWS:]), self._detect_labels)
        self._pass_on(held[0 if self._head else kept.start : kept.stop])
        sampled = self._sampler.finish()
        columns = {name: _column(self._sampler.pieces(index)) for index, name in enumerate(names)}
        filler = skipped_rows(self._empty + sum(map(len, self._gap)), self._repeated)
        frame = pa.table(columns).to_pandas()
        return Table(frame, dialect, self._sampler.rows, filler + margins + sampled)

    def _hold(self, table: pa.Table) -> None:
        self._held.append(table)
        if sum(map(len, self._held)) <= 2 * SAMPLE_ROWS:
            return
        held = pa.concat_tables(self._held)
        if not self._head:
            self._head = _texts(held[:SAMPLE_ROWS])
            held = held[find_margins(self._head, [], self._detect_labels)[0]]
        self._pass_on(held[:-SAMPLE_ROWS])
        self._held = [held[-SAMPLE_ROWS:]]

    def _pass_on(self, table: pa.Table) -> None:
        columns = {  # separators that trail on every line take no room
            index: cells.combine_chunks()
            for index, cells in enumerate(table.columns)
            if index < self._width or pc.any(pc.not_equal(cells, "")).as_py()
        }
        self._sampler.add(columns, len(table), self._width)


def _column(pieces: Sequence[pa.Array]) -> pa.ChunkedArray:
    return pa.chunked_array([cells.cast(pa.large_string()).fill_null("") for cells in pieces])


def _texts(table: pa.Table) -> list[Row]:
    columns = (pc.utf8_trim_whitespace(cells).to_pylist() for cells in table.columns)
    return list(zip(*columns, strict=True))
