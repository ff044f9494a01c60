"""PostgreSQL's catalog."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from synthtab.io.definition import (
    Check,
    ColumnDefinition,
    ForeignKeyDefinition,
    Index,
    Partition,
    SqlType,
    TableDefinition,
)
from synthtab.io.sql.reflection import postgresql_queries as queries
from synthtab.io.sql.reflection.catalog import Catalog, execute
from synthtab.io.sql.reflection.text import GROUP, Sql, quoted
from synthtab.io.sql.reflection.types import sql_type

Row = Any

_ACTIONS = {"r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}
_IDENTITIES: dict[str, Any] = {"a": "always", "d": "by default"}
_ORDERS = "", "DESC NULLS LAST", "NULLS FIRST", "DESC"  # by the bits of indoption
_HIDDEN_ROWS = "Row-level security may hide rows from this user, and only the others are read."


def read_catalog(connection: sa.Connection) -> Catalog:
    return _Tables(connection).catalog


def describe(connection: sa.Connection, query: str) -> list[ColumnDefinition]:
    with execute(connection, f"SELECT * FROM ({query}) AS q LIMIT 0") as result:
        cursor: Any = result.cursor
        fields = [
            (field.name, field.type_code, cursor.pgresult.fmod(at))
            for at, field in enumerate(cursor.description)
        ]
    types, spell = _Types(connection), sa.text("SELECT format_type(:oid, :modifier)")
    columns = []
    for name, oid, modifier in fields:
        native = connection.scalar(spell, {"oid": oid, "modifier": modifier})
        columns.append(ColumnDefinition(name, types.resolved(oid, native)))
    return columns


class _Types:
    def __init__(self, connection: sa.Connection) -> None:
        self.catalog = Catalog(execute(connection, "SELECT current_schema()").scalar())
        self._rows = {row.oid: row for row in execute(connection, queries.TYPES)}

    def resolved(self, oid: int, native: str, dimensions: int = 0) -> SqlType:
        row = self._rows[oid]
        title = self.catalog.title(row.schema, row.name)
        if row.kind == "d":
            base = self.resolved(row.base, row.base_native, row.dimensions)
            return replace(base, native=native, domain=title)
        if row.element:
            element = self.resolved(row.element, native.removesuffix("[]"))
            return replace(element, native=native, dimensions=max(dimensions, 1))
        if row.kind == "e":
            return SqlType("enum", native, values=tuple(row.labels), enum=title)
        if row.name == "citext":
            return SqlType("text", native)
        is_built_in = row.schema == "pg_catalog" and row.name != "char"
        return sql_type(native, "postgresql") if is_built_in else SqlType("other", native)

    def lineage(self, oid: int) -> list[Row]:
        """A type, and if it is a domain, those that it is built on."""
        row = self._rows[oid]
        return [row, *(self.lineage(row.base) if row.kind == "d" else ())]


class _Tables:
    def __init__(self, connection: sa.Connection) -> None:
        def by_table(query: str) -> dict[int, list[Row]]:
            found = defaultdict(list)
            for row in execute(connection, query):
                found[row.owner].append(row)
            return found

        self._types = _Types(connection)
        self.catalog = catalog = self._types.catalog
        self._relations = {row.oid: row for row in execute(connection, queries.RELATIONS)}
        self._titles = {oid: catalog.title(r.schema, r.name) for oid, r in self._relations.items()}
        self._columns, self._indexes = by_table(queries.COLUMNS), by_table(queries.INDEXES)
        self._constraints = by_table(queries.CONSTRAINTS)
        extensions = execute(connection, queries.EXTENSIONS)
        self._extensions = tuple(catalog.title(row.schema, row.name) for row in extensions)
        self._children = defaultdict[int, list[Row]](list)
        for row in self._relations.values():
            for parent in row.parents:
                self._children[parent].append(row)
        self._roots = {oid: oid for oid in self._relations}
        for row in self._relations.values():
            if not row.parents and self._is_partitioned(row):
                self._roots |= {heir.oid: row.oid for heir in self._heirs(row)}
        for oid, row in self._relations.items():
            if self._roots[oid] == oid:
                self._add(row)
        for row in execute(connection, queries.EXTRAS):
            owner = self._titles.get(self._roots.get(row.owner, 0), "")
            catalog.leave(owner, f"{row.kind} {catalog.title(row.schema, row.name)}")

    def _heirs(self, row: Row) -> Iterator[Row]:
        for child in self._children[row.oid]:
            yield from (child, *self._heirs(child))

    def _is_partitioned(self, row: Row) -> bool:
        """If an heir adds a column or has two parents, each of the family is a table itself."""
        width = len(self._columns[row.oid])
        return all(
            len(heir.parents) == 1 and len(self._columns[heir.oid]) == width
            for heir in self._heirs(row)
        )

    def _add(self, row: Row) -> None:
        catalog, title = self.catalog, self._titles[row.oid]
        if row.kind in "vm":
            if row.is_own:
                catalog.add_view(row.schema, row.name)
        elif row.kind == "f" or not (row.is_own and self._columns[row.oid]):
            catalog.passed_over.append(title)
        else:
            catalog.add(self._table(row))
            if row.hides_rows:
                catalog.notices[title] = _HIDDEN_ROWS

    def _table(self, row: Row) -> TableDefinition:
        heirs = [heir for heir in self._heirs(row) if self._roots[heir.oid] == row.oid]
        columns = self._columns[row.oid]
        key, indexes = None, []
        left = [f"inheritance of {self._titles[row.oid]}"] * bool(row.parents)
        for index in (index for each in (row, *heirs) for index in self._indexes[each.oid]):
            is_of_a_range = [each for each in index.operators if each != "="] == ["&&"]
            if index.is_exclusion and not (is_of_a_range and index.owner == row.oid):
                left.append(f"exclusion constraint {index.name}")
            elif index.owner != row.oid:
                left.append(f"index {index.name}")
            elif index.is_primary and not index.is_exclusion:
                key = _index(index, columns)
            else:
                indexes.append(_index(index, columns))
        # Foreign keys are often declared on each partition, and not on the table.
        links: dict[Any, ForeignKeyDefinition] = {}
        for link in (link for each in (row, *heirs) for link in self._foreign_keys(each)):
            links.setdefault((link.columns, link.parent, link.keys), link)
        return TableDefinition(
            row.name,
            tuple(map(self._column, columns)),
            "postgresql",
            self.catalog.schema(row.schema),
            key,
            tuple(links.values()),
            tuple(indexes),
            (*self._checks(row), *(c for each in columns for c in self._domain_checks(each))),
            row.partitioned_by,
            tuple(map(self._partition, heirs)),
            tuple(left),
            extensions=self._extensions,
        )

    def _partition(self, row: Row) -> Partition:
        title, parent = self._titles[row.oid], self._titles[row.parents[0]]
        return Partition(title, parent, row.bounds, tuple(self._checks(row)), row.partitioned_by)

    def _column(self, row: Row) -> ColumnDefinition:
        lineage = self._types.lineage(row.type)
        default = next(filter(None, (each.default for each in (row, *lineage))), None)
        column = ColumnDefinition(
            row.name,
            self._types.resolved(row.type, row.native, row.dimensions),
            nullable=not any(each.not_null for each in (row, *lineage)),
            default=None if row.is_generated else default,
            generated=default if row.is_generated else None,
            identity=_IDENTITIES.get(row.identity),
            collation=row.collation,
            ignores_case=bool(row.ignores_case) or lineage[-1].name == "citext",
        )
        if row.sequence and Sql(row.default, "postgresql").has(f"^nextval{GROUP}$"):
            sequence = self.catalog.title(*row.sequence)
            return replace(column, default=None, identity="serial", sequence=sequence)
        return column

    def _checks(self, table: Row) -> Iterator[Check]:
        """A partition's are only those that it adds."""
        for row in self._constraints[table.oid]:
            if row.kind == "c" and (row.is_local or self._roots[table.oid] == table.oid):
                condition = Sql(row.condition, "postgresql").bare.text
                yield Check(condition, row.name, is_validated=row.is_validated)

    def _domain_checks(self, column: Row) -> Iterator[Check]:
        name = quoted(column.name, "postgresql")
        for domain in self._types.lineage(column.type):
            for label, condition in domain.checks:
                words = (word.text for word in Sql(condition, "postgresql").bare.words)
                text = "".join(name if word == "VALUE" else word for word in words)
                yield Check(text, label, self.catalog.title(domain.schema, domain.name))

    def _foreign_keys(self, table: Row) -> Iterator[ForeignKeyDefinition]:
        for row in self._constraints[table.oid]:
            if row.kind == "f":
                yield ForeignKeyDefinition(
                    tuple(row.columns),
                    self._titles[self._roots[row.parent]],
                    tuple(row.keys),
                    row.name if self._roots[table.oid] == table.oid else None,
                    _ACTIONS.get(row.on_delete),
                    _ACTIONS.get(row.on_update),
                    row.deferrable,
                )


def _index(row: Row, columns: list[Row]) -> Index:
    names = [column.name for column in columns]
    parts = [Sql(re.sub(r"::[a-z ]+", "", part), "postgresql") for part in row.parts]
    return Index(
        tuple(dict.fromkeys(name for part in parts for name in part.named(names))),
        row.name,
        row.is_unique and not row.is_exclusion,
        row.is_constraint,
        () if row.is_plain else tuple(Sql(part, "postgresql").bare.text for part in row.parts),
        row.condition and Sql(row.condition, "postgresql").bare.text,
        row.method,
        nulls_are_equal=row.nulls_are_equal,
        orders=tuple(_ORDERS[bits & 3] for bits in row.options) if any(row.options) else (),
        classes=tuple(row.classes) if any(row.classes) else (),
        operators=tuple(row.operators),
    )
