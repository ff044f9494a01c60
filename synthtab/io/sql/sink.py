"""Filling a SQL database."""

from collections.abc import Iterable, Mapping, Sequence

from synthtab.io.definition import TableDefinition
from synthtab.io.dialect import Dialect
from synthtab.io.sinks import Block, Sink
from synthtab.io.sql.connection import connected
from synthtab.io.sql.url import DatabaseUrl, Location


class SqlSink(Sink):
    path: DatabaseUrl

    def __init__(
        self,
        url: DatabaseUrl,
        dialects: Mapping[str, Dialect],
        *,
        replace: bool,
        source: Location | None,
    ) -> None:
        self.path, self.files = url, [url.file] if url.file else []
        self.definitions = {n: d.definition for n, d in dialects.items() if d.definition}
        self.needs_types = len(self.definitions) < len(dialects)

    def declare(self, definitions: Mapping[str, TableDefinition]) -> Sequence[str]:
        self.definitions = {**definitions, **self.definitions}
        return ()

    def check_room(self, rows: Mapping[str, int]) -> None:
        pass

    def write(self, blocks: Iterable[Block]) -> tuple[str, ...]:
        with connected(self.path, read_only=False) as connection:
            for block in blocks:
                for name, frame in block.items():
                    frame.to_sql(name, connection, if_exists="append", index=False)
            connection.commit()
        return ()
