"""Where a database is read from: a folder of tables, a workbook of sheets, or SQL."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from synthtab.core.errors import SynthtabError
from synthtab.core.wording import listed
from synthtab.io.choosing import chosen
from synthtab.io.dialect import Table
from synthtab.io.excel import sheets_in_use
from synthtab.io.formats import is_table_file, is_workbook, split_name
from synthtab.io.sql.url import DatabaseUrl, Location
from synthtab.io.tables import explained, read_table

_PROSE_FILE = re.compile(r"(?i)(.*read[-_ ]?me.*|licen[cs]e|copying|change_?log)\.txt")
_PROSE_SHEET = re.compile(r"(?i)read[-_ ]?me")


class Source(Protocol):
    path: Location
    tables: Sequence[str]
    files: Sequence[Path]  # which no output may replace
    passed_over: Sequence[str]  # the names of whatever holds no table

    def read(self, table: str, **how: Any) -> Table:
        """`how` is as for `read_table`. A table may be read again, and may have no rows."""

    def close(self) -> None:
        """Ends a SQL database's snapshot, after which no table can be read."""


def open_source(
    path: Location,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    *,
    only: str | None = None,
) -> Source:
    """The patterns are globs, or names of schemas. `only` is one table, or one view."""
    if isinstance(path, DatabaseUrl):
        from synthtab.io.sql.source import SqlSource

        return SqlSource(path, include, exclude, only)
    with explained(f"Cannot read {path}"):
        if not path.exists():
            raise SynthtabError("there is no such folder or workbook. Check the path.")
        if not (path.is_dir() or is_workbook(path)):
            raise SynthtabError(
                "a database is a folder of tables or an .xlsx workbook, if it is not a URL or a "
                ".sqlite or .duckdb file. For one table, use --table."
            )
        source = Folder(path) if path.is_dir() else Workbook(path)
        if not source.tables:
            seen = f", only {listed(source.passed_over)}" if source.passed_over else ""
            raise SynthtabError(
                f"it holds no table{seen}. Each needs a sheet of a workbook, or a file of its own: "
                ".csv, .tsv, .parquet, .xlsx or .jsonl."
            )
        source.tables = chosen(dict.fromkeys(source.tables), [only] if only else include, exclude)
    return source


def open_query(url: DatabaseUrl, sql: str) -> Source:
    """Its one table is called `query`."""
    from synthtab.io.sql.source import SqlSource

    return SqlSource(url, query=sql)


class Folder:
    """Each table has its file's name, less the extension."""

    def __init__(self, path: Path) -> None:
        self.path: Location = path
        self._files: dict[str, Path] = {}
        inside = sorted(path.iterdir())
        self.passed_over: Sequence[str] = [f.name for f in inside if not holds_table(f)]
        taken: dict[str, Path] = {}
        for file in filter(holds_table, inside):
            name = split_name(file)[0]
            if (twin := taken.setdefault(name.casefold(), file)) != file:
                raise SynthtabError(
                    f"{twin.name} and {file.name} would be the same table. Move or rename one."
                )
            self._files[name] = file
        self.tables: Sequence[str] = list(self._files)
        self.files: Sequence[Path] = list(self._files.values())

    def read(self, table: str, **how: Any) -> Table:
        found = read_table(file := self._files[table], may_be_empty=True, **how)
        return replace(found, dialect=replace(found.dialect, suffix=split_name(file)[1]))

    def close(self) -> None:
        pass


class Workbook:
    def __init__(self, path: Path) -> None:
        self.path: Location = path
        self._file = path
        used = {
            name: in_use and not _PROSE_SHEET.fullmatch(name)
            for name, in_use in sheets_in_use(path).items()
        }
        self.tables: Sequence[str] = [name for name in used if used[name]]
        self.passed_over: Sequence[str] = [name for name in used if not used[name]]
        self.files: Sequence[Path] = [path]

    def read(self, table: str, **how: Any) -> Table:
        if how.pop("sheet", None):
            raise SynthtabError(
                "Each sheet of a database's workbook is a table. Leave out --sheet, or use --table."
            )
        with explained(f"In the sheet {table!r}"):
            return read_table(self._file, sheet=table, may_be_empty=True, **how)

    def close(self) -> None:
        pass


def holds_table(file: Path) -> bool:
    """Hidden files and Excel's locks do not, nor does a file with no bytes or a README.txt."""
    if file.name.startswith((".", "~$")) or _PROSE_FILE.fullmatch(file.name):
        return False
    return is_table_file(file) and file.is_file() and file.stat().st_size > 0
