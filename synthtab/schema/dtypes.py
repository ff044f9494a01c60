"""Canonical texts to an array of a given pandas dtype, and dtypes to names and back."""

import json
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Bools
from synthtab.schema import recast, zones
from synthtab.schema.clocks import to_micros
from synthtab.schema.kinds.seconds import Duration
from synthtab.schema.kinds.time import Time
from synthtab.schema.texts import Texts, choose, matches, to_floats

_ARROW = "arrow:"
_SPARSE = "sparse:"
_LAST_NANOSECOND = np.iinfo(np.int64).max


def name_of(dtype: Any) -> str:
    """A name that `by_name` turns back into the dtype, or "object" if there is none."""
    if isinstance(dtype, pd.ArrowDtype):
        if not _has_json_parts(dtype.pyarrow_dtype):
            return "object"
        return _ARROW + pa.schema([("", dtype.pyarrow_dtype)]).serialize().to_pybytes().hex()
    if isinstance(dtype, pd.SparseDtype) and dtype.kind in "biuf":  # pandas reads few of its names
        fill = np.nan if pd.isna(dtype.fill_value) else np.asarray(dtype.fill_value).item()
        return _SPARSE + json.dumps([str(dtype.subtype), fill])
    if isinstance(dtype, pd.StringDtype):
        return f"string[{dtype.storage}]" if dtype.na_value is pd.NA else "str"
    if isinstance(dtype, pd.DatetimeTZDtype):
        return f"datetime64[{dtype.unit}, {zones.zone_name(dtype.tz)}]"
    try:
        by_name(str(dtype))
    except (TypeError, ValueError, NotImplementedError):
        return "object"
    return str(dtype)


def _has_json_parts(kind: pa.DataType) -> bool:
    """Nested cells travel as JSON, which has no date, decimal or map."""
    types = pa.types
    simple = (types.is_integer, types.is_floating, types.is_boolean, types.is_null, types.is_nested)
    parts = [kind.field(index).type for index in range(kind.num_fields)]
    return not types.is_map(kind) and all(
        (part in (pa.string(), pa.large_string()) or any(test(part) for test in simple))
        and _has_json_parts(part)
        for part in parts
    )


def by_name(name: str) -> Any:
    if name.startswith(_ARROW):
        stored = pa.py_buffer(bytes.fromhex(name.removeprefix(_ARROW)))
        return pd.ArrowDtype(pa.ipc.read_schema(stored).types[0])
    if name.startswith(_SPARSE):
        return pd.SparseDtype(*json.loads(name.removeprefix(_SPARSE)))
    if name == "str":  # object before pandas 3
        return pd.Series([], dtype=str).dtype
    return pd.api.types.pandas_dtype(name)


def out_of_range(texts: Texts, dtype: Any) -> Bools:
    """Which texts are numerals beyond what the dtype holds."""
    if (limits := _limits(_arrow_type(dtype))) is None:
        return np.zeros(len(texts), dtype=bool)
    numbers = to_floats(choose(matches(texts, r"-?\d[\d.eE+-]*"), texts, None))
    beyond = (numbers <= float(limits[0])) | (numbers >= float(limits[1]))
    close = pc.filter(texts, beyond).to_pylist()
    beyond[beyond] = [not limits[0] <= Decimal(text) <= limits[1] for text in close]
    return beyond


def clip(texts: Texts, dtype: Any) -> Texts:
    if (limits := _limits(_arrow_type(dtype))) is None:
        return texts
    ends = choose(matches(texts, "-.*"), f"{limits[0]:f}", f"{limits[1]:f}")
    return choose(out_of_range(texts, dtype), ends, texts)


def cast(texts: Texts, dtype: Any) -> pd.Series | None:
    """The texts in the dtype, or None for a dtype that must be built from Python values."""
    if recast.needs_starts(dtype):
        return pd.Series(recast.nearest_periods(Time().walls(texts), dtype))
    kind, types = _arrow_type(dtype), pa.types
    if kind is None:
        return None
    if types.is_timestamp(kind):
        array = _timestamps(texts, kind)
    elif types.is_duration(kind):
        seconds = Duration().read(texts)
        micros = _ticks(to_micros(np.nan_to_num(seconds)), kind.unit)
        array = pa.array(micros, kind, mask=np.isnan(seconds))
    elif types.is_float16(kind):
        array = pa.array(to_floats(texts).astype(np.float16), from_pandas=True)
    elif _limits(kind) or kind in (pa.bool_(), pa.string(), pa.large_string()):
        array = texts.cast(kind)
    else:
        return None
    if not isinstance(dtype, np.dtype):
        return pd.Series(dtype.__from_arrow__(array))
    if array.null_count and dtype.kind in "iub":  # which have no blank of their own
        return pd.Series(pd.arrays.ArrowExtensionArray(array)).convert_dtypes()
    return pd.Series(array.to_numpy(zero_copy_only=False, writable=True))


def _arrow_type(dtype: Any) -> pa.DataType | None:
    if isinstance(dtype, pd.ArrowDtype):
        return dtype.pyarrow_dtype
    if isinstance(dtype, pd.StringDtype):
        return pa.string()
    if isinstance(dtype, pd.DatetimeTZDtype):
        return pa.timestamp(dtype.unit, zones.zone_name(dtype.tz))
    inner = getattr(dtype, "numpy_dtype", dtype)
    is_native = isinstance(inner, np.dtype) and inner.kind in "biufmM" and inner.itemsize <= 8
    return pa.from_numpy_dtype(inner) if is_native else None


def _limits(kind: pa.DataType | None) -> tuple[Decimal, Decimal] | None:
    if kind is None:
        return None
    if pa.types.is_integer(kind):
        info = np.iinfo(kind.to_pandas_dtype())
        return Decimal(info.min), Decimal(info.max)
    if pa.types.is_floating(kind):
        largest = str(np.finfo(kind.to_pandas_dtype()).max)
    elif pa.types.is_decimal(kind):
        largest = f"{'9' * kind.precision}e{-kind.scale}"
    else:
        return None
    return Decimal(f"-{largest}"), Decimal(largest)


def _timestamps(texts: Texts, kind: pa.TimestampType) -> pa.Array:
    moments = Time(zone=kind.tz, reference=0).walls(texts)
    blank = np.isnat(moments)
    moments[blank] = 0
    return pa.array(_ticks(moments.astype(np.int64), kind.unit), kind, mask=blank)


def _ticks(micros: np.ndarray[Any, Any], unit: str) -> np.ndarray[Any, Any]:
    if unit != "ns":
        return micros // {"s": 1_000_000, "ms": 1000, "us": 1}[unit]
    inside = np.abs(micros) < _LAST_NANOSECOND // 1000
    return np.where(inside, micros * inside * 1000, np.sign(micros) * _LAST_NANOSECOND)
