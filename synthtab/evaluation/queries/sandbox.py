"""A DuckDB in memory that holds some tables, and can reach nothing else."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from synthtab.core.errors import SynthtabError
from synthtab.core.wording import listed
from synthtab.io.sql.duckdb_settings import DUCKDB_ALONE

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MOST_SECONDS = 30
MOST_ROWS = 10_000
LONGEST_CELL = 200
SETTINGS: dict[str, Any] = {
    **DUCKDB_ALONE,
    "memory_limit": "2GB",
    "temp_directory": "",
    "threads": 1,  # so that rows come in the same order each time
}
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)")


class QueryError(Exception):
    """Its message holds no cell of a table."""


@dataclass(frozen=True)
class Answer:
    """A cell is a float, a text or None."""

    columns: list[str]
    is_number: list[bool]
    rows: list[tuple[Any, ...]]


def check_duckdb() -> None:
    try:
        import duckdb  # noqa: F401
    except ImportError:
        raise SynthtabError("Queries need DuckDB. Run: pip install 'synthtab[duckdb]'") from None


class Sandbox:
    def __init__(self, connection: "DuckDBPyConnection", names: list[str]) -> None:
        self._connection, self._names = connection, names

    def ask(self, sql: str, seconds: float = MOST_SECONDS) -> Answer:
        import duckdb

        timer = threading.Timer(seconds, self._connection.interrupt)
        timer.start()
        try:
            return self._answer(sql)
        except duckdb.InterruptException:
            raise QueryError(f"it took over {seconds:g} seconds. Check its joins.") from None
        except duckdb.OutOfMemoryException:
            raise QueryError(f"it needs over {SETTINGS['memory_limit']} of memory.") from None
        except duckdb.PermissionException:
            raise QueryError("it asks for a file or a setting. Read only the tables.") from None
        except duckdb.Error as error:
            said = " ".join(str(error).split("\nLINE ")[0].split())
            if isinstance(error, duckdb.CatalogException) and "Table with" in said:
                said = f"{said.partition('!')[0]}. The tables are {listed(self._names)}."
            elif not isinstance(error, duckdb.ProgrammingError) or "Invalid Input" in said:
                said = re.sub(r"""['"].*['"]""", "…", said)  # a cell, most likely
            raise QueryError(said) from None
        finally:
            timer.cancel()

    def _answer(self, sql: str) -> Answer:
        statements = self._connection.extract_statements(sql)
        if [statement.type.name for statement in statements] != ["SELECT"]:
            raise QueryError(
                "it is not one SELECT. Only queries that read are run, and a PIVOT must list "
                "its values with IN."
            )
        relation = self._connection.sql(sql)
        is_number = [bool(_NUMERIC.fullmatch(str(kind))) for kind in relation.types]
        casts = (
            f"#{place}::DOUBLE" if number else f"left(#{place}::VARCHAR, {LONGEST_CELL})"
            for place, number in enumerate(is_number, 1)
        )
        rows = relation.limit(MOST_ROWS + 1).project(", ".join(casts)).fetchall()
        if len(rows) > MOST_ROWS:
            raise QueryError(f"it gives over {MOST_ROWS:,} rows. Group them, or add a LIMIT.")
        return Answer(relation.columns, is_number, rows)


@contextmanager
def sandbox(tables: Mapping[str, pa.Table]) -> Iterator[Sandbox]:
    import duckdb

    with duckdb.connect(config=SETTINGS) as connection:
        for name, table in tables.items():
            connection.register(name, table)
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        connection.execute("SET disabled_filesystems = 'LocalFileSystem'")
        connection.execute("SET lock_configuration = true")
        yield Sandbox(connection, list(tables))
