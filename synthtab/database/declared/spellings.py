"""The engines' many ways to write a condition, brought down to a few."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from sqlglot import exp

from synthtab.database.declared.facts import InexpressibleError

_SPANS = {f"to_{unit}s": unit for unit in ("week", "day", "hour", "minute", "second")}


def plain(node: exp.Expr) -> exp.Expr:
    """Rewritten at its top, with AND, OR, NOT, IS, `<`, `<=`, `=`, `<>`, CASE and arithmetic."""
    while (simpler := _simpler(node)) is not None:
        node = simpler
    return node


def _simpler(node: exp.Expr) -> exp.Expr | None:
    """Each rewriting works on a copy, since a node can have only one parent."""
    if isinstance(node, exp.Paren | exp.Collate):
        inner: exp.Expr = node.this
        return inner
    if node.args.get("negate"):
        return exp.Not(this=type(node)(**{**node.copy().args, "negate": None}))
    if isinstance(node, exp.EQ | exp.NEQ) and (items := _quantified(node.expression)):
        join = exp.Or if isinstance(node.expression, exp.Any) else exp.And
        return _all(join, (_pair(type(node), node.this, item) for item in items))
    if isinstance(node, exp.Case) and node.this:
        ifs = [_if(_pair(exp.EQ, node.this, b.this), b.args["true"]) for b in node.args["ifs"]]
        return exp.Case(ifs=ifs, default=node.copy().args.get("default"))
    if isinstance(node, exp.Anonymous):
        return _called(node.name.lower(), node.copy().expressions)
    rewrite = _REWRITES.get(type(node))
    return rewrite(node.copy()) if rewrite else None


def _pair(kind: type[exp.Expr], left: exp.Expr, right: exp.Expr) -> exp.Expr:
    return kind(this=left.copy(), expression=right.copy())


def _all(kind: type[exp.Expr], parts: Iterable[exp.Expr]) -> exp.Expr:
    if not (parts := list(parts)):
        raise InexpressibleError
    return reduce(lambda left, right: kind(this=left, expression=right), parts)


def _if(condition: exp.Expr, value: exp.Expr) -> exp.If:
    return exp.If(this=condition.copy(), true=value.copy())


def _is_null(node: exp.Expr) -> exp.Expr:
    return _pair(exp.Is, node, exp.null())


def _quantified(node: exp.Expr) -> list[exp.Expr]:
    """The items of `ANY (ARRAY[...])` or `ALL (ARRAY[...])`."""
    is_all = isinstance(node, exp.Anonymous) and node.name.upper() == "ALL"
    array = node.find(exp.Array) if is_all or isinstance(node, exp.Any | exp.All) else None
    return array.expressions if array else []


def _interval(length: exp.Expr, unit: object) -> exp.Expr:
    if isinstance(length, exp.Literal):
        return exp.cast(exp.Literal.string(f"{length.name} {unit or ''}"), "interval")
    return _pair(exp.Mul, length, _interval(exp.Literal.number(1), unit))


def _moved(kind: type[exp.Expr], node: Any) -> exp.Expr:
    return _pair(kind, node.this, _interval(node.expression, node.args.get("unit")))


def _same(node: exp.Expr) -> exp.Expr:
    """IS NOT DISTINCT FROM"""
    equal = _pair(exp.Is, _pair(exp.EQ, node.this, node.expression), exp.true())
    return _pair(exp.Or, equal, _pair(exp.And, _is_null(node.this), _is_null(node.expression)))


def _first_filled(node: exp.Expr) -> exp.Expr:
    parts = node.this, *node.expressions
    return exp.Case(ifs=[_if(exp.Not(this=_is_null(part)), part) for part in parts])


def _whole(node: exp.Expr) -> exp.Expr:
    """DuckDB writes 7 days as `to_days(CAST(trunc(CAST(7 AS DOUBLE)) AS INTEGER))`."""
    while isinstance(node, exp.Cast | exp.Trunc | exp.Paren):
        node = node.this
    return node


def _called(name: str, arguments: list[exp.Expr]) -> exp.Expr | None:
    if name in ("num_nulls", "num_nonnulls"):
        nulls = map(_is_null, arguments)
        return _all(exp.Add, (n if name == "num_nulls" else exp.Not(this=n) for n in nulls))
    if name in ("date", "datetime") and arguments:  # SQLite's, as in date(sent, '+7 days')
        moment = _all(exp.Add, [arguments[0], *(_interval(each, "") for each in arguments[1:])])
        return exp.cast(moment, "date" if name == "date" else "timestamp")
    if name in _SPANS and len(arguments) == 1:
        return _interval(_whole(arguments[0]), _SPANS[name])
    return None


_REWRITES: dict[type[exp.Expr], Callable[[Any], exp.Expr]] = {
    exp.GT: lambda n: _pair(exp.LT, n.expression, n.this),
    exp.GTE: lambda n: _pair(exp.LTE, n.expression, n.this),
    exp.Between: lambda n: _pair(
        exp.And, _pair(exp.LTE, n.args["low"], n.this), _pair(exp.LTE, n.this, n.args["high"])
    ),
    exp.In: lambda n: _all(exp.Or, (_pair(exp.EQ, n.this, item) for item in n.expressions)),
    exp.Xor: lambda n: _pair(exp.NEQ, exp.Not(this=n.this), exp.Not(this=n.expression)),
    exp.NullSafeEQ: _same,
    exp.NullSafeNEQ: lambda n: exp.Not(this=_same(n)),
    exp.If: lambda n: exp.Case(ifs=[_if(n.this, n.args["true"])], default=n.args.get("false")),
    exp.Coalesce: _first_filled,
    exp.Abs: lambda n: exp.Case(
        ifs=[_if(_pair(exp.LT, n.this, exp.Literal.number(0)), exp.Neg(this=n.this.copy()))],
        default=n.this,
    ),
    exp.Neg: lambda n: _pair(exp.Mul, n.this, exp.Literal(this="-1", is_string=False)),
    exp.Introducer: lambda n: n.expression,
    exp.Interval: lambda n: _interval(n.this, n.args.get("unit")),
    exp.ToDays: lambda n: _interval(_whole(n.this), "day"),
    exp.DateAdd: lambda n: _moved(exp.Add, n),
    exp.DateSub: lambda n: _moved(exp.Sub, n),
    exp.Date: lambda n: exp.cast(n.this, "date"),
    exp.TsOrDsToDate: lambda n: exp.cast(n.this, "date"),
}
