"""Which foreign keys a new table can have."""

from collections.abc import Iterator
from dataclasses import replace

from synthtab.io.definition import ColumnDefinition, Engine, ForeignKeyDefinition, Index, SqlType
from synthtab.io.sql.filling.target import Target, Targets, parents_first
from synthtab.io.sql.filling.translation import describe

_NO_ACTIONS = {"mysql": ("SET DEFAULT",), "duckdb": ("CASCADE", "SET NULL", "SET DEFAULT")}


def linked(
    targets: Targets, translated: set[str]
) -> tuple[dict[str, Target], list[tuple[str, str]]]:
    """With what each table loses. Those that were `translated` come from another engine."""
    order = parents_first({title: target.definition for title, target in targets.items()})
    done, earlier, lost = dict(targets), set(), list[tuple[str, str]]()
    for title in (title for group in order for title in group):
        earlier.add(title)
        if not (target := done[title]).is_new:
            continue
        keys, undeclared = [], []
        for key in target.definition.foreign_keys:
            if cause := _obstacle(key, done.get(key.parent)):
                lost.append((title, f"{describe(key)}, {cause}"))
                continue
            keys.append(kept := _allowed(key, target))
            if (kept.on_delete, kept.on_update) != (key.on_delete, key.on_update):
                lost.append((title, "the ON DELETE or ON UPDATE of a foreign key"))
            parent = done[key.parent]
            if title in translated or not parent.is_new:
                done[title] = _with_types_of(parent, key, done[title])
            if target.engine != "duckdb":
                continue
            if key.parent in earlier and parent.schema == target.schema:
                done[key.parent] = _with_constraint(done[key.parent], key)
            else:
                undeclared.append(kept)
                cause = "DuckDB declares none that closes a cycle or leaves the schema"
                lost.append((title, f"{describe(key)}, which holds, though {cause}"))
        definition = replace(done[title].definition, foreign_keys=tuple(keys))
        done[title] = replace(done[title], definition=definition, undeclared=tuple(undeclared))
    return done, lost


def _obstacle(key: ForeignKeyDefinition, parent: Target | None) -> str | None:
    if not parent:
        return f"as {key.parent!r} is not among the tables"
    indexes = parent.definition.unique
    if parent.engine == "mysql":
        indexes += parent.definition.indexes
    if not any(_is_on(index, key) for index in indexes):
        return f"as what it points to in {key.parent!r} is no unique key"
    return None


def _is_on(index: Index, key: ForeignKeyDefinition) -> bool:
    return set(index.columns) == set(key.keys) and not (index.expressions or index.where)


def _allowed(key: ForeignKeyDefinition, target: Target) -> ForeignKeyDefinition:
    refused = _NO_ACTIONS.get(target.engine, ())
    if refused and not all(target.definition.column(name).nullable for name in key.columns):
        refused += ("SET NULL",)
    on_delete, on_update = (None if a in refused else a for a in (key.on_delete, key.on_update))
    deferrable = None if refused else key.deferrable
    return replace(key, on_delete=on_delete, on_update=on_update, deferrable=deferrable)


def _with_constraint(parent: Target, key: ForeignKeyDefinition) -> Target:
    """DuckDB lets no key point to a mere unique index."""
    indexes = (
        replace(index, is_constraint=True) if index.is_unique and _is_on(index, key) else index
        for index in parent.definition.indexes
    )
    return replace(parent, definition=replace(parent.definition, indexes=tuple(indexes)))


def _with_types_of(parent: Target, key: ForeignKeyDefinition, target: Target) -> Target:
    """SQLite lets a foreign key have any type, and MySQL only that of the key that it points to."""
    keys = dict(zip(key.columns, map(parent.definition.column, key.keys), strict=True))

    def columns() -> Iterator[ColumnDefinition]:
        for column in target.definition.columns:
            theirs = keys.get(column.name, column)
            if _family(theirs.type, target.engine) != _family(column.type, target.engine):
                column = replace(column, type=theirs.type)
            if target.engine == "mysql":
                column = replace(
                    column, collation=theirs.collation, ignores_case=theirs.ignores_case
                )
            yield column

    return replace(target, definition=replace(target.definition, columns=tuple(columns())))


def _family(kind: SqlType, engine: Engine) -> str:
    if kind.kind == "text" or engine in ("sqlite", "postgresql"):
        return kind.kind + (kind.enum or "")
    return kind.native
