"""A database with its spelling taken off: cells, and row numbers in place of keys."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from synthtab.core.cells import Cells, Ints
from synthtab.database.layout import Layout, Link


@dataclass(eq=False)
class LinkedTable:
    size: int
    rows: dict[str, Cells] = field(default_factory=dict)  # the modelled columns
    pointers: dict[str, Ints] = field(default_factory=dict)  # by link: the parent's row, or -1


Linked = dict[str, LinkedTable]
"""Real or synthetic. While it is being drawn, it lacks some tables, columns and links."""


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
