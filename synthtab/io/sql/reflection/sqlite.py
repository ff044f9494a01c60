"""SQLite's catalog."""

import re
from dataclasses import replace

import sqlalchemy as sa

from synthtab.io.definition import ColumnDefinition, SqlType, TableDefinition
from synthtab.io.sql.reflection.catalog import Catalog, execute
from synthtab.io.sql.reflection.statements import parsed_table, resolve_references, with_index
from synthtab.io.sql.reflection.text import Sql, matching
from synthtab.io.sql.reflection.types import sql_type

_OBJECTS = r"""
SELECT type, name, tbl_name AS owner, rootpage, sql FROM sqlite_master
WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY type <> 'table', name
"""
# Where the modules for text search, R-trees and vectors keep a virtual table's rows.
_SHADOW = re.compile(
    r"_(content|segments|segdir|docsize|stat|data|idx|config|node|parent|rowid"
    r"|info|rowids|auxiliary|(vector_|metadata)?chunks\d*|metadatatext\d+)$"
)


def read_catalog(connection: sa.Connection) -> Catalog:
    catalog, objects = Catalog("main"), execute(connection, _OBJECTS).all()
    virtual = {row.name for row in objects if row.type == "table" and not row.rootpage}
    for row in objects:
        statement, owner = Sql(row.sql, "sqlite"), matching(row.owner, list(catalog.tables))
        if row.type == "view":
            catalog.add_view(None, row.name)
        elif row.type == "trigger":
            catalog.leave(owner, f"trigger {row.name}")
        elif row.name in virtual:
            catalog.passed_over.append(row.name)
            catalog.left_behind.append(f"virtual table {row.name}")
        elif row.type == "table" and _SHADOW.sub("", row.name) not in virtual:
            catalog.add(_with_rowid(parsed_table(statement, None, row.name, catalog), statement))
        elif row.type == "index" and owner in catalog.tables:
            catalog.tables[owner] = with_index(catalog.tables[owner], statement, row.name)
    resolve_references(catalog)
    return catalog


def describe(connection: sa.Connection, query: str) -> list[ColumnDefinition]:
    """A temporary view is no part of the file. A column with no type may show in it as BLOB."""
    execute(connection, f"CREATE TEMP VIEW synthtab_query AS {query}")
    rows = execute(connection, "PRAGMA temp.table_info(synthtab_query)").all()
    execute(connection, "DROP VIEW temp.synthtab_query")
    return [
        ColumnDefinition(
            row.name, SqlType("other") if row.type == "BLOB" else sql_type(row.type, "sqlite")
        )
        for row in rows
    ]


def _with_rowid(table: TableDefinition, statement: Sql) -> TableDefinition:
    """An INTEGER PRIMARY KEY numbers itself, with AUTOINCREMENT or not."""
    statement = statement.tidied()
    options = [word for word in ("STRICT", "WITHOUT ROWID") if statement.has(rf"\).*\b{word}")]
    options += {word.text.upper() for word in statement.words} & {"AUTOINCREMENT"}
    table = replace(table, options=tuple(options))
    if not table.key or "WITHOUT ROWID" in options:
        return table
    columns = [
        replace(column, identity="by default")
        if (column.name,) == table.key.columns and column.type.native.upper() == "INTEGER"
        else column
        for column in table.columns
    ]
    return replace(table, columns=tuple(columns))
