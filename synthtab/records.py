"""Frozen dataclasses to JSON values and back, guided by their annotations.

A field may hold a JSON scalar, a `Literal`, another dataclass, `tuple[X, ...]`, `tuple[X, Y]`,
`dict[str, X]`, or a union of these. Each dataclass is written with its class name under `"is"`,
which picks the member of a union. Class and field names are therefore part of the model file's
format. A field that is added later needs a default.
"""

from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

_hints = cache(get_type_hints)


def to_json(record: Any) -> Any:
    if is_dataclass(record):
        members = {field.name: to_json(getattr(record, field.name)) for field in fields(record)}
        return {"is": type(record).__name__, **members}
    if isinstance(record, dict):
        return {key: to_json(value) for key, value in record.items()}
    if isinstance(record, tuple | list):
        return [to_json(item) for item in record]
    return record.item() if hasattr(record, "item") else record


def from_json(kind: Any, data: Any) -> Any:
    """Rebuild a value of the annotated `kind`. Data of another shape raises `TypeError`."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        for part in parts:
            if _fits(part, data):
                return from_json(part, data)
    if not _fits(kind, data):
        raise TypeError(f"expected {getattr(kind, '__name__', kind)}, got {type(data).__name__}")
    if origin is tuple:
        kinds = parts[:1] * len(data) if parts[-1] is ... else parts
        return tuple(from_json(part, item) for part, item in zip(kinds, data, strict=True))
    if origin is dict:
        return {key: from_json(parts[1], value) for key, value in data.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        hints = _hints(kind)
        return kind(**{key: from_json(hints.get(key), data[key]) for key in data if key != "is"})
    return data


def _fits(kind: Any, data: Any) -> bool:
    origin = get_origin(kind)
    if kind is Any:
        return True
    if origin is Literal:
        return data in get_args(kind)
    if is_dataclass(kind):
        return isinstance(data, dict) and data.get("is") == getattr(kind, "__name__", None)
    accepted: dict[Any, Any] = {tuple: list, dict: dict, float: int | float, Union: (), None: ()}
    return isinstance(data, accepted.get(origin or kind, origin or kind))
