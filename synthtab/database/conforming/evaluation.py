"""Evaluating a parsed SQL expression on all rows at once, with SQL's meaning for NULL."""

import datetime as dt
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from synthtab.database.conforming import functions, patterns
from synthtab.database.conforming.columns import TableColumn
from synthtab.database.conforming.draft import Draft
from synthtab.database.conforming.values import (
    DAY,
    MOMENT,
    REAL,
    SPAN,
    TEXT,
    TRUTH,
    WHOLE,
    Array,
    blanks,
    converted,
    differs,
    months_and_micros,
)
from synthtab.io.definition import Engine

Node = Any  # of sqlglot's tree

COMPARISONS: dict[type, Callable[..., Array]] = {
    exp.EQ: pc.equal,
    exp.NEQ: pc.not_equal,
    exp.LT: pc.less,
    exp.LTE: pc.less_equal,
    exp.GT: pc.greater,
    exp.GTE: pc.greater_equal,
    exp.NullSafeEQ: lambda one, other: pa.array(~differs(one, other)),
    exp.NullSafeNEQ: lambda one, other: pa.array(differs(one, other)),
}
MATCHES = (exp.Like, exp.ILike, exp.Glob, exp.RegexpLike, exp.RegexpILike, exp.RegexpFullMatch)
_LOGIC = {exp.And: pc.and_kleene, exp.Or: pc.or_kleene, exp.Xor: pc.xor}
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod)
_WRAPPERS = (
    exp.Paren,
    exp.Alias,
    exp.Collate,
    exp.Escape,
    exp.Ordered,
    exp.Opclass,
    exp.TsOrDsToTimestamp,
)
_DATE = pa.date32()
_WIDER = (pa.null(), TEXT, TRUTH, WHOLE, REAL, SPAN, _DATE, MOMENT)


def bare(node: Node) -> Node:
    """Without the brackets and casts around it."""
    while isinstance(node, (exp.Cast, *_WRAPPERS)):
        node = node.this
    return node.expression if isinstance(node, exp.Introducer) else node


def listed(node: Node) -> list[Node] | None:
    """The items of `ARRAY[...]` or '{...}', and of an ANY or ALL around one."""
    node = bare(node)
    if isinstance(node, exp.Any | exp.All) or functions.name_of(node) == "all":
        return listed(node.expressions[0] if node.expressions else node.this)
    if isinstance(node, exp.Literal) and node.name.startswith("{") and ":" not in node.name:
        return [exp.Literal.string(item.strip(' "')) for item in node.name[1:-1].split(",")]
    return node.expressions if isinstance(node, exp.Array) else None


def regex_of(node: Node, engine: Engine | None) -> str:
    """The pattern of one of `MATCHES`."""
    pattern = bare(node.expression)
    if functions.name_of(pattern) in ("similar_to_escape", "similar_escape"):
        return patterns.of_similar(bare(pattern.expressions[0]).name)
    if not isinstance(pattern, exp.Literal):
        raise NotImplementedError(node.key)
    if isinstance(node, exp.Like | exp.ILike):
        usual = "\\" if engine in ("postgresql", "mysql") else None
        given = node.parent.expression.name if isinstance(node.parent, exp.Escape) else None
        return patterns.of_like(pattern.name, given or usual)
    if isinstance(node, exp.Glob):
        return patterns.of_glob(pattern.name)
    return f"^(?:{pattern.name})$" if isinstance(node, exp.RegexpFullMatch) else pattern.name


