"""Sets of columns and links in which no two rows of a table agree."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Ints, Rows
from synthtab.core.records import stored
from synthtab.database.linked import LinkedTable
from synthtab.database.schema import DatabaseSchema
from synthtab.rules.distinct import marks_of


@stored("Unique")
class Unique:
    """As in SQL, a row with a blank in it agrees with no other."""

    parts: tuple[str, ...]  # the names of modelled columns and of links

    def scopes(self, table: LinkedTable, pending: Collection[str]) -> Ints | None:
        """For each row, a code for the other parts. None unless the pending ones come last."""
        others = [part for part in self.parts if part not in pending]
        if len(others) == len(self.parts) or not table.has(others):
            return None
        marks, is_blank = Unique(tuple(others)).marks(table)
        return np.where(is_blank, table.size + np.arange(table.size), pd.factorize(marks)[0])

    def marks(self, table: LinkedTable) -> tuple[Ints, Bools]:
        return marks_of([_cells(table, part, slice(None)) for part in self.parts], table.size)


class Taken:
    """The values of a unique set that earlier blocks and batches hold."""

    def __init__(self, unique: Unique, marks: Ints) -> None:
        self.unique, self._marks = unique, pd.Index(marks).unique()
        self.refused = set[int]()  # the rows that have tried for one of them

    def allows(self, table: LinkedTable, rows: Ints, tried: Rows) -> Bools:
        """Whether each of these rows may have the cells that it has `tried`, beside its others."""
        if self._marks.empty:
            return np.ones(len(rows), bool)
        parts = [tried[n] if n in tried else _cells(table, n, rows) for n in self.unique.parts]
        marks, is_blank = marks_of(parts, len(rows))
        is_free: Bools = is_blank | (self._marks.get_indexer(marks) < 0)
        self.refused.update(rows[~is_free].tolist())
        return is_free


def _cells(table: LinkedTable, part: str, rows: Ints | slice) -> Cells:
    if part not in table.pointers:
        return table.rows[part][rows]
    pointers = table.pointers[part][rows]
    return Cells.of_numbers(np.where(pointers < 0, np.nan, pointers))


def uniques_of(schema: DatabaseSchema, table: str, labelled: Mapping[str, str]) -> list[Unique]:
    """`labelled` has the column of each link that is drawn as a label."""
    found = (tuple(labelled.get(part, part) for part in each) for each in _sets(schema, table))
    return [Unique(parts) for parts in dict.fromkeys(found)]


def _sets(schema: DatabaseSchema, table: str) -> Iterator[list[str]]:
    """One with an invented column is left to the writer."""
    layout, own = schema.layout, schema.schemas[table]
    links = sorted(layout.links_from(table), key=lambda k: (k.role == "implied", -len(k.columns)))
    for columns in (layout.tables[table].key, *layout.tables[table].unique):
        parts, rest = [], set(columns)
        for link in links:
            if set(columns) >= set(link.columns) and rest.intersection(link.columns):
                parts.append(link.name)
                rest.difference_update(link.columns)
        if columns and rest <= set(own.measures):
            yield sorted([*parts, *rest])
    yield from ([link.name] for link in links if link.one_to_one)
    if (owner := layout.owner(table)) and own.hierarchy:
        names = (name for name in own.hierarchy.levels[-1].unique if name in own.measures)
        yield from (sorted([owner.name, name]) for name in names)
