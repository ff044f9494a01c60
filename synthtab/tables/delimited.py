"""Reading CSV and its relatives: every cell as its text, and the habits of the file."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from synthtab.errors import SynthtabError
from synthtab.tables.dialect import Dialect, Padding, Table
from synthtab.tables.formats import IMPLIED_SEPARATORS, table_extension
from synthtab.tables.layout import (
    SAMPLE_ROWS,
    find_layout,
    name_columns,
    skipped_rows,
    written_names,
)
from synthtab.tables.limits import check_cells, check_width
from synthtab.tables.splitting import (
    SEPARATORS,
    Record,
    find_separator,
    is_quoted,
    scan,
    split_columns,
    unquote,
)
from synthtab.tables.text import read_text

BARE_MISSING = ("", "NA", "NULL")
_SEPARATOR_WORDS = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
}
_OTHER_TEXT = {
    rb"(?i)\s*<(\?xml|!doctype|html|table|head|body)\b": "HTML or XML. Export the table as CSV",
    rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:': "JSON. Put one object on each line, and name it .jsonl",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the table with git lfs pull",
}


def read_delimited(
    path: Path, encoding: str | None, header: bool | None, separator: str | None
) -> Table:
    text = read_text(path, encoding)
    for pattern, what in _OTHER_TEXT.items():
        if re.match(pattern, text.utf8):
            raise SynthtabError(f"it is not a table of delimited text, but {what}.")
    separator = _choose_separator(text.utf8, separator, table_extension(path))
    sample = _sample(text.utf8, separator)
    layout = find_layout([_texts(record) for record in sample], header)
    top, *below = [record for record in sample[layout.top :] if any(_texts(record))]
    width = _width(top, below)
    columns = split_columns(text.utf8, separator, top, width).columns
    dialect = Dialect(
        header=layout.header,
        encoding=text.encoding,
        byte_order_mark=text.byte_order_mark,
        separator=separator,
        space_after_separator=_is_spaced([top, *below], width),
        line_end=top.line_end[-2:] or "\n",
    )
    notices = text.notices + layout.notices
    del text
    table = _tidy(columns, dialect)
    dialect = _with_quoting(table.dialect, list(table.frame), top, below)
    return Table(table.frame, dialect, notices + table.notices)


def _choose_separator(data: bytes, given: str | None, extension: str) -> str:
    if given is None:
        spaces = () if extension in IMPLIED_SEPARATORS else (" ",)
        return find_separator(data, SEPARATORS + spaces)
    separator = _SEPARATOR_WORDS.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise SynthtabError(
            f"{given!r} cannot be a separator. Give --separator one character, or the word tab."
        )
    return separator


def _sample(data: bytes, separator: str) -> list[Record]:
    sample: list[Record] = []
    filled = 0
    for record in scan(data, separator):
        check_width(sum(map(bool, record.cells)))
        sample.append(record)
        filled += any(_texts(record))
        if filled == SAMPLE_ROWS:
            break
    return sample


def _texts(record: Record) -> list[str]:
    return [unquote(cell).strip() for cell in record.cells]


def _width(top: Record, below: Sequence[Record]) -> int:
    """The first row's number of cells, less any separators that trail on that row alone."""
    named = max(index for index, cell in enumerate(_texts(top), 1) if cell)
    shortest = min((len(record.cells) for record in below), default=named)
    return shortest if named <= shortest < len(top.cells) else len(top.cells)


def _is_spaced(records: Sequence[Record], width: int) -> bool:
    later_cells = [cell for record in records for cell in record.cells[1:width] if cell]
    return bool(later_cells) and all(cell.startswith(" ") for cell in later_cells)


def _tidy(columns: list[pa.ChunkedArray], dialect: Dialect) -> Table:
    """Name the columns and strip the cells, leaving out empty rows and trailing separators."""
    blanks = []
    paddings = []
    written = []
    for index, cells in enumerate(columns):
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
    for name in names:
        check_cells(name, table[name])
    if len(columns) > 1 and len(table):
        table, skipped = _without_filler(table, reduce(pc.and_, blanks), written[:width])
        notices += skipped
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


def _without_filler(
    table: pa.Table, empty: pa.ChunkedArray, header: Sequence[str]
) -> tuple[pa.Table, tuple[str, ...]]:
    """Drop empty rows, and the headers that are left inside when files are joined end to end."""
    like_header = [
        pc.equal(cells, name.strip()) for cells, name in zip(table.columns, header, strict=True)
    ]
    repeated = pc.and_not(reduce(pc.and_, like_header), empty)
    if not any(re.search(r"[^\W\d]", name) for name in header):
        repeated = pc.and_not(empty, empty)
    notices = skipped_rows(pc.sum(empty).as_py(), pc.sum(repeated).as_py())
    return table.filter(pc.invert(pc.or_(empty, repeated))) if notices else table, notices


def _padding(
    cells: pa.ChunkedArray, stripped: pa.ChunkedArray, blank: pa.ChunkedArray
) -> Padding | None:
    """The width that a column's short cells are filled up to, if they all are, on one side."""
    padded = cells.filter(pc.and_not(pc.not_equal(cells, stripped), blank))
    if not len(padded):
        return None
    width = pc.max(pc.utf8_length(padded)).as_py()
    for side, pad in (("right", pc.utf8_rpad), ("left", pc.utf8_lpad)):
        if pc.all(pc.or_(pc.equal(pad(stripped, width), cells), blank)).as_py():
            return Padding("", "right" if side == "right" else "left", width)
    return None


def _with_quoting(
    dialect: Dialect, names: Sequence[str], top: Record, below: Sequence[Record]
) -> Dialect:
    """Find the columns that are quoted by habit, and not only where their text needs it."""

    def by_habit(cells: list[str]) -> bool:
        needed = re.compile(f'["\r\n{re.escape(dialect.separator)}]')
        optional = [cell for cell in cells if not needed.search(unquote(cell))]
        present = [cell for cell in optional if cell.strip() not in BARE_MISSING]
        if len(names) == 1:  # there, an empty cell needs its quotes
            present = [cell for cell in present if unquote(cell).strip()]
        return bool(present) and all(map(is_quoted, present))

    body = below if dialect.header else [top, *below]
    columns = {name: [record.cells[index] for record in body] for index, name in enumerate(names)}
    quoted = tuple(name for name in names if by_habit(columns[name]))
    return replace(
        dialect,
        quoted_header=dialect.header and by_habit(top.cells),
        quoted_columns=quoted,
        bare_missing=any(cell.strip() in BARE_MISSING for name in quoted for cell in columns[name]),
    )
