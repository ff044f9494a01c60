"""The columns of a table that might move to a hidden one."""

from collections.abc import Iterable

import numpy as np

from synthtab.core.cells import Ints
from synthtab.database.borrowing import repeated_columns
from synthtab.database.columns import TableColumns, keys_of
from synthtab.database.joined import Joined
from synthtab.database.layout import Link
from synthtab.database.linked import subjects_of
from synthtab.database.options import DatabaseOptions
from synthtab.database.ordering import traits_of
from synthtab.relational.finding.evidence import Trait
from synthtab.schema import Overrides


class Candidates:
    """A reference is one trait, under its first column's name, and moves with all its columns.

    A key stays, and so does a column with one value, or one that repeats another table's.
    """

    def __init__(self, joined: Joined, table: str, options: DatabaseOptions) -> None:
        layout, asked = joined.layout, options.tables.get(table, Overrides())
        owners = subjects_of(joined.linked, layout, table)[:, None]
        schema = TableColumns(joined, table, asked, options, owners, {}).schema
        frame, links = joined.frame(table), layout.links_from(table)
        self.references: dict[str, Link] = {
            link.columns[0]: link
            for link in layout.links_from(table, "reference")
            if all(set(link.columns).isdisjoint(other.columns) for other in links if other != link)
        }
        traits = traits_of(schema, schema.parse(frame), frame)
        keys = [key[0] for key in keys_of(layout, table) if len(key) == 1]
        fixed = {*keys, *repeated_columns(joined, table, [each.name for each in traits])}
        pointers = joined.linked[table].pointers
        traits += [_reference(name, pointers[link.name]) for name, link in self.references.items()]
        self.traits = {t.name: t for t in traits if t.name not in fixed and np.ptp(t.codes)}

    def columns(self, names: Iterable[str]) -> tuple[str, ...]:
        links = self.references
        return tuple(
            c for name in names for c in (links[name].columns if name in links else [name])
        )


def _reference(name: str, pointers: Ints) -> Trait:
    return Trait(name, "category", pointers, lambda: np.full(len(pointers), np.nan))
