"""A table's definition, from the CREATE statements that SQLite, MySQL and DuckDB keep.

SQLite and DuckDB tell of checks, collations and generated columns in no other way, and MySQL's
information schema hides constraints from a user who may only select.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from synthtab.io.definition import (
    Check,
    ColumnDefinition,
    ForeignKeyDefinition,
    Index,
    TableDefinition,
)
from synthtab.io.sql.reflection.catalog import Catalog
from synthtab.io.sql.reflection.text import GROUP, NAME, Sql, matching
from synthtab.io.sql.reflection.types import sql_type

_CONSTRAINT = r"(?:CONSTRAINT|PRIMARY|UNIQUE|CHECK|FOREIGN)\b"
_NAMED = rf"(?:\bCONSTRAINT ?({NAME}) ?)?\b"
_END = (
    rf"(?=\b(?:{_CONSTRAINT}|NOT|NULL|DEFAULT|COLLATE|REFERENCES|GENERATED|AS|AUTO_INCREMENT|ON"
    r"|CHARACTER SET|COMMENT|INVISIBLE|USING|WITHOUT SYSTEM)\b|$)"
)
_ACTION = "SET NULL|SET DEFAULT|CASCADE|RESTRICT|NO ACTION"
_FOREIGN_KEY = (
    rf"{_NAMED}(?:FOREIGN KEY ?({GROUP}) ?)?REFERENCES ?(?:({NAME})\.)?({NAME}) ?({GROUP})?"
    rf"((?: ?(?:ON \w+ (?:{_ACTION})|MATCH \w+|(?:NOT )?DEFERRABLE|INITIALLY \w+))*)"
)
_KEY = (
    rf"{_NAMED}(PRIMARY KEY|UNIQUE(?: KEY)?|^(?:\w+ )?KEY(?= \"))\b"
    rf'(?: ("_*")(?= \())? ?({GROUP})?'
)


def parsed_table(
    statement: Sql, schema: str | None, name: str, catalog: Catalog
) -> TableDefinition:
    statement = statement.tidied()
    declared, clauses = {}, list[tuple[Sql, tuple[str, ...]]]()
    for item in statement.find(f"({GROUP})").items:
        if item.has(f"^{_CONSTRAINT}") or (item.engine == "mysql" and not item.has('^"')):
            clauses.append((item, ()))
        else:
            column, rest = next(item.find_all(f"^({NAME})(.*)"))
            declared[column.name] = rest
            clauses.append((rest, (column.name,)))
    names = list(declared)
    key, indexes, checks, foreign_keys = None, [], [], list[ForeignKeyDefinition]()
    for clause, own in clauses:
        for is_primary, index in _keys(clause, own, names):
            if is_primary:
                key = index
            else:
                indexes.append(index)
        for label, condition in clause.find_all(rf"{_NAMED}CHECK ?({GROUP})"):
            checks.append(Check(_expression(condition, names), label.name or None))
        foreign_keys += _foreign_keys(clause, own, names, schema, catalog)
    columns = [_column(column, rest, names) for column, rest in declared.items()]
    columns = [replace(c, nullable=False) if key and c.name in key.columns else c for c in columns]
    return TableDefinition(
        name,
        tuple(_as_checked(column, checks, statement) for column in columns),
        statement.engine,
        catalog.schema(schema),
        key,
        tuple(foreign_keys),
        tuple(indexes),
        tuple(checks),
        left_behind=tuple(
            f"ON UPDATE of {name}.{column}"
            for column, rest in declared.items()
            if rest.has(" ON UPDATE current_timestamp")
        ),
    )


def with_index(table: TableDefinition, statement: Sql, name: str) -> TableDefinition:
    statement, names = statement.tidied(), [column.name for column in table.columns]
    index = replace(
        _index(statement.find(f"({GROUP})"), names),
        name=name,
        is_unique=statement.has("^CREATE UNIQUE"),
        where=_expression(statement.find(r"\) ?WHERE\b(.*?);?$"), names) or None,
    )
    return replace(table, indexes=(*table.indexes, index))


def resolve_references(catalog: Catalog) -> None:
    """A foreign key may spell its parent in any case, and leave out the parent's own key."""
    titles = list(catalog.tables)

    def resolved(link: ForeignKeyDefinition) -> ForeignKeyDefinition:
        if not (parent := catalog.tables.get(matching(link.parent, titles))):
            return link
        names = [column.name for column in parent.columns]
        keys = link.keys or (parent.key.columns if parent.key else ())
        return replace(link, parent=parent.title, keys=tuple(matching(key, names) for key in keys))

    for title, table in catalog.tables.items():
        links = [k for k in map(resolved, table.foreign_keys) if len(k.keys) == len(k.columns)]
        catalog.tables[title] = replace(table, foreign_keys=tuple(links))


