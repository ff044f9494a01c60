"""Parquet files, which keep their exact Arrow types."""

import base64
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from synthtab.errors import SynthtabError
from synthtab.tables.dialect import Dialect, Table
from synthtab.tables.layout import name_columns, written_names
from synthtab.tables.limits import check_width
from synthtab.tables.values import to_arrow, to_series

# Periods are read as bare integers until pandas has told Arrow of their type, as this makes it do.
pa.array(pd.array([], dtype="period[D]"))


def read_parquet(path: Path) -> Table:
    with path.open("rb") as file:
        try:
            source = pq.ParquetFile(file)
            _check_fields(source.schema_arrow)
            table = source.read()
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise SynthtabError(
                "it is damaged, or not a Parquet file. Copy or export it again."
            ) from error
    names, notices = name_columns(table.column_names)
    columns = dict(zip(names, table.columns, strict=True))
    # Metadata is left behind: pandas and others put values and statistics there.
    schema = pa.schema(
        pa.field(name, field.type, field.nullable)
        for name, field in zip(names, table.schema, strict=True)
    )
    dialect = Dialect(
        written_names=written_names(names, table.column_names),
        arrow_schema=base64.b64encode(schema.serialize()).decode(),
    )
    frame = pd.DataFrame({name: to_series(name, columns[name]) for name in names}, copy=False)
    return Table(frame, dialect, notices)


def _check_fields(schema: pa.Schema) -> None:
    check_width(len(schema))
    for field in schema:
        kind = getattr(field.type, "storage_type", field.type)
        if pa.types.is_nested(kind) or "binary" in str(kind):
            raise SynthtabError(
                f"column {field.name!r} holds lists, records or raw bytes. "
                "Remove it, or turn it into plain columns."
            )


def write_parquet(chunks: Iterable[pd.DataFrame], path: Path, dialect: Dialect) -> None:
    chunks = iter(chunks)
    first = next(chunks)
    stored = _stored_fields(dialect)
    fields = [
        stored.get(str(name)) or _new_field(str(name), cells) for name, cells in first.items()
    ]
    names = dialect.header_cells(first.columns) if stored else map(str, first.columns)
    schema = pa.schema(field.with_name(name) for field, name in zip(fields, names, strict=True))
    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        for chunk in chain([first], chunks):
            columns = [_cast(chunk.iloc[:, index], field) for index, field in enumerate(fields)]
            writer.write_table(pa.Table.from_arrays(columns, schema=schema))


def _stored_fields(dialect: Dialect) -> dict[str, pa.Field]:
    if dialect.arrow_schema is None:
        return {}
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(dialect.arrow_schema)))
    return {field.name: field for field in schema}


def _new_field(name: str, series: pd.Series) -> pa.Field:
    """A type that suits this chunk and leaves room for what later ones may hold."""
    kind = to_arrow(series).type
    if pa.types.is_null(kind) or pa.types.is_large_string(kind):
        kind = pa.string()
    elif pa.types.is_dictionary(kind):
        kind = pa.dictionary(pa.int32(), kind.value_type, kind.ordered)
    elif pa.types.is_decimal128(kind) and series.dtype == object:
        kind = pa.decimal128(38, kind.scale)
    return pa.field(name, kind)


def _cast(series: pd.Series, field: pa.Field) -> pa.Array:
    cells, kind = to_arrow(series), field.type
    try:
        if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(cells.type):
            cells = cells.cast(kind.value_type).dictionary_encode()
        if cells.null_count and not field.nullable:
            raise pa.ArrowInvalid("missing cells")
        return cells.cast(kind)
    except pa.ArrowException as error:
        raise SynthtabError(
            f"Column {field.name!r} has cells that do not fit its Parquet type, {kind}. "
            "Write a .csv file instead."
        ) from error
