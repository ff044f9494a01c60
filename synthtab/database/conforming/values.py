"""Cells as Arrow values of one type for each kind of column, whatever dtype they came in."""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Bools, Ints
from synthtab.database.form import raw_texts
from synthtab.database.joining import combined
from synthtab.schema.storage import Storage
from synthtab.schema.texts import flags, matches
from synthtab.schema.values import Values

Array: TypeAlias = pa.Array

TEXT, WHOLE, REAL, TRUTH = pa.string(), pa.int64(), pa.float64(), pa.bool_()
MOMENT, SPAN = pa.timestamp("us"), pa.duration("us")  # in UTC; a time is a span since midnight
SECOND, DAY = 10**6, 86_400 * 10**6
ARROW_ERRORS = (pa.ArrowException, ValueError, TypeError, OverflowError)

_EXAMPLES = 1000  # of a column's spelling
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "off", "0"), False)
_ENDLESS = {"infinity": dt.datetime(9999, 12, 31), "-infinity": dt.datetime.min}
_MONTHS = {"year": 12, "quarter": 3, "mon": 1}
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "min": 60, "sec": 1}
_AMOUNT = re.compile(rf"([-+]?[\d.]+) *({'|'.join([*_MONTHS, *_SECONDS])})")
_CLOCK = re.compile(r"(?<![\d:])(-?)(\d+):([0-5]\d)(?::([0-5]\d[\d.]*))?")


def arrow_of(cells: pd.Series, as_text: bool) -> Array:
    try:
        array = pa.array(cells, from_pandas=True)
    except ARROW_ERRORS:
        return raw_texts(Values.of(cells))
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if array.type in (TEXT, pa.large_string(), pa.null()):
        return array.cast(TEXT)
    return raw_texts(Values.of(cells)) if as_text else array


def converted(values: Array, kind: pa.DataType) -> Array:
    """Null where a value cannot be of that type."""
    types, given = pa.types, values.type
    if given == kind:
        return values
    if types.is_time(given):
        return converted(values.cast(pa.time64("us"), safe=False).view(WHOLE).view(SPAN), kind)
    if kind == TEXT and given == MOMENT:
        return pc.replace_substring(values.cast(TEXT), ".000000", "")
    if kind == TEXT and given == SPAN:
        return each(_clock, values.view(WHOLE)).cast(TEXT)
    if given == TEXT:
        with suppress(*ARROW_ERRORS):
            return values.cast(kind)
        return each(_parser(kind), values).cast(kind)
    if types.is_decimal(given):  # whose own cast does not give the nearest float
        return converted(values.cast(TEXT), kind)
    if kind == WHOLE and (types.is_floating(given) or given == pa.uint64()):
        with suppress(*ARROW_ERRORS):
            return values.cast(kind)
        numbers = pc.round(values.cast(REAL, safe=False))
        return pc.if_else(pc.less(pc.abs(numbers), 2.0**63), numbers, None).cast(kind, safe=False)
    if kind == TEXT or types.is_temporal(given) == types.is_temporal(kind) or given == pa.null():
        with suppress(*ARROW_ERRORS):
            return values.cast(kind, safe=False)
    return pa.nulls(len(values), kind)


def each(function: Callable[..., Any], *arguments: Array, with_nulls: bool = False) -> Array:
    """Calls the function once for each distinct set of arguments. One that fails gives null."""
    codes = [a.dictionary_encode(null_encoding="encode").indices.to_numpy() for a in arguments]
    joint = combined([part.astype(np.int64) for part in codes])
    _, firsts, places = np.unique(joint, return_index=True, return_inverse=True)

    def call(*values: Any) -> Any:
        try:
            return function(*values) if with_nulls or None not in values else None
        except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
            return None

    results = list(map(call, *(argument.take(firsts).to_pylist() for argument in arguments)))
    try:
        return pa.array(results).take(places)
    except ARROW_ERRORS:
        return pa.array([None if one is None else str(one) for one in results]).take(places)


def blanks(values: Array) -> Bools:
    return flags(values.is_null())


def differs(one: Array, other: Array) -> Bools:
    return flags(pc.not_equal(one, other)) | (blanks(one) != blanks(other))


def sources(size: int, places: Ints) -> Ints:
    """Where each cell is found once the new cells for these places follow the old ones."""
    found = np.arange(size)
    found[places] = size + np.arange(len(places))
    return found


def months_and_micros(interval: str) -> tuple[int, int]:
    amounts, clock = _AMOUNT.findall(interval.lower()), _CLOCK.search(interval)
    if not (amounts or clock):
        raise ValueError(interval)
    months = sum(float(amount) * _MONTHS.get(unit, 0) for amount, unit in amounts)
    seconds = sum(float(amount) * _SECONDS.get(unit, 0) for amount, unit in amounts)
    if clock:
        rest = 3600 * int(clock[2]) + 60 * int(clock[3]) + float(clock[4] or 0)
        seconds += -rest if clock[1] else rest
    return round(months), round(seconds * SECOND)


def series_like(cells: pd.Series, values: Array, kind: str) -> pd.Series:
    """The values in the dtype of these cells, and spelled as they are."""
    dtype = cells.dtype
    if pa.types.is_temporal(values.type) and (
        dtype.kind in "mM" or isinstance(dtype, pd.ArrowDtype)
    ):
        theirs = arrow_of(cells.iloc[:0], as_text=False).type
        if pa.types.is_time(theirs):
            values = values.view(WHOLE).view(pa.time64("us"))
        if theirs != TEXT:
            return pd.Series(values.cast(theirs, safe=False).to_pandas()).astype(dtype)
    if values.type == REAL and pa.types.is_decimal(exact := getattr(dtype, "pyarrow_dtype", REAL)):
        values = pc.round(values, exact.scale)
    some = cells.dropna().iloc[:_EXAMPLES]
    texts, storage, known = converted(values, TEXT), Storage.of(some), arrow_of(some, as_text=True)
    if values.type == TRUTH:
        are_digits = dtype.kind in "iuf" or matches(known, "[01]").any()
        texts = pc.if_else(values, *(("1", "0") if are_digits else ("True", "False")))
    elif kind == "date":
        texts = pc.replace_substring(texts, " 00:00:00", "")
    elif kind == "timestamp" and matches(known, r".*\dT\d.*").any():
        texts = pc.replace_substring(texts, " ", "T")
    try:
        return storage.to_series(texts)
    except ARROW_ERRORS:  # as when a column of whole numbers needs a fraction
        return pd.Series(values.to_pandas())


def _parser(kind: pa.DataType) -> Callable[[str], Any]:
    parsers: dict[pa.DataType, Callable[[str], Any]] = {
        WHOLE: _whole,
        REAL: float,
        TRUTH: lambda text: _TRUTHS[text.strip().lower()],
        SPAN: _span,
    }
    return parsers.get(kind, _moment)


def _whole(text: str) -> int | None:
    number = int(text) if text.strip().lstrip("-+").isdigit() else round(float(text))
    return number if abs(number) < 2**63 else None


def _span(text: str) -> dt.timedelta:
    months, micros = months_and_micros(text)
    return dt.timedelta(days=30 * months, microseconds=micros)


def _moment(text: str) -> dt.datetime:
    moment = _ENDLESS.get(text) or dt.datetime.fromisoformat(text.strip())
    return moment.astimezone(dt.UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _clock(micros: int) -> str:
    seconds, rest = divmod(abs(micros), SECOND)
    clock = f"{'-' * (micros < 0)}{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}"
    return f"{clock}.{rest:06d}" if rest else clock
