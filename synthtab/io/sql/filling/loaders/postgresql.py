"""PostgreSQL checks a foreign key when a statement ends, so a cycle is closed in one statement."""

import io
import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.csv

from synthtab.core.errors import SynthtabError
from synthtab.core.wording import joined
from synthtab.io.definition import SqlType
from synthtab.io.sql.filling.ddl import Ddl, Present
from synthtab.io.sql.filling.loaders.loader import BATCH_ROWS, Loader, Referrer
from synthtab.io.sql.filling.loaders.sequences import Sequences
from synthtab.io.sql.filling.spool import Spool, each
from synthtab.io.sql.filling.target import Target, Targets, parents_first

_TYPES = """
    SELECT CASE WHEN n.nspname = current_schema() THEN '' ELSE n.nspname || '.' END || t.typname,
        ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
    FROM pg_type AS t JOIN pg_namespace AS n ON n.oid = t.typnamespace
    WHERE t.typtype IN ('e', 'd')"""
_NAMES = "SELECT lower(relname) FROM pg_class WHERE relkind <> 't' AND oid >= 16384"  # the users'
_TRIGGERS = """
    SELECT DISTINCT tgname FROM pg_trigger WHERE tgrelid = ANY(%s::regclass[])
        AND tgtype & %s > 0 AND tgenabled IN ('O', 'A') AND NOT tgisinternal"""
_EVENTS = {"INSERT": 4, "DELETE": 8 + 32}  # the bits of tgtype, with that for TRUNCATE
_REFERRERS = """
    SELECT conrelid::regclass::text, ARRAY(
        SELECT quote_ident(attname) FROM pg_attribute
        WHERE attrelid = conrelid AND attnum = ANY(conkey))
    FROM pg_constraint WHERE confrelid = ANY(%s::regclass[]) AND conrelid <> ALL(%s::regclass[])"""
# A user who may create a schema may create an extension that the server trusts.
_EXTENSIONS = """
    SELECT extname, true FROM pg_extension UNION ALL
    SELECT name, false FROM pg_available_extensions e
    JOIN pg_available_extension_versions v USING (name)
    WHERE installed_version IS NULL AND version = default_version AND requires IS NULL
        AND to_jsonb(v) ->> 'trusted' = 'true'
        AND has_database_privilege(current_database(), 'CREATE')"""
_HOME = '"synthtab home"'


