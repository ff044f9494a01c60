"""Sets of columns and links in which no two rows of a table agree."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Ints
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
        links = {n: table.pointers[n] for n in self.parts if n in table.pointers}
        rows = {n: Cells.of_numbers(np.where(to < 0, np.nan, to)) for n, to in links.items()}
        return marks_of([(table.rows | rows)[part] for part in self.parts], table.size)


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
