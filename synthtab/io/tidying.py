"""From the cells of a delimited file to a frame: named, stripped, and with only rows of data."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.io.dialect import FORMULA, PADDERS, Dialect, Padding, Table
from synthtab.io.layout import SAMPLE_ROWS, find_margins, name_columns, skipped_rows, written_names
from synthtab.io.limits import ReadLimits, check_cells, check_width
from synthtab.io.reservoir import Reservoir
from synthtab.io.row_kinds import Row


def tidy(
    chunks: Iterator[pa.Table],
    dialect: Dialect,
    detect_labels: bool,
    limits: ReadLimits,
    strip: bool,
) -> Table:
    chunks = (_without_spacing(chunk, dialect) for chunk in chunks)
    first = next(chunks)
    written = [cells[0].as_py() if dialect.header else "" for cells in first.columns]
    paddings = [_PaddingDetector() for _ in written]
    width = _last([bool(name.strip()) for name in written])
    # An empty row is clutter, but in one column it is a missing value. Until a second column has
    # shown a name or a cell, either may be the case.
    names = name_columns(written)[0]
    narrow, wide = _Body(limits, names, detect_labels=False), _Body(limits, names, detect_labels)
    for chunk in chain([first[int(dialect.header) :]], chunks):
        table, blanks = _stripped(chunk, paddings)
        width = max(width, _last([not pc.all(blank, min_count=0).as_py() for blank in blanks]))
        check_width(width)
        empty = reduce(pc.and_, blanks) if len(blanks) > 1 else table[0].is_null()
        repeated = _repeats_header(table, blanks, written)
        table = table if strip else chunk
        if width == 1:
            narrow.add_column(table[0], empty)
        if len(written) > 1:
            wide.add_rows(table, width, empty, repeated)

    names, notices = name_columns(written[:width])
    dialect = replace(
        dialect,
        written_names=written_names(names, written[:width]) if dialect.header else (),
        trailing_separators=len(written) - width,
        paddings=tuple(filter(None, map(_PaddingDetector.padding, paddings, names))),
        guards=tuple(filter(None, map(_PaddingDetector.guard, paddings, names))),
    )
    table = (narrow if width == 1 else wide).finish(names, dialect)
    return replace(table, notices=notices + table.notices)


def _last(used: Sequence[bool]) -> int:
    return max((position for position, is_used in enumerate(used, 1) if is_used), default=1)


def _without_spacing(chunk: pa.Table, dialect: Dialect) -> pa.Table:
    if not dialect.space_after_separator:
        return chunk
    later = [
        pc.if_else(pc.starts_with(cells, " "), pc.utf8_slice_codeunits(cells, 1), cells)
        for cells in chunk.columns[1:]
    ]
    return pa.table([chunk[0], *later], names=chunk.column_names)


class _PaddingDetector:
    """What the spaces around a column's cells are for: to fill a width, or to disarm formulas."""

    def __init__(self) -> None:
        self._sides = list(PADDERS)
        self._widths: set[int] = set()
        self._shortest = sys.maxsize
        self._guards: set[str] = set()

    def update(self, cells: pa.Array, stripped: pa.Array, blank: pa.Array) -> None:
        if not cells.equals(stripped):
            formulas = cells.filter(pc.match_substring_regex(stripped, FORMULA))
            starts = pc.utf8_slice_codeunits(formulas, 0, 1).unique().to_pylist()
            self._guards.update(filter(str.isspace, starts))
        if not self._sides:
            return
        lengths = pc.utf8_length(cells)
        shortest = pc.min(lengths.filter(pc.invert(blank))).as_py()
        self._shortest = min(self._shortest, shortest or sys.maxsize)
        padded = pc.and_not(pc.not_equal(cells, stripped), blank)
        if width := pc.max(lengths.filter(padded)).as_py():
            self._widths.add(width)
            short, filled = stripped.filter(padded), cells.filter(padded)
            self._sides = [s for s in self._sides if PADDERS[s](short, width).equals(filled)]

    def padding(self, column: str) -> Padding | None:
        if self._sides and self._widths == {self._shortest}:
            return Padding(column, self._sides[0], self._shortest)
        return None

    def guard(self, column: str) -> tuple[str, str] | None:
        return (column, " " if self._guards == {" "} else "\t") if self._guards else None


def _stripped(
    chunk: pa.Table, paddings: Sequence[_PaddingDetector]
) -> tuple[pa.Table, list[pa.Array]]:
    """The cells without spaces around them, and which are blank. A blank keeps its spaces."""
    columns, blanks = [], []
    for position, (column, padding) in enumerate(zip(chunk.columns, paddings, strict=True), 1):
        cells = column.combine_chunks()
        check_cells(position, cells)
        stripped = pc.utf8_trim_whitespace(cells)
        blanks.append(pc.equal(stripped, ""))
        padding.update(cells, stripped, blanks[-1])
        columns.append(cells if cells.equals(stripped) else pc.if_else(blanks[-1], cells, stripped))
    return pa.table(columns, names=chunk.column_names), blanks


def _repeats_header(table: pa.Table, blanks: Sequence[pa.Array], header: Sequence[str]) -> pa.Array:
    """Headers are left inside when files are joined end to end."""
    repeated = pa.repeat(sum(any(map(str.isalpha, name)) for name in header) > 1, len(table))
    for cells, blank, name in zip(table.columns, blanks, header, strict=True):
        if not pc.any(repeated).as_py():
            break
        repeated = pc.and_(repeated, pc.equal(cells, name.strip()) if name.strip() else blank)
    return repeated


class _Body:
    """The data rows, chunk by chunk. The latest are held back, as they may be totals or notes."""

    def __init__(self, limits: ReadLimits, names: Sequence[str], detect_labels: bool) -> None:
        self._reservoir = Reservoir(limits)
        self._names = names  # with any separators that trail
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
        sampled = self._reservoir.finish()
        filler = skipped_rows(self._empty + sum(map(len, self._gap)), self._repeated)
        return self._reservoir.table(
            lambda of: pa.table(
                {name: _column(of(at)) for at, name in enumerate(names)}
            ).to_pandas(),
            dialect,
            filler + margins + sampled,
        )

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
        self._reservoir.add(columns, len(table), self._names[: self._width])


def _column(pieces: Sequence[pa.Array]) -> pa.ChunkedArray:
    return pa.chunked_array(
        [cells.cast(pa.large_string()).fill_null("") for cells in pieces], pa.large_string()
    )


def _texts(table: pa.Table) -> list[Row]:
    columns = (pc.utf8_trim_whitespace(cells).to_pylist() for cells in table.columns)
    return list(zip(*columns, strict=True))
