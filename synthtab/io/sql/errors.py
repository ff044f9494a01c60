"""What a driver's error means, in one message that holds no password and no cell."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from sqlalchemy.exc import SQLAlchemyError

from synthtab.core.errors import SynthtabError
from synthtab.io.sql.url import DatabaseUrl

_DRIVERS = ("sqlite3", "psycopg", "pymysql", "duckdb", "_duckdb")
_PASSWORD = (
    "the user or the password was refused. Give them in the URL, with %40 for an @, or {places}."
)
_PLACES = {"postgresql": "in PGPASSWORD or ~/.pgpass", "mysql": "in ~/.my.cnf"}
# Each is looked for in the error's code and words. Those of PostgreSQL's client have no code.
_CAUSES = {
    r"^(28\w+|1045|1698) |password authentication failed|no password supplied": _PASSWORD,
    r'^(3D000|1049) |FATAL: +database ".*" does not exist': (
        "the server has no such database. Check its name, or create it."
    ),
    r"^1046 ": "the URL names no database. Add /NAME after the host.",
    r"^(42501|1044|1142|1143|1227) |FATAL: +permission denied": (
        "the user lacks a right ({words}). Grant it, or connect as another user."
    ),
    r"^(25006|1290|1792|SQLITE_READONLY\w*) |in read-only mode": "it may only be read ({words}).",
    r"^SQLITE_(BUSY|LOCKED)|Could not set lock|different configuration than existing": (
        "another program has locked the file. Close that, and try again."
    ),
    r"^SQLITE_(CORRUPT|NOTADB)|not a valid DuckDB|Corrupt database|Could not read enough": (
        "the file is damaged, encrypted or not a database of this kind. Copy or export it again."
    ),
    r"^SQLITE_CANTOPEN|Cannot open file": (
        "the file cannot be opened. Check the path, and your right to the file and its folder."
    ),
    r"^(2003|2005) |^ connection (failed|is bad|timeout)|^ .*(resolve|translate) host": (
        "cannot connect ({words}). Check the host and the port, and that the server is running."
    ),
    r"^(08\w+|57P0\d|25P03|1053|1927|2006|2013|0) |^ .*(the connection|consuming input|SSL )": (
        "the connection was lost. Check the server and the network, and run the command again."
    ),
}
_CELL = re.compile(
    r"""(?<=entry )'.*'(?= for key)|(?<=key )".*"(?= (violates|does not|is still)|$)"""
    r"""|(?<=value: )'.*?'(?= for|$)|(?<=with text )'.*|(?<=: )["'].*"""
)


@contextmanager
def plain_errors(url: DatabaseUrl, table: str | None = None) -> Iterator[None]:
    """The driver's own error is not shown, since it may quote a URL, a statement or a row."""
    try:
        yield
    except Exception as error:
        if not (isinstance(error, SQLAlchemyError) or _is_drivers(error)):
            raise
        place = f"Table {table!r} of {url}" if table else f"Database {url}"
        raise SynthtabError(
            f"{place}: {_cause(getattr(error, 'orig', None) or error, url)}"
        ) from None


def _is_drivers(error: BaseException) -> bool:
    return type(error).__module__.partition(".")[0] in _DRIVERS


def _cause(error: BaseException, url: DatabaseUrl) -> str:
    code = getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", None) or ""
    code = code or ("" if url.engine == "postgresql" else type(error).__name__)
    words = str(error.args[0] if error.args else "")
    if url.engine == "mysql" and len(error.args) == 2:
        code, words = error.args
    cause = next(
        (cause for sign, cause in _CAUSES.items() if re.search(sign, f"{code} {words}")), "{words}."
    )
    words = words.strip().partition("\n")[0].rstrip(".") or type(error).__name__
    # PostgreSQL's errors of data begin with 22, and those that a function raises with P0.
    is_of_data = any(kind.__name__ == "DataError" for kind in type(error).__mro__)
    if str(code).startswith("P0") or (is_of_data and url.engine != "mysql"):
        words = re.sub(r"""["'(].*["')]|\d+$""", "…", words)
    for secret in _secrets(url):
        words = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", words)
    return cause.format(words=_CELL.sub("…", words), places=_PLACES.get(url.engine))


def _secrets(url: DatabaseUrl) -> set[str]:
    given = [url.url.password, os.environ.get("PGPASSWORD"), os.environ.get("MYSQL_PWD")]
    for name, values in url.url.normalized_query.items():
        given += values if "pass" in name.lower() else ()
    return {form for secret in given if secret for form in (secret, quote(secret, safe=""))}
