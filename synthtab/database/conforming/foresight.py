"""What can be told before training."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.notices import by_table
from synthtab.database.conforming.declarations import Declarations, formula_title
from synthtab.database.conforming.draft import Draft
from synthtab.database.conforming.kept import Kept
from synthtab.database.layout import Link
from synthtab.io.definition import TableDefinition
from synthtab.schema.headers import named_columns

Definitions = Sequence[Mapping[str, TableDefinition]]
"""The source's, which may be empty, and then the destination's."""

_MOST_ROWS = 100_000  # that vet the expressions


def definitions_of(definitions: Definitions, table: str) -> list[TableDefinition]:
    return [each[table] for each in definitions if table in each]


def declared_links(definitions: Definitions) -> Iterator[Link]:
    """A key to a table outside the copy stays as it was drawn, and is the sink's to deal with."""
    for tables in definitions:
        for name, table in tables.items():
            for key in (key for key in table.foreign_keys if key.parent in tables):
                yield Link(name, key.columns, key.parent, key.keys)


def vetted(definition: TableDefinition, real: pd.DataFrame) -> TableDefinition:
    """The source's definition, with a note of the expressions that its own rows contradict.

    The engine holds those rows to them, so it must be our reading of them that is wrong.
    """
    real = real.iloc[:: len(real) // _MOST_ROWS + 1]
    declared = Declarations([replace(definition, doubted=())], cells := named_columns(real))
    rows = Draft(declared.columns, cells, np.arange(len(real)))
    unread = {name for name, column in declared.columns.items() if column.kind == "binary"}
    unproven = {check.condition for check in definition.checks if not check.is_validated}
    checks = [each for each in declared.predicates if unread.isdisjoint(each.columns)]
    doubted = [each.text for each in checks if each.fails(rows).any()]
    doubted = [text for text in doubted if text not in unproven]
    for name in rows.edited(declared.computed(rows)).changes().keys() & declared.generated.keys():
        doubted.append(str(definition.column(name).generated))
    return replace(definition, doubted=tuple(sorted(set(doubted))))


def unchecked(definitions: Definitions) -> list[str]:
    """Notices that name what the copy is not held to. A destination computes its own formulas."""
    *_, destination = definitions
    computed = {
        (name, formula_title(column.name))
        for name, table in destination.items()
        for column in table.columns
        if column.generated
    }
    notices = (
        (name, f"{title} cannot be evaluated here, so the copy may not meet it.")
        for name, declared in _declarations(definitions)
        for title in declared.unchecked
        if (name, title) not in computed
    )
    return list(by_table(notices))


def refusals(definitions: Definitions, kept: Mapping[str, Kept]) -> list[str]:
    """Why no copy could be loaded."""
    return [
        f"Column {each!r} of table {name!r} is NOT NULL, and no cell of the type "
        f"{column.main.native} can be invented. Copy the table, leave it out, or let the "
        "column be NULL."
        for name, declared in _declarations(definitions)
        for each, column in declared.columns.items()
        if column.is_unknown and not column.nullable
        if name in kept and kept[name].is_invented(each)
    ]


def _declarations(definitions: Definitions) -> Iterator[tuple[str, Declarations]]:
    for name in dict.fromkeys(name for tables in definitions for name in tables):
        yield name, Declarations(definitions_of(definitions, name))
