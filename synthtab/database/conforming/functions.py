"""SQL's functions. One that is not known here is put to SQLite, if that knows it."""

import datetime as dt
import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import ErrorLevel, exp

from synthtab.database.conforming.texts import is_json, json_of, of_json
from synthtab.database.conforming.values import (
    MOMENT,
    REAL,
    SECOND,
    TEXT,
    TRUTH,
    WHOLE,
    Array,
    blanks,
    converted,
    each,
)
from synthtab.io.definition import Engine

Evaluate = Callable[[Any], Array]

_DIGITS = 14  # that a float surely has right
_LONGEST = 10**7  # bytes that SQLite may build
_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
_PARTS = {name: getattr(pc, name) for name in ("year", "quarter", "month", "day", "hour", "minute")}
_PARTS |= {
    "dow": partial(pc.day_of_week, week_start=7),
    "isodow": partial(pc.day_of_week, count_from_zero=False),
}
_OF_TEXT = {
    "lower": pc.utf8_lower,
    "upper": pc.utf8_upper,
    "initcap": pc.utf8_title,
    "length": pc.utf8_length,
    "octet_length": pc.binary_length,
    "trim": partial(pc.utf8_trim, characters=" "),
}
_ONE_BY_ONE: dict[str, Callable[..., Any]] = {
    "json_valid": is_json,
    "json_typeof": lambda text: _JSON_TYPES.get(type(json_of(text)), "number"),
    "json_array_length": lambda text: len(json_of(text)),
    "json_length": lambda text: len(json_of(text)),
    "json_unquote": lambda text: json_of(text) if text.startswith('"') else text,
    "json_contains_top_key": lambda text, key: key in json_of(text),
    "json_contains_all_top_keys": lambda text, keys: _items(keys) <= _items(text),
    "json_contains_any_top_keys": lambda text, keys: bool(_items(keys) & _items(text)),
    "array_size": lambda text, *depth: len(json_of(text)) or (None if depth else 0),
    "array_contained_by": lambda text, items: _items(text) <= _items(items),
    "array_contains_all": lambda text, items: _items(text) >= _items(items),
    "array_overlaps": lambda text, items: bool(_items(text) & _items(items)),
    "left": lambda text, count: text[:count],
    "right": lambda text, count: text[-count:] if count else "",
    "starts_with": str.startswith,
    "ends_with": str.endswith,
    "contains": str.__contains__,
    "split_part": lambda text, sign, part: [*text.split(sign), *[""] * part][part - 1],
}


def name_of(node: Any) -> str:
    if isinstance(node, exp.Anonymous):
        return node.name.lower().replace("jsonb", "json")
    return (
        node.sql_name().lower().replace("jsonb", "json").replace("j_s_o_n_b", "json")
        if isinstance(node, exp.Func)
        else ""
    )


def call(node: Any, evaluate: Evaluate, engine: Engine | None, size: int) -> Array:
    name = name_of(node)
    parts = [part for part in node.iter_expressions() if not isinstance(part, exp.Identifier)]
    if name in _OF_TEXT and len(parts) == 1 and node.text("position") in ("", "BOTH"):
        function = _OF_TEXT["octet_length" if node.args.get("binary") else name]
        if engine == "sqlite" and name in ("lower", "upper"):
            function = getattr(pc, f"ascii_{name}")
        values = function(converted(evaluate(parts[0]), TEXT))
        return values if values.type == TEXT else values.cast(WHOLE)
    if isinstance(node, exp.Neg | exp.Abs | exp.Floor | exp.Ceil):
        return getattr(pc, name or "negate")(evaluate(node.this))
    if name == "json_valid" or (engine != "sqlite" and name in _ONE_BY_ONE):
        return each(_ONE_BY_ONE[name], *map(evaluate, parts))
    known = None if engine == "sqlite" else _of_servers(node, name, parts, evaluate, engine)
    return _by_sqlite(node, evaluate, size) if known is None else known


def _of_servers(
    node: Any, name: str, parts: list[Any], evaluate: Evaluate, engine: Engine | None
) -> Array | None:
    if name == "round":
        decimals = evaluate(parts[1])[0].as_py() if parts[1:] else 0
        return rounded(converted(evaluate(node.this), REAL), decimals)
    if name in ("num_nulls", "num_nonnulls"):
        return pa.array(sum(blanks(evaluate(part)) == (name == "num_nulls") for part in parts))
    if isinstance(node, exp.Concat | exp.DPipe):
        texts = (converted(evaluate(part), TEXT) for part in parts)
        blank = "replace" if node.args.get("coalesce") else "emit_null"
        return pc.binary_join_element_wise(*texts, "", null_handling=blank)
    if isinstance(node, exp.Array):
        return each(lambda *items: json.dumps(items), *map(evaluate, parts), with_nulls=True)
    if isinstance(node, exp.Date | exp.TsOrDsToDate):
        return converted(evaluate(node.this), MOMENT).cast(pa.date32(), safe=False)
    if isinstance(node, exp.AtTimeZone):
        moments = converted(evaluate(node.this), MOMENT)
        return pc.local_timestamp(moments.cast(pa.timestamp("us", _word(node.args["zone"]))))
    if isinstance(node, exp.TimestampTrunc | exp.DateTrunc):
        moments = converted(evaluate(node.this), MOMENT)
        return pc.floor_temporal(moments, unit=_word(node.args["unit"]).lower())
    if name == "extract" and _word(node.this).lower() == "epoch":
        return pc.divide(evaluate(node.expression).view(WHOLE).cast(REAL, safe=False), SECOND)
    if name in _PARTS or (name == "extract" and _word(node.this).lower() in _PARTS):
        part = _PARTS.get(name) or _PARTS[_word(node.this).lower()]
        return part(converted(evaluate(node.expression or node.this), MOMENT))
    if name == "json_type" and engine == "mysql" and len(parts) == 1:
        return pc.utf8_upper(each(_ONE_BY_ONE["json_typeof"], evaluate(node.this)).cast(TEXT))
    if type(node) in (exp.JSONExtract, exp.JSONExtractScalar):
        path, spell = node.expression, of_json if name.endswith("scalar") else json.dumps
        keys = [each.this for each in path.expressions[1:]] or [evaluate(path)[0].as_py()]
        found = each(lambda text: spell(reduce(_item, keys, json_of(text))), evaluate(node.this))
        return found.cast(TEXT)
    return None


