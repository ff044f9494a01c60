"""Excel workbooks: one sheet of typed cells."""

import datetime as dt
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from synthtab.errors import SynthtabError, nearest_name
from synthtab.tables.dialect import Dialect, Table
from synthtab.tables.layout import (
    SAMPLE_ROWS,
    find_layout,
    name_columns,
    skipped_rows,
    written_names,
)
from synthtab.tables.limits import WORKBOOK_CELL, check_width, check_workbook_rows
from synthtab.tables.values import gather, join, spell, to_python

_EXACT = 10**15  # Excel keeps fifteen digits
_NUMBER_FORMATS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}


def read_excel(path: Path, sheet: str | None, header: bool | None) -> Table:
    sheet, rows, notices = _read_sheet(path, sheet)
    check_width(max(sum(cell != "" for cell in row) for row in rows[:SAMPLE_ROWS]))
    sample = [[spell(_value(cell)).strip() for cell in row] for row in rows[:SAMPLE_ROWS]]
    layout = find_layout(sample, header)
    top = rows[layout.top] if layout.header else [""] * len(rows[0])
    below = rows[layout.top + layout.header :]
    filled = [row for row in below if any(str(cell).strip() for cell in row)]
    body = [row for row in filled if row != top or not any(isinstance(c, str) for c in top)]
    used = [index for index, name in enumerate(top) if name != "" or _has_cells(body, index)]
    check_width(len(used))
    written = [spell(_value(top[i])) if not isinstance(top[i], str) else top[i] for i in used]
    names, renamed = name_columns(written)
    columns = {
        name: _column(name, [row[index] for row in body])
        for name, index in zip(names, used, strict=True)
    }
    dialect = Dialect(
        header=layout.header,
        written_names=written_names(names, written) if layout.header else (),
        sheet=sheet,
    )
    skipped = skipped_rows(len(below) - len(filled), len(filled) - len(body))
    return Table(pd.DataFrame(columns), dialect, notices + layout.notices + renamed + skipped)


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


def _has_cells(rows: Sequence[Sequence[Any]], index: int) -> bool:
    return any(str(row[index]).strip() for row in rows)


def _value(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell.strip() or None
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT:
        return int(cell)
    return cell


def _column(name: str, cells: list[Any]) -> pd.Series:
    values = [_value(cell) for cell in cells]
    if dt.datetime in set(map(type, values)):  # among timestamps, a date is one at midnight
        values = [dt.datetime.combine(v, dt.time()) if type(v) is dt.date else v for v in values]
    return join(name, [gather(values)])


def write_excel(chunks: Iterable[pd.DataFrame], path: Path, dialect: Dialect) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        book.set_properties({"created": dt.datetime(2000, 1, 1)})  # the same bytes on any day
        sheet = _Sheet(book, dialect.sheet)
        rows = 0
        for number, chunk in enumerate(chunks):
            rows += len(chunk)
            check_workbook_rows(rows)
            if number == 0:
                sheet.fit_columns(chunk)
                if dialect.header:
                    sheet.append(dialect.header_cells(chunk.columns))
            for row in zip(*(to_python(series) for _, series in chunk.items()), strict=True):
                sheet.append(row)


class _Sheet:
    def __init__(self, book: Any, name: str | None) -> None:
        valid = name and len(name) <= 31 and set(name).isdisjoint("[]:*?/\\")
        self._sheet = book.add_worksheet(name if valid else None)
        self._formats = {
            kind: book.add_format({"num_format": code}) for kind, code in _NUMBER_FORMATS.items()
        }
        self._row = 0

    def fit_columns(self, chunk: pd.DataFrame) -> None:
        """Excel shows a date in too narrow a column as ####."""
        for index, (name, series) in enumerate(chunk.head(100).items()):
            longest = max(len(spell(value)) for value in [name, *to_python(series)])
            self._sheet.set_column(index, index, min(max(longest + 2, 9), 40))

    def append(self, values: Iterable[Any]) -> None:
        for column, value in enumerate(values):
            if isinstance(value, str):
                self._write_text(column, value)
            elif isinstance(value, bool):
                self._sheet.write_boolean(self._row, column, value)
            elif _is_exact_number(value):
                self._sheet.write_number(self._row, column, value)
            elif kind := _time_kind(value):
                self._sheet.write_datetime(self._row, column, value, self._formats[kind])
            else:
                self._write_text(column, spell(value))
        self._row += 1

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > WORKBOOK_CELL:
            raise SynthtabError(
                f"A cell of column {column + 1} has {len(text):,} characters, and Excel holds "
                f"{WORKBOOK_CELL:,}. Write a .csv or .parquet file."
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would pass this through as the XML of rich text.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:])
        elif text:
            self._sheet.write_string(self._row, column, text)


def _is_exact_number(value: Any) -> bool:
    if isinstance(value, Decimal):
        return value.is_finite() and len(value.normalize().as_tuple().digits) <= 15
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and abs(value) < _EXACT


def _time_kind(value: Any) -> type | None:
    """Excel has no time zones, no negative durations, and no sound dates before March 1900."""
    if getattr(value, "tzinfo", None):
        return None
    if isinstance(value, dt.date) and (value.year, value.month) < (1900, 3):
        return None
    if isinstance(value, dt.timedelta) and value < dt.timedelta():
        return None
    return next((kind for kind in _NUMBER_FORMATS if isinstance(value, kind)), None)
