"""Rows beside the rows that they point to, and with digests of the rows that they own."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Ints
from synthtab.database.layout import Link
from synthtab.evaluation.database.databases import Databases, Seen, View
from synthtab.evaluation.fidelity.detection import detectable
from synthtab.evaluation.relational import views
from synthtab.evaluation.relational.detection import with_rare_hidden

MOST_COLUMNS = 24  # of each table
MOST_REFERRED = 8  # the same, of a copied table


def own(databases: Databases, table: str, rows: Ints, most: int = MOST_COLUMNS) -> View:
    """A row of -1 is blank."""
    study = databases.studies[table]
    names = (
        detectable(study) if len(study.real) and not databases.is_copied(table) else study.shared
    )
    return columns(databases, table, rows, names[:most])


def columns(databases: Databases, table: str, rows: Ints, names: Sequence[str]) -> View:
    study, cells = databases.studies[table], databases.samples[table].rows
    return {
        f"{table}.{name}": Seen(
            cells[name].at(rows), table, study.measures[name], name in study.quasi
        )
        for name in names
    }


def described(databases: Databases, table: str, rows: Ints, most: int = MOST_COLUMNS) -> View:
    """The rows' own cells, and those of the copied rows that they point to."""
    view = own(databases, table, rows, most)
    for link in databases.copied_links(table):
        view |= referred(databases, link, rows) if link.role != "late" else {}
    return view


def referred(databases: Databases, link: Link, rows: Ints) -> View:
    """The rows that these point to. A table may be pointed to twice, so the link names them."""
    targets = np.append(databases.pointers(link), -1)[rows]
    most = MOST_REFERRED if databases.is_copied(link.parent) else MOST_COLUMNS
    theirs = described(databases, link.parent, targets, most)
    if link.role == "owner":
        return theirs | above(databases, link.parent, targets)
    return {
        f"{link.name} → {name.removeprefix(f'{link.parent}.')}": seen
        for name, seen in list(theirs.items())[: 2 * most]
    }


def above(databases: Databases, table: str, rows: Ints) -> View:
    """All the rows' ancestors."""
    owner = databases.layout.owner(table)
    return referred(databases, owner, rows) if owner else {}


def counts(databases: Databases, table: str, rows: Ints, child: str) -> View:
    parents = databases.ancestors(child, table)
    numbers = np.bincount(parents[parents >= 0], minlength=len(databases.side[table]))[rows]
    return {f"number of {child}": Seen(Cells.of_numbers(numbers), child)}


def digests(
    databases: Databases, table: str, rows: Ints, child: str, *, sturdy: bool = False
) -> View:
    """Of all that each row owns in a table below it. `sturdy` is as for a history's digest."""
    places = np.full(len(databases.side[table]) + 1, -1)
    places[rows] = np.arange(len(rows))
    units = places[databases.ancestors(child, table)]
    below = np.flatnonzero(units >= 0)
    view, study = counts(databases, table, rows, child), databases.studies[child]
    if not (len(below) and len(study.real)):
        return view
    histories = databases.histories(child, below, units[below])
    names = detectable(study)[:MOST_COLUMNS]
    # An attacker may well go by a rare label, but a detector would only learn that it was hidden.
    histories = histories if sturdy else with_rare_hidden(histories, names)
    found = np.full(len(rows), -1)
    found[units[below][histories.nesting.firsts(0)]] = np.arange(len(histories.nesting.firsts(0)))
    for aspect, cells in views.digests(histories, names, sturdy=sturdy).items():
        if aspect.column in names and not aspect.wording.startswith("number"):
            measure = study.measures[aspect.column] if aspect.wording == "mean of {}" else "number"
            name = str(aspect._replace(column=f"{child}.{aspect.column}"))
            view[name] = Seen(cells.at(found), child, measure, aspect.column in study.quasi)
    for link in databases.layout.links_from(child, "reference", "late"):
        view |= _of_references(databases, link, below, units[below], len(rows), sturdy)
    return view


def _of_references(
    databases: Databases, link: Link, rows: Ints, units: Ints, size: int, sturdy: bool
) -> View:
    """How many rows a unit points to, and what those are like if they are copied."""
    targets = databases.pointers(link)[rows]
    parts = {f"distinct values of {link.name}": (np.where(targets < 0, np.nan, targets), "nunique")}
    if databases.is_copied(link.parent):
        numbers = {n: seen.cells.numbers for n, seen in referred(databases, link, rows).items()}
        numbers = {name: values for name, values in numbers.items() if not np.isnan(values).all()}
        numbers |= {link.name: np.where(targets < 0, np.nan, targets)} if sturdy else {}
        for name, values in numbers.items():
            parts |= {f"mean of {name}": (values, "mean"), f"spread of {name}": (values, "std")}
    elif sturdy or not (link.within or databases.layout.tables[link.parent].copied):
        return {}  # it depends on how many rows there are to point to
    return {
        name: Seen(
            Cells.of_numbers(pd.Series(values).groupby(units).agg(how).reindex(range(size))),
            link.table,
        )
        for name, (values, how) in parts.items()
    }


def family(databases: Databases, table: str, rows: Ints, *, sturdy: bool = False) -> View:
    """The rows, each with digests of all the tables below it."""
    view = described(databases, table, rows)
    for child in databases.descendants(table):
        view |= digests(databases, table, rows, child, sturdy=sturdy)
    return view


def lightly(view: View) -> View:
    """Of digests, only the counts, the means and the share of each column's commonest label."""
    kept = ("number of", "mean of", "share of commonest value no. 1 ")
    return {name: seen for name, seen in view.items() if name.startswith(kept)}
