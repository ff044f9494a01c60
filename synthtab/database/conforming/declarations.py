"""From a table's definitions to the conditions and keys that its rows can be held to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from sqlglot import exp

from synthtab.database.conforming.columns import TableColumn
from synthtab.database.conforming.conditions import (
    UNKNOWN,
    Condition,
    Exclusion,
    Expression,
    Fit,
    Generated,
    Predicate,
    UniqueKey,
)
from synthtab.database.conforming.draft import Draft, Edits
from synthtab.database.conforming.evaluation import Node, bare
from synthtab.database.conforming.functions import name_of
from synthtab.database.conforming.kept import Kept
from synthtab.database.conforming.partitions import partition_condition
from synthtab.database.conforming.ranges import RANGES
from synthtab.database.conforming.values import REAL, TEXT, blanks
from synthtab.io.definition import ColumnDefinition, Engine, Index, TableDefinition
from synthtab.io.sql.filling.syntax import UnreadableError, parsed, with_columns

_LONGEST_TITLE, _GLIMPSE = 60, 10_000


class Declarations:
    """A column that is not among the drawn `cells` is generated, or gets its default."""

    def __init__(
        self,
        definitions: Sequence[TableDefinition],
        cells: Mapping[str, pd.Series] | None = None,
        kept: Kept | None = None,
    ) -> None:
        known = dict.fromkeys(column.name for each in definitions for column in each.columns)
        self.columns = {n: _column(definitions, n) for n in cells or known}
        for name, column in self.columns.items():
            # SQLite takes a date in any spelling.
            if (
                cells
                and column.is_lenient
                and column.type != TEXT
                and _has_words(column, cells[name])
            ):
                column = replace(column, types=())
            if kept:
                column = replace(
                    column, is_invented=kept.is_invented(name), new_labels=kept.new_labels
                )
            self.columns[name] = column
        self.generated: dict[str, Expression] = {}
        self.predicates: list[Predicate] = []
        self.keys: list[UniqueKey] = []
        self.exclusions: list[Exclusion] = []
        self.unchecked: list[str] = []  # the titles of what cannot be evaluated
        self._doubted = {text for each in definitions for text in each.doubted}
        self._computed: list[Generated] = []
        self.probe = self._made_up_row()
        for table in definitions:
            self._read(table)
        self.predicates = list(dict.fromkeys(self.predicates))
        self.keys = list(dict.fromkeys(self.keys))
        self.exclusions = list(dict.fromkeys(self.exclusions))

    @property
    def conditions(self) -> list[Condition]:
        drawn = [Fit(n, c) for n, c in self.columns.items() if n not in self.generated]
        return [*drawn, *self._computed, *self.predicates]

    def computed(self, rows: Draft) -> Edits:
        """The generated columns. A float keeps its cell if only its last digits differ."""
        edits = {n: each.stored(rows, self.columns[n]) for n, each in self.generated.items()}
        for name, values in edits.items():
            if values.type == REAL:
                is_near = np.isclose(
                    values.to_numpy(False), rows[name].to_numpy(False), 1e-12, 1e-12
                )
                edits[name] = pc.if_else(is_near, rows[name], values)
        return edits

    def _read(self, table: TableDefinition) -> None:
        self._table, self._standing_for = table, dict[str, Node]()
        for column in table.columns:
            self._read_column(column)
        for check in table.checks:
            title = f"the check {check.name or _short(check.condition)!r}"
            with self._trying(title):
                self._require(parsed(check.condition, self._engine), title, check.condition)
        if table.partitioned_by:
            with self._trying(title := "the bounds of the partitions"):
                self._require(partition_condition(table), title, table.partitioned_by)
        for index in table.unique:
            title = f"the unique key ({', '.join(index.expressions or index.columns)})"
            with self._trying(title):
                self._read_key(index, title)
        for index in (index for index in table.indexes if index.operators):
            with self._trying(title := f"the exclusion constraint {index.name!r}"):
                self._read_exclusion(index, title)

    @property
    def _engine(self) -> Engine:
        return self._table.engine or "sqlite"

    def _read_column(self, column: ColumnDefinition) -> None:
        name = column.name
        if column.generated:
            with self._trying(title := formula_title(name)):
                tree = parsed(column.generated, self._engine)
                formula = self._expression(tree, column.generated)
                stored = self.columns.get(name) or _column([self._table], name)
                self._computed.append(Generated(Fit(name, stored), formula))
                self._standing_for[name] = formula.tree
                if stored.kind == "decimal" and stored.scale is not None:
                    scale = exp.Literal.number(stored.scale)
                    self._standing_for[name] = exp.Round(this=formula.tree.copy(), decimals=scale)
                if name in self.columns:
                    self.generated[name] = formula
                self._guard(formula, title, column.generated)
        elif name not in self.columns and not column.identity:
            with suppress(UnreadableError):
                default = parsed(column.default or "NULL", self._engine)
                if isinstance(bare(default), exp.Literal | exp.Boolean | exp.Null | exp.Neg):
                    self._standing_for[name] = default

    def _read_key(self, index: Index, title: str) -> None:
        if not all(name in self.columns or name in self._standing_for for name in index.columns):
            return  # the engine fills that column, as it does a serial
        parts = self._parts(index)
        for place, size in enumerate(index.prefixes):
            if size:
                parts[place] = exp.Left(this=parts[place], expression=exp.Literal.number(size))
        if (key := self._key(index, parts, title)).keyed or key.where:
            self.keys.append(key)

    def _read_exclusion(self, index: Index, title: str) -> None:
        parts = self._parts(index)
        span = bare(parts.pop(index.operators.index("&&")))
        key = self._key(index, parts or [exp.Literal.number(0)], title)
        if isinstance(span, exp.Column):
            ends, form = [span], self.columns[span.name].main.native
            if form not in RANGES:
                raise UnreadableError
        elif name_of(span).endswith("range"):
            low, high, *brackets = span.expressions
            ends, form = [low, high], bare(brackets[0]).name if brackets else "[)"
            self._require(exp.LTE(this=low.copy(), expression=high.copy()), title, title)
        else:
            raise UnreadableError
        expressions = tuple(self._expression(end.copy(), title) for end in ends)
        self.exclusions.append(Exclusion(key, expressions, form))

    def _parts(self, index: Index) -> list[Node]:
        parts = [parsed(text, self._engine) for text in index.expressions]
        return parts or [exp.column(name) for name in index.columns]

    def _key(self, index: Index, parts: Sequence[Node], title: str) -> UniqueKey:
        where = self._expression(parsed(index.where, self._engine), title) if index.where else None
        expressions = tuple(self._expression(part, title) for part in parts)
        return UniqueKey(expressions, where, index.nulls_are_equal, title)

    def _require(self, tree: Node, title: str, text: str) -> None:
        tree = tree.unnest()
        if isinstance(tree, exp.And):
            for part in tree.flatten():
                with self._trying(title):
                    self._require(part.copy(), title, text)
        elif (expression := self._expression(tree, text)).columns:
            self._guard(expression, title, text)
            self.predicates.append(Predicate(expression, title, text))

    def _guard(self, expression: Expression, title: str, text: str) -> None:
        """What gives null here may be an error in the engine."""
        for node in expression.tree.walk():
            if node.find_ancestor(exp.Case, exp.If, exp.Or):
                continue
            guard: Node = None
            if isinstance(node, exp.Div | exp.Mod) and self._engine in ("postgresql", "mysql"):
                guard = exp.NEQ(this=node.expression.copy(), expression=exp.Literal.number(0))
            elif name_of(node).startswith("json_") and name_of(node) != "json_valid":
                cell = bare(next(node.iter_expressions(), None))
                if isinstance(cell, exp.Column) and self.columns[cell.name].kind == "text":
                    guard = exp.Anonymous(this="json_valid", expressions=[cell.copy()])
            if guard and guard.find(exp.Column):
                self.predicates.append(Predicate(replace(expression, tree=guard), title, text))

    def _expression(self, tree: Node, text: str) -> Expression:
        if text in self._doubted:
            raise UnreadableError
        columns = self._table.columns
        tree = with_columns(tree, {column.name: column.name for column in columns}, self._engine)
        for column in list((tree := exp.Paren(this=tree)).find_all(exp.Column)):
            if column.name in self._standing_for:
                column.replace(exp.Paren(this=self._standing_for[column.name].copy()))
        caseless = {column.name for column in columns if column.ignores_case}
        for collate in tree.find_all(exp.Collate):
            if re.search("(?i)nocase|_ci$", collate.expression.name):
                caseless.update(column.name for column in collate.this.find_all(exp.Column))
        expression = Expression(tree.unnest(), self._table.engine, frozenset(caseless))
        expression.strictly(self.probe)
        return expression

    @contextmanager
    def _trying(self, title: str) -> Iterator[None]:
        try:
            yield
        except (UnreadableError, *UNKNOWN):
            self.unchecked += [title] * (title not in self.unchecked)

    def _made_up_row(self) -> Draft:
        cells = dict.fromkeys(self.columns, pd.Series([None]))
        rng = np.random.default_rng(0)
        made_up = {name: column.made_up(1, rng) for name, column in self.columns.items()}
        return Draft(self.columns, cells, np.arange(1)).edited(made_up)


def formula_title(name: str) -> str:
    return f"the formula of {name!r}"


def _column(definitions: Sequence[TableDefinition], name: str) -> TableColumn:
    own = [(table, c) for table in definitions for c in table.columns if c.name == name]
    is_keyed = any(table.key and name in table.key.columns for table, _ in own)
    types = tuple((column.type, table.engine) for table, column in own)
    return TableColumn(types, not is_keyed and all(column.nullable for _, column in own))


def _has_words(column: TableColumn, cells: pd.Series) -> bool:
    values, is_off = column.read(cells.iloc[:_GLIMPSE])
    return bool((is_off & blanks(values)).any())


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_TITLE else f"{text[: _LONGEST_TITLE - 1]}…"
