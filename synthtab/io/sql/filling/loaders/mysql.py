"""MySQL commits at each CREATE, so all DDL comes first, and is undone by hand."""

from collections.abc import Iterator, Sequence
from uuid import uuid4

from synthtab.core.wording import joined
from synthtab.io.sql.filling.ddl import Ddl, Present
from synthtab.io.sql.filling.loaders.loader import Loader, Referrer, python_rows
from synthtab.io.sql.filling.spool import Spool
from synthtab.io.sql.filling.syntax import qualified, quoted
from synthtab.io.sql.filling.target import Target, Targets

_TABLE = """
    SELECT e.transactions = 'YES', t.auto_increment FROM information_schema.tables AS t
    JOIN information_schema.engines AS e USING (engine)
    WHERE t.table_schema = DATABASE() AND t.table_name = %s"""
_TRIGGERS = """
    SELECT trigger_name, event_manipulation FROM information_schema.triggers
    WHERE event_object_schema = DATABASE() AND event_object_table = %s"""
_CONSTRAINTS = """
    SELECT constraint_name FROM information_schema.table_constraints
    WHERE constraint_schema = DATABASE() AND constraint_type IN ('FOREIGN KEY', 'CHECK')"""
_FROM_OTHER_DATABASES = """
    SELECT table_schema, table_name, column_name, referenced_table_name
    FROM information_schema.key_column_usage
    WHERE referenced_table_schema = DATABASE() AND table_schema <> DATABASE()"""


class MysqlLoader(Loader):
    def prepare(self) -> None:
        """No value is cut short in silence, and a key of 0 stays 0."""
        mode = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION"
        self.run(f"SET sql_mode = '{mode}', foreign_key_checks = 0, lock_wait_timeout = 60")

    def present(self) -> Present:
        return Present(frozenset(name.lower() for (name,) in self.run(_CONSTRAINTS)))

    def triggers(self, target: Target, events: Sequence[str]) -> list[str]:
        return [name for name, event in self.run(_TRIGGERS, target.name) if event in events]

    def caveats(self, targets: Targets) -> Iterator[str]:
        old = {repr(t.title): self.run(_TABLE, t.name)[0] for t in targets.values() if not t.is_new}
        if len(old) < len(targets):
            yield (
                "MySQL cannot take a CREATE TABLE back. After a failure the new tables are "
                "dropped, but after a kill they may stay, empty."
            )
        if names := [name for name, (is_atomic, _) in old.items() if not is_atomic]:
            yield (
                f"The storage engine of {joined(names)} has no transactions, as with MyISAM, so a "
                "failure or a kill may leave some of the rows in place."
            )
        if any(counter for _, counter in old.values()):
            yield "A kill while the rows are loaded may leave AUTO_INCREMENT higher than it was."

    def referrers(self, targets: Targets, others: Targets) -> Iterator[Referrer]:
        yield from super().referrers(targets, others)
        titles = {target.name: title for title, target in targets.items()}
        for schema, table, column, parent in self.run(_FROM_OTHER_DATABASES):
            if parent in titles:
                name = qualified(schema, table, "mysql")
                yield Referrer(name, [quoted(column, "mysql")], titles[parent])

    def create(self, targets: Targets, ddl: Ddl) -> None:
        for statement in ddl.before:
            target = targets[statement.table]
            with self.about(target):
                self.run(f"DROP TABLE IF EXISTS synthtab_{uuid4().hex}")  # to try the right first
                self.run(statement.sql)
            self.undo.append(f"DROP TABLE IF EXISTS {target.sql}")
        self.execute(ddl.after)
        ddl.after.clear()

    def insert(self, target: Target, spool: Spool) -> None:
        names = spool.columns(target)
        start = f"INSERT INTO {target.sql} ({target.columns(names)})"
        self.run(f"{start} SELECT {', '.join(['NULL'] * len(names))} FROM DUAL WHERE FALSE")
        if spool.has_rows(target) and not target.is_new:
            is_atomic, counter = self.run(_TABLE, target.name)[0]
            if not is_atomic:
                self.aftermath = "Tables that have no transactions may keep some of the new rows."
            if counter:
                self.undo.append(f"ALTER TABLE {target.sql} AUTO_INCREMENT = {counter:d}")
        sql = f"{start.replace('%', '%%')} VALUES ({', '.join(['%s'] * len(names))})"
        with self.driver.cursor() as cursor:
            for rows in python_rows(spool.blocks(target)):
                cursor.executemany(sql, list(rows))

    def verify(self, target: Target, tables: Targets) -> None:
        for key in (key for key in target.definition.foreign_keys if key.parent in tables):
            self.find_orphans(target, key, tables[key.parent])
