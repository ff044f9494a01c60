"""Time the loading of rows into each SQL engine, beside the driver's own bulk path.

python -m benchmarks.loading [--rows 1000000]

Both connect, create the same table, load the same rows and commit. The driver is handed tuples or
an Arrow table that are ready, and synthtab starts from DataFrames. The servers are the tests' own.
"""

import argparse
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.common import README, publish
from synthtab.io import Dialect, open_sink
from synthtab.io.sql.connection import connected
from synthtab.io.sql.reflection import reflect
from synthtab.io.sql.url import location
from tests import servers

HEADING = ("Engine", "Rows", "The driver's path", "Its seconds", "synthtab's seconds", "Ratio")
ROWS, BLOCK_ROWS, TRIES = 1_000_000, 100_000, 3
TABLE = """CREATE TABLE orders (id BIGINT PRIMARY KEY, customer INTEGER, email VARCHAR(40),
    status VARCHAR(10), total DOUBLE PRECISION, placed {})"""


def orders(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    customers = pd.Series(rng.integers(1, rows, rows), dtype="Int64")
    return pd.DataFrame(
        {
            "id": np.arange(rows) + 1,
            "customer": customers.mask(rng.random(rows) < 0.1),
            "email": "buyer" + customers.astype(str) + "@example.com",
            "status": rng.choice(["paid", "sent", "returned"], rows),
            "total": rng.lognormal(3, 1, rows).round(2),
            "placed": pd.to_datetime(rng.integers(1.6e9, 1.7e9, rows), unit="s"),
        }
    )


def table_for(engine: str) -> str:
    return TABLE.format("TIMESTAMP" if engine == "postgresql" else "DATETIME")


def by_sqlite(url: str, rows: Any) -> None:
    with closing(sqlite3.connect(url)) as connection, connection:
        connection.execute(table_for("sqlite"))
        connection.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?)", rows)


def by_duckdb(url: str, rows: Any) -> None:
    with duckdb.connect(url) as connection:
        connection.execute(table_for("duckdb"))
        connection.from_arrow(rows).insert_into("orders")


def by_psycopg(url: str, rows: Any) -> None:
    with closing(servers.connect(url).raw_connection()) as connection:
        cursor: Any = connection.cursor()
        cursor.execute(table_for("postgresql"))
        with cursor.copy("COPY orders FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def by_pymysql(url: str, rows: Any) -> None:
    with closing(servers.connect(url).raw_connection()) as connection:
        cursor = connection.cursor()
        cursor.execute(table_for("mysql"))
        cursor.execute("BEGIN")
        cursor.executemany("INSERT INTO orders VALUES (%s, %s, %s, %s, %s, %s)", rows)
        cursor.execute("COMMIT")


def by_synthtab(url: str, frame: pd.DataFrame, dialect: Dialect) -> None:
    """With its checks of the destination."""
    blocks = ({"orders": frame[at : at + BLOCK_ROWS]} for at in range(0, len(frame), BLOCK_ROWS))
    open_sink(location(url), {"orders": dialect}).write(blocks)


def seconds(work: Callable[..., None], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def compared(engine: str, new: Callable[[], str], frame: pd.DataFrame) -> list[str]:
    """The best of a few tries, taken in turns."""
    name, path, load = {
        "sqlite": ("SQLite", "`executemany`", by_sqlite),
        "postgresql": ("PostgreSQL", "`COPY`", by_psycopg),
        "mysql": ("MariaDB", "`executemany`", by_pymysql),
        "duckdb": ("DuckDB", "from Arrow", by_duckdb),
    }[engine]
    ready = pa.Table.from_pandas(frame)
    if engine != "duckdb":
        spelled = pa.Table.from_pandas(frame.astype({"placed": str}))
        ready = list(zip(*spelled.to_pydict().values(), strict=True))
    load(url := new(), ready[:1])
    with connected(location(url), read_only=True) as connection:
        dialect = Dialect(definition=reflect(connection)["orders"])
    tries = [
        (seconds(load, new(), ready), seconds(by_synthtab, new(), frame, dialect))
        for _ in range(TRIES)
    ]
    theirs, ours = np.min(tries, axis=0)
    return [name, f"{len(frame):,}", path, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}"]


def rows(frame: pd.DataFrame, folder: Path) -> Iterator[list[str]]:
    def file(ending: str) -> Callable[[], str]:
        return lambda: str(folder / f"{len(list(folder.iterdir()))}{ending}")

    yield compared("sqlite", file(".sqlite"), frame)
    for engine, start in (("postgresql", servers.postgresql), ("mysql", servers.mariadb)):
        with start() as server:
            yield compared(engine, server.create, frame)
    yield compared("duckdb", file(".duckdb"), frame)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    count = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        page = README if count == ROWS else None
        publish("loading", HEADING, rows(orders(count), Path(folder)), page)


if __name__ == "__main__":
    main()
