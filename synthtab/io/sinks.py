"""Where a database is written to, block after block, whole or not at all."""

import os
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Protocol

import pandas as pd

from synthtab.core.errors import SynthtabError
from synthtab.core.files import folder_beside, move_whole, written_whole
from synthtab.core.notices import by_table
from synthtab.io import parquet
from synthtab.io.definition import TableDefinition
from synthtab.io.dialect import Append, Dialect
from synthtab.io.excel_output import is_sheet_name, workbook_writer
from synthtab.io.formats import format_of, is_table_file, is_workbook
from synthtab.io.sources import holds_table
from synthtab.io.sql.url import DatabaseUrl, Location, location
from synthtab.io.tables import check_format, explained, is_delimited, table_writer, write_table

Block = Mapping[str, pd.DataFrame]
Commit = Callable[[], tuple[str, ...]]
"""Puts a draft in its place. Returns notices."""

_NO_FILE_NAME = re.compile(r"^\.|[/\\\x00]" + r'|[:*?"<>|]' * (os.name == "nt"))


class Sink(Protocol):
    """Tables and columns go by the frames' names, whatever they are called where they land."""

    path: Location
    files: Sequence[Path]  # that it will make or replace
    needs_types: bool  # whether cells that were read as text should come with natural dtypes
    notices: Sequence[str] = ()  # to be given before any work
    definitions: Mapping[str, TableDefinition] = MappingProxyType({})  # that the rows must meet

    def declare(self, definitions: Mapping[str, TableDefinition]) -> Sequence[str]:
        """Give types and keys to the tables that came with none. Returns further notices."""
        return ()

    def check_room(self, rows: Mapping[str, int]) -> None:
        """Refuse tables of these sizes, if they would not fit."""

    def check_cells(self, columns: Mapping[str, pd.Series]) -> None:
        """Refuse these cells of its only table, if the types of their columns cannot hold them."""
        return

    def write(self, blocks: Iterable[Block]) -> tuple[str, ...]:
        """Every table must be in some block, if only with no rows. Returns notices."""

    @contextmanager
    def drafted(self, blocks: Iterable[Block]) -> Iterator[Commit]:
        """Take all the blocks, but leave the place untouched unless the draft is committed."""
        yield partial(self.write, list(blocks))


def open_sink(
    place: Location,
    dialects: Mapping[str, Dialect],
    *,
    replace: bool = False,
    source: Location | None = None,
) -> Sink:
    """For tables that were read in these dialects. Nothing is written yet.

    A SQL database is refused if it is the `source`, or if its tables hold rows and may not be
    emptied by `replace`.
    """
    if isinstance(path := location(place), DatabaseUrl):
        from synthtab.io.sql.sink import SqlSink

        return SqlSink(path, dialects, replace=replace, source=source)
    with explained(f"Cannot write {path}"):
        if len({name.casefold() for name in dialects}) < len(dialects):
            raise SynthtabError("the names of two tables differ only in case. Rename one.")
        if is_workbook(path):
            return WorkbookSink(path, dialects)
        if is_table_file(path) and not path.is_dir():
            raise SynthtabError("a database needs a folder or an .xlsx workbook. Name one.")
        return FolderSink(path, dialects)


class _SinkOfFiles(Sink):
    path: Path

    @abstractmethod
    def _in(self, folder: Path) -> Sink:
        """Its like, whose files go into this folder."""

    @contextmanager
    def drafted(self, blocks: Iterable[Block]) -> Iterator[Commit]:
        def commit() -> tuple[str, ...]:
            with explained(f"Cannot write {self.path}"):
                self.files[0].parent.mkdir(exist_ok=True)
            move_whole(folder, self.files)
            return notices

        with folder_beside(self.path) as folder:
            notices = self._in(folder).write(blocks)
            yield commit


