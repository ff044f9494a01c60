"""From the cells of a delimited file to a frame: named, stripped, and with only rows of data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.tables.dialect import PADDERS, Dialect, Padding, Table
from synthtab.tables.layout import (
    SAMPLE_ROWS,
    find_margins,
    name_columns,
    skipped_rows,
    written_names,
)
from synthtab.tables.limits import check_cells, check_width


def tidy(columns: list[pa.ChunkedArray], dialect: Dialect, detect_labels: bool) -> Table:
    """`columns` is changed in place, so that only one column at a time is held twice."""
    blanks = []
    paddings = []
    written = []
    for index, cells in enumerate(columns):
        check_cells(index + 1, cells)
        if index and dialect.space_after_separator:
            cells = pc.if_else(pc.starts_with(cells, " "), pc.utf8_slice_codeunits(cells, 1), cells)
        written.append(cells[0].as_py() if dialect.header else "")
        cells = cells[int(dialect.header) :]
        stripped = pc.utf8_trim_whitespace(cells)
        blanks.append(pc.equal(stripped, ""))
        paddings.append(_padding(cells, stripped, blanks[-1]))
        columns[index] = pc.if_else(blanks[-1], cells, stripped)

    width = len(columns)
    while width > 1 and not written[width - 1].strip() and pc.all(blanks[width - 1]).as_py():
        width -= 1
    check_width(width)
    names, notices = name_columns(written[:width])
    table = pa.table(columns[:width], names=names)
    if len(table):
        empty = reduce(pc.and_, blanks) if len(columns) > 1 else columns[0].is_null()
        if width == 1:  # there, an empty line is how a missing value is written
            empty = _at_the_end(empty)
            table = pa.table([columns[0].fill_null("")], names=names)
        table, filler = _without_filler(table, empty, written[:width])
        table, margins = _without_margins(table, detect_labels)
        notices += filler + margins
    dialect = replace(
        dialect,
        written_names=written_names(names, written[:width]) if dialect.header else (),
        trailing_separators=len(columns) - width,
        paddings=tuple(
            replace(padding, column=name)
            for name, padding in zip(names, paddings, strict=False)
            if padding
        ),
    )
    return Table(table.to_pandas(), dialect, notices)


def _at_the_end(empty: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([np.logical_and.accumulate(empty.to_numpy()[::-1])[::-1]])


def _without_filler(
    table: pa.Table, empty: pa.ChunkedArray, header: Sequence[str]
) -> tuple[pa.Table, tuple[str, ...]]:
    """Drop empty rows, and the headers that are left inside when files are joined end to end."""
    repeated = pc.and_(pc.invert(empty), sum(map(_has_letters, header)) > 1)
    for cells, name in zip(table.columns, header, strict=True):
        repeated = pc.and_kleene(repeated, pc.equal(cells, name.strip()))
    notices = skipped_rows(pc.sum(empty).as_py(), pc.sum(repeated).as_py())
    return table.filter(pc.invert(pc.or_(empty, repeated))) if notices else table, notices


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def _without_margins(table: pa.Table, detect_labels: bool) -> tuple[pa.Table, tuple[str, ...]]:
    head, tail = (
        list(
            zip(
                *(pc.utf8_trim_whitespace(cells).to_pylist() for cells in part.columns), strict=True
            )
        )
        for part in (table[:SAMPLE_ROWS], table[max(len(table) - SAMPLE_ROWS, 0) :])
    )
    kept, notices = find_margins(head, tail, detect_labels)
    return table[kept], notices


def _padding(
    cells: pa.ChunkedArray, stripped: pa.ChunkedArray, blank: pa.ChunkedArray
) -> Padding | None:
    """The width that a column's short cells are filled up to, if they all are, on one side."""
    padded = cells.filter(pc.and_not(pc.not_equal(cells, stripped), blank))
    if not len(padded):
        return None
    width = pc.max(pc.utf8_length(padded)).as_py()
    for side, pad in PADDERS.items():
        if pc.all(pc.or_(pc.equal(pad(stripped, width), cells), blank)).as_py():
            return Padding("", side, width)
    return None
