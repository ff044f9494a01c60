"""Connecting to a database, and to nothing else."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from synthtab.core.errors import SynthtabError
from synthtab.io.sql.errors import plain_errors
from synthtab.io.sql.url import DatabaseUrl

CONNECT_SECONDS = 10
LOCK_SECONDS = 5  # that a SQLite file's lock is waited for

_DRIVERS = {"postgresql": "psycopg", "mysql": "pymysql", "duckdb": "duckdb_sqlalchemy"}
_DUCKDB_ALONE = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_access": False,
    "python_enable_replacements": False,
}


@contextmanager
def connected(url: DatabaseUrl, *, read_only: bool) -> Iterator[sa.Connection]:
    """What is not committed by the end is rolled back, and a driver's errors are made plain.

    A connection that is `read_only` sees one snapshot, and never makes a file. Each engine but
    MySQL can roll back a CREATE TABLE.
    """
    with plain_errors(url):
        connection = _engine(url, read_only).connect()
        try:
            _prepare(connection, url, read_only)
            yield connection
        finally:
            with suppress(Exception):  # the first error says more than that of a lost connection
                connection.close()


def _engine(url: DatabaseUrl, read_only: bool) -> sa.Engine:
    try:
        import_module(_DRIVERS.get(url.engine, "sqlite3"))
    except ImportError:
        raise SynthtabError(
            f"The driver for {url} is not installed. Run: pip install 'synthtab[{url.engine}]'"
        ) from None
    create = partial(sa.create_engine, poolclass=sa.NullPool, hide_parameters=True)
    match url.engine:
        case "sqlite":
            engine = create("sqlite://", creator=partial(_sqlite, _file(url, read_only), read_only))
            begin = "BEGIN" if read_only else "BEGIN IMMEDIATE"
            sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
            return engine
        case "duckdb":
            file = {"database": str(_file(url, read_only)), "read_only": read_only}
            return create("duckdb://", connect_args=file | {"config": dict(_DUCKDB_ALONE)})
        case "postgresql":
            usual: dict[str, Any] = {"client_encoding": "utf8"}
            usual["fallback_application_name"] = "synthtab"
            usual["connect_timeout"] = os.environ.get("PGCONNECT_TIMEOUT", CONNECT_SECONDS)
        case "mysql":
            usual = {"charset": "utf8mb4", "connect_timeout": CONNECT_SECONDS}
            usual["read_default_file"] = "~/.my.cnf"
            if url.url.password is None and "MYSQL_PWD" in os.environ:
                usual["password"] = os.environ["MYSQL_PWD"]
    server = url.url.set(drivername=f"{url.engine}+{_DRIVERS[url.engine]}")
    return create(server, connect_args={k: v for k, v in usual.items() if k not in server.query})


def _file(url: DatabaseUrl, read_only: bool) -> Path:
    """A whole path, which no driver can take for a service such as md:, or for :memory:."""
    name = url.url.database or ""
    if url.url.host or not name or name.startswith((":memory:", "md:", "motherduck:", "file:")):
        raise SynthtabError(
            f"The URL must name a file, as in {url.engine}:///shop.{url.engine}, or with four "
            "slashes before a path from the root."
        )
    file = Path(name).absolute()
    if read_only and not file.is_file():
        raise SynthtabError(f"Cannot read {url}: there is no such file. Check the path.")
    return file


def _sqlite(file: Path, read_only: bool) -> sqlite3.Connection:
    """Left to itself, the driver would begin no transaction before a SELECT or a CREATE."""
    uri = f"{file.as_uri()}?mode={'ro' if read_only else 'rwc'}"
    return sqlite3.connect(uri, LOCK_SECONDS, isolation_level=None, uri=True)


def _prepare(connection: sa.Connection, url: DatabaseUrl, read_only: bool) -> None:
    """Times are in UTC, whatever the server's zone is."""
    run = connection.exec_driver_sql
    match url.engine:
        case "postgresql":
            run("SET TIME ZONE 'UTC'; SET DateStyle = ISO; SET standard_conforming_strings = on")
            connection.commit()
            if read_only:
                run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        case "mysql":
            run("SET time_zone = '+00:00'")
            connection.commit()
            if read_only:
                run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        case "duckdb":
            run("SET TimeZone = 'UTC'")
            connection.commit()
