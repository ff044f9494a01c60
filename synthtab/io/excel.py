"""Reading one sheet of a workbook as typed cells."""

import datetime as dt
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.wording import counted
from synthtab.io import layout
from synthtab.io.dialect import Dialect, Table
from synthtab.io.layout import SAMPLE_ROWS, find_margins, skipped_rows
from synthtab.io.limits import WORKBOOK_INTEGER, ReadLimits, check_width
from synthtab.io.reservoir import Reservoir, joined
from synthtab.io.values import Piece, gather, spell

_ERROR = re.compile(rb"""<(?:\w+:)?c( [^>]*?\bt=["']e["'][^>]*)>""")
_NO_RESULT = re.compile(  # a formula whose result is empty text has the type "str"
    rb"""<c((?![^>]*"str") [^>]*)><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"""
)
_VALUELESS = {
    _ERROR: "with an error such as #DIV/0! or #N/A as blank{}.",
    _NO_RESULT: "with a formula but no saved result as blank{}. Save the workbook in Excel first.",
}


def read_excel(
    path: Path, sheet: str | None, header: bool | None, limits: ReadLimits, strip: bool
) -> Table:
    sheet, rows, notices = _read_sheet(path, sheet)
    check_width(max(sum(cell != "" for cell in row) for row in rows[:SAMPLE_ROWS]))
    found = layout.find_layout(_texts(rows[:SAMPLE_ROWS]), header)
    top = rows[found.top] if found.header else [""] * len(rows[0])
    below = rows[found.top + found.header :]
    body, skipped = _data_rows(below, top, detect_labels=header is None and found.header)
    used = [index for index, name in enumerate(top) if name != "" or _has_cells(body, index)]
    check_width(len(used))
    written = [top[i] if isinstance(top[i], str) else spell(_value(top[i])) for i in used]
    names, renamed = layout.name_columns(written)
    pieces = (_column([row[at] for row in body], strip) for at in used)
    reservoir = Reservoir(limits)
    reservoir.add(dict(enumerate(pieces)), len(body), names)
    notices += found.notices + renamed + skipped + _error_notices(path, sheet) + reservoir.finish()
    dialect = Dialect(
        header=found.header,
        written_names=layout.written_names(names, written) if found.header else (),
        sheet=sheet,
    )
    return reservoir.table(joined(names), dialect, notices)


def sheets_in_use(path: Path) -> dict[str, bool]:
    """For each sheet, whether it is visible and holds anything."""
    with _workbook(path) as (book, visible):
        return {
            name: name in visible and book.get_sheet_by_name(name).height > 0
            for name in book.sheet_names
        }


@contextmanager
def _workbook(path: Path) -> Iterator[tuple[Any, list[str]]]:
    """The workbook, and the names of its visible sheets."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        yield book, [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    except CalamineError as error:
        raise SynthtabError(
            "it is damaged, locked with a password, or not an Excel workbook. "
            "Save it again as .xlsx, without a password."
        ) from error


def _read_sheet(path: Path, wanted: str | None) -> tuple[str, list[list[Any]], tuple[str, ...]]:
    """The sheet that was asked for, or else the first visible one that holds a table."""
    with _workbook(path) as (book, visible):
        if wanted is not None and wanted not in book.sheet_names:
            raise SynthtabError(
                f"it has no sheet {wanted!r}. {nearest_name(wanted, book.sheet_names)}"
            )
        sheets = map(book.get_sheet_by_name, visible if wanted is None else [wanted])
        chosen = None
        for sheet in sheets:
            if chosen is None or _size(sheet) > _size(chosen):
                chosen = sheet
            if _size(chosen) == (True, True, True):
                break
        rows = chosen.to_python(skip_empty_area=True) if chosen else []
    if not chosen or not rows:
        raise SynthtabError("the sheet is empty. Choose one that holds a table with --sheet.")
    others = ", ".join(repr(name) for name in visible if name != chosen.name)
    notice = f"Read the sheet {chosen.name!r}. Use --sheet for another: {others}."
    return chosen.name, rows, (notice,) if others and wanted is None else ()


def _size(sheet: Any) -> tuple[bool, bool, bool]:
    """Ranks a table above a cover sheet with a few notes, and that above an empty one."""
    return sheet.height > 10, sheet.height > 1 and sheet.width > 1, sheet.height > 0


def _data_rows(
    rows: list[list[Any]], header: list[Any], detect_labels: bool
) -> tuple[list[list[Any]], tuple[str, ...]]:
    places = [at for at, row in enumerate(rows) if any(str(cell).strip() for cell in row)]
    filled = [rows[at] for at in places]
    if filled and sum(_has_cells([header, *filled], at) for at in range(len(header))) == 1:
        filled = rows[: places[-1] + 1]  # in one column, an empty row is a missing value
    worded = sum(isinstance(cell, str) and cell != "" for cell in header) > 1
    body = [row for row in filled if row != header] if worded else filled
    head, tail = _texts(body[:SAMPLE_ROWS]), _texts(body[-SAMPLE_ROWS:])
    kept, margins = find_margins(head, tail, detect_labels)
    return body[kept], skipped_rows(len(rows) - len(filled), len(filled) - len(body)) + margins


def _texts(rows: list[list[Any]]) -> list[list[str]]:
    return [[spell(_value(cell)) for cell in row] for row in rows]


def _has_cells(rows: Sequence[Sequence[Any]], index: int) -> bool:
    return any(str(row[index]).strip() for row in rows)


def _value(cell: Any, strip: bool = True) -> Any:
    if isinstance(cell, str):
        return (cell.strip() if strip else cell) if cell.strip() else None
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < WORKBOOK_INTEGER:
        return int(cell)
    return cell


def _column(cells: list[Any], strip: bool) -> Piece:
    values = [_value(cell, strip) for cell in cells]
    if dt.datetime in set(map(type, values)):  # among timestamps, a date is one at midnight
        values = [dt.datetime.combine(v, dt.time()) if type(v) is dt.date else v for v in values]
    return gather(values)


def _error_notices(path: Path, sheet: str) -> tuple[str, ...]:
    """Calamine gives a cell that holds no value as empty, so the sheet's XML is searched."""
    xml, notices = _sheet_xml(path, sheet), []
    for pattern, words in _VALUELESS.items():
        if cells := pattern.findall(xml):
            place = re.search(rb"\br=.([A-Z]+\d+)", cells[0])
            first = f", starting at {place[1].decode()}" if place else ""
            notices.append(f"Read {counted(len(cells), 'cell')} {words.format(first)}")
    return tuple(notices)


def _sheet_xml(path: Path, sheet: str) -> bytes:
    """Nothing for a workbook of another format that was merely named .xlsx."""
    try:
        with zipfile.ZipFile(path) as book:
            sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            entry = {each.get("name"): each for each in sheets}[sheet]
            link = next(value for key, value in entry.items() if key.endswith("}id"))
            links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
            part = {each.get("Id"): each.attrib["Target"] for each in links}[link]
            return book.read(part[1:] if part.startswith("/") else f"xl/{part}")
    except (zipfile.BadZipFile, KeyError, ElementTree.ParseError):
        return b""
