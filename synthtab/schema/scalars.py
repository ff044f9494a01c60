"""Single Python values to text and back, so that no record needs a pickle."""

import datetime as dt
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd


def _interval(text: str) -> pd.Interval:
    ends = [from_text(end, ("int", "float", "timestamp")) for end in text[1:-1].split(", ")]
    closed = {"(]": "right", "[)": "left", "[]": "both", "()": "neither"}[text[0] + text[-1]]
    return pd.Interval(*ends, closed=closed)


def _shaped(shape: str, read: Callable[[str], Any]) -> Callable[[str], Any]:
    """Python's readers take more than its writers give: `1_000`, `nan` and `20200131`."""
    return lambda text: read(text) if re.fullmatch(shape, text) else text


_NUMERAL = r"-?((0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?|inf|Infinity)"
_DATE = r"\d{4}-\d\d-\d\d"
_SPAN = r"-?\d+ days .+"

# A subclass comes before its parent, and a narrow spelling before one that includes it.
_TYPES: dict[str, tuple[Any, Callable[[str], Any]]] = {
    "bool": (bool | np.bool_, {"True": True, "False": False}.__getitem__),
    "timedelta64": (pd.Timedelta | np.timedelta64, _shaped(_SPAN, pd.Timedelta)),
    "timedelta": (dt.timedelta, _shaped(_SPAN, lambda text: pd.Timedelta(text).to_pytimedelta())),
    "int": (int | np.integer, _shaped(_NUMERAL, int)),
    "float": (float | np.floating, _shaped(_NUMERAL, float)),
    "decimal": (Decimal, _shaped(_NUMERAL, Decimal)),
    "timestamp": (pd.Timestamp | np.datetime64, _shaped(_DATE + ".*", pd.Timestamp)),
    "datetime": (dt.datetime, _shaped(_DATE + ".*", dt.datetime.fromisoformat)),
    "date": (dt.date, _shaped(_DATE, dt.date.fromisoformat)),
    "time": (dt.time, _shaped(r"\d\d:.+", dt.time.fromisoformat)),
    "interval": (pd.Interval, _interval),
    "uuid": (UUID, UUID),
    "list": (list | np.ndarray, _shaped(r"\[.*", json.loads)),
    "dict": (dict, _shaped(r"\{.*", json.loads)),
    "tuple": (tuple, _shaped(r"\[.*", lambda text: tuple(json.loads(text)))),
    "bytes": (bytes, lambda text: text.encode("latin-1")),
}
TYPES = tuple(_TYPES)


def type_name(kind: type) -> str:
    """One of `TYPES`, or "str", or "other" for a type that comes back as its text."""
    if issubclass(kind, str):
        return "str"
    return next((name for name, (base, _) in _TYPES.items() if issubclass(kind, base)), "other")


def to_text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        text = str(value).removesuffix(".0")
    elif isinstance(value, Decimal):
        text = f"{value:f}"
    elif isinstance(value, dt.timedelta | np.timedelta64):
        text = _span_text(value)
    elif isinstance(value, dt.datetime | np.datetime64):
        text = str(value).removesuffix(" 00:00:00")
    elif isinstance(value, bytes):
        text = value.decode("latin-1")
    elif isinstance(value, list | dict | tuple | np.ndarray):
        text = _nested_text(value)
    else:
        text = str(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def from_text(text: str, types: Iterable[str]) -> Any:
    """The first of `types` that is spelled as `text`, or else the text itself."""
    for name in types:
        with suppress(ValueError, LookupError, TypeError, OverflowError):
            value = _TYPES[name][1](text)
            if not isinstance(value, str):
                return value
    return text


def _span_text(span: Any) -> str:
    try:
        return str(pd.Timedelta(span))
    except (ValueError, OverflowError):
        return str(span)


def _nested_text(nest: Any) -> str:
    def simplify(item: Any) -> Any:
        return item.tolist() if isinstance(item, np.ndarray | np.generic) else str(item)

    try:
        return json.dumps(nest, ensure_ascii=False, default=simplify)
    except (TypeError, ValueError):
        return str(nest)
