"""Definitions for tables that came from files: the keys that were found, and roomy types."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from synthtab.database.schema import DatabaseSchema
from synthtab.database.tables import RelatedTables
from synthtab.database.writing import copied_columns
from synthtab.io.definition import (
    ColumnDefinition,
    ForeignKeyDefinition,
    Index,
    Kind,
    SqlType,
    TableDefinition,
)
from synthtab.schema import Column, Schema
from synthtab.schema.documents.columns import JsonColumn
from synthtab.schema.storage import Storage

_TEXT = SqlType("text")
_KINDS: dict[str, Kind] = {
    "bool": "boolean",
    "int": "integer",
    "float": "float",
    "decimal": "decimal",
    "date": "date",
    "time": "time",
    "timestamp": "timestamp",
    "datetime": "timestamp",
    "timedelta": "interval",
    "timedelta64": "interval",
}
_NATURAL: dict[str, Kind] = {"Int64": "integer", "float64": "float", "boolean": "boolean"}


def inferred_definition(name: str, schema: Schema) -> TableDefinition:
    """Of a single table. Its primary key is the first key that is new in every row."""
    types = {c.name: _column_type(c) for c in schema.written_columns}
    keys = [
        column
        for column, each in schema.identifiers.items()
        if each.kind == "key" and not (each.repeats.follows or each.repeats.sizes)
        if column in types and not (each.repeats.blanks or schema.hierarchy)
    ]
    return _definition(name, types, keys[:1])


def inferred_definitions(schema: DatabaseSchema) -> dict[str, TableDefinition]:
    layout = schema.source
    copied = {n: copied_columns(schema, n, True) for n, t in layout.tables.items() if t.copied}
    as_read = RelatedTables({name: schema.copied_frame(name) for name in copied}, layout)

    def type_of(table: str, name: str) -> SqlType:
        form = schema.form(table)
        if table in copied:
            return _stored_type(Storage.of(copied[table][name]))
        if name in form.stand_ins:
            return _column_type(form.stand_ins[name].column)
        types = {_column_type(c) for c in schema.schemas[table].written_columns if c.name == name}
        for source in form.borrowed[name].sources if name in form.borrowed else ():
            types.add(type_of(schema.layout.link(source.via[-1]).parent, source.column))
        return types.pop() if len(types) == 1 else _TEXT

    def is_key(table: str, names: Sequence[str]) -> bool:
        if table in copied:
            return (
                not pd.DataFrame({name: copied[table][name] for name in names}).duplicated().any()
            )
        keys = (layout.tables[table].key, *layout.tables[table].unique)
        return set(names) in map(set, keys) or set(names) <= set(schema.schemas[table].identifiers)

    links = [
        link
        for link in layout.links
        if is_key(link.parent, link.keys)
        if not (link.table in copied and as_read.orphans(link).any())
    ]
    definitions = {}
    for table, each in layout.tables.items():
        types = {name: type_of(table, name) for name in schema.form(table).headers}
        key = each.key if each.key and is_key(table, each.key) else ()
        wanted = dict.fromkeys(
            k.keys for k in links if k.parent == table and set(k.keys) != set(key)
        )
        definitions[table] = replace(
            _definition(table, types, key),
            foreign_keys=tuple(
                ForeignKeyDefinition(k.columns, k.parent, k.keys) for k in links if k.table == table
            ),
            indexes=tuple(Index(names, is_unique=True, is_constraint=True) for names in wanted),
        )
    return definitions


def _definition(name: str, types: Mapping[str, SqlType], key: Sequence[str]) -> TableDefinition:
    columns = tuple(ColumnDefinition(each, types[each], each not in key) for each in types)
    index = Index(tuple(key), is_unique=True, is_constraint=True)
    return TableDefinition(name, columns, key=index if key and set(key) <= set(types) else None)


def _column_type(column: Column | JsonColumn) -> SqlType:
    """As `Column.render` gives it with natural dtypes."""
    if isinstance(column, JsonColumn):
        return SqlType("json") if column.is_always_json else _TEXT
    storage, natural = column.storage, column.natural_dtype
    if not storage.is_text:
        return _stored_type(storage)
    if storage.categories is None and natural.startswith("datetime"):
        is_zoned = "," in natural
        is_date = column.kind == "date" and not is_zoned
        return SqlType("date" if is_date else "timestamp", is_zoned=is_zoned)
    return SqlType(_NATURAL.get(natural, "text")) if storage.categories is None else _TEXT


def _stored_type(storage: Storage) -> SqlType:
    """A column of objects may have text among its numbers."""
    if storage.is_text or storage.dtype == "object" or storage.types[0] not in _KINDS:
        return _TEXT
    kind = _KINDS[storage.types[0]]
    arrow = pa.array(storage.to_series(pa.array([], pa.string()))).type
    return SqlType(
        kind,
        precision=38 if hasattr(arrow, "scale") else None,
        scale=getattr(arrow, "scale", None),
        is_unsigned=arrow == pa.uint64(),
        is_zoned=bool(getattr(arrow, "tz", None)),
    )
