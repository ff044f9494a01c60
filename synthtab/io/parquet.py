"""Parquet files, which keep their exact Arrow types."""

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from synthtab.core.errors import SynthtabError
from synthtab.io.dialect import Append, Dialect, Table
from synthtab.io.layout import name_columns, written_names
from synthtab.io.limits import ReadLimits, check_width
from synthtab.io.nested import from_json, to_json
from synthtab.io.reservoir import Reservoir
from synthtab.io.values import as_text, to_arrow, to_series

_BATCH_ROWS = 65_536

# Periods are read as bare integers until pandas has told Arrow of their type, as this makes it do.
pa.array(pd.array([], dtype="period[D]"))


def read_parquet(path: Path, limits: ReadLimits) -> Table:
    reservoir = Reservoir(limits)
    with path.open("rb") as file:
        try:
            # Spark's INT96 times reach the year 9999, and would wrap around as nanoseconds.
            source = pq.ParquetFile(
                file, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
            index = _SavedIndex(source.schema_arrow, source.metadata.num_rows)
            fields = index.fields
            _check_fields(fields)
            names, renamed = name_columns([index.levels.get(f.name) or f.name for f in fields])
            for columns, rows in _batches(source, limits.chunk_bytes):
                columns = index.columns(columns, reservoir.rows, rows)
                reservoir.add(dict(enumerate(columns)), rows, names)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise SynthtabError(
                "it is damaged, or not a Parquet file. Copy or export it again."
            ) from error
    notices = index.notices + renamed + reservoir.finish()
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
    series = {f.name: _column(reservoir.pieces(at), f) for at, f in enumerate(schema)}
    return Table(pd.DataFrame(series, copy=False), dialect, reservoir.rows, notices)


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
    if _is_nested(cells.type):
        return to_json(cells)
    if pa.types.is_string_view(cells.type):
        return cells.cast(pa.large_string())
    if not pa.types.is_dictionary(cells.type):
        return cells
    if position not in known or not known[position].equals(cells.dictionary):
        known[position] = cells.dictionary
    return pa.DictionaryArray.from_arrays(
        cells.indices, known[position], ordered=cells.type.ordered
    )


def _column(pieces: Sequence[pa.Array], field: pa.Field) -> pd.Series:
    if _is_nested(field.type):
        texts = (text for piece in pieces for text in piece.to_pylist())
        return pd.Series([text and json.loads(text) for text in texts], dtype=object)
    cells = pa.chunked_array(pieces or [pa.nulls(0, field.type)])
    if field.type == pa.uuid():
        cells = pa.chunked_array([[key and str(key) for key in cells.to_pylist()]], pa.string())
    if isinstance(field.type, pa.JsonType):
        cells = cells.cast(pa.large_string())
    return to_series(cells)


def _is_nested(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(getattr(kind, "storage_type", kind)))


def _check_fields(schema: pa.Schema) -> None:
    check_width(len(schema))
    for field in schema:
        kind = getattr(field.type, "storage_type", field.type)
        if not _is_nested(kind) and "binary" in str(kind) and field.type != pa.uuid():
            raise SynthtabError(
                f"column {field.name!r} holds raw bytes. Remove it, or turn it into text."
            )


@contextmanager
def parquet_writer(path: Path, dialect: Dialect, first: pd.DataFrame) -> Iterator[Append]:
    """The `first` chunk gives the types that the dialect lacks."""
    saved = base64.b64decode(dialect.arrow_schema or "")
    stored = {f.name: f for f in pa.ipc.read_schema(pa.py_buffer(saved))} if saved else {}
    fields = [
        stored.get(str(name)) or _new_field(str(name), cells) for name, cells in first.items()
    ]
    names = dialect.header_cells(first.columns) if stored else map(str, first.columns)
    schema = pa.schema(field.with_name(name) for field, name in zip(fields, names, strict=True))
    schema = _with_index(schema, dict(dialect.index))

    def append(chunk: pd.DataFrame) -> None:
        columns = [_cast(chunk.iloc[:, index], field) for index, field in enumerate(fields)]
        writer.write_table(pa.Table.from_arrays(columns, schema=schema))

    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        yield append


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
        if _is_nested(kind):
            cells = from_json(as_text(series), kind)
        if kind == pa.uuid():
            keys = [UUID(key).bytes if key else None for key in as_text(series).to_pylist()]
            cells = pa.array(keys, kind)
        if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(cells.type):
            cells = cells.cast(kind.value_type).dictionary_encode()
        if cells.null_count and not field.nullable:
            raise pa.ArrowInvalid("missing cells")
        return cells.cast(kind)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise SynthtabError(
            f"Column {field.name!r} has cells that do not fit its Parquet type, {kind}. "
            "Write a .csv file instead."
        ) from error


class _SavedIndex:
    """The index that pandas saves in a Parquet file. One that holds data is read as columns.

    `fields` are the file's columns, less unnamed row numbers, plus a named range of keys.
    """

    def __init__(self, schema: pa.Schema, rows: int) -> None:
        self.levels: dict[str, str | None] = {}  # each level's name, by its name in the file
        self.fields = schema
        self.notices: tuple[str, ...] = ()
        self._range: range | None = None
        self._row_numbers: int | None = None  # their place among the file's columns
        # Other programs pass this metadata on unchanged when they drop columns or rows.
        with suppress(ValueError, LookupError, TypeError):
            self._read(schema, rows)

    def columns(self, stored: Sequence[pa.Array], start: int, rows: int) -> list[pa.Array]:
        """The cells of `fields` for a batch of rows."""
        columns = [cells for at, cells in enumerate(stored) if at != self._row_numbers]
        if self._range is not None:
            keys = self._range[start : start + rows]
            columns.append(pa.array(np.arange(keys.start, keys.stop, keys.step), pa.int64()))
        return columns

    def _read(self, schema: pa.Schema, rows: int) -> None:
        saved = schema.pandas_metadata
        names = {column["field_name"]: column["name"] for column in saved["columns"]}
        match saved["index_columns"]:
            case [{"name": str(name), "start": start, "stop": stop, "step": step}]:
                if len(keys := range(start, stop, step)) == rows and name not in schema.names:
                    self._range, self.levels = keys, {name: name}
                    self.fields = schema.append(pa.field(name, pa.int64()))
            case [str(level)] if _is_row_number(schema.field(level), names[level]):
                self._row_numbers = schema.get_field_index(level)
                self.fields = schema.remove(self._row_numbers)
                self.notices = ("Left out the row numbers that pandas saved as an unnamed index.",)
            case levels:
                present = [level for level in levels if level in schema.names]
                self.levels = {level: names[level] and str(names[level]) for level in present}


def _is_row_number(field: pa.Field, name: str | None) -> bool:
    return name in (None, "__null_dask_index__") and pa.types.is_integer(field.type)


def _with_index(schema: pa.Schema, levels: Mapping[str, str | None]) -> pa.Schema:
    """The schema with the metadata that makes pandas read these columns as its index."""
    present = [level for level in levels if level in schema.names]
    if not present:
        return schema
    empty = schema.empty_table().to_pandas()
    saved = pa.Schema.from_pandas(empty, preserve_index=False).pandas_metadata
    for column in saved["columns"]:
        column["name"] = levels.get(column["name"], column["name"])
    return schema.with_metadata({"pandas": json.dumps(saved | {"index_columns": present})})
