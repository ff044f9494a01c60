"""Typed cells on their way between Python, Arrow and pandas."""

import datetime as dt
import json
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

Piece: TypeAlias = pa.Array | Sequence[Any]  # a run of one column's cells

NESTED = (dict, list, tuple)
_TEXT = pd.Series([""]).dtype  # object before pandas 3
_NUMPY_SCALARS = (np.number, np.bool_)
_UNFIT = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError)


def to_series(cells: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Integers and booleans keep their type when some are missing; so do dates and decimals."""
    kind = cells.type
    if pa.types.is_date(kind) or pa.types.is_time(kind) or pa.types.is_decimal(kind):
        return pd.Series(cells, dtype=pd.ArrowDtype(kind))
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        nullable = pd.array(np.empty(0, kind.to_pandas_dtype())).dtype
        return cells.to_pandas(types_mapper={kind: nullable}.get)
    if kind in (pa.string(), pa.large_string()):
        # If every cell is null, pyarrow 21 gives objects.
        return cells.to_pandas().astype(_TEXT)
    return cells.to_pandas()


def gather(values: Sequence[Any]) -> Piece:
    """An Arrow array if the values, None aside, are scalars of one kind; or else the values."""
    kinds = set(map(type, values)) - {type(None)}
    if (len(kinds) <= 1 and kinds.isdisjoint(NESTED)) or kinds == {int, float}:
        with suppress(*_UNFIT):
            return pa.array(values)
    return values


def join(pieces: Sequence[Piece]) -> pd.Series:
    """One column from pieces that `gather` made."""
    if all(isinstance(piece, pa.Array) for piece in pieces):
        with suppress(*_UNFIT):
            tables = [pa.table({"cells": piece}) for piece in pieces]
            return to_series(pa.concat_tables(tables, promote_options="permissive")["cells"])
    lists = (piece.to_pylist() if isinstance(piece, pa.Array) else piece for piece in pieces)
    return pd.Series([value for piece in lists for value in piece], dtype=object)


def to_arrow(series: pd.Series) -> pa.Array:
    """A column as Arrow holds it, which is as text if its cells are of several kinds."""
    if series.dtype != object:
        with suppress(*_UNFIT):
            cells = pa.array(series, from_pandas=True)
            return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    values = gather(to_python(series))
    if isinstance(values, pa.Array):
        return values
    return pa.array([None if value is None else spell(value) for value in values], pa.string())


def to_python(series: pd.Series) -> list[Any]:
    """Plain Python values, with None for every kind of missing."""
    if str(series.dtype).lower() in ("float32", "float[pyarrow]"):
        # Widened directly, 0.1 would become 0.10000000149011612.
        narrow = series.to_numpy("float32", na_value=np.nan)
        series = pd.Series(narrow.astype(str).astype(float))
    values = series.astype(object).tolist()
    return [
        None if missing else value.item() if isinstance(value, _NUMPY_SCALARS) else value
        for value, missing in zip(values, series.isna().tolist(), strict=True)
    ]


def as_text(series: pd.Series) -> pa.Array:
    if pd.api.types.infer_dtype(series) == "string" or pd.api.types.is_integer_dtype(series):
        return to_arrow(series).cast(pa.string()).fill_null("")
    return pa.array(map(spell, to_python(series)), pa.string())


def jsonable(value: Any) -> str:
    """What JSON has no type for, as text."""
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat() if isinstance(value, dt.datetime) else spell(value)


def spell(value: Any) -> str:
    if isinstance(value, dt.datetime):
        return value.isoformat(" ")
    if isinstance(value, Decimal):  # str() would write zero as 0E-8
        return format(value, "f")
    if isinstance(value, NESTED):
        return json.dumps(value, ensure_ascii=False, default=jsonable)
    return "" if value is None else str(value)
