"""Finding the columns that are written from other rows: foreign keys, and copied identifiers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from typing import get_args

import numpy as np

from synthtab.core.cells import Ints
from synthtab.database.form import BorrowedColumn, RemoteColumn
from synthtab.database.joined import Joined, foreign_columns
from synthtab.database.joining import NO_ROW
from synthtab.database.layout import Layout, Link, Role
from synthtab.database.linked import follow
from synthtab.database.tables import key_texts
from synthtab.identifiers.detection.evidence import codes_of, subsample
from synthtab.schema import Column, Schema
from synthtab.schema.headers import ColumnHeader
from synthtab.schema.kinds.category import Category
from synthtab.schema.storage import Storage
from synthtab.schema.values import Values

_ROWS = 1000  # that are compared
_AGREEING = 0.8
_DISTINCT = 0.5  # of a table's rows, for a column of labels to name them


def foreign_keys(joined: Joined, table: str) -> dict[str, BorrowedColumn]:
    links = sorted(joined.layout.links_from(table), key=lambda k: get_args(Role).index(k.role))
    borrowed = {}
    for name in foreign_columns(joined.layout, table):
        holding = [link for link in links if name in link.columns]
        holding = [link for link in holding if link.role != "late"] or holding[:1]
        sources = [RemoteColumn((k.name,), k.keys[k.columns.index(name)]) for k in holding]
        reason = f"it points to {holding[0].parent!r}"
        column = spelling(joined, table, name, reason)
        column = replace(column, blank=_no_row(joined, holding[0], name) or column.blank)
        borrowed[name] = BorrowedColumn(column, tuple(sources))
    for name, source in joined.moved.get(table, {}).items():
        reason = f"its rows share it, in {joined.layout.link(source.via[-1]).parent!r}"
        borrowed[name] = BorrowedColumn(spelling(joined, table, name, reason), (source,))
    return borrowed


def copied_identifiers(
    joined: Joined, table: str, names: list[str], schemas: Mapping[str, Schema]
) -> dict[str, BorrowedColumn]:
    """Those of these columns that repeat what names an ancestor, or a row that is referred to."""
    borrowed = {}
    naming = cache(lambda parent: list(_naming(joined, parent, schemas)))
    for name, source in repeated_columns(joined, table, names, naming).items():
        reason = f"it repeats {source.column!r} of {joined.layout.link(source.via[-1]).parent!r}"
        borrowed[name] = BorrowedColumn(spelling(joined, table, name, reason), (source,))
    return borrowed


def repeated_columns(
    joined: Joined, table: str, names: list[str], among: Callable[[str], list[str]] | None = None
) -> dict[str, RemoteColumn]:
    """The columns that mostly hold another table's cell. `among` gives that table's to try."""
    found: dict[str, RemoteColumn] = {}
    for way in _ways(joined.layout, table):
        parent, targets = way[-1].parent, follow(joined.linked, table, way)
        rows = subsample(np.flatnonzero(targets >= 0), _ROWS)
        tried = among(parent) if among else list(joined.columns[parent])
        theirs = _texts(joined, parent, tried, targets[rows])
        own = _texts(joined, table, [name for name in names if theirs and name not in found], rows)
        for (name, texts), (column, others) in product(own.items(), theirs.items()):
            agreeing = texts[(texts != "") & (texts == others)]
            filled = max(np.count_nonzero(texts != ""), np.count_nonzero(others != ""))
            if len(agreeing) > _AGREEING * filled and (name == column or len(set(agreeing)) > 2):
                found.setdefault(name, RemoteColumn(tuple(link.name for link in way), column))
    return found


def spelling(joined: Joined, table: str, name: str, reason: str) -> Column:
    """A column's dtype and its blank, and none of its values."""
    cells = joined.columns[table][name]
    storage = Storage.of(cells)
    if storage.categories is not None:
        storage = replace(storage, ordered=False)
    return Column(
        name, ColumnHeader.of(name), reason, Category(), storage, Values.of(cells).blank()
    )


def _no_row(joined: Joined, link: Link, name: str) -> str | None:
    """The key, such as 0, that most rows have if they point to nothing."""
    rows = np.flatnonzero(joined.linked[link.table].pointers[link.name] < 0)
    rows = rows[~joined.orphans[link.name][rows]]
    counts = key_texts(joined.frame(link.table, [name], rows), [name]).value_counts()
    return next((key for key in NO_ROW if 2 * counts.get(key, 0) > len(rows)), None)


def _ways(layout: Layout, table: str) -> Iterator[list[Link]]:
    """To each row that this one or an ancestor points to, and to their owners; nearest first."""
    lineage = list(layout.lineage(table))
    for depth, above in enumerate([table, *(link.parent for link in lineage)]):
        for link in layout.links_from(above, "owner", "reference"):
            owners = list(layout.lineage(link.parent)) if link.role == "reference" else []
            for steps in range(len(owners) + 1):
                yield [*lineage[:depth], link, *owners[:steps]]


def _naming(joined: Joined, table: str, schemas: Mapping[str, Schema]) -> Iterator[str]:
    """Its identifiers, and the labels that mostly differ from row to row."""
    for column in schemas[table].columns if table in schemas else ():
        if column.measure == "category":
            codes = codes_of(column.texts(joined.columns[table][column.name]))
            if codes.max(initial=-1) + 1 > _DISTINCT * len(codes):
                yield column.name
        elif column.identifier and not column.dropped:
            yield column.name


def _texts(joined: Joined, table: str, names: list[str], rows: Ints) -> dict[str, np.ndarray]:
    frame = joined.frame(table, names, rows)
    return {name: Values.of(frame[name]).stripped().to_numpy(object) for name in frame}
