"""Connecting to a database, and to nothing else."""

import configparser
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
from synthtab.io.sql.duckdb_settings import DUCKDB_ALONE
from synthtab.io.sql.errors import plain_errors
from synthtab.io.sql.url import DatabaseUrl

CONNECT_SECONDS = 10
LOCK_SECONDS = 5  # that a SQLite file's lock is waited for

_DRIVERS = {"postgresql": "psycopg", "mysql": "pymysql", "duckdb": "duckdb_sqlalchemy"}
_POSTGRESQL = ("TimeZone = 'UTC'", "DateStyle = ISO", "standard_conforming_strings = on")


@contextmanager
def connected(url: DatabaseUrl, *, read_only: bool) -> Iterator[sa.Connection]:
    """What is not committed by the end is rolled back, and a driver's errors are made plain.

    A connection that is `read_only` sees one snapshot, and never makes a file. Each engine but
    MySQL can roll back a CREATE TABLE.
    """
    with plain_errors(url):
        try:
            connection = _engine(url, read_only).connect()
        except SynthtabError:
            raise
        except (TypeError, ValueError, OSError, configparser.Error):  # which may quote it
            raise SynthtabError(
                f"Database {url}: the driver cannot use an option. Check those after the ? of the "
                "URL, and the files that they name."
            ) from None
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
            engine = create(
                "sqlite://", creator=partial(_sqlite, database_file(url, read_only), read_only)
            )
            begin = "BEGIN" if read_only else "BEGIN IMMEDIATE"
            sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
            return engine
        case "duckdb":
            file = {"database": str(database_file(url, read_only)), "read_only": read_only}
            return create("duckdb://", connect_args=file | {"config": dict(DUCKDB_ALONE)})
        case "postgresql":
            usual: dict[str, Any] = {
                "client_encoding": "utf8",
                "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", CONNECT_SECONDS),
                "fallback_application_name": "synthtab",
                "keepalives_idle": 60,
                "prepare_threshold": None,  # which a pooler may not support
            }
        case "mysql":
            # The first timeout does not cover the server's greeting.
            usual = dict.fromkeys(("connect_timeout", "read_timeout"), CONNECT_SECONDS)
            usual |= {"charset": "utf8mb4", **_mysql_login(url.url)}
    server = url.url.set(drivername=f"{url.engine}+{_DRIVERS[url.engine]}")
    return create(server, connect_args={k: v for k, v in usual.items() if k not in server.query})


def _mysql_login(url: sa.URL) -> dict[str, Any]:
    """If the driver read ~/.my.cnf itself, a socket in it would win over the URL's host."""
    from pymysql.optionfile import Parser

    if "read_default_file" in url.query:
        return {}
    options = Parser(strict=False)
    try:
        options.read(Path.home() / ".my.cnf", "utf-8")
    except (configparser.Error, UnicodeError):
        raise SynthtabError(
            "Cannot read ~/.my.cnf. It needs a line [client], and below it password=..."
        ) from None
    lines = options.items("client") if options.has_section("client") else []
    given = {name: options.get("client", name) for name, value in lines if value}.get
    password = url.password or given("password") or os.environ.get("MYSQL_PWD", "")
    login = {"user": url.username or given("user"), "password": password.encode()}
    if url.host in (None, "localhost") and not url.port:
        login["unix_socket"] = given("socket")
    return {name: value for name, value in login.items() if value}


def database_file(url: DatabaseUrl, read_only: bool) -> Path:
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
        case "postgresql" if read_only:  # nothing outlasts it, even behind a pooler
            run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            run("; ".join(f"SET LOCAL {setting}" for setting in _POSTGRESQL))
        case "postgresql":
            run("; ".join(f"SET {setting}" for setting in _POSTGRESQL))
            connection.commit()
        case "mysql":
            if "read_timeout" not in url.url.query:
                driver: Any = connection.connection.driver_connection
                driver._read_timeout = None
            run("SET time_zone = '+00:00'")
            connection.commit()
            if read_only:
                run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        case "duckdb":
            run("SET TimeZone = 'UTC'")
            connection.commit()
