"""Parquet files, which keep their exact Arrow types."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from synthtab.core.errors import SynthtabError
from synthtab.io import arrow
from synthtab.io.dialect import Append, Dialect, Table
from synthtab.io.layout import name_columns, written_names
from synthtab.io.limits import CHUNK_BYTES, ReadLimits, check_width
from synthtab.io.reservoir import Reservoir
from synthtab.io.values import Piece

_BATCH_ROWS = 65_536


def read_parquet(path: Path, limits: ReadLimits) -> Table:
    reservoir = Reservoir(limits)
    with path.open("rb") as file:
        try:
            source = _opened(file)
            index = _SavedIndex(source.schema_arrow, source.metadata.num_rows)
            fields = index.fields
            _check_fields(fields)
            names, renamed = name_columns([index.levels.get(f.name) or f.name for f in fields])
            known: dict[int, pa.Array] = {}
            for batch in _batches(source, limits.chunk_bytes):
                held = [_held(cells, at, known) for at, cells in enumerate(batch.columns)]
                columns = index.columns(held, reservoir.rows, len(batch))
                reservoir.add(dict(enumerate(columns)), len(batch), names)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise SynthtabError(
                "it is damaged, or not a Parquet file. Copy or export it again."
            ) from error
    notices = index.notices + renamed + reservoir.finish()
    named = [field.with_name(name) for name, field in zip(names, fields, strict=True)]
    dialect = Dialect(
        written_names=written_names(names, fields.names),
        arrow_schema=arrow.schema_text(named),
        index=tuple(index.levels.items()),
    )

    def framed(pieces: Callable[[int], list[Piece]]) -> pd.DataFrame:
        series = {f.name: arrow.column_of(pieces(at), f.type) for at, f in enumerate(named)}
        return pd.DataFrame(series, copy=False)

    return reservoir.table(framed, dialect, notices)


def with_nans(frames: Iterable[pd.DataFrame], path: Path) -> Iterator[pd.DataFrame]:
    """The frames have the file's rows and begin with its columns. They get its NaNs back.

    Neither NumPy nor JSON tells NaN from null, so such columns come in Arrow's types.
    """
    with path.open("rb") as file:
        source = _opened(file)
        index = _SavedIndex(source.schema_arrow, source.metadata.num_rows)
        floats = {at: f.type for at, f in enumerate(index.fields) if _has_floats(f.type)}
        waiting = {at: pa.chunked_array([], kind) for at, kind in floats.items()}
        batches = _batches(source, CHUNK_BYTES)
        for frame in frames:
            while any(len(cells) < len(frame) for cells in waiting.values()):
                columns = index.columns(next(batches).columns, 0, 0)
                waiting = {
                    at: pa.chunked_array([*cells.chunks, columns[at]])
                    for at, cells in waiting.items()
                }
            exact = frame.copy(deep=False)
            for at, cells in waiting.items():
                exact.isetitem(at, _with_nans(frame.iloc[:, at], cells[: len(frame)]))
                waiting[at] = cells[len(frame) :]
            yield exact


def _has_floats(kind: pa.DataType) -> bool:
    kind = getattr(kind, "storage_type", kind)
    parts = (kind.field(at).type for at in range(kind.num_fields))
    return pa.types.is_floating(kind) or any(map(_has_floats, parts))


def _with_nans(series: pd.Series, stored: pa.ChunkedArray) -> pd.Series:
    """A blank that has been filled stays so."""
    is_blank, is_null = series.isna().to_numpy(), stored.is_null().to_numpy()
    if pd.api.types.is_float_dtype(series):
        stored = pa.array(series.to_numpy(), mask=is_blank & is_null)
    elif not arrow.is_nested(stored.type) or (is_blank != is_null).any():
        return series
    return pd.Series(pd.arrays.ArrowExtensionArray(stored), series.index)


def _opened(file: IO[bytes]) -> pq.ParquetFile:
    # Spark's INT96 times reach the year 9999, and would wrap around as nanoseconds.
    return pq.ParquetFile(
        file, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us"
    )


def _batches(source: pq.ParquetFile, chunk_bytes: int) -> Iterator[pa.RecordBatch]:
    for number in range(source.num_row_groups):
        group = source.metadata.row_group(number)
        row_bytes = 1 + group.total_byte_size // max(group.num_rows, 1) + 8 * group.num_columns
        rows = min(chunk_bytes // row_bytes + 1, _BATCH_ROWS)
        yield from source.iter_batches(rows, row_groups=[number], use_threads=False)


def _held(cells: pa.Array, position: int, known: dict[int, pa.Array]) -> pa.Array:
    """A batch's cells in a form that can be sampled, with no second copy of `known` categories."""
    cells = arrow.flattened(cells)
    if not pa.types.is_dictionary(cells.type):
        return cells
    if position not in known or not known[position].equals(cells.dictionary):
        known[position] = cells.dictionary
    return pa.DictionaryArray.from_arrays(
        cells.indices, known[position], ordered=cells.type.ordered
    )


def _check_fields(schema: pa.Schema) -> None:
    check_width(len(schema))
    for field in schema:
        kind = getattr(field.type, "storage_type", field.type)
        if not arrow.is_nested(kind) and "binary" in str(kind) and field.type != pa.uuid():
            raise SynthtabError(
                f"column {field.name!r} holds raw bytes. Remove it, or turn it into text."
            )


@contextmanager
def parquet_writer(path: Path, dialect: Dialect, first: pd.DataFrame) -> Iterator[Append]:
    """The `first` chunk gives the types that the dialect lacks."""
    stored = arrow.stored_fields(dialect.arrow_schema)
    fields = [
        stored.get(str(name)) or arrow.natural_field(str(name), cells)
        for name, cells in first.items()
    ]
    names = dialect.header_cells(first.columns) if stored else map(str, first.columns)
    schema = pa.schema(field.with_name(name) for field, name in zip(fields, names, strict=True))
    schema = _with_index(schema, dict(dialect.index))

    def append(chunk: pd.DataFrame) -> None:
        columns = [_cast(chunk.iloc[:, index], field) for index, field in enumerate(fields)]
        writer.write_table(pa.Table.from_arrays(columns, schema=schema))

    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        yield append


def check_cells(columns: Mapping[str, pd.Series], dialect: Dialect) -> None:
    """Refuse what the writer would."""
    for name, field in arrow.stored_fields(dialect.arrow_schema).items():
        if name in columns:
            _cast(columns[name], field)


def _cast(series: pd.Series, field: pa.Field) -> pa.Array:
    try:
        return arrow.cast(series, field)
    except arrow.UNFIT as error:
        raise SynthtabError(
            f"Column {field.name!r} has cells that do not fit its Parquet type, {field.type}. "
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