def canonical(texts: Array, is_array: bool) -> Array:
    """JSON or arrays, spelled alike where they are equal."""

    def spell(text: str) -> str:
        return json.dumps(_members(text) if is_array else json_of(text), sort_keys=True)

    return each(spell, texts).cast(TEXT)


def holds(arrays: Array, items: Array) -> Array:
    return each(lambda text, item: item in _members(text), arrays, items).cast(TRUTH)


def among_alike(node: Any, values: list[Array]) -> Array:
    if isinstance(node, exp.Coalesce):
        return pc.coalesce(*values)
    if isinstance(node, exp.Nullif):
        return pc.if_else(pc.equal(*values).fill_null(False), None, values[0])
    extreme = pc.max_element_wise if isinstance(node, exp.Greatest) else pc.min_element_wise
    return extreme(*values, skip_nulls=bool(node.args.get("ignore_nulls")))


def arithmetic(node: Any, sides: list[Array], is_exact: bool) -> Array:
    """Exact sums of decimals are floats without their noise. A division by 0 gives null."""
    left, right = (side.fill_null(0).to_numpy() for side in sides)
    is_null = blanks(sides[0]) | blanks(sides[1])
    if isinstance(node, exp.Div | exp.IntDiv | exp.Mod):
        is_null, right = is_null | (right == 0), np.where(right == 0, 1, right)
    size = np.maximum(abs(left), abs(right))
    with np.errstate(all="ignore"):
        if isinstance(node, exp.Add | exp.Sub):
            result = left + right if isinstance(node, exp.Add) else left - right
        elif isinstance(node, exp.Mul):
            size = result = left * right
        elif left.dtype.kind == "i" and (node.args.get("typed") or not isinstance(node, exp.Div)):
            rest = np.fmod(left, right)
            result = rest if isinstance(node, exp.Mod) else (left - rest) // right
        elif isinstance(node, exp.Div):
            size = result = left / right
        else:
            times = np.trunc(_denoised(left / right, left / right))
            result = left - times * right if isinstance(node, exp.Mod) else times
        if is_exact and result.dtype.kind == "f":
            result = _denoised(result, size)
    return pa.array(result, mask=is_null)


def rounded(numbers: Array, decimals: int) -> Array:
    """A half goes away from zero."""
    scaled = numbers.fill_null(0).to_numpy() * 10.0**decimals
    whole = np.trunc(_denoised(scaled, scaled) + np.sign(scaled) / 2)
    return pa.array(whole / 10.0**decimals, mask=blanks(numbers))


def _denoised(numbers: Any, sizes: Any) -> Any:
    scale = 10.0 ** np.clip(_DIGITS - np.ceil(np.log10(abs(sizes) + 1e-8)), 0, None)
    return np.round(numbers * scale) / scale


def _by_sqlite(node: Any, evaluate: Evaluate, size: int) -> Array:
    """Only the function is SQLite's. Its arguments are evaluated here, and bound."""
    if not isinstance(node, exp.Func | exp.Binary) or node.find(exp.Query, exp.Rand):
        raise NotImplementedError(node.key)
    node, arguments = node.copy(), []
    for part in [part for part in node.iter_expressions() if part.find(exp.Column)]:
        arguments.append(evaluate(part))
        part.replace(exp.Placeholder(this=f"a{len(arguments)}"))
    query = f"SELECT {node.sql('sqlite', unsupported_level=ErrorLevel.RAISE)}"
    with closing(sqlite3.connect(":memory:")) as database:
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST)

        def run(*values: Any) -> Any:
            plain = (str(v) if isinstance(v, dt.date | dt.timedelta) else v for v in values)
            try:
                return database.execute(
                    query, {f"a{n}": v for n, v in enumerate(plain, 1)}
                ).fetchone()[0]
            except sqlite3.Error as error:
                raise ValueError(error) from None

        run(*[None] * len(arguments))
        return each(run, *(arguments or [pa.nulls(size, TEXT)]), with_nulls=True)


def _word(node: Any) -> str:
    return str(node.find(exp.Literal, exp.Var).name)


def _item(nest: Any, key: Any) -> Any:
    return nest[key] if isinstance(nest, dict | list) else {}[key]


def _members(text: str) -> list[str | None]:
    """Of an array, or the keys of an object, in JSON or as PostgreSQL spells a list."""
    if text.startswith("{") and not is_json(text):
        return [item.strip(' "') for item in text[1:-1].split(",")]
    return list(map(of_json, json_of(text)))


def _items(text: str) -> set[str | None]:
    return set(_members(text))
