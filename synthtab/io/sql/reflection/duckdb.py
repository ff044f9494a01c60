"""DuckDB's catalog."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import sqlalchemy as sa

from synthtab.io.definition import ColumnDefinition, ForeignKeyDefinition
from synthtab.io.sql.reflection.catalog import Catalog, execute
from synthtab.io.sql.reflection.statements import parsed_table, resolve_references, with_index
from synthtab.io.sql.reflection.text import GROUP, NAME, Sql
from synthtab.io.sql.reflection.types import sql_type

_LINK = "table_name, referenced_table, constraint_column_names, referenced_column_names"


def read_catalog(connection: sa.Connection) -> Catalog:
    def rows(view: str, columns: str, only: str = "NOT internal") -> list[tuple[str, ...]]:
        own = f"database_name = current_database() AND {only}"
        sql = f"SELECT schema_name, {columns} FROM duckdb_{view}() WHERE {own} ORDER BY ALL"
        return list(map(tuple, execute(connection, sql)))

    catalog = Catalog("main")
    types = {row[:3]: row[3] for row in rows("columns", "table_name, column_name, data_type")}
    enums = {
        tuple(labels): catalog.title(schema, name)
        for schema, name, labels in rows("types", "type_name, labels")
        if labels
    }
    links = defaultdict(list)  # a statement leaves out those from a table to itself
    for schema, name, parent, columns, keys in rows("constraints", _LINK, "referenced_table <> ''"):
        link = ForeignKeyDefinition(tuple(columns), catalog.title(schema, parent), tuple(keys))
        links[schema, name].append(link)
    for schema, name, sql in rows("tables", "table_name, sql"):
        table = parsed_table(Sql(sql, "duckdb"), schema, name, catalog)
        typed = tuple(_typed(c, types[schema, name, c.name], enums) for c in table.columns)
        catalog.add(replace(table, columns=typed, foreign_keys=tuple(links[schema, name])))
    for schema, owner, name, sql in rows("indexes", "table_name, index_name, sql", "sql <> ''"):
        title = catalog.title(schema, owner)
        catalog.tables[title] = with_index(catalog.tables[title], Sql(sql, "duckdb"), name)
    for schema, name in rows("views", "view_name"):
        catalog.add_view(schema, name)
    for schema, name in rows("functions", "function_name"):
        catalog.left_behind.append(f"macro {catalog.title(schema, name)}")
    resolve_references(catalog)
    return catalog


def describe(connection: sa.Connection, query: str) -> list[ColumnDefinition]:
    rows = execute(connection, f"DESCRIBE SELECT * FROM ({query})")
    return [ColumnDefinition(row[0], sql_type(row[1], "duckdb")) for row in rows]


def _typed(
    column: ColumnDefinition, native: str, enums: Mapping[tuple[str, ...], str]
) -> ColumnDefinition:
    """The statement may give a type by an alias."""
    found = sql_type(native, "duckdb")
    if column.type.kind == "json" and found.kind == "text":
        found = replace(found, kind="json")
    column = replace(column, type=replace(found, enum=enums.get(found.values)))
    sequence = Sql(column.default or "", "duckdb").find(f"^nextval({GROUP})$").bare.name
    if sequence and found.kind == "integer":
        title = ".".join(part.name for (part,) in Sql(sequence, "duckdb").find_all(f"({NAME})"))
        return replace(column, default=None, identity="serial", sequence=title)
    return column
