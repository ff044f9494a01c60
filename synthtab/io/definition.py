"""What a SQL database declares of a table, in words that all engines share. It holds no cell."""

from dataclasses import field
from typing import Literal

from synthtab.core.records import stored

Engine = Literal["sqlite", "postgresql", "mysql", "duckdb"]

Kind = Literal[
    "integer",
    "decimal",
    "float",
    "boolean",
    "text",
    "enum",
    "date",
    "time",
    "timestamp",
    "interval",
    "uuid",
    "json",
    "binary",
    "other",
]
"""A DataFrame holds the last four as text: JSON as JSON, bytes in hexadecimal, and any `other`
type as its engine spells it. An array is JSON too."""


@stored("SqlType")
class SqlType:
    """Of an array's elements, if it has `dimensions`. Of a domain, it is the base type."""

    kind: Kind
    native: str = ""  # the whole type, as the table's engine spells it
    length: int | None = None  # the most characters, or bytes
    is_padded: bool = False  # to that length, as CHAR and BINARY are
    precision: int | None = None  # a decimal's digits
    scale: int | None = None  # those after the point, of a decimal or of a time's seconds
    bits: int = 64
    is_unsigned: bool = False
    is_zoned: bool = False
    values: tuple[str, ...] = ()  # an enum's, in order
    dimensions: int = 0
    enum: str | None = None  # the name of the enum, where the engine names them
    domain: str | None = None


@stored("SqlCheck")
class Check:
    condition: str  # in the engine's SQL. A domain's names its column, and not VALUE
    name: str | None = None
    domain: str | None = None  # that it comes from
    is_validated: bool = True  # if not, rows that are older than it may break it


@stored("SqlColumn")
class ColumnDefinition:
    name: str
    type: SqlType
    nullable: bool = True
    default: str | None = None  # in the engine's SQL
    generated: str | None = None  # the expression that the engine computes it by
    identity: Literal["always", "by default", "serial"] | None = None
    sequence: str | None = None  # that a serial column draws on
    collation: str | None = None
    ignores_case: bool = False  # when it is compared, as in a unique key


@stored("SqlForeignKey")
class ForeignKeyDefinition:
    columns: tuple[str, ...]
    parent: str  # which may be a table that was left out
    keys: tuple[str, ...]
    name: str | None = None
    on_delete: str | None = None
    on_update: str | None = None
    deferrable: Literal["immediate", "deferred"] | None = None


@stored("SqlIndex")
class Index:
    """Or a unique constraint, an exclusion constraint or a primary key."""

    columns: tuple[str, ...]  # those that it names, in an expression or not
    name: str | None = None
    is_unique: bool = False
    is_constraint: bool = False
    expressions: tuple[str, ...] = ()  # one for each part, unless all are plain columns
    where: str | None = None
    method: str | None = None  # such as gin
    prefixes: tuple[int, ...] = ()  # the characters of each part that MySQL compares; 0 for all
    nulls_are_equal: bool = False
    orders: tuple[str, ...] = ()  # of each part, as in DESC NULLS LAST
    classes: tuple[
        str, ...
    ] = ()  # PostgreSQL's operator class of each part, unless it is the usual
    operators: tuple[str, ...] = ()  # by which each part excludes: && for one range, and else =


@stored("SqlPartition")
class Partition:
    """A table whose rows are read with its parent's."""

    name: str
    parent: str  # the table, or another of its partitions
    bounds: str | None = None  # as in FOR VALUES FROM (1) TO (9); None if it only inherits
    checks: tuple[Check, ...] = ()  # its own, which say what rows belong in it
    partitioned_by: str | None = None


@stored("SqlTable")
class TableDefinition:
    """A table outside the default schema is known to the rest of synthtab as `schema.name`."""

    name: str
    columns: tuple[ColumnDefinition, ...]
    engine: Engine | None = None  # None if it came from a file, and nothing in it was declared
    schema: str | None = None
    key: Index | None = None
    foreign_keys: tuple[ForeignKeyDefinition, ...] = ()
    indexes: tuple[Index, ...] = ()
    checks: tuple[Check, ...] = ()
    partitioned_by: str | None = None  # as in RANGE (paid_on)
    partitions: tuple[Partition, ...] = ()
    left_behind: tuple[str, ...] = ()  # what no copy gets, as in "trigger audit" or "view sales"
    options: tuple[str, ...] = ()  # SQLite's AUTOINCREMENT, STRICT and WITHOUT ROWID
    extensions: tuple[str, ...] = ()  # of its database, each known as a table is
    dropped: tuple[str, ...] = ()  # the columns that the user has left out of the copy
    origin: tuple[str, ...] = field(default=(), compare=False)  # hashes that mark its database
    doubted: tuple[str, ...] = ()  # checks and formulas that its rows contradict, as we read them

    @property
    def title(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name

    @property
    def unique(self) -> list[Index]:
        """The primary key comes first."""
        return [index for index in (self.key, *self.indexes) if index and index.is_unique]

    def column(self, name: str) -> ColumnDefinition:
        return next(column for column in self.columns if column.name == name)
