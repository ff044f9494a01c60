"""From the cells of a delimited file to a frame: named, stripped, and with only rows of data."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from synthtab.tables.body import Body
from synthtab.tables.dialect import FORMULA, PADDERS, Dialect, Padding, Table
from synthtab.tables.layout import name_columns, written_names
from synthtab.tables.limits import Budget, check_cells, check_width


def tidy(
    chunks: Iterator[pa.Table], dialect: Dialect, detect_labels: bool, budget: Budget, strip: bool
) -> Table:
    chunks = (_without_spacing(chunk, dialect) for chunk in chunks)
    first = next(chunks)
    written = [cells[0].as_py() if dialect.header else "" for cells in first.columns]
    paddings = [_PaddingSeen() for _ in written]
    width = _last([bool(name.strip()) for name in written])
    # An empty row is clutter, but in one column it is a missing value. Until a second column has
    # shown a name or a cell, either may be the case.
    narrow, wide = Body(budget, detect_labels=False), Body(budget, detect_labels)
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
        paddings=tuple(filter(None, map(_PaddingSeen.padding, paddings, names))),
        guards=tuple(filter(None, map(_PaddingSeen.guard, paddings, names))),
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


class _PaddingSeen:
    """What the spaces around a column's cells are for: to fill a width, or to disarm formulas."""

    def __init__(self) -> None:
        self._sides = list(PADDERS)
        self._widths: set[int] = set()
        self._shortest = sys.maxsize
        self._guards: set[str] = set()

    def see(self, cells: pa.Array, stripped: pa.Array, blank: pa.Array) -> None:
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


def _stripped(chunk: pa.Table, paddings: Sequence[_PaddingSeen]) -> tuple[pa.Table, list[pa.Array]]:
    """The cells without spaces around them, and which are blank. A blank keeps its spaces."""
    columns, blanks = [], []
    for position, (column, padding) in enumerate(zip(chunk.columns, paddings, strict=True), 1):
        cells = column.combine_chunks()
        check_cells(position, cells)
        stripped = pc.utf8_trim_whitespace(cells)
        blanks.append(pc.equal(stripped, ""))
        padding.see(cells, stripped, blanks[-1])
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
