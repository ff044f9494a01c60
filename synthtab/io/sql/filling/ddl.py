"""The statements that create tables."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from synthtab.io.definition import Check, ColumnDefinition, Engine, ForeignKeyDefinition, Index
from synthtab.io.sql.filling import syntax
from synthtab.io.sql.filling.column_types import native_type, portable_type
from synthtab.io.sql.filling.syntax import UnreadableError, qualified, quoted
from synthtab.io.sql.filling.target import Target, Targets, fitted_name, free_name

_ACTIONS = ("CASCADE", "SET NULL", "SET DEFAULT", "RESTRICT", "NO ACTION")
_ORDERS = ("", "DESC", "NULLS FIRST", "DESC NULLS LAST")
_OPERATORS = {"": "", "=": "WITH =", "&&": "WITH &&"}


@dataclass(frozen=True)
class Present:
    """What the destination has already."""

    names: frozenset[str] = frozenset()  # that no new index or sequence may have, in lower case
    schemas: frozenset[str] = frozenset()
    types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # with an enum's values
    extensions: Mapping[str, bool] = field(default_factory=dict)  # False if it may be created


@dataclass(frozen=True)
class Statement:
    table: str
    sql: str


class Ddl:
    """Where the engine allows it, keys and indexes come `after` the rows, which is quicker.

    `starts` has the first number of a column's sequence, for an engine that cannot move one.
    """

    def __init__(
        self,
        engine: Engine,
        targets: Targets,
        present: Present,
        starts: Mapping[tuple[str, str], int] | None = None,
    ) -> None:
        self._engine, self._targets, self._starts = engine, targets, starts or {}
        self._taken = {target.schema: set(present.names) for target in targets.values()}
        for target in targets.values():
            self._taken[target.schema].add(target.name.lower())
        self._schemas, self._types = set(present.schemas), set(present.types)
        self._absent = {name for name, is_there in present.extensions.items() if not is_there}
        self._sequences: dict[str, str] = {}
        self.before: list[Statement] = []
        self.after: list[Statement] = []
        new = [target for target in targets.values() if target.is_new]
        for target in new:
            self._create(target)
        for target in new if engine in ("postgresql", "mysql") else ():
            for table in _holders(target):
                for key in self._foreign_keys(target, is_named=table == target.title):
                    self._then(target, f"ALTER TABLE {target.partition(table)} ADD {key}")

    def _first(self, target: Target, sql: str) -> None:
        self.before.append(Statement(target.title, sql))

    def _then(self, target: Target, sql: str) -> None:
        self.after.append(Statement(target.title, sql))

    def _create(self, target: Target) -> None:
        table, engine = target.definition, self._engine
        self._in_schema(target, target.schema, target.name)
        for schema, _, name in (title.rpartition(".") for title in table.extensions):
            if name in self._absent:
                self._absent.remove(name)
                self._in_schema(target, schema, name)
                place = f" SCHEMA {quoted(schema, engine)}" if schema else ""
                self._first(target, f"CREATE EXTENSION {quoted(name, engine)}{place}")
        parts = [self._column(target, column) for column in table.columns]
        parts += [self._check(target, c) for c in table.checks if not _domain_of(target, c)]
        if engine != "postgresql":
            parts += self._keys(target)
        if engine in ("sqlite", "duckdb"):
            parts += self._foreign_keys(target, is_named=True)
        sql = f"CREATE TABLE {target.sql} ({', '.join(parts)})"
        if engine == "mysql":
            sql += " ENGINE=InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
        if engine == "sqlite":
            sql += ",".join(
                f" {word}" for word in ("STRICT", "WITHOUT ROWID") if word in table.options
            )
        self._first(target, sql + self._partitioning(table.partitioned_by))
        for partition in table.partitions:
            own, parent = target.partition(partition.name), target.partition(partition.parent)
            if partition.bounds:
                sql = f"PARTITION OF {parent} {syntax.partition_bounds(partition.bounds)}"
            else:
                checks = ", ".join(self._check(target, check) for check in partition.checks)
                sql = f"({checks}) INHERITS ({parent})"
            sql += self._partitioning(partition.partitioned_by)
            self._first(target, f"CREATE TABLE {own} {sql}")
        for holder in _holders(target):
            is_named, name = holder == target.title, target.partition(holder)
            for key in self._keys(target, is_named=is_named) if engine == "postgresql" else ():
                self._then(target, f"ALTER TABLE {name} ADD {key}")
            for index in (index for index in table.indexes if not _is_constraint(index)):
                self._then(target, self._index(target, holder, index))

    def _partitioning(self, key: str | None) -> str:
        if key and self._engine != "postgresql":
            raise UnreadableError
        return f" PARTITION BY {syntax.partition_key(key)}" if key else ""

    def _column(self, target: Target, column: ColumnDefinition) -> str:
        engine, name, kind = self._engine, target.column(column.name), column.type
        words = [name, self._type(target, column)]
        if column.collation:
            words.append(f"COLLATE {quoted(column.collation, engine)}")
        if column.generated:
            storage = "VIRTUAL" if engine == "duckdb" else "STORED"
            words.append(f"GENERATED ALWAYS AS ({target.expression(column.generated)}) {storage}")
        elif column.identity:
            words.append(self._counter(target, column))
        elif column.default:
            words.append(f"DEFAULT {self._default(target, column)}")
        if not column.generated or engine in ("sqlite", "postgresql"):
            # Unless told, an older MySQL makes a TIMESTAMP not null.
            words.append("NULL" * (engine == "mysql") if column.nullable else "NOT NULL")
        is_enum = kind.enum or kind.domain or kind.native.upper().startswith("ENUM")
        if kind.kind == "enum" and kind.values and not (is_enum or kind.dimensions):
            words.append(f"CHECK ({name} IN ({self._labels(kind.values)}))")
        return " ".join(filter(None, words))

    def _default(self, target: Target, column: ColumnDefinition) -> str:
        """MySQL takes a constant or the time bare, but brackets for a TEXT or an expression."""
        text = target.expression(column.default or "")
        if self._engine == "mysql" and re.fullmatch(r"CURRENT_TIMESTAMP\(\d?\)", text):
            return f"CURRENT_TIMESTAMP({column.type.scale or 0:d})"
        is_long = column.type.native.upper().endswith(("TEXT", "BLOB", "JSON"))
        return text if re.fullmatch(r"-?[\d.]+|'[^']*'", text) and not is_long else f"({text})"

    def _type(self, target: Target, column: ColumnDefinition) -> str:
        kind, engine = column.type, self._engine
        if not (kind.enum or kind.domain):
            return native_type(kind.native, engine)
        outer = "[]" * kind.dimensions if kind.native.endswith("]") else ""
        inner = replace(kind, dimensions=0) if outer else kind
        base = portable_type(inner, engine).native
        if kind.enum:
            labels = f"TYPE {{}} AS ENUM ({self._labels(kind.values)})"
            base = self._named_type(target, kind.enum, labels) + "[]" * inner.dimensions
        if not kind.domain:
            return base + outer
        checks = [
            self._check(replace(target, names={column.name: "\0"}), check).replace('"\0"', "VALUE")
            for check in target.definition.checks
            if _domain_of(target, check) == column.name
        ]
        creation = " ".join([f"DOMAIN {{}} AS {base}", *checks])
        return self._named_type(target, kind.domain, creation) + outer

    def _named_type(self, target: Target, title: str, creation: str) -> str:
        schema, _, bare = title.rpartition(".")
        name = self._in_schema(target, schema, fitted_name(bare, self._engine))
        if title not in self._types:
            self._types.add(title)
            self._first(target, f"CREATE {creation.replace('{}', name, 1)}")
        return name

    def _in_schema(self, target: Target, schema: str | None, name: str) -> str:
        if schema and schema not in self._schemas:
            self._schemas.add(schema)
            self._first(target, f"CREATE SCHEMA {quoted(schema, self._engine)}")
        return qualified(schema, name, self._engine)

    def _counter(self, target: Target, column: ColumnDefinition) -> str:
        engine = self._engine
        if engine in ("sqlite", "mysql"):  # SQLite's INTEGER PRIMARY KEY counts by itself
            return "AUTO_INCREMENT" * (engine == "mysql")
        if engine == "postgresql" and column.identity != "serial":
            when = "ALWAYS" if column.identity == "always" else "BY DEFAULT"
            return f"GENERATED {when} AS IDENTITY"
        title = column.sequence or f"{target.title}_{column.name}_seq"
        if title not in self._sequences:
            bare = self._free(target, title.removeprefix(f"{target.schema}."))
            self._sequences[title] = name = qualified(target.schema, bare, engine)
            start = self._starts.get((target.title, column.name), 1)
            self._first(target, f"CREATE SEQUENCE {name} START {start:d}")
            if engine == "postgresql":
                owner = f"{target.sql}.{target.column(column.name)}"
                self._then(target, f"ALTER SEQUENCE {name} OWNED BY {owner}")
        return f"DEFAULT nextval({syntax.literal(self._sequences[title], engine)})"

    def _labels(self, values: tuple[str, ...]) -> str:
        return ", ".join(syntax.literal(value, self._engine) for value in values)

    def _check(self, target: Target, check: Check) -> str:
        name = self._constraint(target, check.name, is_shared=self._engine == "mysql")
        return f"{name}CHECK ({target.expression(check.condition)})"

    def _keys(self, target: Target, *, is_named: bool = True) -> Iterator[str]:
        table, is_shared = target.definition, self._engine == "postgresql"
        for key in (key for key in table.unique if key is table.key or _is_constraint(key)):
            name = key.name if is_named and (key.name or "").upper() != "PRIMARY" else None
            kind = "PRIMARY KEY" if key is table.key else "UNIQUE"
            kind += " NULLS NOT DISTINCT" * key.nulls_are_equal
            label = self._constraint(target, name, is_shared=is_shared)
            counts = " AUTOINCREMENT" * (key is table.key and "AUTOINCREMENT" in table.options)
            yield f"{label}{kind} ({self._parts(target, key)}{counts})"

    def _foreign_keys(self, target: Target, *, is_named: bool) -> Iterator[str]:
        for key in (key for key in target.definition.foreign_keys if key not in target.undeclared):
            parent = self._targets[key.parent]
            name = key.name if is_named else None
            name = self._constraint(target, name, is_shared=self._engine == "mysql")
            yield (
                f"{name}FOREIGN KEY ({target.columns(key.columns)}) "
                f"REFERENCES {parent.sql} ({parent.columns(key.keys)}){_behaviour(key)}"
            )

    def _constraint(self, target: Target, name: str | None, *, is_shared: bool) -> str:
        if not name:
            return ""
        return f"CONSTRAINT {quoted(self._free(target, name, is_shared), self._engine)} "

    def _free(self, target: Target, name: str, is_shared: bool = True) -> str:
        """A name that `is_shared` must differ from those that other tables use."""
        return free_name(name, self._taken[target.schema] if is_shared else set(), self._engine)

    def _index(self, target: Target, table: str, index: Index) -> str:
        engine = self._engine
        name = index.name if index.name and table == target.title else None
        name = name or "_".join([table, *index.columns, "idx"])
        name = self._free(target, name, is_shared=engine != "mysql" or not index.name)
        kind, method = "UNIQUE " * index.is_unique, (index.method or "").lower()
        if engine == "mysql" and method in ("fulltext", "spatial"):
            kind = f"{method} "
        using = f" USING {quoted(method, engine)}" if method and engine == "postgresql" else ""
        nulls = " NULLS NOT DISTINCT" * index.nulls_are_equal
        where = f" WHERE ({target.expression(index.where)})" if index.where else ""
        if index.operators:
            return (
                f"ALTER TABLE {target.partition(table)} ADD CONSTRAINT {quoted(name, engine)} "
                f"EXCLUDE{using} ({self._parts(target, index)}){where}"
            )
        return (
            f"CREATE {kind}INDEX {quoted(name, engine)} ON {target.partition(table)}{using} "
            f"({self._parts(target, index)}){nulls}{where}"
        )

    def _parts(self, target: Target, index: Index) -> str:
        plain = [target.column(name) for name in index.columns]
        parts = [target.expression(part) for part in index.expressions] or plain
        parts = [part if part in plain else f"({part})" for part in parts]
        if not (set(index.orders) <= set(_ORDERS) and set(index.operators) <= set(_OPERATORS)):
            raise UnreadableError
        for place, length in enumerate(index.prefixes[: len(parts)]):
            parts[place] += f"({length:d})" if length else ""
        classes = [name and quoted(name, self._engine) for name in index.classes]
        words = zip_longest(parts, classes, index.orders, map(_OPERATORS.get, index.operators))
        return ", ".join(" ".join(filter(None, each)) for each in words)


def _holders(target: Target) -> list[str]:
    """A table that only inherits gets no key or index from its parent, and so needs its own."""
    return [target.title, *(p.name for p in target.definition.partitions if not p.bounds)]


def _is_constraint(index: Index) -> bool:
    return index.is_unique and index.is_constraint and not (index.expressions or index.where)


def _domain_of(target: Target, check: Check) -> str | None:
    """The column whose domain has the check."""
    if not check.domain:
        return None
    named = syntax.columns_in(syntax.parsed(check.condition, target.engine))
    return next(
        (c.name for c in target.definition.columns if c.type.domain and c.name in named), None
    )


def _behaviour(key: ForeignKeyDefinition) -> str:
    actions = {"DELETE": key.on_delete, "UPDATE": key.on_update}
    words = [f" ON {e} {a}" for e, a in actions.items() if a and a.upper() in _ACTIONS]
    if key.deferrable:
        words.append(" DEFERRABLE" + " INITIALLY DEFERRED" * (key.deferrable == "deferred"))
    return "".join(words)
