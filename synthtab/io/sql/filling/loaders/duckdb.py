"""DuckDB checks each row against those of earlier statements, and alters no key or sequence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.errors import SynthtabError
from synthtab.io.definition import ColumnDefinition, ForeignKeyDefinition
from synthtab.io.sql.filling.ddl import Ddl, Present
from synthtab.io.sql.filling.loaders.loader import Loader
from synthtab.io.sql.filling.spool import Spool
from synthtab.io.sql.filling.syntax import literal, qualified
from synthtab.io.sql.filling.target import Target, Targets
from synthtab.io.sql.filling.translation import describe

_NAMES = """
    SELECT table_name FROM duckdb_tables() UNION SELECT index_name FROM duckdb_indexes()
    UNION SELECT sequence_name FROM duckdb_sequences()"""
_TYPES = """
    SELECT if(schema_name = current_schema(), '', schema_name || '.') || type_name, labels
    FROM duckdb_types() WHERE NOT internal"""
_MOST_BYTES = 2**27  # in one insert
_MOST_STEPS = 10**8  # by which a sequence is moved


class DuckdbLoader(Loader):
    def present(self) -> Present:
        return Present(
            frozenset(name.lower() for (name,) in self.run(_NAMES)),
            frozenset(name for (name,) in self.run("SELECT schema_name FROM duckdb_schemas()")),
            {name: tuple(values or ()) for name, values in self.run(_TYPES)},
        )

    def fill(self, targets: Targets, others: Targets, spool: Spool, emptied: Sequence[str]) -> None:
        order = [title for group in self.groups(targets) for title in group]
        targets = {title: self._without_rings(targets[title], spool) for title in order}
        made = self._emptied(targets) if emptied else targets
        ddl = Ddl("duckdb", {**others, **made}, self.present(), _starts(made, spool))
        self.execute(ddl.before)
        self.load(list(targets.values()), spool)
        self.execute(ddl.after)
        for target in targets.values():
            with self.about(target):
                for key in target.undeclared:
                    self.find_orphans(target, key, targets[key.parent])
                self._move_sequences(target, spool)

    def _emptied(self, targets: Targets) -> Targets:
        """A row and those that refer to it cannot go in one transaction, but their tables can."""
        old = [target for target in targets.values() if not target.is_new]
        if not any(target.definition.foreign_keys for target in old):
            self.empty(old)
            return targets
        for target in reversed(old):
            with self.about(target):
                self.run(f"DROP TABLE {target.sql}")
        return {**targets, **{target.title: _made_again(target) for target in old}}

    def _without_rings(self, target: Target, spool: Spool) -> Target:
        keys = _self_references(target, spool)
        if not keys or _waves(_whole(target, spool), keys) is not None:
            return target
        cause = f"rows that refer to each other, or to themselves, by {describe(keys[0])}"
        if not target.is_new:
            raise SynthtabError(
                f"Table {target.title!r} of {self.url}: DuckDB cannot take {cause}."
            )
        self.notices.append(f"Table {target.title!r} has {cause}, so DuckDB cannot declare it.")
        return replace(target, undeclared=(*target.undeclared, *keys))

    def insert(self, target: Target, spool: Spool) -> None:
        names = spool.columns(target)
        values = []
        for place, name in enumerate(names):
            kind = target.definition.column(name).type
            is_nested = kind.dimensions or kind.kind == "json"
            values.append(f"CAST(c{place} AS JSON)" if is_nested else f"c{place}")
        sql = f"INSERT INTO {target.sql} ({target.columns(names)}) SELECT {', '.join(values)}"
        for rows in self._statements_rows(target, spool):
            renamed = rows.rename_columns([f"c{place}" for place in range(len(names))])
            self.driver.register("synthtab rows", renamed)
            self.run(f'{sql} FROM "synthtab rows"')
            self.driver.unregister("synthtab rows")

    def _statements_rows(self, target: Target, spool: Spool) -> Iterator[pa.Table]:
        if not (keys := _self_references(target, spool)):
            return _gathered(spool.blocks(target))
        rows = _whole(target, spool)
        return (rows.take(wave) for wave in _waves(rows, keys) or ())

    def _move_sequences(self, target: Target, spool: Spool) -> None:
        """There is no way but to draw the numbers."""
        for column in target.definition.columns if spool.has_rows(target) else ():
            if target.is_new or not (draw := _draw(column)):
                continue
            last = f"SELECT max({target.column(column.name)}) FROM {target.sql}"
            steps = self.run(f"SELECT coalesce(({last}) - {draw}, 0)")[0][0]
            if steps > _MOST_STEPS:
                self.notices.append(
                    f"The sequence of {target.title!r} is too far behind its keys for DuckDB to "
                    "move it."
                )
            else:
                self.run(f"SELECT max({draw}) FROM range({max(int(steps), 0)})")


def _draw(column: ColumnDefinition) -> str | None:
    schema, _, name = (column.sequence or "").rpartition(".")
    return f"nextval({literal(qualified(schema, name, 'duckdb'), 'duckdb')})" if name else None


def _made_again(target: Target) -> Target:
    """With the sequences that it had."""
    columns = (
        replace(c, identity=None, default=_draw(c) or c.default) for c in target.definition.columns
    )
    return replace(
        target, definition=replace(target.definition, columns=tuple(columns)), is_new=True
    )


def _starts(targets: Targets, spool: Spool) -> dict[tuple[str, str], int]:
    """Columns that share a sequence all give its start."""
    starts: dict[object, int] = {}
    sequences = {}
    for title, target in targets.items():
        for column in (column for column in target.definition.columns if column.identity):
            sequences[title, column.name] = key = column.sequence or (title, column.name)
            for block in spool.blocks(target) if column.name in spool.columns(target) else ():
                last = pc.max(block[column.name].cast(pa.int64())).as_py() or 0
                starts[key] = max(starts.get(key, 1), last + 1)
    return {column: starts.get(key, 1) for column, key in sequences.items()}


def _self_references(target: Target, spool: Spool) -> list[ForeignKeyDefinition]:
    given = set(spool.columns(target)) if spool.has_rows(target) else set()
    return [
        key
        for key in target.definition.foreign_keys
        if key.parent == target.title and key not in target.undeclared
        if given.issuperset(key.columns + key.keys)
    ]


def _gathered(blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """A large insert is written in parallel, and skips the log."""
    held: list[pa.Table] = []
    for block in blocks:
        if held and (block.schema != held[0].schema or sum(t.nbytes for t in held) > _MOST_BYTES):
            yield pa.concat_tables(held)
            held = []
        held.append(block)
    if held:
        yield pa.concat_tables(held)


def _whole(target: Target, spool: Spool) -> pa.Table:
    return pa.concat_tables(spool.blocks(target), promote_options="permissive")


def _waves(rows: pa.Table, keys: Sequence[ForeignKeyDefinition]) -> list[list[int]] | None:
    """Rows that refer only to those of earlier waves. None if some form a ring."""
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(len(rows)), ()))
    for key in keys:
        own, theirs = (
            pd.DataFrame(
                {i: rows[name].cast(pa.string()).to_pandas() for i, name in enumerate(names)}
            )
            for names in (key.columns, key.keys)
        )
        pairs = own.dropna().reset_index().merge(theirs.reset_index(), on=list(own.columns))
        for child, parent in np.asarray(pairs[["index_x", "index_y"]]).tolist():
            sorter.add(child, parent)
    try:
        sorter.prepare()
    except CycleError:
        return None
    waves = []
    while wave := sorter.get_ready():
        waves.append(sorted(wave))
        sorter.done(*wave)
    return waves