class PostgresqlLoader(Loader):
    def prepare(self) -> None:
        """A policy that would hide rows is an error instead."""
        self.run("SET lock_timeout = '60s'; SET row_security = off")
        self._extensions = dict(self.run(_EXTENSIONS))
        self.connection.commit()

    def present(self) -> Present:
        return Present(
            frozenset(name for (name,) in self.run(_NAMES)),
            frozenset(name for (name,) in self.run("SELECT nspname FROM pg_namespace")),
            {name: tuple(values) for name, values in self.run(_TYPES)},
            self._extensions,
        )

    def triggers(self, target: Target, events: Sequence[str]) -> list[str]:
        bits = sum(_EVENTS[event] for event in events)
        return [name for (name,) in self.run(_TRIGGERS, _family([target]), bits)]

    def caveats(self, targets: Targets) -> Iterator[str]:
        if names := Sequences(self, [t for t in targets.values() if not t.is_new]).foreign():
            yield (
                f"The user does not own {joined(names)}, so a failure or a kill may leave such a "
                "sequence higher than it was."
            )

    def referrers(self, targets: Targets, others: Targets) -> Iterator[Referrer]:
        old = [target for target in targets.values() if not target.is_new]
        for target in old:
            for table, columns in self.run(_REFERRERS, _family([target]), _family(old)):
                yield Referrer(table, columns, target.title)

    def fill(self, targets: Targets, others: Targets, spool: Spool, emptied: Sequence[str]) -> None:
        self._referred = {
            k.parent
            for t in [*targets.values(), *others.values()]
            for k in t.definition.foreign_keys
        }
        super().fill(targets, others, spool, emptied)
        self.run("SET CONSTRAINTS ALL IMMEDIATE")
        Sequences(self, list(targets.values())).move_past(
            [t for t in targets.values() if spool.has_rows(t)]
        )

    def create(self, targets: Targets, ddl: Ddl) -> None:
        super().create(targets, ddl)
        Sequences(self, [target for target in targets.values() if not target.is_new]).enlist()

    def groups(self, targets: Targets) -> list[list[str]]:
        """A new table has no foreign key until it is full."""
        old = {title: target.definition for title, target in targets.items() if not target.is_new}
        return [[title] for title in targets if title not in old] + parents_first(old)

    def empty(self, targets: Sequence[Target], where: str = "") -> None:
        """TRUNCATE is quicker, but is refused wherever another table could refer to a row."""
        family = _family(targets)
        query = "SELECT bool_and(has_table_privilege(t, 'TRUNCATE')) FROM unnest(%s::regclass[]) t"
        if self.run(_REFERRERS, family, family) or not self.run(query, family)[0][0]:
            self.run(_as_one([f"DELETE FROM {target.sql} {where}" for target in targets]))
        elif not where:
            self.run(f"TRUNCATE {', '.join(target.sql for target in targets)}")

    def load(self, group: Sequence[Target], spool: Spool) -> None:
        inserts = []
        for target in group:
            with self.about(target):
                if len(group) == 1 and not self._homes(target):
                    self._copy(target.sql, target, spool)
                else:
                    inserts += self._staged(target, spool)
        with self.about(group[0]):
            for insert in [_as_one(inserts)] if len(group) > 1 else inserts:
                self.run(insert)

    def _homes(self, target: Target) -> dict[str, str]:
        """The partitions that only inherit, the deepest first, with what their rows must meet.

        A foreign key sees no row in such a partition, so a table that one points to keeps all.
        """
        inherited = {p.name: p for p in target.definition.partitions if not p.bounds}

        def conditions(name: str) -> list[str]:
            own = inherited[name]
            above = conditions(own.parent) if own.parent in inherited else []
            return above + [f"({target.expression(check.condition)})" for check in own.checks]

        homes = {name: conditions(name) for name, own in inherited.items() if own.checks}
        deepest = sorted(homes, key=lambda name: -len(homes[name]))
        return (
            {} if target.title in self._referred else {n: " AND ".join(homes[n]) for n in deepest}
        )

    def _staged(self, target: Target, spool: Spool) -> list[str]:
        """Copies the rows to a temporary table, and gives the statements that move them on."""
        columns, homes = target.columns(spool.columns(target)), self._homes(target)
        stage = f"pg_temp.synthtab_{id(target)}"
        self.run(
            f"CREATE TEMPORARY TABLE {stage} ON COMMIT DROP AS "
            f"SELECT *, 0 AS {_HOME} FROM {target.sql} WITH NO DATA"
        )
        self._copy(stage, target, spool)
        if cases := [f"WHEN {fits} THEN {place}" for place, fits in enumerate(homes.values(), 1)]:
            self.run(f"UPDATE {stage} SET {_HOME} = CASE {' '.join(cases)} END")
        return [
            f"INSERT INTO {target.partition(table)} ({columns}) OVERRIDING SYSTEM VALUE "
            f"SELECT {columns} FROM {stage} WHERE coalesce({_HOME}, 0) = {place}"
            for place, table in enumerate([target.title, *homes])
        ]

    def _copy(self, table: str, target: Target, spool: Spool) -> None:
        names = spool.columns(target)
        kinds = [target.definition.column(name).type for name in names]
        options = pyarrow.csv.WriteOptions(include_header=False)
        sql = f"COPY {table} ({target.columns(names)}) FROM STDIN (FORMAT csv)"
        with self.driver.cursor() as cursor, cursor.copy(sql) as copy:
            for block in spool.blocks(target):
                for batch in block.to_batches(BATCH_ROWS):
                    try:
                        cells = list(map(_for_copy, batch.columns, kinds))
                    except ValueError:
                        raise SynthtabError(
                            f"Table {target.title!r} of {self.url}: an array is not in JSON."
                        ) from None
                    pyarrow.csv.write_csv(pa.table(cells, names), text := io.BytesIO(), options)
                    copy.write(text.getbuffer())


def _family(targets: Sequence[Target]) -> list[str]:
    """With their partitions."""
    return [
        target.partition(name)
        for target in targets
        for name in (target.title, *(each.name for each in target.definition.partitions))
    ]


def _as_one(statements: Sequence[str]) -> str:
    steps = (f"step{number} AS ({statement})" for number, statement in enumerate(statements))
    return f"WITH {', '.join(steps)} SELECT"


def _for_copy(cells: pa.Array, kind: SqlType) -> pa.Array:
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), pa.string())
    if kind.dimensions:
        return each(cells, lambda text: _array(json.loads(text), kind, 0))
    return each(cells, lambda cell: "\\x" + cell.hex()) if pa.types.is_binary(cells.type) else cells


def _array(value: Any, kind: SqlType, depth: int) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, list) and (kind.kind != "json" or depth < kind.dimensions):
        return "{" + ",".join(map(partial(_array, kind=kind, depth=depth + 1), value)) + "}"
    text = value if isinstance(value, str) and kind.kind != "json" else json.dumps(value)
    text = "\\x" * (kind.kind == "binary") + text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
