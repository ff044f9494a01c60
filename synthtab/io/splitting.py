"""Delimited text to cells.

Arrow splits well-formed lines. Anything else goes through `scan`, which knows line numbers and
keeps each cell as it was written. It takes a quote that does not enclose a whole cell for plain
text, where the usual parsers drop it or let it swallow the following rows.
"""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from synthtab.core.errors import SynthtabError
from synthtab.core.wording import counted
from synthtab.io.layout import LONGEST_NOTES
from synthtab.io.limits import LONGEST_CELL
from synthtab.io.row_kinds import Row

SEPARATORS = ("\t", ";", ",", "|")  # in a tie the earlier wins: 1,5;2,5 has two cells
_LINE = re.compile(rb"([^\r\n]*)(\r*\n|\r|)")
_LONE_RETURN = re.compile(rb"\r(?!\r*\n)")
_OPEN_QUOTE = re.compile(rb' *"(?:[^"]++|"")*+\Z')
_QUOTED = re.compile(r'( *)"((?:[^"]++|"")*+)"( *)')
_DECIMAL_COMMA = re.compile(r"[^\w,;|\t]*\d[\d. ]*(,\d+)?[^\w,;|\t]*")
_BATCH_CELLS = 50_000


class Record(NamedTuple):
    cells: list[str]  # as written, with any quotes and spaces
    line: int
    start: int
    end: int
    line_end: str

    @property
    def texts(self) -> list[str]:
        return [unquote(cell).strip() for cell in self.cells]


class Notes:
    """Lines with the wrong number of cells, which are an error unless they are notes at the end."""

    def __init__(self, width: int, is_note: Callable[[Row], bool]) -> None:
        self.lines: list[Record] = []
        self._width, self._is_note = width, is_note

    def add(self, record: Record) -> None:
        if self.lines:
            is_row = len(record.cells) == self._width and sum(map(bool, record.texts)) > 1
            fits = len(self.lines) < LONGEST_NOTES and (not is_row or self._is_note(record.texts))
        else:
            is_cut_short = not record.line_end and " " not in record.cells[0]
            fits = not is_cut_short and self._is_note(record.texts)
        self.lines.append(record)
        if not fits:
            line, cells = self.lines[0].line, len(self.lines[0].cells)
            raise SynthtabError(
                f"line {line} has {counted(cells, 'cell')}, but the table has "
                f"{counted(self._width, 'column')}. Mend or remove that line, put quotes around a "
                "cell that holds the separator, or name the right one with --separator."
            )


def scan(
    data: bytes, separator: str, start: int = 0, line: int = 1, *, more: bool = False
) -> Iterator[Record]:
    """If `more` lines follow `data`, stop before a record with a quote that they may close."""
    within_reach = len(data) - 4 * LONGEST_CELL if more else len(data)
    mark = re.escape(separator.encode()) + (b"+" if separator == " " else b"")
    quoted = rb' *"(?:[^"]++|"")*+"' + (b"" if separator == " " else b" *")
    cell = re.compile(rb"(%b|[^\r\n]*?)(?:(%b)|(\r*\n|\r|\Z))" % (quoted, mark))
    while start < len(data) and (match := _LINE.match(data, start)):
        lines = 1
        if b'"' in match[1]:
            cells = []
            for match in cell.finditer(data, start):
                if match.start() >= within_reach and _OPEN_QUOTE.match(data, match.start()):
                    return
                cells.append(match[1].decode())
                if not match[2]:
                    break
            lines = _count_lines(data[start : match.end()])
        else:
            cells = match[1].decode().split(separator)
        if separator == " ":
            cells = [cell for cell in cells if cell] or [""]
        yield Record(cells, line, start, match.end(), match.groups()[-1].decode())
        start, line = match.end(), line + lines


def _count_lines(data: bytes) -> int:
    return data.count(b"\n") + len(_LONE_RETURN.findall(data))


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


def split_columns(
    chunks: Iterable[bytes], separator: str, line: int, width: int, notes: Notes
) -> Iterator[pa.Table]:
    """The unquoted cells of chunks of whole lines, the first of which has the number `line`.

    An empty line gives a row of empty cells, or a null if there is one column.
    """
    schema = pa.schema({str(index): pa.large_string() for index in range(width)})
    data = b""
    for chunk in chain(chunks, [b""]):
        data += chunk
        done = 0
        if width > 1 and not notes.lines and (size := _well_formed_size(data, separator)):
            with suppress(pa.ArrowInvalid):
                table, done = _split_by_arrow(pa.py_buffer(data)[:size], separator, schema), size
        if done:
            yield table
            line, data = line + _count_lines(data[:done]), data[done:]
        records = scan(data, separator, line=line, more=bool(chunk))
        done = yield from _split_records(records, schema, notes)
        line, data = line + _count_lines(data[:done]), data[done:]


def _well_formed_size(data: bytes, separator: str) -> int:
    """The number of bytes in the whole records at the start that Arrow reads as `scan` does."""
    if separator == " " or not separator.isascii() or data.startswith(codecs.BOM_UTF8):
        return 0
    if b'"' not in data:
        return len(data)
    mark = rf"\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^ "{mark}\r\n][^{mark}\r\n]*)?)'
    records = rf"\A(?:{cell}(?:{mark}{cell})*[\r\n])*"
    rest = pc.replace_substring_regex(pa.scalar(data, pa.large_binary()), records, "")
    return len(data) - rest.as_buffer().size


def _split_by_arrow(data: pa.Buffer, separator: str, schema: pa.Schema) -> pa.Table:
    return pyarrow.csv.read_csv(
        data,
        pyarrow.csv.ReadOptions(column_names=schema.names, block_size=data.size, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(column_types=schema),
    )


def _split_records(
    records: Iterator[Record], schema: pa.Schema, notes: Notes
) -> Generator[pa.Table, None, int]:
    """Returns the place where the last record ends."""
    end = 0
    while batch := list(islice(records, _BATCH_CELLS // len(schema) + 1)):
        if rows := list(_even_rows(batch, len(schema), notes)):
            yield pa.table(list(zip(*rows, strict=True)), schema=schema)
        end = batch[-1].end
    return end


def _even_rows(
    records: Iterable[Record], width: int, notes: Notes
) -> Iterator[Sequence[str | None]]:
    for record in records:
        if notes.lines and any(record.texts):
            notes.add(record)
            continue
        if width == 1 and record.cells == [""]:
            yield [None]
            continue
        cells = [unquote(cell) if '"' in cell else cell for cell in record.cells]
        if len(cells) != width:
            text = "".join(cells[width:] if len(cells) > width else cells)
            if text.strip():
                notes.add(record)
                continue
            cells = (cells + [""] * width)[:width]
        yield cells
