"""Frozen dataclasses to JSON values and back, guided by their annotations.

A field may hold a JSON scalar, a `Literal`, another dataclass, `tuple[X, ...]`, `tuple[X, Y]`,
`dict[str, X]`, or a union of these. A dataclass is written with its tag under `"is"`, which picks
the member of a union. A field that is added after a release needs a default.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, Union, dataclass_transform, get_args, get_origin
from typing import get_type_hints as type_hints

T = TypeVar("T")

TAGS: dict[type, str] = {}
_KEYS: dict[type, dict[str, str]] = {}
_hints = cache(type_hints)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def stored(tag: str, **keys: str) -> Callable[[type[T]], type[T]]:
    """Make a frozen dataclass with this tag in model files. The class may be renamed; the tag not.

    To rename a field, pass its new name with the key that files have for it: `new="old"`.
    """

    def register(kind: type[T]) -> type[T]:
        TAGS[kind], _KEYS[kind] = tag, keys
        return dataclass(frozen=True)(kind)

    return register


def keys_of(kind: Any) -> dict[str, str]:
    """The key in a file of each field."""
    return {each.name: each.name for each in fields(kind)} | _KEYS.get(kind, {})


def to_json(record: Any) -> Any:
    if is_dataclass(record):
        members = {key: to_json(getattr(record, n)) for n, key in keys_of(type(record)).items()}
        return {"is": _tag(type(record)), **members}
    if isinstance(record, dict):
        return {key: to_json(value) for key, value in record.items()}
    if isinstance(record, tuple | list):
        return [to_json(item) for item in record]
    return record.item() if hasattr(record, "item") else record


def from_json(kind: Any, data: Any) -> Any:
    """Rebuild a value of the annotated `kind`. Other data raises `TypeError` or `KeyError`."""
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
        names = {key: name for name, key in keys_of(kind).items()}
        members = {names[key]: value for key, value in data.items() if key != "is"}
        return kind(**{name: from_json(_hints(kind)[name], members[name]) for name in members})
    return data


def _tag(kind: Any) -> str:
    """A record with no tag goes by its name, and so cannot outlive a release."""
    return TAGS.get(kind, kind.__name__)


def _fits(kind: Any, data: Any) -> bool:
    origin = get_origin(kind)
    if origin is Literal:
        return data in get_args(kind)
    if is_dataclass(kind):
        return isinstance(data, dict) and data.get("is") == _tag(kind)
    accepted: dict[Any, Any] = {tuple: list, dict: dict, float: int | float, Union: (), Any: object}
    return isinstance(data, accepted.get(origin or kind, origin or kind))
