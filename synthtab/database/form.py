"""What a model file keeps of a table beside its schema, to write it as the user had it."""

from dataclasses import field
from typing import Self

import pandas as pd
import pyarrow as pa

from synthtab.core.records import stored
from synthtab.database.standins import StandIn
from synthtab.schema import Column
from synthtab.schema.headers import ColumnHeader
from synthtab.schema.storage import Storage
from synthtab.schema.texts import Texts, texts_of
from synthtab.schema.values import Values


@stored("RemoteColumn")
class RemoteColumn:
    """A column of the row at the end of some links."""

    via: tuple[str, ...]
    column: str


@stored("BorrowedColumn")
class BorrowedColumn:
    """A foreign key, or another column that repeats a cell of a row that it points to."""

    column: Column  # for its spelling
    sources: tuple[RemoteColumn, ...]  # the first that leads to a row gives the cell


@stored("CopiedColumn")
class CopiedColumn:
    storage: Storage
    texts: tuple[str | None, ...]

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        values, storage = Values.of(cells), Storage.of(cells)
        if storage.categories is not None:
            labels = tuple(values.raw.to_pylist())
            storage = Storage(storage.dtype, storage.types, storage.null, labels, storage.ordered)
        return cls(storage, tuple(raw_texts(values).to_pylist()))

    def to_series(self) -> pd.Series:
        return self.storage.to_series(texts_of(self.texts))


@stored("TableForm")
class TableForm:
    """Each column is in the table's schema, or else borrowed or a stand-in.

    An identifier that is also borrowed is invented only for the rows that point to nothing.
    """

    headers: dict[str, ColumnHeader] = field(default_factory=dict)  # none if the table is hidden
    levels: tuple[str | None, ...] = (None,)  # the names of the DataFrame's column index
    borrowed: dict[str, BorrowedColumn] = field(default_factory=dict)
    stand_ins: dict[str, StandIn] = field(default_factory=dict)
    copied: dict[str, CopiedColumn] = field(default_factory=dict)
    flags: dict[str, bool] = field(default_factory=dict)  # whether the identifier comes `again`
    clock: RemoteColumn | None = None  # a referred row's time, which orders the rows of a parent
    listed_by: str | None = None  # a link: the table has its rows as their targets go,
    is_listed_by_key: bool = False  # or as the keys of those do


def raw_texts(values: Values) -> Texts:
    """Each row's own text, or null."""
    return values.raw.take(pa.array(values.codes, mask=values.codes < 0))
