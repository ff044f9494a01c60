"""Arrow's columns to pandas and back, in their exact types. Parquet and Polars both come by it."""

import base64
import json
from collections.abc import Iterable, Sequence
from uuid import UUID

import pandas as pd
import pyarrow as pa

from synthtab.io.nested import from_json, to_json
from synthtab.io.values import as_text, to_arrow, to_series

UNFIT = (pa.ArrowException, ValueError, TypeError, OverflowError)  # what `cast` may raise

types = pa.types
# The metadata that is part of a type: the name of Polars' categories, and an unknown extension.
_OF_TYPE = (b"_PL_CATEGORICAL", b"ARROW:extension:")
_UNVIEWED = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}

# Periods are read as bare integers until pandas has told Arrow of their type, as this makes it do.
pa.array(pd.array([], dtype="period[D]"))


def schema_text(fields: Iterable[pa.Field]) -> str:
    """Their names and types, as a `Dialect` holds them."""
    return base64.b64encode(pa.schema(map(_bare, fields)).serialize()).decode()


def stored_fields(text: str | None) -> dict[str, pa.Field]:
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text))) if text else ()
    return {field.name: field for field in schema}


def _bare(field: pa.Field) -> pa.Field:
    """Metadata is left behind at every depth: pandas, Polars and others put values there."""
    kind = field.type
    if types.is_struct(kind):
        kind = pa.struct(map(_bare, kind))
    elif types.is_large_list(kind):
        kind = pa.large_list(_bare(kind.value_field))
    elif types.is_list(kind) or types.is_fixed_size_list(kind):
        kind = pa.list_(_bare(kind.value_field), getattr(kind, "list_size", -1))
    elif types.is_map(kind):
        kind = pa.map_(_bare(kind.key_field), _bare(kind.item_field), kind.keys_sorted)
    kept = {key: text for key, text in (field.metadata or {}).items() if key.startswith(_OF_TYPE)}
    return pa.field(field.name, kind, field.nullable, kept or None)


def is_nested(kind: pa.DataType) -> bool:
    return bool(types.is_nested(getattr(kind, "storage_type", kind)))


def flattened(cells: pa.Array) -> pa.Array:
    """In a type that can be sampled and that pandas reads. Nested cells become JSON."""
    kind = cells.type
    if is_nested(kind):
        return to_json(cells)
    if types.is_dictionary(kind):
        labels = _UNVIEWED.get(kind.value_type, kind.value_type)
        return cells.cast(pa.dictionary(pa.int32(), labels, kind.ordered))
    return cells.cast(_UNVIEWED.get(kind, kind))


def column_of(pieces: Sequence[pa.Array], kind: pa.DataType) -> pd.Series:
    """From `flattened` pieces of a column of this type."""
    if is_nested(kind):
        texts = (text for piece in pieces for text in piece.to_pylist())
        return pd.Series([text and json.loads(text) for text in texts], dtype=object)
    cells = pa.chunked_array(pieces or [flattened(pa.nulls(0, kind))])
    if kind == pa.uuid():
        cells = pa.chunked_array([[key and str(key) for key in cells.to_pylist()]], pa.string())
    if isinstance(kind, pa.JsonType):
        cells = cells.cast(pa.large_string())
    return to_series(cells)


def natural_field(name: str, series: pd.Series) -> pa.Field:
    """A type that suits this chunk and leaves room for what later ones may hold."""
    kind = to_arrow(series).type
    if types.is_null(kind) or types.is_large_string(kind):
        kind = pa.string()
    elif types.is_dictionary(kind):
        kind = pa.dictionary(pa.int32(), kind.value_type, kind.ordered)
    elif types.is_decimal128(kind) and series.dtype == object:
        kind = pa.decimal128(38, kind.scale)
    return pa.field(name, kind)


def cast(series: pd.Series, field: pa.Field) -> pa.Array:
    kind = field.type
    if is_nested(kind) and getattr(series.dtype, "pyarrow_dtype", None) != kind:
        cells = from_json(as_text(series), kind)
    elif kind == pa.uuid():
        keys = [UUID(key).bytes if key else None for key in as_text(series).to_pylist()]
        cells = pa.array(keys, kind)
    elif series.isna().all() and not isinstance(series.dtype, pd.CategoricalDtype):
        cells = pa.nulls(len(series), kind)
    else:
        cells = to_arrow(series)
    if types.is_dictionary(kind) and not types.is_dictionary(cells.type):
        cells = cells.cast(kind.value_type).dictionary_encode()
    if cells.null_count and not field.nullable:
        if not types.is_floating(kind):
            raise pa.ArrowInvalid("missing cells")
        cells = cells.cast(kind).fill_null(float("nan"))
    made = cells.cast(kind)
    is_text = types.is_string(cells.type) or types.is_large_string(cells.type)
    if is_text and types.is_integer(kind) and not made.cast(cells.type).equals(cells):
        raise pa.ArrowInvalid("a key such as 007 would lose its zeros")
    return made
