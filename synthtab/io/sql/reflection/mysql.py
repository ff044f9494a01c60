"""The catalog of MySQL and MariaDB."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from synthtab.io.definition import ColumnDefinition, TableDefinition
from synthtab.io.sql.reflection.catalog import Catalog, execute
from synthtab.io.sql.reflection.statements import parsed_table, resolve_references
from synthtab.io.sql.reflection.text import Sql, quoted
from synthtab.io.sql.reflection.types import sql_type

_EXTRAS = """
SELECT event_object_table, 'trigger', trigger_name FROM information_schema.triggers
WHERE trigger_schema = database()
UNION ALL SELECT '', lower(routine_type), routine_name FROM information_schema.routines
WHERE routine_schema = database()
UNION ALL SELECT '', 'event', event_name FROM information_schema.events
WHERE event_schema = database() ORDER BY 2, 3
"""
_NO_RIGHT = 1142
_BINARY, _UNSIGNED = 63, 32  # a field's character set, and one of its flags
_FIELD_TYPES = {1: "tinyint", 2: "smallint", 3: "int", 4: "float", 5: "double", 7: "timestamp(6)"}
_FIELD_TYPES |= {8: "bigint", 9: "mediumint", 10: "date", 11: "time(6)", 12: "datetime(6)"}
_FIELD_TYPES |= {6: "text", 13: "year", 245: "json", 246: "decimal(65,{scale})"}
_FIELD_TYPES |= {16: "bit({length})"}


def read_catalog(connection: sa.Connection) -> Catalog:
    database, mode = execute(connection, "SELECT database(), @@sql_mode").one()
    catalog = Catalog(database)
    execute(connection, "SET sql_mode = '', sql_quote_show_create = 1")  # or they change the text
    for name, kind in sorted(execute(connection, "SHOW FULL TABLES")):
        if kind.endswith("VIEW"):
            catalog.add_view(None, name)
        elif kind == "SEQUENCE":
            catalog.left_behind.append(f"sequence {name}")
        elif statement := _statement(connection, name):
            _add(catalog, name, statement)
        else:
            catalog.passed_over.append(name)
    connection.exec_driver_sql("SET sql_mode = %s", (mode,))
    for table, kind, name in execute(connection, _EXTRAS):
        catalog.leave(table, f"{kind} {name}")
    resolve_references(catalog)
    return catalog


def describe(connection: sa.Connection, query: str) -> list[ColumnDefinition]:
    """Only the driver's own record of a field tells bytes from text."""
    with execute(connection, f"SELECT * FROM ({query}) AS q LIMIT 0") as result:
        cursor: Any = result.cursor
        fields = cursor._result.fields
    return [ColumnDefinition(field.name, sql_type(_native(field), "mysql")) for field in fields]


def _native(field: Any) -> str:
    if (field.type_code, field.length) == (1, 1):
        return "tinyint(1)"
    if not (native := _FIELD_TYPES.get(field.type_code)):
        return "longblob" if field.charsetnr == _BINARY else "longtext"
    is_unsigned = native.endswith("int") and field.flags & _UNSIGNED
    return native.format_map(vars(field)) + " unsigned" * bool(is_unsigned)


def _statement(connection: sa.Connection, name: str) -> Sql | None:
    """None if the user may see only some of its columns."""
    try:
        shown = execute(connection, f"SHOW CREATE TABLE {quoted(name, 'mysql')}").one()
    except sa.exc.OperationalError as error:
        if error.orig and error.orig.args[0] == _NO_RIGHT:
            return None
        raise
    return Sql(shown[1], "mysql")


def _add(catalog: Catalog, name: str, statement: Sql) -> None:
    table = _with_json(parsed_table(statement, catalog.default_schema, name, catalog))
    usual = statement.find(r"\bCOLLATE=(\w+)").text or None
    catalog.add(replace(table, columns=tuple(_collated(c, usual) for c in table.columns)))
    for what, sign in {"partitions": "PARTITION BY", "history": "SYSTEM VERSIONING"}.items():
        if statement.has(sign):
            catalog.leave(name, f"{what} of {name}")
    if store := statement.find(r"\bENGINE=(MyISAM|Aria|MEMORY|CSV|ARCHIVE|MRG_MyISAM)\b"):
        catalog.notices[name] = (
            f"{store.text} has no snapshots, so rows that change meanwhile may not match those "
            "of other tables."
        )


def _with_json(table: TableDefinition) -> TableDefinition:
    """MariaDB keeps a column that was declared as JSON as LONGTEXT with a check."""
    columns, checks = list(table.columns), table.checks
    for at, column in enumerate(columns):
        own = f"json_valid({quoted(column.name, 'mysql')})"
        if column.type.native == "longtext" and any(check.condition == own for check in checks):
            columns[at] = replace(column, type=sql_type("json", "mysql"), collation=None)
            checks = tuple(check for check in checks if check.condition != own)
    return replace(table, columns=tuple(columns), checks=checks)


def _collated(column: ColumnDefinition, usual: str | None) -> ColumnDefinition:
    if column.type.kind not in ("text", "enum"):
        return column
    collation = column.collation or usual
    ignores_case = not (collation or "").endswith(("_bin", "_cs", "_ks"))
    return replace(column, collation=collation, ignores_case=ignores_case)
