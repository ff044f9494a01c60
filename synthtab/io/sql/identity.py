"""Telling whether two URLs lead to one database, by marks that reveal nothing of either."""

import hashlib
import os
import platform
from pathlib import Path

import sqlalchemy as sa

from synthtab.io.sql.reflection.catalog import execute
from synthtab.io.sql.url import DatabaseUrl

_DATABASE = "(SELECT oid FROM pg_database WHERE datname = current_database())"
_MAY_ASK = "SELECT has_function_privilege('pg_control_system()', 'EXECUTE')"
_CLUSTER = f"SELECT system_identifier, {_DATABASE} FROM pg_control_system()"  # a replica's too
_PROCESS = f"SELECT extract(epoch FROM pg_postmaster_start_time()), {_DATABASE}"
_VARIABLES = (
    "SHOW VARIABLES WHERE variable_name IN ('server_uuid', 'server_uid', 'hostname', 'datadir')"
)


def marks_of(url: DatabaseUrl, connection: sa.Connection) -> tuple[str, ...]:
    """Two databases that share a mark are one. A server is asked who it is."""
    if url.file:
        return file_marks(url.file)
    if url.engine == "mysql":
        server = sorted(map(tuple, execute(connection, _VARIABLES)))
        return (_mark(server, execute(connection, "SELECT DATABASE()").scalar()),)
    queries = [_PROCESS] + [_CLUSTER] * execute(connection, _MAY_ASK).scalar()
    return tuple(_mark(*execute(connection, query).one()) for query in queries)


def file_marks(file: Path) -> tuple[str, ...]:
    """Its place, and the file itself until it changes, since a new one may get its inode."""
    if not file.exists():
        return ()
    status = file.stat()
    place = _mark(platform.node(), os.path.realpath(file))
    return place, _mark(status.st_dev, status.st_ino, status.st_mtime_ns)


def _mark(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
