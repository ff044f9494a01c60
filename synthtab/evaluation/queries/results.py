"""The results of queries, side by side. Field names are JSON keys.

Unlike the other results, these may hold a real cell, as they are whatever the user asked for.
"""

from dataclasses import dataclass
from typing import Literal

Numbers = tuple[float | None, ...]


@dataclass(frozen=True)
class QueryRow:
    key: tuple[str | None, ...]
    real: Numbers | None  # None where that side has no such row
    synthetic: Numbers | None
    marked: tuple[bool, ...]  # the numbers that differ

    @property
    def differs(self) -> bool:
        return self.real is None or self.synthetic is None or any(self.marked)


@dataclass(frozen=True)
class QueryResult:
    title: str
    sql: str
    keys: tuple[str, ...] = ()  # the columns that rows are matched by
    numbers: tuple[str, ...] = ()
    rows: tuple[QueryRow, ...] = ()  # the first of them
    compared: int = 0
    differing: int = 0
    withheld: int = 0  # rows that name an identifier or a rare label
    error: str | None = None  # why it did not run on the copy


@dataclass(frozen=True)
class Queries:
    results: tuple[QueryResult, ...]
    real_rows: int
    synthetic_rows: int
    thinned: Literal["real", "synthetic"] | None  # the side that was cut to the other's size
