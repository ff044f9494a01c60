"""What a table's rows must meet: each by itself, and all together."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp
from sqlglot.errors import SqlglotError

from synthtab.core.cells import Bools
from synthtab.database.conforming.columns import TableColumn
from synthtab.database.conforming.draft import Draft
from synthtab.database.conforming.evaluation import Evaluator, Node
from synthtab.database.conforming.functions import rounded
from synthtab.database.conforming.marks import Marks, MarkSet, caseless, marks_of
from synthtab.database.conforming.ranges import RANGES, Span, Timetable, span_of
from synthtab.database.conforming.values import (
    ARROW_ERRORS,
    MOMENT,
    REAL,
    TEXT,
    TRUTH,
    WHOLE,
    Array,
    blanks,
    converted,
)
from synthtab.io.definition import Engine
from synthtab.schema.texts import flags

UNKNOWN = (*ARROW_ERRORS, NotImplementedError, SqlglotError, LookupError, RecursionError)


@dataclass(frozen=True)
class Expression:
    tree: Node
    engine: Engine | None
    caseless: frozenset[str] = frozenset()  # the columns whose collation ignores case

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column.name for column in self.tree.find_all(exp.Column)))

    def strictly(self, rows: Draft) -> Array:
        """Raises one of `UNKNOWN` if it cannot be evaluated."""
        return Evaluator(rows, self.engine, self.caseless)(self.tree)

    def values(self, rows: Draft) -> Array:
        try:
            return self.strictly(rows)
        except UNKNOWN:
            return pa.nulls(len(rows))

    def stored(self, rows: Draft, column: TableColumn) -> Array:
        """As the column would hold them."""
        values = converted(self.values(rows), column.type)
        has_scale = column.type == REAL and column.scale is not None
        return rounded(values, column.scale or 0) if has_scale else values


class Condition(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def columns(self) -> tuple[str, ...]: ...

    def fails(self, rows: Draft) -> Bools: ...


@dataclass(frozen=True)
class Fit:
    """A column's type, and its NOT NULL."""

    name: str
    column: TableColumn

    @property
    def title(self) -> str:
        native = next((t.native for t, _ in reversed(self.column.types) if t.native), "its type")
        return f"{self.name!r} ({native}{'' if self.column.nullable else ' NOT NULL'})"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    def fails(self, rows: Draft) -> Bools:
        return self.refuses(rows[self.name])

    def refuses(self, values: Array) -> Bools:
        return self.column.misfits(values) | (blanks(values) & (not self.column.nullable))


@dataclass(frozen=True)
class Generated:
    """What the engine computes must fit its column too."""

    fit: Fit
    formula: Expression

    @property
    def title(self) -> str:
        return self.fit.title

    @property
    def columns(self) -> tuple[str, ...]:
        return self.formula.columns

    def fails(self, rows: Draft) -> Bools:
        return self.fit.refuses(self.formula.stored(rows, self.fit.column))


@dataclass(frozen=True)
class Predicate:
    """A CHECK, or one of the parts that AND joins in it. A row fails if it is false, not null."""

    expression: Expression
    title: str = field(compare=False)
    text: str = field(compare=False)  # what the definition has

    @property
    def columns(self) -> tuple[str, ...]:
        return self.expression.columns

    def fails(self, rows: Draft) -> Bools:
        return flags(pc.invert(converted(self.expression.values(rows), TRUTH)))


@dataclass(frozen=True)
class UniqueKey:
    parts: tuple[Expression, ...]
    where: Expression | None
    nulls_are_equal: bool
    title: str = field(compare=False)
    used: MarkSet = field(default_factory=MarkSet, compare=False)  # in earlier blocks

    @cached_property
    def keyed(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.columns))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(self.where.columns if self.where else ()), *self.keyed]))

    def marks(self, rows: Draft) -> tuple[Marks, Bools]:
        """With the rows that the key binds."""
        return rows.recalled(self, self.columns, lambda: self._marks(rows))

    def _marks(self, rows: Draft) -> tuple[Marks, Bools]:
        marks, has_null = marks_of(self._compared(rows))
        binds = ~has_null | self.nulls_are_equal
        if self.where:
            binds &= flags(converted(self.where.values(rows), TRUTH))
        return marks, binds

    def _compared(self, rows: Draft) -> Iterator[Array]:
        for part in self.parts:
            values, columns = part.values(rows), [rows.columns[name] for name in part.columns]
            if values.type == TEXT:
                if part.caseless.intersection(part.columns):
                    values = caseless(values, accents=part.engine == "mysql")
                if any(column.kind in ("uuid", "binary") for column in columns):
                    values = pc.utf8_lower(pc.replace_substring(values, "-", ""))
                is_padded = any(t.is_padded for column in columns for t, _ in column.types)
                if part.engine == "mysql" or is_padded:
                    values = pc.utf8_rtrim(values, " ")
            elif values.type == REAL and any(c.main.bits == 32 for c in columns):
                values = pa.array(
                    values.to_numpy(False).astype(np.float32), mask=blanks(values)
                ).cast(REAL)
            yield values


@dataclass(frozen=True)
class Exclusion:
    """The rows that agree in a key have ranges that do not overlap."""

    key: UniqueKey
    ends: tuple[Expression, ...]  # of the range, or else the one column that holds it
    form: str  # its brackets, or else that column's type
    used: Timetable = field(default_factory=Timetable, compare=False)  # in earlier blocks

    @property
    def title(self) -> str:
        return self.key.title

    @cached_property
    def timed(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for end in self.ends for name in end.columns))

    def spans(self, rows: Draft) -> Iterator[tuple[int, Span | None]]:
        """Each row's group and its range, if it is bound."""
        marks, binds = self.key.marks(rows)
        spans: Iterator[Span | None]
        if len(self.ends) == 2:
            ends = (_numbers(end.values(rows)).to_pylist() for end in self.ends)
            spans = (span_of(low, high, self.form) for low, high in zip(*ends, strict=True))
        else:
            kind, texts = RANGES[self.form], self.ends[0].values(rows).to_pylist()
            spans = (None if text in (None, "empty") else kind.span(text) for text in texts)
        for mark, is_bound, span in zip(marks.tolist(), binds, spans, strict=True):
            yield mark, span if is_bound else None


def _numbers(values: Array) -> Array:
    values = values.cast(MOMENT) if values.type == pa.date32() else values
    return values.view(WHOLE) if pa.types.is_temporal(values.type) else values
