"""Tables that the destination has already, under the names that the frames have for them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from synthtab.core.errors import SynthtabError
from synthtab.io.definition import Check, Engine, Index, TableDefinition
from synthtab.io.sql.filling import syntax
from synthtab.io.sql.filling.target import Target, free_name


def own_names(names: Iterable[str], engine: Engine) -> dict[str, str]:
    """What each is called when it is created. Only PostgreSQL tells names apart by case."""
    taken: set[str] = set()
    return {n: free_name(n, set() if engine == "postgresql" else taken, engine) for n in names}


def matched(wanted: Mapping[str, str], present: Iterable[str]) -> dict[str, str]:
    """Each key with the name that is present for its value: the same, or else in another case."""
    free = list(present)
    found = {key: name for key, name in wanted.items() if name in free}
    for key, name in wanted.items():
        alike = (n for n in free if n.casefold() == name.casefold() and n not in found.values())
        if key not in found and (other := next(alike, None)) is not None:
            found[key] = other
    return found


def existing_targets(
    tables: Mapping[str, TableDefinition],
    titles: Mapping[str, str],
    wanted: Mapping[str, TableDefinition | None],
    engine: Engine,
) -> tuple[dict[str, Target], dict[str, Target]]:
    """Ours, whose `titles` among the destination's `tables` are known, and then the others."""
    ours = {theirs: title for title, theirs in titles.items()}
    names: dict[str, dict[str, str]] = {}  # in each table, the frames' name for each column
    for theirs, table in tables.items():
        names[theirs] = {column.name: column.name for column in table.columns}
        if theirs in ours and (own := wanted[ours[theirs]]):
            spelled = own_names((column.name for column in own.columns), engine)
            names[theirs] |= {name: n for n, name in matched(spelled, names[theirs]).items()}
    targets: dict[str, Target] = {}
    others: dict[str, Target] = {}
    for theirs, table in tables.items():
        own = wanted[ours[theirs]] if theirs in ours else None
        definition = _renamed(table, ours, names)
        if theirs in ours:
            definition = titled(
                replace(definition, schema=own.schema if own else None), ours[theirs]
            )
        columns = {name: old for old, name in names[theirs].items()}
        absent = {*own.dropped} - columns.keys() if own else set()
        given = tuple(c.name for c in own.columns if c.name not in absent) if own else ()
        target = Target(definition, engine, table.schema, table.name, columns, given=given)
        (targets if theirs in ours else others)[definition.title] = target
    return targets, others


def titled(table: TableDefinition, title: str) -> TableDefinition:
    if table.schema and title.startswith(f"{table.schema}."):
        return replace(table, name=title.removeprefix(f"{table.schema}."))
    return replace(table, name=title, schema=None)


def fitting(target: Target, ours: Iterable[str]) -> Target:
    """Refuses a table that cannot take the rows. A key to a table that is not ours is blanked."""
    table, given = target.definition, target.given
    if lacking := [name for name in given if name not in target.names]:
        raise SynthtabError(
            f"its table {target.name!r} lacks the column {lacking[0]!r}. Add the column, or drop "
            "the table so that it is created."
        )
    for column in (column for column in table.columns if given and column.name not in given):
        if not (column.nullable or column.default or column.generated or column.identity):
            raise SynthtabError(
                f"its table {target.name!r} has the column {column.name!r}, which the source "
                "lacks, and which is NOT NULL with no default. Give it a default."
            )
    inner = {name for key in table.foreign_keys if key.parent in ours for name in key.columns}
    blanked: list[str] = []
    for key in (key for key in table.foreign_keys if key.parent not in ours):
        optional = [n for n in key.columns if table.column(n).nullable and n not in inner]
        if set(key.columns) & set(given) and not optional:
            raise SynthtabError(
                f"its table {target.name!r} must refer to rows of {key.parent!r}, which would not "
                "be filled. Include that table, or write to another database."
            )
        blanked += (name for name in optional if name in given)
    return replace(target, blanked=tuple(dict.fromkeys(blanked)))


def _renamed(
    table: TableDefinition, titles: Mapping[str, str], tables: Mapping[str, Mapping[str, str]]
) -> TableDefinition:
    names, engine = tables[table.title], table.engine
    is_same = all(old == new for old, new in names.items())

    def text(sql: str) -> str:
        with suppress(syntax.UnreadableError):
            if engine and not is_same:
                tree = syntax.parsed(sql, engine)
                return syntax.written(syntax.with_columns(tree, names, engine), engine)
        return sql

    def each(columns: Sequence[str], of: Mapping[str, str] = names) -> tuple[str, ...]:
        return tuple(of.get(name, name) for name in columns)

    def index(old: Index) -> Index:
        parts = tuple(text(part) for part in old.expressions)
        where = old.where and text(old.where)
        return replace(old, columns=each(old.columns), expressions=parts, where=where)

    def checks(old: Sequence[Check]) -> tuple[Check, ...]:
        return tuple(replace(check, condition=text(check.condition)) for check in old)

    return replace(
        table,
        columns=tuple(
            replace(c, name=names[c.name], generated=c.generated and text(c.generated))
            for c in table.columns
        ),
        key=table.key and index(table.key),
        indexes=tuple(map(index, table.indexes)),
        checks=checks(table.checks),
        partitions=tuple(replace(p, checks=checks(p.checks)) for p in table.partitions),
        foreign_keys=tuple(
            replace(
                key,
                columns=each(key.columns),
                parent=titles.get(key.parent, key.parent),
                keys=each(key.keys, tables.get(key.parent, {})),
            )
            for key in table.foreign_keys
        ),
    )
