"""What is left of a definition that the destination refuses, found by trying part after part."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from synthtab.io.definition import Check, Engine, Index, TableDefinition
from synthtab.io.sql.filling.column_types import portable_type
from synthtab.io.sql.filling.translation import describe, keyed_columns

Removal = Callable[[TableDefinition], TableDefinition]
Trial = Callable[[TableDefinition], str | None]
"""Gives the destination's objection, if it has one."""


def salvaged(
    table: TableDefinition, engine: Engine, objection: Trial
) -> tuple[TableDefinition, list[str]]:
    """With the parts that it lost. If even the bare table is refused, it is given back whole."""
    if objection(table) is None:
        return table, []
    parts = list(_parts(table, engine))
    if objection(_without(table, (remove for _, remove in parts))):
        return table, []
    lost, removals = [], list[Removal]()
    for place, (name, remove) in enumerate(parts):
        later = (remove for _, remove in parts[place + 1 :])
        if cause := objection(_without(table, [*removals, *later])):
            lost.append(f"{name} ({cause})")
            removals.append(remove)
    return _without(table, removals), lost


def _without(table: TableDefinition, removals: Iterable[Removal]) -> TableDefinition:
    return reduce(lambda table, remove: remove(table), removals, table)


def _parts(table: TableDefinition, engine: Engine) -> Iterator[tuple[str, Removal]]:
    """Each comes after those that it may need."""
    keyed = keyed_columns(table)
    for column in table.columns:
        plain = portable_type(column.type, engine, is_keyed=column.name in keyed)
        if plain != column.type:
            kind = column.type.domain or column.type.enum or column.type.native
            name = f"the type {kind!r} of {column.name!r}, which becomes {plain.native}"
            yield name, partial(_changed, column.name, {"type": plain})
    if table.key:
        yield "the primary key", partial(replace, key=None)
    for field, word in [
        ("collation", "collation"),
        ("identity", "counter"),
        ("default", "default"),
        ("generated", "formula"),
    ]:
        for column in (column for column in table.columns if getattr(column, field)):
            yield f"the {word} of {column.name!r}", partial(_changed, column.name, {field: None})
    parts: list[Check | Index] = [*table.checks, *table.indexes]
    for part in parts:
        yield describe(part), partial(_removed, part)
    if table.partitions or table.partitioned_by:
        yield "the partitions", partial(replace, partitions=(), partitioned_by=None)


def _changed(name: str, changes: dict[str, Any], table: TableDefinition) -> TableDefinition:
    columns = (replace(c, **changes) if c.name == name else c for c in table.columns)
    return replace(table, columns=tuple(columns))


def _removed(part: Check | Index, table: TableDefinition) -> TableDefinition:
    checks = tuple(check for check in table.checks if check != part)
    return replace(table, checks=checks, indexes=tuple(i for i in table.indexes if i != part))
