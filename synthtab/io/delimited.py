"""Reading CSV and its relatives: every cell as its text, and the file's dialect."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from synthtab.core.errors import SynthtabError
from synthtab.io import splitting
from synthtab.io.dialect import BARE_MISSING, Dialect, Table
from synthtab.io.formats import IMPLIED_SEPARATORS
from synthtab.io.layout import SAMPLE_ROWS, find_layout, find_margins, skipped_notes
from synthtab.io.limits import ReadLimits, check_width
from synthtab.io.row_kinds import is_note
from synthtab.io.splitting import Notes, Record
from synthtab.io.text import Text, whole_lines
from synthtab.io.tidying import tidy

_HEAD_BYTES = 16_000_000  # a file's dialect is detected from its first rows, within this
_SEPARATOR_WORDS = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
}
_SEPARATOR_HINT = re.compile(rb'"?sep=([\t -~])"?(?=[\r\n])')  # a first line meant for Excel
_OTHER_TEXT = {
    rb"(?i)\s*<(\?xml|!doctype|html|table|head|body)\b": "HTML or XML. Export the table as CSV",
    rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:': "JSON. Put one object on each line, and name it .jsonl",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the table with git lfs pull",
}


def read_delimited(
    text: Text,
    extension: str,
    header: bool | None,
    separator: str | None,
    limits: ReadLimits,
    strip: bool,
) -> Table:
    blocks = whole_lines(text, _HEAD_BYTES)
    head = next(blocks)
    more = len(head) >= _HEAD_BYTES
    for pattern, what in _OTHER_TEXT.items():
        if re.match(pattern, head):
            raise SynthtabError(f"it is not a table of delimited text, but {what}.")
    if hint := _SEPARATOR_HINT.match(head):
        separator = separator or hint[1].decode()
        head = head[hint.end() :]
    separator = _choose_separator(head, separator, extension)
    sample = _sample(splitting.scan(head, separator, more=more))
    layout = find_layout([record.texts for record in sample], header)
    top, *below = [record for record in sample[layout.top :] if any(record.texts)]
    rows = [record.texts for record in below]
    data = slice(find_margins(rows, rows, labels_possible=False)[0].stop)
    below, rows = below[data], rows[data]
    width = _width(top, below)
    notes = Notes(width, lambda row: is_note(row, [cells for cells in rows if len(cells) >= width]))
    starts = {cell[0] for record in [top, *below] for cell in record.cells[1:width] if cell}
    dialect = Dialect(
        header=layout.header,
        separator=separator,
        space_after_separator=starts - {'"'} == {" "},
        separator_line=bool(hint),
        line_end=top.line_end[-2:] or "\n",
    )
    lines = whole_lines(chain([head[top.start :]], blocks), limits.chunk_bytes)
    chunks = splitting.split_columns(lines, separator, top.line, width, notes)
    table = tidy(chunks, dialect, header is None and layout.header, limits, strip)
    dialect = replace(table.dialect, encoding=text.encoding)
    return replace(
        table,
        dialect=_with_quoting(dialect, list(table.frame), top, below),
        notices=text.notices + layout.notices + table.notices + skipped_notes(len(notes.lines)),
    )


def _choose_separator(data: bytes, given: str | None, extension: str) -> str:
    if given is None:
        spaces = () if extension in IMPLIED_SEPARATORS else (" ",)
        return splitting.find_separator(data, splitting.SEPARATORS + spaces)
    separator = _SEPARATOR_WORDS.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise SynthtabError(
            f"{given!r} cannot be a separator. Give --separator one character, or the word tab."
        )
    return separator


def _sample(records: Iterable[Record]) -> list[Record]:
    sample: list[Record] = []
    filled = 0
    for record in records:
        check_width(sum(map(bool, record.cells)))
        sample.append(record)
        filled += any(record.texts)
        if filled == SAMPLE_ROWS:
            break
    return sample


def _width(top: Record, below: Sequence[Record]) -> int:
    """The first row's number of cells, less any separators that trail on that row alone."""
    named = max(index for index, cell in enumerate(top.texts, 1) if cell)
    shortest = min((len(record.cells) for record in below), default=named)
    return shortest if named <= shortest < len(top.cells) else len(top.cells)


def _with_quoting(
    dialect: Dialect, names: Sequence[str], top: Record, below: Sequence[Record]
) -> Dialect:
    """Find the columns that are always quoted, and not only where their text needs it."""

    def always_quoted(cells: list[str]) -> bool:
        needed = re.compile(f'["\r\n{re.escape(dialect.separator)}]')
        optional = [cell for cell in cells if not needed.search(splitting.unquote(cell))]
        present = [cell for cell in optional if cell.strip() not in BARE_MISSING]
        if len(names) == 1:  # there, an empty cell needs its quotes
            present = [cell for cell in present if splitting.unquote(cell).strip()]
        return bool(present) and all(map(splitting.is_quoted, present))

    body = [record for record in [top, *below][dialect.header :] if len(record.cells) >= len(names)]
    columns = {name: [record.cells[index] for record in body] for index, name in enumerate(names)}
    quoted = tuple(name for name in names if always_quoted(columns[name]))
    return replace(
        dialect,
        quoted_header=dialect.header and always_quoted(top.cells),
        quoted_columns=quoted,
        bare_missing=any(cell.strip() in BARE_MISSING for name in quoted for cell in columns[name]),
    )
