"""A database's columns with the pointers between its rows, before any cell is read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints
from synthtab.database.form import RemoteColumn
from synthtab.database.joining import NO_ROW
from synthtab.database.layout import Layout, Link
from synthtab.database.linked import Linked, LinkedTable
from synthtab.database.tables import RelatedTables, key_texts
from synthtab.schema import recast
from synthtab.schema.headers import named_columns


@dataclass(eq=False)
class Joined:
    """Everything is in the order of the DataFrames."""

    layout: Layout
    columns: dict[str, dict[str, pd.Series]]
    linked: Linked  # with pointers alone
    orphans: dict[str, Bools]
    moved: dict[str, dict[str, RemoteColumn]] = field(default_factory=dict)  # to hidden tables

    @classmethod
    def of(cls, tables: RelatedTables) -> Self:
        layout, columns, linked = tables.layout, {}, {}
        for name in layout.tables:
            frame = tables.frames[name].reset_index(drop=True)
            pointers = {link.name: tables.pointers(link) for link in layout.links_from(name)}
            columns[name], linked[name] = (
                named_columns(frame),
                LinkedTable(len(frame), {}, pointers),
            )
        return cls(layout, columns, linked, {k.name: tables.orphans(k) for k in layout.links})

    def unmatched(self, link: Link) -> Bools:
        """The orphans, and the rows with a key such as 0, which may be a lost parent's too."""
        is_unmatched = self.orphans[link.name].copy()
        rows = np.flatnonzero(self.linked[link.table].pointers[link.name] < 0)
        frame = self.frame(link.table, link.columns, rows)
        for name in frame:
            is_unmatched[rows] |= key_texts(frame, [name]).isin(NO_ROW).to_numpy()
        return is_unmatched

    def frame(
        self, table: str, names: Iterable[str] | None = None, rows: Ints | None = None
    ) -> pd.DataFrame:
        """Of those named columns that the table has."""
        given = self.columns[table]
        cells = {name: given[name] for name in (given if names is None else names) if name in given}
        if rows is None:
            return pd.DataFrame(cells, np.arange(self.linked[table].size), copy=False)
        cells = {name: recast.take(column, rows) for name, column in cells.items()}
        return pd.DataFrame(cells, np.arange(len(rows)), copy=False)


def foreign_columns(layout: Layout, table: str) -> Sequence[str]:
    """Those that hold another row's key. A late link cannot give a row its own key."""
    key = layout.tables[table].key
    names = (
        name
        for link in layout.links_from(table)
        for name in link.columns
        if link.role != "late" or name not in key
    )
    return list(dict.fromkeys(names))
