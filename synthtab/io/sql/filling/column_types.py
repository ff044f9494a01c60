"""A column's type in another engine's terms."""

import re
from dataclasses import replace

from synthtab.io.definition import Engine, Kind, SqlType
from synthtab.io.sql.filling.syntax import literal, parsed_type

_ENGINES: tuple[Engine, ...] = ("sqlite", "postgresql", "mysql", "duckdb")
_NAMES: dict[Kind, tuple[str, ...]] = {
    "boolean": ("BOOLEAN",) * 4,
    "date": ("DATE",) * 4,
    "uuid": ("UUID", "uuid", "CHAR(36)", "UUID"),
    "json": ("JSON", "jsonb", "JSON", "JSON"),
    "interval": ("", "interval", "", "INTERVAL"),
}
_INTEGERS: dict[Engine, dict[int, str]] = {
    "sqlite": {64: "INTEGER"},
    "postgresql": {16: "smallint", 32: "integer", 64: "bigint"},
    "mysql": {8: "TINYINT", 16: "SMALLINT", 24: "MEDIUMINT", 32: "INT", 64: "BIGINT"},
    "duckdb": {8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT", 128: "HUGEINT"},
}
_MOST_DIGITS = {"sqlite": 1000, "postgresql": 1000, "mysql": 65, "duckdb": 38}
_USUAL_SCALE = 12  # of a decimal that declares none, where it must have one
_KEY_LENGTH = 255  # MySQL indexes 768 characters at most, and a key may have three parts
_ROW_LENGTH = 1000  # longer text is kept out of MySQL's rows, which hold 16,383 characters

_NAME = r'(?:[A-Za-z_]\w*|"[^"`\\\x00]+")'
_WORDS = (
    "(?: (?:varying|precision|with|without|time|zone|unsigned|zerofill|big|int|integer|character"
    "|year|month|day|hour|minute|second|to))*"
)
_PLAIN = re.compile(
    rf"{_NAME}(?:\.{_NAME})?{_WORDS}(?: ?\(-?\w+(?:, ?-?\w+)*\))?{_WORDS}(?:\[\d*\])*", re.I
)


def native_type(text: str, engine: Engine) -> str:
    """A plain name stays as it is, since sqlglot would make SQLite's VARCHAR(20) a TEXT."""
    return text if not text or _PLAIN.fullmatch(text) else parsed_type(text, engine)


def portable_type(given: SqlType, engine: Engine, *, is_keyed: bool = False) -> SqlType:
    """The nearest of the engine's built-in types. An enum keeps its values, even as text."""
    kind = replace(given, enum=None, domain=None)
    if not kind.dimensions:
        return _scalar(kind, engine, is_keyed)
    if engine in ("sqlite", "mysql"):
        return replace(kind, native="JSON")
    element = _scalar(kind, engine, is_keyed)
    return replace(element, native=element.native + "[]" * kind.dimensions)


def _scalar(kind: SqlType, engine: Engine, is_keyed: bool) -> SqlType:
    match kind.kind:
        case "integer":
            return _integer(kind, engine)
        case "decimal":
            return _decimal(kind, engine)
        case "float":
            name = {"sqlite": "REAL", "postgresql": "double precision"}.get(engine, "DOUBLE")
            return replace(kind, native=name, bits=64)
        case "time" | "timestamp":
            return _time(kind, engine)
        case "binary":
            return _binary(kind, engine, is_keyed)
        case "enum" if engine in ("mysql", "duckdb") and _are_distinct(kind.values):
            labels = ", ".join(literal(value, engine) for value in kind.values)
            return replace(kind, native=f"ENUM({labels})")
        case "enum":
            return replace(kind, native=_text(kind, engine, is_keyed).native)
    if kind.kind in _NAMES and (name := _NAMES[kind.kind][_ENGINES.index(engine)]):
        return replace(kind, native=name)
    text = kind if kind.kind == "text" else SqlType("text", dimensions=kind.dimensions)
    return _text(text, engine, is_keyed)


def _integer(kind: SqlType, engine: Engine) -> SqlType:
    names = _INTEGERS[engine]
    is_unsigned = kind.is_unsigned and engine in ("mysql", "duckdb")
    needed = kind.bits + (kind.is_unsigned and not is_unsigned)
    bits = min((bits for bits in names if bits >= needed), default=64)
    name = names[bits]
    if is_unsigned:
        name = f"{name} UNSIGNED" if engine == "mysql" else f"U{name}"
    return replace(kind, native=name, bits=bits, is_unsigned=is_unsigned)


def _decimal(kind: SqlType, engine: Engine) -> SqlType:
    most = _MOST_DIGITS[engine]
    if kind.precision is None and engine in ("sqlite", "postgresql"):
        return replace(kind, native="NUMERIC")
    scale = _USUAL_SCALE if kind.precision is None else min(max(kind.scale or 0, 0), 30)
    precision = min(max(kind.precision or most, scale), most)
    native = f"NUMERIC({precision:d},{scale:d})"
    return replace(kind, native=native, precision=precision, scale=scale)


def _time(kind: SqlType, engine: Engine) -> SqlType:
    name = kind.kind.upper()
    if engine in ("postgresql", "duckdb"):
        return replace(kind, native=name + " WITH TIME ZONE" * kind.is_zoned)
    name = name.replace("TIMESTAMP", "DATETIME")
    if engine == "sqlite":
        return replace(kind, native=name)
    scale = 6 if kind.scale is None else min(kind.scale, 6)
    return replace(kind, native=f"{name}({scale:d})", scale=scale, is_zoned=False)


def _binary(kind: SqlType, engine: Engine, is_keyed: bool) -> SqlType:
    if engine != "mysql":
        return replace(kind, native="bytea" if engine == "postgresql" else "BLOB")
    length = _length_in_mysql(kind, is_keyed)
    return replace(kind, native=f"VARBINARY({length:d})" if length else "LONGBLOB", length=length)


def _text(kind: SqlType, engine: Engine, is_keyed: bool) -> SqlType:
    length = _length_in_mysql(kind, is_keyed) if engine == "mysql" else kind.length
    if not length or length > 10_000_000:
        return replace(kind, native="LONGTEXT" if engine == "mysql" else "TEXT")
    is_padded = kind.is_padded and length <= _KEY_LENGTH
    name = "CHAR" if is_padded else "VARCHAR"
    return replace(kind, native=f"{name}({length:d})", length=length, is_padded=is_padded)


def _length_in_mysql(kind: SqlType, is_keyed: bool) -> int | None:
    if is_keyed:
        return min(kind.length or _KEY_LENGTH, 3 * _KEY_LENGTH)
    return kind.length if kind.length and kind.length <= _ROW_LENGTH else None


def _are_distinct(values: tuple[str, ...]) -> bool:
    """As MySQL compares them."""
    return len({value.rstrip() for value in values}) == len(values) > 0
