"""A database with its spelling taken off: cells, and row numbers in place of keys."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from synthtab.core.cells import Bools, Cells, Ints
from synthtab.database.layout import Layout, Link
from synthtab.relational import Hierarchy, Nesting


@dataclass(eq=False)
class LinkedTable:
    size: int
    rows: dict[str, Cells] = field(default_factory=dict)  # the modelled columns
    pointers: dict[str, Ints] = field(default_factory=dict)  # by link: the parent's row, or -1
    source: Ints | None = None  # of parsed rows: the place of each in its DataFrame
    orphans: dict[str, Bools] = field(default_factory=dict)  # of real rows: a -1 that is no blank

    def has(self, names: Iterable[str]) -> bool:
        """Whether it has all these columns and links."""
        return all(name in self.rows or name in self.pointers for name in names)


Linked = dict[str, LinkedTable]
"""Real or synthetic. While it is being drawn, it lacks some tables, columns and links.

Rows are in history order: as their owners go, then as time does, and last those with no owner.
"""


def follow(linked: Linked, table: str, links: Iterable[Link]) -> Ints:
    """For each row of the table, the row at the end of these links, or -1."""
    rows = np.arange(linked[table].size)
    for link in links:
        rows = np.append(linked[link.table].pointers[link.name], -1)[rows]
    return rows


def subjects_of(linked: Linked, layout: Layout, table: str) -> Ints:
    """Each row's subject. A row with no owner is one itself, with a number past the root's."""
    owner = layout.owner(table)
    if owner is None:
        return np.arange(linked[table].size)
    above, pointers = subjects_of(linked, layout, owner.parent), linked[table].pointers[owner.name]
    own = above.max(initial=-1) + np.cumsum(pointers < 0)
    return np.where(pointers < 0, own, np.append(above, -1)[pointers])


def ancestry(linked: Linked, layout: Layout, table: str) -> list[Ints]:
    """Each row's unit at each level of its table's hierarchy, above that of the rows."""
    lineage = list(layout.lineage(table))
    if not lineage:
        return []
    subjects, pointers = subjects_of(linked, layout, table), follow(linked, table, lineage[:1])
    parents = np.where(pointers < 0, pointers.max(initial=-1) + np.cumsum(pointers < 0), pointers)
    return [subjects, parents][: len(lineage)]


def nesting_of(
    linked: Linked, layout: Layout, table: str, hierarchy: Hierarchy | None = None
) -> Nesting:
    """The rows are in history order already. In a `hierarchy` of one level, each stands alone."""
    rows = np.arange(linked[table].size)
    above = [] if hierarchy and len(hierarchy.levels) == 1 else ancestry(linked, layout, table)
    changes = np.diff(np.stack([*above, rows]), prepend=-1) != 0
    return Nesting(rows, changes.argmax(0))


def is_drawn(linked: Linked, links: Iterable[Link]) -> bool:
    return all(link.table in linked and link.name in linked[link.table].pointers for link in links)


def fill_implied(linked: Linked, layout: Layout) -> None:
    """Add the pointers of each implied link whose way is drawn by now."""
    for table in layout.tables:
        for link in layout.links_from(table, "implied"):
            way = [layout.link(name) for name in link.via]
            if way and is_drawn(linked, way) and link.name not in linked[table].pointers:
                linked[table].pointers[link.name] = follow(linked, table, way)