def _column(name: str, rest: Sql, names: Sequence[str]) -> ColumnDefinition:
    default = _expression(rest.find(rf"(?<!SET )\bDEFAULT\b ?(.+?){_END}"), ())
    collation = rest.find(rf"\bCOLLATE ?({NAME}(?:\.{NAME})*)").name
    return ColumnDefinition(
        name,
        sql_type(rest.find(f"^(.*?){_END}").text, rest.engine),
        nullable=not rest.has(r"\bNOT NULL\b"),
        default=None if default.upper() in ("", "NULL") else default,
        generated=_expression(rest.find(rf"\bAS ?({GROUP})"), names) or None,
        identity="by default" if rest.has(r"\bAUTO_?INCREMENT\b") else None,
        collation=collation or None,
        ignores_case="nocase" in collation.lower(),
    )


def _as_checked(column: ColumnDefinition, checks: Sequence[Check], of: Sql) -> ColumnDefinition:
    """Text that must pass json_valid is JSON."""
    for check in checks if column.type.kind in ("text", "other") else ():
        condition = Sql(check.condition, of.engine)
        tested = condition.find(rf"(?:^|\bAND |^{NAME} IS NULL OR )json_valid ?({GROUP})")
        is_enough = not condition.has(r"(?<!IS NULL) OR (?!\S+ IS NULL$)|\) ?(?:= ?0|IS )")
        if tested and is_enough and tested.items[0].name.lower() == column.name.lower():
            return replace(column, type=replace(column.type, kind="json"))
    return column


def _keys(clause: Sql, own: tuple[str, ...], names: Sequence[str]) -> Iterator[tuple[bool, Index]]:
    """And whether each is the primary key."""
    for label, words, name, parts in clause.find_all(_KEY):
        kind = words.text.split()[0].lower()
        is_unique = kind in ("primary", "unique")
        index = replace(
            _index(parts, names) if parts else Index(own),
            name=label.name or name.name or None,
            is_unique=is_unique,
            is_constraint=is_unique,
            method=None if is_unique or kind == "key" else kind,
        )
        yield kind == "primary", index


def _index(parts: Sql, names: Sequence[str]) -> Index:
    columns, expressions, lengths, is_plain = [], [], [], True
    for item in parts.items:
        part = item.find(r"^(.*?)(?: ?\b(?:ASC|DESC|AUTOINCREMENT))*$").bare
        length = 0
        if part.engine == "mysql" and part.has(f'^"_*"{GROUP}$'):
            part, length = part.find(f"({NAME})"), int(part.find(f"({GROUP})").bare.text)
        is_column = (name := matching(part.name, names)) in names
        columns += [name] if is_column else part.named(names)
        expressions.append(_expression(part, names))
        lengths.append(length)
        is_plain &= is_column
    orders = tuple("DESC" * item.has(r"\bDESC$") for item in parts.items)
    return Index(
        tuple(dict.fromkeys(columns)),
        expressions=() if is_plain else tuple(expressions),
        prefixes=tuple(lengths) if any(lengths) else (),
        orders=orders if any(orders) else (),
    )


def _foreign_keys(
    clause: Sql, own: tuple[str, ...], names: Sequence[str], home: str | None, catalog: Catalog
) -> Iterator[ForeignKeyDefinition]:
    for label, columns, schema, parent, keys, rest in clause.find_all(_FOREIGN_KEY):
        on_delete, on_update = (
            rest.find(f"ON {event} (?!NO )({_ACTION})").text.upper() or None
            for event in ("DELETE", "UPDATE")
        )
        link = ForeignKeyDefinition(
            tuple(matching(item.find(f"({NAME})").name, names) for item in columns.items) or own,
            catalog.title(schema.name or home, parent.name),
            tuple(item.find(f"({NAME})").name for item in keys.items),
            label.name or None,
            on_delete,
            on_update,
        )
        if rest.has(r"(?<!NOT )\bDEFERRABLE"):
            link = replace(link, deferrable="deferred" if rest.has("DEFERRED") else "immediate")
        yield link


def _expression(sql: Sql, names: Sequence[str]) -> str:
    """In SQLite, a word in double quotes that names no column is a string."""

    def spelled(word: Sql) -> str:
        if sql.engine != "sqlite" or not word.text.startswith(('"', "`", "[")):
            return word.text
        name = matching(word.name, names)
        mark = '"' if name in names or word.text[0] != '"' else "'"
        return mark + name.replace(mark, mark * 2) + mark

    return "".join(map(spelled, sql.bare.words))
