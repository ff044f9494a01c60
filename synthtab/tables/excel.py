"""Reading one sheet of a workbook as typed cells."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from synthtab.errors import SynthtabError, nearest_name
from synthtab.tables.dialect import Dialect, Table
from synthtab.tables.excel_errors import report_errors
from synthtab.tables.layout import (
    SAMPLE_ROWS,
    find_layout,
    find_margins,
    name_columns,
    skipped_rows,
    written_names,
)
from synthtab.tables.limits import WORKBOOK_INTEGER, Budget, check_width
from synthtab.tables.sampling import Sampler
from synthtab.tables.values import Piece, gather, join, spell


def read_excel(
    path: Path, sheet: str | None, header: bool | None, budget: Budget, strip: bool
) -> Table:
    sheet, rows, notices = _read_sheet(path, sheet)
    check_width(max(sum(cell != "" for cell in row) for row in rows[:SAMPLE_ROWS]))
    layout = find_layout(_texts(rows[:SAMPLE_ROWS]), header)
    top = rows[layout.top] if layout.header else [""] * len(rows[0])
    below = rows[layout.top + layout.header :]
    body, skipped = _data_rows(below, top, detect_labels=header is None and layout.header)
    used = [index for index, name in enumerate(top) if name != "" or _has_cells(body, index)]
    check_width(len(used))
    written = [spell(_value(top[i])) if not isinstance(top[i], str) else top[i] for i in used]
    names, renamed = name_columns(written)
    pieces = {
        name: _column([row[at] for row in body], strip)
        for name, at in zip(names, used, strict=True)
    }
    sampler = Sampler(budget)
    sampler.add(pieces, len(body), len(names))
    notices += layout.notices + renamed + skipped + report_errors(path, sheet) + sampler.finish()
    frame = pd.DataFrame({name: join(sampler.pieces(name)) for name in names})
    dialect = Dialect(
        header=layout.header,
        written_names=written_names(names, written) if layout.header else (),
        sheet=sheet,
    )
    return Table(frame, dialect, sampler.rows, notices)


def _read_sheet(path: Path, wanted: str | None) -> tuple[str, list[list[Any]], tuple[str, ...]]:
    """The sheet that was asked for, or else the first visible one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if wanted is not None and wanted not in book.sheet_names:
            raise SynthtabError(
                f"it has no sheet {wanted!r}. {nearest_name(wanted, book.sheet_names)}"
            )
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = map(book.get_sheet_by_name, visible if wanted is None else [wanted])
        chosen = None
        for sheet in sheets:
            if chosen is None or _size(sheet) > _size(chosen):
                chosen = sheet
            if _size(chosen) == (True, True, True):
                break
        rows = chosen.to_python(skip_empty_area=True) if chosen else []
    except CalamineError as error:
        raise SynthtabError(
            "it is damaged, locked with a password, or not an Excel workbook. "
            "Save it again as .xlsx, without a password."
        ) from error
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