class Evaluator:
    """Raises `NotImplementedError`, or one of Arrow's errors, for what it does not know."""

    def __init__(self, rows: Draft, engine: Engine | None, caseless: frozenset[str]) -> None:
        self._rows, self._engine, self._caseless = rows, engine, caseless

    def __call__(self, node: Node) -> Array:
        if len(self._rows) > 1 and not node.find(exp.Column):
            first = Evaluator(self._rows.take(np.arange(1)), self._engine, self._caseless)
            return pa.repeat(first(node)[0], len(self._rows))
        values = self._value(node)
        return pc.invert(values) if node.args.get("negate") else values

    def truth(self, node: Node) -> Array:
        return converted(self(node), TRUTH)

    def _value(self, node: Node) -> Array:
        if isinstance(node, _WRAPPERS):
            return self(node.this)
        if isinstance(node, exp.Dot) and node.this.name in ("main", "pg_catalog"):
            return self(node.expression)
        if isinstance(node, exp.Column):
            values, column = self._rows[node.name], self._rows.columns[node.name]
            return values.cast(_DATE, safe=False) if column.kind == "date" else values
        if isinstance(node, exp.Literal | exp.Boolean | exp.Null | exp.Introducer):
            value = bare(node).to_py()
            is_real = node.is_number and not (node.is_int and abs(value) < 2**63)
            return self._constant(float(value) if is_real else value)
        if isinstance(node, exp.CurrentDate | exp.CurrentTimestamp):
            now = dt.datetime.now(dt.UTC).replace(tzinfo=None, microsecond=0)
            return self._constant(now.date() if isinstance(node, exp.CurrentDate) else now)
        if type(node) in _LOGIC:
            return reduce(_LOGIC[type(node)], map(self.truth, node.flatten()))
        if isinstance(node, exp.Not):
            return pc.invert(self.truth(node.this))
        if isinstance(node, exp.Case | exp.If):
            return self._case(node)
        if isinstance(node, exp.Cast):
            return self._cast(self(node.this), node.to)
        if isinstance(node, exp.Interval):
            return converted(self._constant(_interval(node)), SPAN)
        if isinstance(node, _ARITHMETIC):
            return self._arithmetic(node)
        if isinstance(node, exp.Coalesce | exp.Greatest | exp.Least | exp.Nullif):
            return functions.among_alike(node, _alike(*map(self, node.iter_expressions())))
        if (truths := self._predicate(node)) is not None:
            return truths
        values = functions.call(node, self, self._engine, len(self._rows))
        if functions.name_of(node).endswith("length"):
            measured = self._column(bare(next(node.iter_expressions())))
            return pc.divide(values, 2) if measured and measured.kind == "binary" else values
        return values

    def _column(self, node: Node) -> TableColumn | None:
        return self._rows.columns[node.name] if isinstance(node, exp.Column) else None

    def _predicate(self, node: Node) -> Array | None:
        if type(node) in COMPARISONS:
            right = bare(node.expression)
            if isinstance(node, exp.EQ) and isinstance(right, exp.Any) and right.find(exp.Column):
                return functions.holds(self(right.this), converted(self(node.this), TEXT))
            if isinstance(right, exp.Any | exp.All) or functions.name_of(right) == "all":
                join = pc.or_kleene if isinstance(right, exp.Any) else pc.and_kleene
                return self._against(type(node), node.this, listed(right), join)
            return self._against(type(node), node.this, [node.expression], pc.or_kleene)
        if isinstance(node, exp.In):
            return self._against(exp.EQ, node.this, node.expressions, pc.or_kleene)
        if isinstance(node, exp.Between):
            ends = (exp.GTE, node.args["low"]), (exp.LTE, node.args["high"])
            return pc.and_kleene(*(self._against(c, node.this, [end], pc.or_) for c, end in ends))
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null | exp.Boolean):
            return pa.array(~differs(*_alike(self(node.this), self(node.expression))))
        if isinstance(node, MATCHES):
            loose = isinstance(node, exp.ILike | exp.RegexpILike) or self._is_caseless(node)
            if self._engine == "sqlite":
                loose = isinstance(node, exp.Like)
            texts, regex = converted(self(node.this), TEXT), regex_of(node, self._engine)
            return pc.match_substring_regex(texts, regex, ignore_case=loose)
        return None

    def _against(self, sign: type, left: Node, rights: list[Node] | None, join: Any) -> Array:
        if not rights:
            raise NotImplementedError("a list that is not written out")
        own, truths = self(left), []
        for right in rights:
            sides = _alike(own, self(right))
            if sides[0].type == TEXT and self._is_caseless(left, right):
                sides = [pc.utf8_lower(side) for side in sides]
            if (
                self._engine == "postgresql"
                and (column := self._column(left))
                and column.kind == "json"
            ):
                sides = [functions.canonical(side, bool(column.element)) for side in sides]
            truths.append(COMPARISONS[sign](*sides))
        return reduce(join, truths)

    def _is_caseless(self, *nodes: Node) -> bool:
        """Not where a cast or a collation says otherwise, or lower() would be in vain."""
        is_exact = (
            any(node.find(exp.Cast, exp.Collate) for node in nodes) and self._engine == "mysql"
        )
        names = {column.name for node in nodes for column in node.find_all(exp.Column)}
        return not (is_exact or self._caseless.isdisjoint(names))

    def _constant(self, value: Any) -> Array:
        return pa.repeat(pa.scalar(value), len(self._rows))

    def _case(self, node: Node) -> Array:
        is_case = isinstance(node, exp.Case)
        values = self(node.args.get("default" if is_case else "false") or exp.Null())
        for branch in reversed(node.args["ifs"] if is_case else [node]):
            if is_case and node.this:
                holds = self._against(exp.EQ, node.this, [branch.this], pc.or_)
            else:
                holds = self.truth(branch.this)
            values = pc.if_else(holds.fill_null(False), *_alike(self(branch.args["true"]), values))
        return values

    def _cast(self, values: Array, to: exp.DataType) -> Array:
        if to.is_type("date"):
            return converted(values, MOMENT).cast(_DATE, safe=False)
        if to.is_type("time", "timetz", "interval"):
            return converted(
                values.cast(pa.time64("us")) if values.type == MOMENT else values, SPAN
            )
        if to.is_type(*exp.DataType.INTEGER_TYPES):
            is_cut = values.type == REAL and self._engine == "sqlite"
            return converted(pc.trunc(values) if is_cut else values, WHOLE)
        if to.is_type(*exp.DataType.REAL_TYPES):
            sizes, values = [int(each.name) for each in to.expressions], converted(values, REAL)
            return functions.rounded(values, sizes[1]) if sizes[1:] else values
        if to.is_type(*exp.DataType.TEMPORAL_TYPES):
            return converted(values, MOMENT)
        if to.is_type("boolean"):
            return converted(values, TRUTH)
        return converted(values, TEXT) if to.is_type(*exp.DataType.TEXT_TYPES) else values

    def _arithmetic(self, node: Node) -> Array:
        left, right = self(node.this), self(node.expression)
        if pa.types.is_temporal(left.type) and isinstance(node, exp.Add | exp.Sub):
            return self._moved(left, right, node)
        kind = WHOLE if {left.type, right.type} <= {WHOLE, TRUTH} else REAL
        sides = [converted(side, kind) for side in (left, right)]
        if blanks(sides[0]).all() and not blanks(left).all():
            raise NotImplementedError(node.key)
        # SQLite has no decimals, and so adds up as floats do.
        kinds = {self._rows.columns[column.name].kind for column in node.find_all(exp.Column)}
        return functions.arithmetic(node, sides, self._engine != "sqlite" and "float" not in kinds)

    def _moved(self, left: Array, right: Array, node: Node) -> Array:
        sign, interval = 1 if isinstance(node, exp.Add) else -1, bare(node.expression)
        if left.type == right.type == _DATE:
            return pc.days_between(right, left)
        moved = left if left.type == SPAN else converted(left, MOMENT)
        if right.type == WHOLE:
            return pc.add(moved, pc.multiply(right, sign * DAY).view(SPAN))
        if right.type == SPAN and isinstance(interval, exp.Interval | exp.Literal):
            months, micros = months_and_micros(_interval(interval))
            if months and moved.type == MOMENT:
                shifted = moved.to_pandas() + pd.DateOffset(months=sign * months)
                moved, right = pa.array(shifted, MOMENT), pa.scalar(micros, SPAN)
        return (pc.add if sign > 0 else pc.subtract)(moved, right)


def _interval(node: Node) -> str:
    amount = bare(node.this) if isinstance(node, exp.Interval) else node
    return f"{amount.name} {node.text('unit')}"


def _alike(*arrays: Array) -> list[Array]:
    kind = max((array.type for array in arrays), key=_WIDER.index)
    if kind == WHOLE and any(array.type == TEXT for array in arrays):
        kind = REAL
    kind = MOMENT if kind == _DATE else TEXT if kind == pa.null() else kind
    return [converted(array, kind) for array in arrays]
