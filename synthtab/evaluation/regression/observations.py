"""A formula's columns, from a table or from the joined tables of a database."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from synthtab.core.cells import Cells, Ints, Measure, Rows
from synthtab.core.errors import nearest_name
from synthtab.database.layout import Layout, Link
from synthtab.database.linked import Linked, follow, subjects_of
from synthtab.database.profile import DatabaseProfile
from synthtab.evaluation.database.utility import learned_columns
from synthtab.evaluation.regression.formula import Formula
from synthtab.schema.parsed import ParsedTable


@dataclass(frozen=True)
class Observations:
    rows: Rows
    subjects: Ints


@dataclass(frozen=True)
class Sources:
    real: Observations
    copies: Sequence[Observations]
    measures: Mapping[str, Measure]
    people: Mapping[str, Ints]  # for each column, whom its real cells tell of


def of_table(formula: Formula, real: ParsedTable, copies: Sequence[ParsedTable]) -> Sources:
    names = _columns(formula, real.schema.measures, "learned column of the table")

    def observed(table: ParsedTable) -> Observations:
        blank = Cells.of_numbers(np.full(len(table), np.nan))
        return Observations({name: table.rows.get(name, blank) for name in names}, table.subjects)

    people = dict.fromkeys(names, real.people_by_key)
    return Sources(observed(real), list(map(observed, copies)), real.schema.measures, people)


def of_database(formula: Formula, real: DatabaseProfile, copies: Sequence[Linked]) -> Sources:
    """A row is one of the table whose keys lead to all the others that the formula names."""
    schema, layout = real.schema, real.schema.layout
    known = {f"{t}.{n}": (t, n) for t, each in schema.schemas.items() for n in each.measures}
    known |= learned_columns(schema)
    names = _columns(formula, known, "learned column of the database, written as table.column")
    places = {name: known[name] for name in names}
    tables = [table for table, _ in places.values()]
    ways = {table: _ways(layout, table) for table in tables if not layout.tables[table].copied}
    if not (start := next((t for t in ways if ways[t].keys() >= set(tables)), None)):
        formula.refuse(
            "no synthesised table among these points to all the others. Name columns of one "
            "table, and of those that its keys lead to."
        )

    def observed(linked: Linked) -> Observations:
        rows = {
            name: linked[table].rows[column].at(follow(linked, start, ways[start][table]))
            for name, (table, column) in places.items()
        }
        return Observations(rows, subjects_of(linked, layout, start))

    people = dict.fromkeys(names, real.people[start])
    for name, (table, _) in places.items():
        if layout.root_of(table) != layout.root_of(start) and not layout.tables[table].copied:
            theirs = real.people[table][follow(real.linked, start, ways[start][table])]
            people[name] = np.hstack([people[name], theirs])
    measures = {name: schema.measures(table)[column] for name, (table, column) in places.items()}
    return Sources(observed(real.linked), list(map(observed, copies)), measures, people)


def _columns(formula: Formula, known: Collection[str], what: str) -> list[str]:
    names = [variable.column for variable in formula.variables]
    if unknown := [name for name in names if name not in known]:
        formula.refuse(f"{unknown[0]!r} is no {what}. {nearest_name(unknown[0], list(known))}")
    return names


def _ways(layout: Layout, start: str) -> dict[str, list[Link]]:
    """The shortest way to each table that this one's keys lead to."""
    ways, waiting = {start: list[Link]()}, [start]
    for table in waiting:
        for link in layout.links_from(table, "owner", "reference", "late"):
            if link.parent not in ways:
                ways[link.parent] = [*ways[table], link]
                waiting.append(link.parent)
    return ways
