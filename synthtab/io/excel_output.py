"""Writing a workbook. What Excel cannot hold exactly is written as text."""

import datetime as dt
import io
import math
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from synthtab.core.errors import SynthtabError
from synthtab.io.dialect import Append, Dialect
from synthtab.io.limits import WORKBOOK_CELL, WORKBOOK_INTEGER, check_workbook_rows
from synthtab.io.values import spell, to_python

_NUMBER_FORMATS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}


@contextmanager
def workbook_writer(path: Path) -> Iterator[Callable[[Dialect], Append]]:
    """Yields a function that adds a sheet. Sheets may then be written in turns."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    # After a failure XlsxWriter leaves its archive open, and the archive writes once more when it
    # is released. So it is kept in memory, and released here.
    with io.BytesIO() as archive:
        try:
            with Workbook(archive, options) as book:
                book.set_properties({"created": dt.datetime(2000, 1, 1)})  # for the same bytes
                yield lambda dialect: _Sheet(book, dialect).append
        except FileCreateError as error:
            (cause,) = error.args
            traceback.clear_frames(cause.__traceback__)
            raise cause from None
        path.write_bytes(archive.getvalue())


def is_sheet_name(name: str) -> bool:
    return 0 < len(name) <= 31 and set(name).isdisjoint("[]:*?/\\") and name == name.strip("'")


class _Sheet:
    def __init__(self, book: Any, dialect: Dialect) -> None:
        self._dialect = dialect
        self._sheet = book.add_worksheet(
            dialect.sheet if is_sheet_name(dialect.sheet or "") else None
        )
        self._formats = {
            (kind, bool(fraction)): book.add_format({"num_format": code + fraction})
            for fraction in ("", ".000")
            for kind, code in _NUMBER_FORMATS.items()
        }
        self._row = 0

    def append(self, chunk: pd.DataFrame) -> None:
        if self._row == 0:
            self._fit_columns(chunk)
            if self._dialect.header:
                self._write_row(self._dialect.header_cells(chunk.columns))
        check_workbook_rows(self._row - self._dialect.header + len(chunk))
        for row in zip(*(to_python(series) for _, series in chunk.items()), strict=True):
            self._write_row(row)

    def _fit_columns(self, chunk: pd.DataFrame) -> None:
        """Excel shows a date in too narrow a column as ####."""
        for index, (name, series) in enumerate(chunk.head(100).items()):
            longest = max(len(spell(value)) for value in [name, *to_python(series)])
            self._sheet.set_column(index, index, min(max(longest + 2, 9), 40))

    def _write_row(self, values: Iterable[Any]) -> None:
        for column, value in enumerate(values):
            if isinstance(value, str):
                self._write_text(column, value)
            elif isinstance(value, bool):
                self._sheet.write_boolean(self._row, column, value)
            elif _is_exact_number(value):
                self._sheet.write_number(self._row, column, value)
            elif kind := _time_kind(value):
                shown = self._formats[kind, _nanoseconds(value) > 0]
                self._sheet.write_datetime(self._row, column, value, shown)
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
    return isinstance(value, int) and abs(value) < WORKBOOK_INTEGER


def _nanoseconds(value: Any) -> int:
    """The fraction of a second in a time or a duration."""
    plural = "s" * isinstance(value, dt.timedelta)
    micros, nanos = (getattr(value, f"{unit}second{plural}", 0) for unit in ("micro", "nano"))
    return 1000 * micros + nanos


def _time_kind(value: Any) -> type | None:
    """Excel has no zones, microseconds, negative durations, or sound dates before March 1900."""
    if getattr(value, "tzinfo", None) or _nanoseconds(value) % 10**6:
        return None
    if isinstance(value, dt.date) and (value.year, value.month) < (1900, 3):
        return None
    if isinstance(value, dt.timedelta) and value < dt.timedelta():
        return None
    return next((kind for kind in _NUMBER_FORMATS if isinstance(value, kind)), None)
