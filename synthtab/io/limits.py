"""The largest tables that are read and written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Bools
from synthtab.core.errors import SynthtabError
from synthtab.io.dialect import Table
from synthtab.io.spool import Spool
from synthtab.io.subjects import SubjectKey

MOST_COLUMNS = 2_000
MOST_ROWS = 1_100_000  # a table beyond any of these three is sampled
MOST_CELLS = 25_000_000
MOST_TEXT_BYTES = 600_000_000
CHUNK_BYTES = 8_000_000

LONGEST_CELL = 1_000_000
LONGEST_LINE_MB = 200
WORKBOOK_ROWS = 1_048_575  # Excel's own limits, less a row for the header
WORKBOOK_CELL = 32_767
WORKBOOK_INTEGER = 10**15  # Excel keeps fifteen digits


@dataclass(frozen=True)
class Room:
    """What the tables of a database may hold together."""

    most_rows: int = MOST_ROWS
    most_cells: int = MOST_CELLS
    most_text_bytes: int = MOST_TEXT_BYTES

    def times(self, factor: int) -> "Room":
        return Room(*(factor * most for most in vars(self).values()))

    def load(self, table: Table) -> float:
        """The share of it that the whole table would take."""
        frame = table.frame
        sizes = len(frame), frame.size, frame.memory_usage(index=False, deep=True).sum()
        taken = max(size / most for size, most in zip(sizes, vars(self).values(), strict=True))
        return float(max(taken, table.is_sample) * table.rows / max(len(frame), 1))


@dataclass(frozen=True)
class RowFilter:
    columns: tuple[str, ...]
    test: Callable[[Sequence[pd.Series]], Bools]  # which rows of a chunk of them to keep


@dataclass(frozen=True)
class ReadLimits:
    """How much of a table is kept, and how much of its file is worked on at a time."""

    rows: int
    cells: int
    text_bytes: int
    chunk_bytes: int
    key: SubjectKey | None = None  # of the subjects that a sample keeps whole
    keep: RowFilter | None = None
    spool: Spool | None = None  # which takes every row, in place of a sample


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise SynthtabError(
            f"it has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Keep the columns that you need."
        )


def check_cells(column: str | int, cells: pa.Array) -> None:
    if (pc.max(pc.binary_length(cells)).as_py() or 0) <= LONGEST_CELL:
        return
    longest = pc.max(pc.utf8_length(cells)).as_py()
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
