"""Parquet files, which keep their exact Arrow types."""

import base64
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from synthtab.errors import SynthtabError
from synthtab.tables.dialect import Dialect, Table
from synthtab.tables.layout import name_columns, written_names
from synthtab.tables.limits import Budget, check_width
from synthtab.tables.pandas_index import SavedIndex, with_index
from synthtab.tables.sampling import Sampler
from synthtab.tables.values import as_text, to_arrow, to_series

_BATCH_ROWS = 65_536

# Periods are read as bare integers until pandas has told Arrow of their type, as this makes it do.
pa.array(pd.array([], dtype="period[D]"))


def read_parquet(path: Path, budget: Budget) -> Table:
    sampler = Sampler(budget)
    with path.open("rb") as file:
        try:
            # Spark's INT96 times reach the year 9999, and would wrap around as nanoseconds.
            source = pq.ParquetFile(
                file, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
            index = SavedIndex(source.schema_arrow, source.metadata.num_rows)
            fields = index.fields
            _check_fields(fields)
            names, renamed = name_columns([index.levels.get(f.name) or f.name for f in fields])
            for columns, rows in _batches(source, budget.chunk_bytes):
                columns = index.columns(columns, sampler.rows, rows)
                sampler.add(dict(zip(names, columns, strict=True)), rows, len(names))
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise SynthtabError(
                "it is damaged, or not a Parquet file. Copy or export it again."
            ) from error
    notices = index.notices + renamed + sampler.finish()
    # Metadata is left behind: pandas and others put values and statistics there.
    schema = pa.schema(
        pa.field(name, field.type, field.nullable)
        for name, field in zip(names, fields, strict=True)
    )
    dialect = Dialect(
        written_names=written_names(names, fields.names),
        arrow_schema=base64.b64encode(schema.serialize()).decode(),
        index=tuple(index.levels.items()),
    )
    series = {name: to_series(_column(sampler, schema.field(name))) for name in names}
    return Table(pd.DataFrame(series, copy=False), dialect, sampler.rows, notices)


def _batches(source: pq.ParquetFile, chunk_bytes: int) -> Iterator[tuple[list[pa.Array], int]]:
    known: dict[int, pa.Array] = {}
    for number in range(source.num_row_groups):
        group = source.metadata.row_group(number)
        row_bytes = 1 + group.total_byte_size // max(group.num_rows, 1) + 8 * group.num_columns
        rows = min(chunk_bytes // row_bytes + 1, _BATCH_ROWS)
        for batch in source.iter_batches(rows, row_groups=[number], use_threads=False):
            yield [_held(cells, at, known) for at, cells in enumerate(batch.columns)], len(batch)


def _held(cells: pa.Array, position: int, known: dict[int, pa.Array]) -> pa.Array:
    """A batch's cells in a form that can be sampled, with no second copy of `known` categories."""
    if pa.types.is_string_view(cells.type):
        return cells.cast(pa.large_string())
    if not pa.types.is_dictionary(cells.type):
        return cells
    if position not in known or not known[position].equals(cells.dictionary):
        known[position] = cells.dictionary
    return pa.DictionaryArray.from_arrays(
        cells.indices, known[position], ordered=cells.type.ordered
    )


def _column(sampler: Sampler, field: pa.Field) -> pa.ChunkedArray:
    cells = pa.chunked_array(sampler.pieces(field.name) or [pa.nulls(0, field.type)])
    if field.type == pa.uuid():
        return pa.chunked_array([[key and str(key) for key in cells.to_pylist()]], pa.string())
    return cells


def _check_fields(schema: pa.Schema) -> None:
    check_width(len(schema))
    for field in schema:
        kind = getattr(field.type, "storage_type", field.type)
        if pa.types.is_nested(kind) or ("binary" in str(kind) and field.type != pa.uuid()):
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
    schema = with_index(schema, dict(dialect.index))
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
        if kind == pa.uuid():
            keys = [UUID(key).bytes if key else None for key in as_text(series).to_pylist()]
            cells = pa.array(keys, kind)
        if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(cells.type):
            cells = cells.cast(kind.value_type).dictionary_encode()
        if cells.null_count and not field.nullable:
            raise pa.ArrowInvalid("missing cells")
        return cells.cast(kind)
    except (pa.ArrowException, ValueError) as error:
        raise SynthtabError(
            f"Column {field.name!r} has cells that do not fit its Parquet type, {kind}. "
            "Write a .csv file instead."
        ) from error
