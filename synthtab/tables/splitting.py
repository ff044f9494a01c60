"""Delimited text to cells.

Arrow splits a well-formed file. Anything else goes through `scan`, which knows line numbers and
keeps each cell as it was written. It takes a quote that does not enclose a whole cell for plain
text, where the usual parsers drop it or let it swallow the following rows.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from synthtab.errors import SynthtabError
from synthtab.tables.layout import count

SEPARATORS = ("\t", ";", ",", "|")  # in a tie the earlier wins: 1,5;2,5 has two cells
_LINE = re.compile(rb"([^\r\n]*)(\r*\n|\r|)")
_QUOTED = re.compile(r'( *)"((?:[^"]++|"")*+)"( *)')
_DECIMAL_COMMA = re.compile(r"[^\w,;|\t]*\d[\d. ]*(,\d+)?[^\w,;|\t]*")
_BATCH_CELLS = 200_000


class Record(NamedTuple):
    cells: list[str]  # as written, with any quotes and spaces
    line: int
    start: int
    line_end: str


def scan(data: bytes, separator: str, start: int = 0, line: int = 1) -> Iterator[Record]:
    mark = re.escape(separator.encode()) + (b"+" if separator == " " else b"")
    quoted = rb' *"(?:[^"]++|"")*+"' + (b"" if separator == " " else b" *")
    cell = re.compile(rb"(%b|[^\r\n]*?)(?:(%b)|(\r*\n|\r|\Z))" % (quoted, mark))
    while start < len(data) and (match := _LINE.match(data, start)):
        lines = 1
        if b'"' in match[1]:
            cells = []
            for match in cell.finditer(data, start):
                cells.append(match[1].decode())
                if not match[2]:
                    break
            lines = len(data[start : match.end()].splitlines())
        else:
            cells = match[1].decode().split(separator)
        if separator == " ":
            cells = [cell for cell in cells if cell] or [""]
        yield Record(cells, line, start, match.groups()[-1].decode())
        start, line = match.end(), line + lines


def is_quoted(cell: str) -> bool:
    return bool(_QUOTED.fullmatch(cell))


def unquote(cell: str) -> str:
    match = _QUOTED.fullmatch(cell)
    return match[1] + match[2].replace('""', '"') + match[3] if match else cell


def find_separator(data: bytes, candidates: Iterable[str]) -> str:
    """The candidate that splits the first lines most evenly, or one that leaves them whole."""
    head = data[:1_000_000].decode(errors="ignore").encode()
    samples = {mark: _first_rows(head, mark) for mark in candidates}
    widths = {mark: [len(row) for row in rows] for mark, rows in samples.items()}
    if _is_one_column_of_decimals(samples[","]):
        return ";"
    best = max(samples, key=lambda mark: _evenness(samples[mark]))
    if _evenness(samples[best]) >= 0.6 and (best != " " or len(set(widths[best])) == 1):
        return best
    marks = sorted(SEPARATORS, key=lambda mark: mark != ",")
    widest = max(marks, key=lambda mark: widths[mark][0])
    if widths[widest][0] > 1:
        return widest
    if best != " " and _evenness(samples[best]) and max(widths[best]) > 2:
        return best
    return min(marks, key=lambda mark: max(widths[mark]))


def _first_rows(data: bytes, separator: str) -> list[list[str]]:
    rows = (record.cells for record in scan(data, separator) if "".join(record.cells).strip())
    return list(islice(rows, 100)) or [[""]]


def _is_one_column_of_decimals(rows: list[list[str]]) -> bool:
    header, *lines = (",".join(row) for row in rows)
    numbers = all(_DECIMAL_COMMA.fullmatch(line) for line in lines)
    return numbers and any("," in line for line in lines) and set(header).isdisjoint(SEPARATORS)


def _evenness(rows: list[list[str]]) -> float:
    """The share of rows that have the usual number of cells, with no quoted cell cut in two."""
    width = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]
    even = [row for row in rows if len(row) == width > 1]
    cut = sum(any(cell.count('"') % 2 for cell in row) for row in even)
    return (len(even) - cut / 3) / len(rows)


def split_columns(data: bytes, separator: str, first: Record, width: int) -> pa.Table:
    """The unquoted cells from the record `first` on. An empty line gives a row of empty cells,
    or a null if there is one column.
    """
    names = [str(index) for index in range(width)]
    body = pa.py_buffer(data)[first.start :]
    if width > 1 and _is_well_formed(body, separator):
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                body,
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
    rows = _even_rows(scan(data, separator, first.start, first.line), width)
    schema = pa.schema(dict.fromkeys(names, pa.large_string()))
    batches = []
    while batch := list(islice(rows, _BATCH_CELLS // width + 1)):
        batches.append(pa.record_batch(list(zip(*batch, strict=True)), schema=schema))
    return pa.Table.from_batches(batches, schema)


def _is_well_formed(body: pa.Buffer, separator: str) -> bool:
    if separator == " " or not separator.isascii():
        return False
    mark = rf"\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^ "{mark}\r\n][^{mark}\r\n]*)?)'
    offsets = pa.array([0, body.size], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
    return pc.match_substring_regex(whole, rf"\A{cell}(?:[{mark}\r\n]{cell})*\z")[0].as_py()


def _even_rows(records: Iterator[Record], width: int) -> Iterator[Sequence[str | None]]:
    for record in records:
        if width == 1 and record.cells == [""]:
            yield [None]
            continue
        cells = [unquote(cell) if '"' in cell else cell for cell in record.cells]
        if len(cells) != width:
            text = "".join(cells[width:] if len(cells) > width else cells)
            if text.strip():
                raise _ragged(record, width)
            cells = (cells + [""] * width)[:width]
        yield cells


def _ragged(record: Record, width: int) -> SynthtabError:
    return SynthtabError(
        f"line {record.line} has {count(len(record.cells), 'cell')}, but the table has "
        f"{count(width, 'column')}. Mend or remove that line, put quotes around a cell that "
        "holds the separator, or name the right one with --separator."
    )
