"""A SQL database as a source. All that is read of it comes from one snapshot."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.wording import listed
from synthtab.io import limits
from synthtab.io.choosing import chosen
from synthtab.io.definition import TableDefinition
from synthtab.io.dialect import Dialect, Table
from synthtab.io.layout import name_columns
from synthtab.io.reservoir import Reservoir
from synthtab.io.sql.columns import Column, LooseColumn
from synthtab.io.sql.connection import connected
from synthtab.io.sql.errors import plain_errors
from synthtab.io.sql.fetching import chunks, selected
from synthtab.io.sql.identity import marks_of
from synthtab.io.sql.query import subquery
from synthtab.io.sql.reflection import ENGINES, is_bookkeeping, read_catalog
from synthtab.io.sql.reflection.catalog import execute
from synthtab.io.sql.reflection.text import matching, quoted
from synthtab.io.sql.url import DatabaseUrl, Location
from synthtab.io.subjects import SubjectKey
from synthtab.io.tables import explained
from synthtab.io.values import to_series

QUERY = "query"  # the name of a query's table

# With these, rows that have no key to be sorted by still come in one order.
_IN_ORDER = {
    "postgresql": "SET LOCAL synchronize_seqscans = off; SET LOCAL extra_float_digits = 1; "
    "SET LOCAL max_parallel_workers_per_gather = 0",
    "duckdb": "SET threads = 1",
}


class SqlSource:
    """Of the tables that the patterns choose, or of `only` one table or view, or of a `query`."""

    def __init__(
        self,
        url: DatabaseUrl,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        only: str | None = None,
        query: str | None = None,
    ) -> None:
        self.path: Location = url
        self.files: Sequence[Path] = [url.file] if url.file else []
        self.passed_over: Sequence[str] = []
        self.definitions: dict[str, TableDefinition] = {}
        self._url, self._notices = url, dict[str, str]()
        self._query = None if query is None else subquery(query, url.engine)
        with ExitStack() as stack:
            self._connection = stack.enter_context(connected(url, read_only=True))
            if settings := _IN_ORDER.get(url.engine):
                execute(self._connection, settings)
            self._origin = marks_of(url, self._connection)
            if self._query:
                self._describe(TableDefinition(QUERY, ()))
            elif only is not None:
                self._choose_one(only)
            else:
                self._choose(include, exclude)
            self._stack = stack.pop_all()
        self.tables: Sequence[str] = list(self.definitions)

    def close(self) -> None:
        self._stack.close()

    def read(
        self,
        table: str,
        *,
        key: SubjectKey | None = None,
        keep: limits.RowFilter | None = None,
        most_cells: int = limits.MOST_CELLS,
        most_rows: int = limits.MOST_ROWS,
        most_text_bytes: int = limits.MOST_TEXT_BYTES,
        chunk_bytes: int = limits.CHUNK_BYTES,
        **_of_files: Any,
    ) -> Table:
        definition = self.definitions[table]
        keys = {name for index in definition.unique for name in index.columns}
        keys |= {name for link in definition.foreign_keys for name in link.columns}
        kind = LooseColumn if self._url.engine == "sqlite" else Column
        columns = [kind(column, column.name in keys) for column in definition.columns]
        names = [column.name for column in definition.columns]
        bounds = limits.ReadLimits(most_rows, most_cells, most_text_bytes, chunk_bytes, key, keep)
        reservoir = Reservoir(bounds)
        with self._explained(table):
            limits.check_width(len(columns))
            sql = self._select(definition, keys)
            with closing(chunks(self._connection, sql, len(columns), chunk_bytes)) as fetched:
                for chunk in fetched:
                    held = {at: columns[at].held(cells) for at, cells in enumerate(chunk)}
                    reservoir.add(held, len(chunk[0]), names)
        sampling = reservoir.finish()
        cells = [to_series(c.settled(reservoir.pieces(at))) for at, c in enumerate(columns)]
        frame = pd.DataFrame(dict(zip(names, cells, strict=True)), copy=False)
        notices = [self._notices.get(table), *(n for column in columns for n in column.notices())]
        definition = replace(definition, columns=tuple(column.definition for column in columns))
        pa.default_memory_pool().release_unused()
        # The cells are typed as a Parquet file's are.
        dialect = Dialect(".parquet", definition=replace(definition, origin=self._origin))
        return Table(frame, dialect, reservoir.rows, (*filter(None, notices), *sampling))

    @contextmanager
    def _explained(self, table: str) -> Iterator[None]:
        with plain_errors(self._url, table), explained(f"Cannot read {table!r} of {self._url}"):
            try:
                yield
            except (pa.ArrowException, UnicodeError):  # which would quote the cell
                raise SynthtabError(
                    "a cell is not valid for its type or its encoding. Mend it, or leave the "
                    "table out."
                ) from None

    def _choose(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        catalog = read_catalog(self._connection)
        tools = [t for t, each in catalog.tables.items() if is_bookkeeping(each)]
        schemas = {title: table.schema for title, table in catalog.tables.items()}
        schemas |= dict.fromkeys(catalog.passed_over)
        with explained(f"Cannot read {self._url}"):
            titles = chosen(schemas, include, exclude, catalog.default_schema)
            unread = {*catalog.passed_over, *tools} - {*include}.intersection(tools)
            self.passed_over = [title for title in titles if title in unread]
            self.definitions = catalog.of([title for title in titles if title not in unread])
            if not self.definitions:
                seen = f", only {listed(self.passed_over)}" if self.passed_over else ""
                raise SynthtabError(
                    f"it holds no table that this user may see{seen}. Check its name."
                )
        self._notices = catalog.notices

    def _choose_one(self, name: str) -> None:
        catalog = read_catalog(self._connection)
        known = catalog.tables | catalog.views
        bare = name if name in known else name.removeprefix(f"{catalog.default_schema}.")
        if (title := matching(bare, list(known))) not in known:
            raise SynthtabError(
                f"{self._url} has no table or view {name!r}. {nearest_name(name, known)}"
            )
        if title in catalog.views:
            self._query = f"SELECT * FROM {self._name(known[title])}"
            self._describe(known[title])
        else:
            self.definitions, self._notices = {title: known[title]}, catalog.notices

    def _describe(self, table: TableDefinition) -> None:
        columns = ENGINES[self._url.engine].describe(self._connection, self._query)
        names, renamed = name_columns([column.name for column in columns])
        named = tuple(replace(c, name=name) for c, name in zip(columns, names, strict=True))
        self.definitions = {table.title: replace(table, columns=named, engine=self._url.engine)}
        self._notices = {table.title: " ".join(renamed)}

    def _name(self, table: TableDefinition) -> str:
        parts = [table.schema, table.name]
        if self._url.engine == "duckdb":  # where a schema and the file may have the same name
            file = execute(self._connection, "SELECT current_database()").scalar()
            parts = [file, table.schema or "main", table.name]
        return ".".join(quoted(part, self._url.engine) for part in parts if part)

    def _select(self, table: TableDefinition, keys: set[str]) -> str:
        engine = self._url.engine
        names = [f"c{at}" if self._query else c.name for at, c in enumerate(table.columns)]
        cells = ", ".join(
            selected(column, name, engine, column.name in keys)
            for column, name in zip(table.columns, names, strict=True)
        )
        if self._query:
            named = f"synthtab_query({', '.join(names)})"
            return f"WITH {named} AS ({self._query}) SELECT {cells} FROM synthtab_query"
        only = "ONLY " * (engine == "postgresql" and not table.partitions)
        select = f"SELECT {cells} FROM {only}{self._name(table)} AS t"
        if engine == "sqlite":
            return f"{select} NOT INDEXED"  # in the order of the file
        order = ", ".join(f"t.{quoted(n, engine)}" for n in table.key.columns) if table.key else ""
        return f"{select} ORDER BY {order}" if order else select
