"""A definition in the destination's terms, with a list of all that it loses on the way."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from synthtab.core.wording import joined
from synthtab.io.definition import (
    Check,
    ColumnDefinition,
    Engine,
    ForeignKeyDefinition,
    Index,
    TableDefinition,
)
from synthtab.io.sql.filling.column_types import portable_type
from synthtab.io.sql.filling.expressions import translated, translated_default
from synthtab.io.sql.filling.syntax import UnreadableError, parsed, with_columns

Part = TypeVar("Part")

_PREFIX = 191  # characters of a long text that any MySQL can index
_ROW_LENGTH = 14_000  # of all the VARCHARs that a row of MySQL holds
_CASELESS = {"sqlite": "NOCASE", "duckdb": "NOCASE", "mysql": "utf8mb4_general_ci"}


def describe(part: Check | Index | ForeignKeyDefinition) -> str:
    if isinstance(part, Check):
        return f"the check {part.name or part.condition!r}"
    if isinstance(part, Index) and part.operators:
        return f"the exclusion constraint {part.name!r}"
    kind = "foreign key" if isinstance(part, ForeignKeyDefinition) else "index"
    kind = "unique key" if isinstance(part, Index) and part.is_unique else kind
    return f"the {kind} on {joined([repr(name) for name in part.columns]) or part.name}"


def keyed_columns(table: TableDefinition) -> set[str]:
    """Those that need an index whatever the engine."""
    keys: list[Index | ForeignKeyDefinition] = [*table.unique, *table.foreign_keys]
    return {name for key in keys for name in key.columns}


class Translation:
    def __init__(self, table: TableDefinition, engine: Engine) -> None:
        self._table, self._engine, self._source = table, engine, table.engine or engine
        self._types = {column.name: column.type for column in table.columns}
        self._keyed = keyed_columns(table)
        lengths = sum(kind.length or 0 for kind in self._types.values())
        self._is_crowded = engine == "mysql" and lengths > _ROW_LENGTH
        self.lost: list[str] = []
        self.definition = table if table.engine == engine else self._translated()

    def _translated(self) -> TableDefinition:
        table = self._table
        if table.partitions or table.partitioned_by:
            self.lost.append("the partitions, whose rows go in the one table")
        key = table.key and Index(table.key.columns, is_unique=True, is_constraint=True)
        return replace(
            table,
            engine=self._engine,
            columns=tuple(map(self._column, table.columns)),
            key=key,
            checks=tuple(c for c in self._kept(table.checks, self._check) if c.condition != "TRUE"),
            indexes=tuple(self._kept(table.indexes, self._index)),
            partitions=(),
            partitioned_by=None,
            options=(),
            extensions=(),
        )

    def _kept(self, parts: tuple[Part, ...], translate: Callable[[Part], Part]) -> Iterator[Part]:
        for part in parts:
            try:
                yield translate(part)
            except UnreadableError:
                assert isinstance(part, Check | Index)
                self.lost.append(describe(part))

    def _column(self, column: ColumnDefinition) -> ColumnDefinition:
        name, engine = column.name, self._engine
        kind = portable_type(column.type, engine, is_keyed=name in self._keyed)
        if self._is_crowded and kind.kind == "text" and name not in self._keyed:
            kind = replace(kind, native="JSON" if kind.dimensions else "LONGTEXT", is_padded=False)
        if kind.kind == "enum" and engine == "postgresql":
            kind = replace(
                kind, enum=column.type.enum or f"{self._table.name}_{name}".replace(".", "_")
            )
        if column.type.kind == "other" or (column.type.kind, kind.kind) == ("interval", "text"):
            self.lost.append(f"the type {column.type.native!r} of {name!r}, which becomes text")
        collation = _CASELESS.get(engine) if column.ignores_case and kind.kind == "text" else None
        is_key = self._table.key and name in self._table.key.columns
        default = generated = None
        if column.default and not column.identity:
            with suppress(UnreadableError):
                tree = with_columns(parsed(column.default, self._source), {}, self._source)
                default = translated_default(tree, column.type, self._source, engine)
            self.lost += [] if default else [f"the default of {name!r}"]
        if column.generated:
            with suppress(UnreadableError):
                generated = self._expression(column.generated)
            self.lost += [] if generated else [f"the formula of {name!r}"]
        return ColumnDefinition(
            name,
            kind,
            nullable=column.nullable and not is_key,
            default=default,
            generated=generated,
            identity="by default" if column.identity == "serial" else column.identity,
            collation=collation,
            ignores_case=bool(collation),
        )

    def _check(self, check: Check) -> Check:
        return Check(self._expression(check.condition), check.name)

    def _index(self, index: Index) -> Index:
        if (index.method or "btree").lower() not in ("btree", "hash", "art"):
            raise UnreadableError
        if index.where and self._engine in ("mysql", "duckdb"):
            raise UnreadableError
        parts = tuple(self._expression(part) for part in index.expressions)
        where = index.where and self._expression(index.where)
        prefixes: tuple[int, ...] = ()
        if self._engine == "mysql" and not (index.is_unique or parts):  # it indexes no long text
            prefixes = tuple(_PREFIX * self._is_long(name) for name in index.columns)
        return replace(
            index,
            expressions=parts,
            where=where,
            method=None,
            prefixes=prefixes,
            nulls_are_equal=False,
            orders=tuple(
                "DESC" * ("DESC" in each and not index.is_unique) for each in index.orders
            ),
            classes=(),
        )

    def _is_long(self, name: str) -> bool:
        kind = self._types[name]
        is_long = kind.kind in ("text", "binary") and (kind.length or 1000) > 255
        return is_long and name not in self._keyed

    def _expression(self, text: str) -> str:
        tree = parsed(text, self._source)
        tree = with_columns(tree, {name: name for name in self._types}, self._source)
        return translated(tree, self._types, self._source, self._engine)
