"""An expression in another engine's SQL, if it means the same there."""

import re
from collections.abc import Mapping

from sqlglot import exp

from synthtab.io.definition import Engine, SqlType
from synthtab.io.sql.filling.syntax import Node, UnreadableError, columns_in, written

_PORTABLE = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Null, exp.Boolean, exp.Paren),
    *(exp.And, exp.Or, exp.Not, exp.Is, exp.In, exp.Between, exp.Case, exp.If),
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Abs, exp.Round),
    *(exp.Floor, exp.Ceil, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least),
    *(exp.Like, exp.ILike, exp.Escape, exp.RegexpLike, exp.Length, exp.Lower, exp.Upper),
    *(exp.Trim, exp.Substring, exp.StrPosition, exp.Replace, exp.DPipe, exp.Concat),
    *(exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.Uuid),
)
_DECIMALS = 8
_TIMES = ("date", "time", "timestamp")
_NOW = re.compile(r"['\"]now['\"]|\b(now|current_timestamp|localtimestamp|current_date)\b", re.I)


def translated(tree: Node, types: Mapping[str, SqlType], source: Engine, target: Engine) -> str:
    """`types` has the table's columns, as the source declares them."""
    if source == target:
        return written(tree, target)
    whole = exp.Paren(this=tree.copy())
    for node in _leaves_first(whole):
        if (plain := _plain(node, types, source)) is not node:
            node.replace(plain)
    if any(types[name].dimensions or types[name].kind == "interval" for name in columns_in(whole)):
        raise UnreadableError
    for node in _leaves_first(whole):
        if not isinstance(node, _PORTABLE) or _differs(node, types, target):
            raise UnreadableError
        if (adapted := _adapted(node, types, target)) is not node:
            node.replace(adapted)
    return written(whole.this, target)


def translated_default(tree: Node, kind: SqlType, source: Engine, target: Engine) -> str:
    if source == target:
        return written(tree, target)
    text = written(tree, source)
    is_shifted = tree.find(exp.Add, exp.Sub, exp.Interval) or re.search(r", '[-+\ds]", text)
    if kind.kind in _TIMES and _NOW.search(text) and not is_shifted:
        if target == "mysql" and kind.kind == "timestamp":
            return "CURRENT_TIMESTAMP"
        return f"CURRENT_{kind.kind.upper()}"
    if stamp := re.fullmatch(r"(DATE|TIME|DATETIME)\('now'(, 'localtime')?\)", text):
        return f"CURRENT_{stamp[1].replace('DATETIME', 'TIMESTAMP')}"  # SQLite's, in a text
    text = translated(tree, {}, source, target)
    if kind.kind == "boolean" and text.strip("'") in ("0", "1", "f", "t"):
        return "TRUE" if text.strip("'") in "1t" else "FALSE"
    if kind.dimensions and text != "'{}'":
        raise UnreadableError
    return "'[]'" if kind.dimensions else text


def _leaves_first(whole: Node) -> list[Node]:
    return list(whole.find_all(Node))[:0:-1]


def _plain(node: Node, types: Mapping[str, SqlType], source: Engine) -> Node:
    """Without the casts and arrays that PostgreSQL puts into all that it is told."""
    if isinstance(node, exp.Paren) and isinstance(node.this, exp.Column | exp.Literal | exp.Array):
        return node.this
    if isinstance(node, exp.Anonymous) and node.name.lower() == "json_valid":
        return exp.true() if _kinds_in(node, types) == {"json"} else node  # its type sees to that
    if isinstance(node, exp.Introducer):
        return node.expression
    if isinstance(node, exp.BitString):
        return exp.Literal.number(int(node.this, 2))
    if isinstance(node, exp.Like) and source == "sqlite":
        return exp.ILike(**node.args)
    if isinstance(node, exp.CurrentTimestamp):
        return exp.CurrentTimestamp()
    if isinstance(node, exp.Cast):
        return _uncast(node)
    if isinstance(node, exp.EQ | exp.NEQ) and isinstance(array := _array(node), exp.Array):
        among = exp.In(this=node.this, expressions=array.expressions)
        return among if isinstance(node, exp.EQ) else exp.Not(this=among)
    return node


def _array(comparison: Node) -> Node | None:
    right = comparison.expression
    if isinstance(comparison, exp.EQ):
        return right.this.unnest() if isinstance(right, exp.Any) else None
    if isinstance(right, exp.Anonymous) and right.name.upper() == "ALL":
        return right.expressions[0]
    return right.this.unnest() if isinstance(right, exp.All) else None


def _uncast(cast: exp.Cast) -> Node:
    inner, to, types = cast.this, cast.to, exp.DataType
    if isinstance(inner, exp.Literal) and to.is_type(*types.NUMERIC_TYPES):
        return exp.Literal.number(inner.name) if re.fullmatch(r"-?[\d.]+", inner.name) else cast
    if isinstance(inner, exp.Literal) and to.is_type("boolean"):
        return exp.Boolean(this=inner.name.lower() in ("t", "true", "1"))
    if isinstance(inner, exp.Literal | exp.Null | exp.Array):
        return cast if to.is_type("interval") else inner
    if to.expressions or not to.is_type(*types.TEXT_TYPES, *types.REAL_TYPES):
        return cast
    if to.is_type(*types.REAL_TYPES) and isinstance(cast.parent, exp.Div):  # no whole division
        return exp.paren(exp.Mul(this=inner, expression=exp.Literal.number("1.0")))
    return inner


def _kinds_in(node: Node, types: Mapping[str, SqlType]) -> set[str]:
    return {types[name].kind for name in columns_in(node)}


def _differs(node: Node, types: Mapping[str, SqlType], target: Engine) -> bool:
    kinds = _kinds_in(node, types)
    if isinstance(node, exp.Add | exp.Sub):
        return bool(kinds.intersection(_TIMES))
    if isinstance(node, exp.Predicate) and target == "sqlite" and {"date", "timestamp"} <= kinds:
        return True  # as texts, a day comes before its own midnight
    return target == "sqlite" and isinstance(node, exp.Uuid | exp.RegexpLike)


def _adapted(node: Node, types: Mapping[str, SqlType], target: Engine) -> Node:
    kinds = _kinds_in(node, types)
    if isinstance(node, exp.Div) and node.args.get("typed"):
        is_whole = kinds == {"integer"} and all(n.is_int for n in node.find_all(exp.Literal))
        if is_whole and target in ("mysql", "duckdb"):
            return exp.IntDiv(this=node.this, expression=node.expression)
        node.set("typed", is_whole)
    if isinstance(node, exp.Predicate) and target == "sqlite" and "decimal" in kinds:
        for side in list(node.iter_expressions()):  # its decimals are floats: 0.1 * 3 is not 0.3
            if isinstance(side.unnest(), exp.Add | exp.Sub | exp.Mul | exp.Div):
                side.replace(exp.Round(this=side.copy(), decimals=exp.Literal.number(_DECIMALS)))
    if isinstance(node, exp.Length) and target == "duckdb":  # which sqlglot writes at great length
        return exp.Anonymous(this="LENGTH", expressions=[node.this])
    if isinstance(node, exp.Literal) and node.name in ("0", "1"):
        other = node.parent.this if isinstance(node.parent, exp.EQ | exp.NEQ | exp.In) else None
        if isinstance(other, exp.Column) and types[other.name].kind == "boolean":
            return exp.Boolean(this=node.name == "1")
    return node
