"""The largest tables that are read and written."""

import pyarrow as pa
import pyarrow.compute as pc

from synthtab.errors import SynthtabError

MOST_COLUMNS = 2_000
LONGEST_CELL = 1_000_000
WORKBOOK_ROWS = 1_048_575  # Excel's own limits, less a row for the header
WORKBOOK_CELL = 32_767
WORKBOOK_INTEGER = 10**15  # Excel keeps fifteen digits


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise SynthtabError(
            f"it has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Keep the columns that you need."
        )


def check_cells(column: str | int, cells: pa.ChunkedArray) -> None:
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return
    longest = pc.max(pc.utf8_length(cells)).as_py() or 0
    if longest > LONGEST_CELL:
        raise SynthtabError(
            f"a cell of column {column!r} has {longest:,} characters, and the limit is "
            f"{LONGEST_CELL:,}. Shorten it or remove the column."
        )


def check_workbook_rows(rows: int) -> None:
    if rows > WORKBOOK_ROWS:
        raise SynthtabError(
            f"Excel holds at most {WORKBOOK_ROWS:,} rows below a header. "
            "Ask for fewer rows, or write a .csv or .parquet file."
        )
