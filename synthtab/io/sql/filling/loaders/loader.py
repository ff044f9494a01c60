"""The steps of filling a database, as far as all engines share them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from synthtab.core.errors import SynthtabError
from synthtab.io.definition import ForeignKeyDefinition, TableDefinition
from synthtab.io.sql.errors import plain_errors
from synthtab.io.sql.filling.ddl import Ddl, Present, Statement
from synthtab.io.sql.filling.spool import Spool
from synthtab.io.sql.filling.target import Target, Targets, parents_first
from synthtab.io.sql.filling.translation import describe
from synthtab.io.sql.url import DatabaseUrl

BATCH_ROWS = 20_000


@dataclass(frozen=True)
class Referrer:
    """A foreign key that leads from some other table to one of ours. Its names are quoted."""

    table: str
    columns: Sequence[str]
    parent: str  # our title
    blocks_always: bool = False  # even if no row uses it


class Loader:
    """`undo` gathers the statements that take back what a rollback does not."""

    aftermath = "No row was written."

    def __init__(self, connection: sa.Connection, url: DatabaseUrl) -> None:
        self.connection, self.url = connection, url
        self.undo: list[str] = []
        self.notices: list[str] = []
        self.prepare()

    def prepare(self) -> None:
        """Set the connection up."""

    def present(self) -> Present:
        raise NotImplementedError

    def binding(self, table: TableDefinition) -> TableDefinition:
        """With all that this engine holds its rows to."""
        return table

    def triggers(self, target: Target, events: Sequence[str]) -> list[str]:
        return []

    def caveats(self, targets: Targets) -> Iterable[str]:
        """Where a failure may leave a trace."""
        return ()

    def referrers(self, targets: Targets, others: Targets) -> Iterator[Referrer]:
        for other in others.values():
            for key in other.definition.foreign_keys:
                if key.parent in targets:
                    columns, is_rigid = (
                        list(map(other.column, key.columns)),
                        other.engine == "duckdb",
                    )
                    yield Referrer(other.sql, columns, key.parent, is_rigid)

    def holds_rows(self, table: str, filled: Iterable[str] = ()) -> bool:
        """With none of these columns null."""
        where = "".join(f" AND {column} IS NOT NULL" for column in filled)
        return bool(self.run(f"SELECT 1 FROM {table} WHERE 1 = 1{where} LIMIT 1"))

    def fill(self, targets: Targets, others: Targets, spool: Spool, emptied: Sequence[str]) -> None:
        """All but the commit. With no rows in the spool and none `emptied`, it is a rehearsal."""
        ddl = Ddl(self.url.engine, targets, self.present())
        self.create(targets, ddl)
        if emptied:
            self.empty([target for target in targets.values() if not target.is_new])
        for group in self.groups(targets):
            self.load([targets[title] for title in group], spool)
        self.execute(ddl.after)
        for target in targets.values():
            with self.about(target):
                self.verify(target, {**others, **targets})

    def groups(self, targets: Targets) -> list[list[str]]:
        return parents_first({title: target.definition for title, target in targets.items()})

    def create(self, targets: Targets, ddl: Ddl) -> None:
        self.execute(ddl.before)

    def empty(self, targets: Sequence[Target], where: str = "") -> None:
        for target in targets:
            with self.about(target):
                self.run(f"DELETE FROM {target.sql} {where}")

    def load(self, group: Sequence[Target], spool: Spool) -> None:
        for target in group:
            with self.about(target):
                self.insert(target, spool)

    def insert(self, target: Target, spool: Spool) -> None:
        raise NotImplementedError

    def verify(self, target: Target, tables: Targets) -> None:
        """The foreign keys that the engine has not checked."""

    def find_orphans(self, target: Target, key: ForeignKeyDefinition, parent: Target) -> None:
        pairs = zip(map(target.column, key.columns), map(parent.column, key.keys), strict=True)
        same = " AND ".join(f"p.{theirs} = c.{own}" for own, theirs in pairs)
        filled = " AND ".join(f"c.{target.column(name)} IS NOT NULL" for name in key.columns)
        absent = f"NOT EXISTS (SELECT 1 FROM {parent.sql} AS p WHERE {same})"
        if self.run(f"SELECT 1 FROM {target.sql} AS c WHERE {filled} AND {absent} LIMIT 1"):
            raise self.orphaned(target, describe(key), key.parent)

    def orphaned(self, target: Target, key: str, parent: str) -> SynthtabError:
        return SynthtabError(
            f"Table {target.title!r} of {self.url}: a row breaks {key}, which points to {parent!r}."
        )

    def commit(self) -> None:
        self.connection.commit()
        self.undo.clear()

    def roll_back(self) -> None:
        self.connection.rollback()
        while self.undo:
            self.run(self.undo[-1])
            self.undo.pop()

    def execute(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            with plain_errors(self.url, statement.table):
                self.run(statement.sql)

    def run(self, sql: str, *values: object) -> Sequence[Any]:
        """Where there are no values, a % in a name is only that."""
        options = {"no_parameters": not values}
        result = self.connection.exec_driver_sql(sql, values or None, options)
        return result.all() if result.returns_rows else ()

    def about(self, target: Target) -> AbstractContextManager[None]:
        return plain_errors(self.url, target.title)

    @property
    def driver(self) -> Any:
        """The driver's own connection, inside the transaction."""
        if not self.connection.in_transaction():
            self.connection.begin()
        return self.connection.connection.driver_connection


def python_rows(blocks: Iterable[pa.Table]) -> Iterator[Iterable[tuple[Any, ...]]]:
    """Batch by batch, with no values but numbers, text and bytes."""
    for block in blocks:
        for batch in block.to_batches(BATCH_ROWS):
            yield zip(*map(_python_cells, batch.columns), strict=True)


def _python_cells(cells: pa.Array) -> list[Any]:
    kind = cells.type
    if pa.types.is_temporal(kind) or pa.types.is_decimal(kind) or kind == pa.float32():
        cells = cells.cast(pa.string())
    is_number = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    if is_number and cells.null_count:
        values = cells.fill_null(0).to_numpy().astype(object)
        values[cells.is_null().to_numpy(zero_copy_only=False)] = None
        return values.tolist()
    return cells.to_numpy(zero_copy_only=False).tolist()
