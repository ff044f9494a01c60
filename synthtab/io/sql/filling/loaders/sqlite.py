"""SQLite takes rows in any order while its foreign keys are off, and checks them when asked."""

import re
from collections.abc import Sequence
from dataclasses import replace

from synthtab.core.errors import SynthtabError
from synthtab.io.definition import Check, TableDefinition
from synthtab.io.sql.filling.ddl import Present
from synthtab.io.sql.filling.loaders.loader import Loader, python_rows
from synthtab.io.sql.filling.spool import Spool
from synthtab.io.sql.filling.target import Target, Targets

_JSON_VALID = r"(?i)json_valid ?\(([^()]+)\)( ?= ?1)?"
_TRIGGERS = """
    SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE"""


class SqliteLoader(Loader):
    def prepare(self) -> None:
        """With a cache of 256 MiB, most loads do not touch the file before they commit."""
        self.connection.connection.cursor().executescript(
            "PRAGMA foreign_keys = OFF; PRAGMA cache_size = -262144"
        )

    def present(self) -> Present:
        return Present(frozenset(n.lower() for (n,) in self.run("SELECT name FROM sqlite_master")))

    def binding(self, table: TableDefinition) -> TableDefinition:
        """Before SQLite 3.45, a NULL fails the check json_valid."""
        tests = (re.fullmatch(_JSON_VALID, check.condition) for check in table.checks)
        filled = tuple(Check(f"{test[1]} IS NOT NULL") for test in tests if test)
        ((is_old,),) = self.run("SELECT json_valid(NULL) IS NOT NULL")
        return replace(table, checks=table.checks + filled) if is_old else table

    def triggers(self, target: Target, events: Sequence[str]) -> list[str]:
        fires = re.compile(rf"\b({'|'.join(events)})\s+ON\b", re.I)
        found = self.run(_TRIGGERS, target.name)
        return [name for name, sql in found if fires.search(sql)]

    def insert(self, target: Target, spool: Spool) -> None:
        """OR ABORT overrules a table that would ignore or replace a row."""
        names = spool.columns(target)
        marks = ", ".join("?" * len(names))
        sql = f"INSERT OR ABORT INTO {target.sql} ({target.columns(names)}) VALUES ({marks})"
        self.driver.executemany(sql, ())
        for rows in python_rows(spool.blocks(target)):
            try:
                self.driver.executemany(sql, rows)
            except OverflowError:
                raise SynthtabError(
                    f"Table {target.title!r} of {self.url}: an integer needs more than 64 bits."
                ) from None

    def verify(self, target: Target, tables: Targets) -> None:
        query = "SELECT parent FROM pragma_foreign_key_check(?) LIMIT 1"
        for (parent,) in self.run(query, target.name):
            raise self.orphaned(target, "a foreign key", parent)
