"""A table of the destination, and what it and its parts are called there."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np
from scipy.sparse.csgraph import connected_components

from synthtab.io.definition import Engine, ForeignKeyDefinition, TableDefinition
from synthtab.io.sql.filling.syntax import (
    parsed,
    qualified,
    quoted,
    with_columns,
    written,
)

_LONGEST = {"postgresql": 63, "mysql": 64}  # bytes, or characters
_ODD = {"mysql": "[\0\U00010000-\U0010ffff]|\\s$", "sqlite": "\0|(?i:(?<=^sqlite)_)"}


@dataclass(frozen=True)
class Target:
    """The definition has the frames' names, and the other fields have the destination's."""

    definition: TableDefinition
    engine: Engine
    schema: str | None
    name: str
    names: Mapping[str, str]  # of the columns
    is_new: bool = False
    given: tuple[str, ...] = ()  # the columns that the frames may have
    blanked: tuple[str, ...] = ()  # those of them that get NULL instead
    undeclared: tuple[ForeignKeyDefinition, ...] = ()  # which hold, but the engine cannot declare

    @property
    def title(self) -> str:
        return self.definition.title

    @property
    def filled(self) -> list[str]:
        """The columns that get the frames' cells."""
        plain = {column.name for column in self.definition.columns if not column.generated}
        return [name for name in self.given if name in plain and name not in self.blanked]

    @property
    def sql(self) -> str:
        return qualified(self.schema, self.name, self.engine)

    def column(self, name: str) -> str:
        return quoted(self.names.get(name, name), self.engine)

    def columns(self, names: Iterable[str]) -> str:
        return ", ".join(map(self.column, names))

    def expression(self, text: str) -> str:
        """Of the definition, with the destination's names."""
        tree = parsed(text, self.engine)
        return written(with_columns(tree, self.names, self.engine), self.engine)

    def partition(self, title: str) -> str:
        """A partition, or the table itself."""
        if title == self.title:
            return self.sql
        schema = self.schema if title.startswith(f"{self.schema}.") else None
        return qualified(schema, title.removeprefix(f"{schema}.") if schema else title, self.engine)


Targets = Mapping[str, Target]


def fitted_name(name: str, engine: Engine) -> str:
    """One that is too long ends in a hash of the whole, so that it is the same in every run."""
    name = re.sub(_ODD.get(engine, "\0"), "-", name) or "-"
    size = len(name.encode()) if engine == "postgresql" else len(name)
    if size <= (most := _LONGEST.get(engine, size)):
        return name
    start = name.encode()[: most - 7].decode(errors="ignore")
    return f"{start}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def free_name(wanted: str, taken: set[str], engine: Engine) -> str:
    """It is added to the `taken` ones, which are in lower case."""
    numbered = (f"{wanted}_{number}" for number in itertools.count(2))
    names = (fitted_name(name, engine) for name in itertools.chain([wanted], numbered))
    name = next(name for name in names if name.lower() not in taken)
    taken.add(name.lower())
    return name


def parents_first(definitions: Mapping[str, TableDefinition]) -> list[list[str]]:
    """The tables of a cycle are in one group, and every other table is in a group of its own."""
    titles = list(definitions)
    places = {title: place for place, title in enumerate(titles)}
    refers = np.zeros((len(titles), len(titles)), dtype=bool)
    for title, table in definitions.items():
        parents = [places[key.parent] for key in table.foreign_keys if key.parent in places]
        refers[places[title], parents] = True
    _, groups = connected_components(refers, connection="strong")
    needs: dict[int, set[int]] = {group: set() for group in groups}
    for child, parent in groups[np.argwhere(refers)]:
        needs[child] |= {parent} - {child}
    order = TopologicalSorter(needs).static_order()
    return [[titles[place] for place in np.flatnonzero(groups == group)] for group in order]