class FileSink(_SinkOfFiles):
    """For one table."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self.files, self._dialect = path, [path], dialect
        self.needs_types = not is_delimited(path) and is_delimited(f"table{dialect.extension}")

    def check_room(self, rows: Mapping[str, int]) -> None:
        check_format(self.path, sum(rows.values()))

    def check_cells(self, columns: Mapping[str, pd.Series]) -> None:
        if format_of(self.path) == "parquet":
            parquet.check_cells(columns, self._dialect)

    def write(self, blocks: Iterable[Block]) -> tuple[str, ...]:
        frames = (frame for block in blocks for frame in block.values())
        return write_table(frames, self.path, self._dialect)

    def _in(self, folder: Path) -> Sink:
        return FileSink(folder / self.path.name, self._dialect)


class FolderSink(_SinkOfFiles):
    """A table that had no file of its own, such as a sheet, becomes a CSV file."""

    needs_types = False

    def __init__(self, path: Path, dialects: Mapping[str, Dialect]) -> None:
        self.path, self._dialects = path, dialects
        names = {table: table + (dialect.suffix or ".csv") for table, dialect in dialects.items()}
        for table, name in names.items():
            if _NO_FILE_NAME.search(name):
                raise SynthtabError(f"no file can be named after the table {table!r}. Rename it.")
        self._files = {table: path / name for table, name in names.items()}
        self.files: Sequence[Path] = list(self._files.values())
        if path.exists() and not path.is_dir():
            raise SynthtabError("it is a file. Name a folder or an .xlsx workbook.")
        if others := set(filter(holds_table, path.glob("*"))) - set(self.files):
            raise SynthtabError(
                f"it already holds {min(others).name}, which would be read along with the new "
                "tables. Empty the folder, or name another."
            )

    def check_room(self, rows: Mapping[str, int]) -> None:
        for table, file in self._files.items():
            check_format(file, rows.get(table))

    def write(self, blocks: Iterable[Block]) -> tuple[str, ...]:
        notices: dict[str, list[str]] = {table: [] for table in self._files}
        with ExitStack() as stack:
            if not self.path.exists():
                with explained(f"Cannot write {self.path}"):
                    self.path.mkdir()
                stack.callback(_remove_if_empty, self.path)
            # Every file is closed before the first is moved into its place.
            drafts = {t: stack.enter_context(written_whole(f)) for t, f in self._files.items()}
            writers = {t: table_writer(f, self._dialects[t], notices[t]) for t, f in drafts.items()}
            _deal(blocks, {table: stack.enter_context(each) for table, each in writers.items()})
        return tuple(by_table((table, notice) for table in notices for notice in notices[table]))

    def _in(self, folder: Path) -> Sink:
        return FolderSink(folder, self._dialects)


class WorkbookSink(_SinkOfFiles):
    def __init__(self, path: Path, dialects: Mapping[str, Dialect]) -> None:
        self.path, self._dialects = path, dialects
        self.files: Sequence[Path] = [path]
        self.needs_types = any(is_delimited(f"table{d.extension}") for d in dialects.values())
        for table in dialects:
            if not is_sheet_name(table):
                raise SynthtabError(
                    f"no sheet can be named {table!r}: Excel allows 31 characters, and none of "
                    "[]:*?/\\. Rename the table, or write a folder."
                )

    def check_room(self, rows: Mapping[str, int]) -> None:
        check_format(self.path, max(rows.values(), default=0))

    def write(self, blocks: Iterable[Block]) -> tuple[str, ...]:
        with written_whole(self.path) as draft, workbook_writer(draft) as add_sheet:
            _deal(blocks, {t: add_sheet(replace(d, sheet=t)) for t, d in self._dialects.items()})
        return ()

    def _in(self, folder: Path) -> Sink:
        return WorkbookSink(folder / self.path.name, self._dialects)


def _deal(blocks: Iterable[Block], appends: Mapping[str, Append]) -> None:
    """A chunk with no rows waits until the end, since a file takes its types from the first."""
    empty: dict[str, pd.DataFrame] = {}
    begun = set()
    for block in blocks:
        for table, frame in block.items():
            if len(frame):
                appends[table](frame)
                begun.add(table)
            else:
                empty[table] = frame
    for table in empty.keys() - begun:
        appends[table](empty[table])


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
