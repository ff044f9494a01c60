"""What the name of a type means."""

import re
from dataclasses import replace

from synthtab.io.definition import Engine, Kind, SqlType
from synthtab.io.sql.reflection.text import GROUP, Sql

_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}
_BITS["hugeint"] = 128
_NAMES: dict[Kind, str] = {
    "decimal": "numeric|decimal|dec|number|money|bignum|varint",
    "float": "real|float|double|double precision",
    "boolean": "bool|boolean",
    "text": "n?(var)?char(acter)?( varying)?|bpchar|(tiny|medium|long|ci)?text|name|string",
    "enum": "enum",
    "date": "date",
    "time": "time(tz|_ns)?( with(out)? time zone)?",
    "timestamp": "datetime|timestamp(tz|_s|_ms|_ns)?( with(out)? time zone)?",
    "interval": "interval.*",
    "uuid": "uuid",
    "json": "jsonb?|struct|map",
    "binary": "bytea|(tiny|medium|long)?blob|(var)?binary",
}
_MYSQL_BYTES = "geom.*|(multi)?(point|linestring|polygon)|vector"
# SQLite goes by the first of these that a name holds.
_AFFINITIES: dict[str, Kind] = {"int": "integer", "char|clob|text": "text", "blob": "binary"}
_AFFINITIES["real|floa|doub"] = "float"
_IMPLIED = {"money": [19, 2], "tinytext": [255], "timestamp_s": [0], "timestamp_ms": [3]}


def sql_type(native: str, engine: Engine) -> SqlType:
    """One that SQLite has not been told of is `other`, until its cells are seen."""
    spelled = Sql(native, engine)
    element = spelled.find(r"^(.*?)(?:\[\d*\])*$")
    arguments = element.find(f"({GROUP})").items
    words = " ".join(word.name.lower() for (word,) in element.find_all(r'(?<![(\w])(\w+|"_*")'))
    name = re.sub(" ?(unsigned|zerofill) ?", "", words)
    sizes = [int(item.text) for item in arguments if re.fullmatch(r"-?\d+", item.text)]
    found = _sized(name, sizes or _IMPLIED.get(name, []) * (engine != "sqlite"), engine)
    if name in ("enum", "set"):
        found = replace(found, values=tuple(item.name for item in arguments))
    if found.kind == "json" and any(word.text == "BLOB" for word in spelled.words):
        found = SqlType("binary")
    return replace(
        found,
        native=native,
        is_unsigned=found.is_unsigned or ("unsigned" in words and engine == "mysql"),
        dimensions=native[len(element.text) :].count("["),
    )


def _sized(name: str, sizes: list[int], engine: Engine) -> SqlType:
    size, is_mysql = next(iter(sizes), None), engine == "mysql"
    if is_mysql and name in ("tinyint", "bit") and size == 1:
        return SqlType("boolean", bits=8)
    if is_mysql and name in ("bit", "year"):
        return SqlType("integer", bits=(name == "bit" and size) or 16, is_unsigned=True)
    if engine != "sqlite" and (bits := _BITS.get(name.removeprefix("u"))):
        return SqlType("integer", bits=bits, is_unsigned=name.startswith("u"))
    match kind := _kind(name, engine):
        case "decimal" if sizes:
            return SqlType(kind, precision=size, scale=[*sizes, 0][1])
        case "float":
            is_single = name in ("real", "float") and engine != "sqlite"
            precision, scale = sizes if len(sizes) == 2 and is_mysql else (None, None)
            return SqlType(kind, precision=precision, scale=scale, bits=32 if is_single else 64)
        case "text" | "binary":
            is_padded = name in ("char", "character", "binary") and engine != "sqlite"
            return SqlType(kind, length=size, is_padded=is_padded)
        case "time" | "timestamp":
            is_zoned = bool(re.search("tz|with time", name)) or (is_mysql and name == "timestamp")
            return SqlType(kind, scale=size or 0 if is_mysql else size, is_zoned=is_zoned)
    return SqlType(kind)


def _kind(name: str, engine: Engine) -> Kind:
    if engine == "mysql" and re.fullmatch(_MYSQL_BYTES, name):
        return "binary"
    kinds = [kind for kind, names in _NAMES.items() if re.fullmatch(names, name)]
    if engine == "sqlite":
        kinds = [kind for kind in kinds if kind not in ("enum", "interval")]
        kinds += [kind for part, kind in _AFFINITIES.items() if re.search(part, name)]
    return kinds[0] if kinds else "other"
