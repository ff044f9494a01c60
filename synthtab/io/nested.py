"""Arrow's lists, structs and maps as JSON, and back. A map is an object, and bytes are in hex."""

import datetime as dt
import json
import re
from collections.abc import Callable
from decimal import Decimal
from itertools import accumulate
from typing import Any
from uuid import UUID

import pandas as pd
import pyarrow as pa

from synthtab.io.values import spell

types = pa.types


def to_json(cells: pa.Array) -> pa.Array:
    texts = (None if value is None else spell(value) for value in _values(cells))
    return pa.array(texts, pa.large_string())


def from_json(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    """What the type requires and a cell lacks is empty, or zero."""
    values = [json.loads(text) if text else None for text in texts.to_pylist()]
    return _array(values, pa.field("", kind))


def _values(cells: pa.Array) -> list[Any]:
    if isinstance(cells, pa.ExtensionArray) and cells.type != pa.uuid():
        return _values(cells.storage)
    kind, is_there = cells.type, cells.is_valid().to_pylist()
    if types.is_union(kind) or types.is_run_end_encoded(kind):
        raise TypeError(f"JSON has nothing like {kind}")
    values: list[Any]
    if types.is_struct(kind):
        rows = zip(*map(_values, cells.flatten()), strict=True)
        values = [dict(zip(kind.names, row, strict=True)) for row in rows]
    elif types.is_map(kind):
        pairs = _values(cells.cast(pa.list_(kind.field(0))))
        values = [{spell(k): v for k, v in map(dict.values, each or ())} for each in pairs]
    elif types.is_nested(kind):
        items, lengths = _values(cells.flatten()), cells.value_lengths().fill_null(0).to_pylist()
        values = [items[end - n : end] for n, end in zip(lengths, accumulate(lengths), strict=True)]
    elif types.is_floating(kind):  # by way of text, or a narrow 0.1 would become 0.10000000149
        wide = cells.cast(pa.string()).cast(pa.float64())
        values = [n if n is None or n - n == 0 else None for n in wide.to_pylist()]
    else:
        values = (cells.cast(pa.int64()) if types.is_duration(kind) else cells).to_pylist()
    return [value if there else None for value, there in zip(values, is_there, strict=True)]


def _array(values: list[Any], field: pa.Field) -> pa.Array:
    kind = field.type
    if kind != pa.uuid() and isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(_array(values, field.with_type(kind.storage_type)))
    is_null = [value is None and field.nullable for value in values]
    mask = pa.array(is_null, pa.bool_())
    if types.is_struct(kind):
        parts = [_array([(v or {}).get(part.name) for v in values], part) for part in kind]
        return pa.StructArray.from_arrays(parts, fields=list(kind), mask=mask)
    if not types.is_nested(kind):
        return _scalars(values, field)
    lists = [
        list(value.items() if types.is_map(kind) else value) if value else [] for value in values
    ]
    if types.is_fixed_size_list(kind):
        lists = [(items + [None] * kind.list_size)[: kind.list_size] for items in lists]
    items, offsets = [item for each in lists for item in each], [0, *accumulate(map(len, lists))]
    if types.is_map(kind):
        keys, own = (_array([pair[at] for pair in items], kind.field(0).type[at]) for at in (0, 1))
        return pa.MapArray.from_arrays(offsets, keys, own, kind, mask=mask)
    inner = _array(items, kind.value_field)
    if types.is_fixed_size_list(kind):
        return pa.FixedSizeListArray.from_arrays(inner, type=kind, mask=mask)
    whole = pa.ListArray.from_arrays(offsets, inner, pa.list_(kind.value_field), mask=mask)
    is_view = types.is_list_view(kind) or types.is_large_list_view(kind)  # which no cast makes
    return pa.array(whole.to_pylist(), kind) if is_view else whole.cast(kind)


def _scalars(values: list[Any], field: pa.Field) -> pa.Array:
    kind = field.type
    if types.is_dictionary(kind):
        return _scalars(values, field.with_type(kind.value_type)).dictionary_encode().cast(kind)
    read, zero = _reader(kind)
    blank = None if field.nullable else zero
    return pa.array([blank if value is None else read(value) for value in values], kind)


def _reader(kind: pa.DataType) -> tuple[Callable[[Any], Any], Any]:
    """How to read a value of the type from JSON, and its emptiest value."""
    if kind == pa.uuid():
        return lambda text: UUID(text or "0" * 32).bytes, bytes(16)
    if "binary" in str(kind):
        width = kind.byte_width if types.is_fixed_size_binary(kind) else None
        return lambda text: _bytes(str(text))[:width].ljust(width or 0, b"\0"), bytes(width or 0)
    if types.is_timestamp(kind) or types.is_date(kind):
        return lambda text: pd.Timestamp(text or 0), pd.Timestamp(0)
    if types.is_time(kind):
        return lambda text: dt.time.fromisoformat(text or "00:00"), dt.time()
    if types.is_decimal(kind):
        return lambda text: Decimal(f"{Decimal(str(text or 0)):.{kind.scale}f}"), Decimal(0)
    if types.is_floating(kind):
        return float, 0.0
    if types.is_integer(kind) or types.is_duration(kind):
        return int, 0
    return (bool, False) if types.is_boolean(kind) else (spell, "")


def _bytes(text: str) -> bytes:
    return bytes.fromhex(text) if re.fullmatch("([0-9a-f]{2})*", text) else text.encode()
