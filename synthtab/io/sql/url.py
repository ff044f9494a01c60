"""Where a SQL database is. Its password shows in nothing that is printed."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from synthtab.core.errors import SynthtabError
from synthtab.io.definition import Engine

if TYPE_CHECKING:
    from sqlalchemy import URL

_ENGINES: dict[str, Engine] = {
    "sqlite": "sqlite",
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "duckdb": "duckdb",
}
_EXTENSIONS: dict[str, Engine] = {
    **dict.fromkeys((".sqlite", ".sqlite3", ".db", ".db3"), "sqlite"),
    **dict.fromkeys((".duckdb", ".ddb"), "duckdb"),
}
_SCHEME = re.compile(r"[A-Za-z][\w+:]+://")


@dataclass(frozen=True)
class DatabaseUrl:
    engine: Engine
    url: "URL" = field(repr=False)

    @classmethod
    def of_file(cls, engine: Engine, path: Path) -> "DatabaseUrl":
        from sqlalchemy import URL

        return cls(engine, URL.create(engine, database=str(path)))

    @property
    def file(self) -> Path | None:
        """None for a server."""
        return Path(self.url.database or "") if self.engine in _EXTENSIONS.values() else None

    @property
    def name(self) -> str:
        return self.file.name if self.file else self.url.database or self.engine

    def __str__(self) -> str:
        if self.file:
            return str(self.file)
        bare = self.url.set(query={})._replace(password=None)  # a query may hold one too
        return bare.render_as_string()


Location = Path | DatabaseUrl


def location(typed: str | Location) -> Location:
    """A URL or the name of a database's file is a database, and any other text is a path."""
    if isinstance(typed, DatabaseUrl):
        return typed
    if isinstance(typed, str) and _SCHEME.match(typed):
        return _parsed(typed)
    path = Path(typed)
    if (engine := _EXTENSIONS.get(path.suffix.lower())) and not path.is_dir():
        return DatabaseUrl.of_file("duckdb" if _is_duckdb(path) else engine, path)
    return path


def _is_duckdb(path: Path) -> bool:
    """Its files are often named .db, as SQLite's are."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"
    return False


def _parsed(typed: str) -> DatabaseUrl:
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    scheme = re.split("[+:]", typed, maxsplit=1)[0].lower()
    if scheme not in _ENGINES:
        raise SynthtabError(
            f"A database's URL begins with sqlite, postgresql, mysql, mariadb or duckdb, but this "
            f"one begins with {scheme}."
        )
    try:
        url = make_url(typed)
    except (ArgumentError, ValueError):
        url = None
    # A bare @ or / in a password would leave part of it in the host's or the database's name.
    is_server = _ENGINES[scheme] not in _EXTENSIONS.values()
    if url is None or (is_server and "@" in f"{url.host}{url.database}"):
        raise SynthtabError(
            f"Cannot read the URL. Write it as {scheme}://USER:PASSWORD@HOST:PORT/DATABASE, with "
            "%40 for an @ in the password and %2F for a /."
        )
    return DatabaseUrl(_ENGINES[scheme], url)
