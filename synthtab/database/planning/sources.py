"""The cells of other tables that a row can be given: ancestors', referred rows' and siblings'."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from synthtab.core.cells import Cells, Ints, Measure
from synthtab.core.records import stored
from synthtab.database.layout import Layout, Link
from synthtab.database.linked import Linked, follow
from synthtab.database.schema import DatabaseSchema
from synthtab.rules import PARTS
from synthtab.rules.terms import applied

Digest = Literal["first", "last", "mean", "place", "left"]
Drawn = Mapping[str, Mapping[str, Measure]]
"""The columns of each table that exist by now."""


@stored("Source")
class Source:
    """A cell of the row at the end of some links, or a digest of the rows that this one owns.

    A row's `place` and how many are `left` count the rows of its owner, and need no column.
    """

    via: tuple[str, ...]
    table: str
    column: str = ""
    digest: Digest | None = None
    in_years: bool = False

    def cells(self, linked: Linked, layout: Layout, table: str) -> Cells:
        """For each row of `table`, where the links begin."""
        way = [layout.link(name) for name in self.via]
        cells = self._at_the_end(linked, layout, way[-1].parent).at(follow(linked, table, way))
        return Cells.of_numbers(PARTS["year"](cells.numbers)) if self.in_years else cells

    def _at_the_end(self, linked: Linked, layout: Layout, end: str) -> Cells:
        if self.digest is None:
            return linked[end].rows[self.column]
        up = list(layout.lineage(self.table))
        if self.digest in ("place", "left"):
            owners, rows = follow(linked, end, up[:1]), np.arange(linked[end].size)
            first, last = (each[owners] for each in _ends(owners, linked[up[0].parent].size + 1))
            counts = rows - first if self.digest == "place" else last - rows
            return Cells.of_numbers(np.where(owners < 0, np.nan, counts))
        owners = follow(linked, self.table, up[: [k.parent for k in up].index(end) + 1])
        cells, size = linked[self.table].rows[self.column], linked[end].size
        if self.digest != "mean":
            return cells.at(_ends(owners, size)[self.digest == "last"])
        counted = (owners >= 0) & ~np.isnan(cells.numbers)
        counts = np.bincount(owners[counted], minlength=size)
        sums = np.bincount(owners[counted], cells.numbers[counted], size)
        return Cells.of_numbers(sums / np.where(counts > 0, counts, np.nan))


Offer = tuple[str, Source, Measure]
"""A source, with its name and its measure."""


def offers(
    schema: DatabaseSchema, table: str, drawn: Drawn, picked: Sequence[Link], crowded: set[str]
) -> Iterator[Offer]:
    """`picked` are the table's links that may be followed. A `crowded` table's rows share owners.

    What an ancestor refers to is offered only if it is copied, since thresholds count no other. A
    hidden ancestor's columns go by their own names, as the user knows them.
    """
    layout = schema.layout
    yield from _referred(drawn, (), "", picked)
    lineage = list(layout.lineage(table))
    for depth, owner in enumerate(lineage, 1):
        via, ancestor = tuple(k.name for k in lineage[:depth]), owner.parent
        prefix = f"{ancestor}." * (ancestor in schema.source.tables)
        # The level of the rows has their number as its own count.
        for column in (name for name in drawn[ancestor] if name != applied("count", table)):
            measure = drawn[ancestor][column]
            yield prefix + column, Source(via, ancestor, column), measure
        links = layout.links_from(ancestor, "reference")
        copied = [link for link in links if layout.tables[link.parent].copied]
        yield from _referred(drawn, via, prefix, copied)
        counts: tuple[Digest, ...] = ("place", "left") if ancestor in crowded else ()
        for digest in counts:
            yield f"{digest}({ancestor})", Source(via, ancestor, digest=digest), "number"
        yield from _digests(layout, table, drawn, lineage[:depth], crowded)


def _referred(
    drawn: Drawn, via: tuple[str, ...], prefix: str, links: Sequence[Link]
) -> Iterator[Offer]:
    for link in links:
        for column, measure in drawn[link.parent].items():
            source = Source((*via, link.name), link.parent, column)
            yield f"{prefix}{link.column}.{column}", source, measure


def _digests(
    layout: Layout, table: str, drawn: Drawn, way: Sequence[Link], crowded: set[str]
) -> Iterator[Offer]:
    """Of the other tables below the ancestor at the end of the way.

    One that a lower ancestor owns too, or is, gives the subject's means alone.
    """
    via, ancestor, own_line = tuple(k.name for k in way), way[-1].parent, way[-1].table
    for other in (name for name in drawn if name != table):
        line = [other, *(link.parent for link in layout.lineage(other))]
        if ancestor not in line[1:] or (own_line in line and layout.owner(ancestor)):
            continue
        has_several = not crowded.isdisjoint(line[: line.index(ancestor)])
        for column, measure in drawn[other].items():
            name = f"{other}.{column}"
            if has_several and measure != "category":
                mean = Source(via, other, column, "mean")
                yield f"mean({name}) by {ancestor}", mean, measure
            if own_line not in line:
                last = Source(via, other, column, "last")
                yield f"last({name})" if has_several else name, last, measure
                if has_several and measure == "time":
                    yield f"first({name})", Source(via, other, column, "first"), measure


def _ends(owners: Ints, size: int) -> tuple[Ints, Ints]:
    """Each owner's first row and its last, or -1."""
    rows = np.flatnonzero(owners >= 0)
    first, last = np.full(size, -1), np.full(size, -1)
    first[owners[rows[::-1]]], last[owners[rows]] = rows[::-1], rows
    return first, last
