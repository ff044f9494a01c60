"""A table that was read, and how its file was written."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import pandas as pd
import pyarrow.compute as pc

from synthtab.core.records import stored
from synthtab.io.definition import TableDefinition

Side = Literal["left", "right"]
Append = Callable[[pd.DataFrame], None]
"""Adds a chunk to a file that is open for writing. Each has the same columns."""

PADDERS: dict[Side, Any] = {"right": pc.utf8_rpad, "left": pc.utf8_lpad}
SAMPLED = "Read all"  # begins the notice that a table was sampled
BARE_MISSING = ("", "NA", "NULL")
# A spreadsheet runs a cell that starts with = or @, or that has a sign but is no number.
FORMULA = r"^([=@].|[+-].*[^-\d.,%eE\p{Sc}]|[+-].*\d-)"


@stored("Padding")
class Padding:
    """A column whose short cells are filled up to `width` with spaces on one side."""

    column: str
    side: Side
    width: int


@stored("Enumeration")
class Enumeration:
    """A Polars Enum. With no `labels`, it has those that the model's column has."""

    labels: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()


@stored("Dialect")
class Dialect:
    """What makes a new file look like the one that was read. It holds no cell of the table."""

    extension: str = ".csv"
    header: bool = True
    written_names: tuple[tuple[str, str], ...] = ()  # (in the frame, in the file), if they differ

    encoding: str = "utf-8"  # utf-8-sig and utf-16 write a byte-order mark
    separator: str = ","
    separator_line: bool = False  # a first line such as sep=; tells Excel the separator
    space_after_separator: bool = False
    trailing_separators: int = 0
    line_end: str = "\n"
    quoted_header: bool = False
    quoted_columns: tuple[str, ...] = ()
    bare_missing: bool = False  # an empty cell or NA has no quotes even in a quoted column
    paddings: tuple[Padding, ...] = ()
    guards: tuple[tuple[str, str], ...] = ()  # (column, the tab or space put before a formula)
    guards_known: bool = True  # if not, any column may have had one

    sheet: str | None = None
    arrow_schema: str | None = None  # base64 of Arrow's own serialisation: names and types only
    index: tuple[tuple[str, str | None], ...] = ()  # (name in the file, name in a pandas index)
    suffix: str | None = None  # of a table in a folder: how its file's name ends, such as .csv.gz
    definition: TableDefinition | None = None  # of a table in a SQL database

    container: str | None = None  # what Python gets, such as polars.DataFrame; None for pandas
    nan_columns: tuple[str, ...] = ()  # whose blanks are mostly NaN, and not null
    enums: dict[str, Enumeration] = field(default_factory=dict)

    def public(self) -> Self:
        """Without what a single real cell can determine and so reveal, such as padding."""
        enums = dict.fromkeys(self.enums, Enumeration())
        return replace(
            self, paddings=(), guards=(), guards_known=False, nan_columns=(), enums=enums
        )

    def header_cells(self, columns: pd.Index) -> list[str]:
        written = dict(self.written_names)
        return [written.get(name, name) for name in map(str, columns)]


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame  # every row, or a random sample if the table is large
    dialect: Dialect
    rows: int  # the rows of data in the whole file
    notices: tuple[str, ...] = ()
    runs: Callable[[], Iterable[pd.DataFrame]] = tuple  # all its rows, if they went to a spool

    @property
    def is_sample(self) -> bool:
        return self.rows > len(self.frame)

    @property
    def sampling(self) -> str | None:
        """The notice that rows were left out for lack of room."""
        return next((notice for notice in self.notices if notice.startswith(SAMPLED)), None)
