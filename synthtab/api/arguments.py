"""The arguments of `generate` and `inspect`: what the table is, and what does not apply to it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from synthtab.api.database_reading import Database, DatabaseReader
from synthtab.api.frames import Frame, note_index, table_of, tables_of
from synthtab.api.from_text import FROM_TEXT
from synthtab.api.inputs import Real, RealData
from synthtab.api.reading import SubjectReader
from synthtab.core.errors import SynthtabError
from synthtab.io import Table, is_delimited, open_source
from synthtab.io.choosing import chosen
from synthtab.io.formats import is_workbook
from synthtab.io.sql.url import DatabaseUrl, location
from synthtab.io.tables import explained

Given = Frame | Mapping[str, Frame] | str | Path
Names = str | Sequence[str]

_OF_A_TABLE = "rows", "subjects", "where", "balance", "fair", "given", "subject", "independent_rows"
_OF_A_DATABASE = "scale", "copy", "synthesise", "include", "exclude"
_OF_FILES = "sheet", "encoding", "separator", "header"
_FLAG = re.compile(r"(?<![\w'-])--([a-z]+(?:-[a-z]+)*)")


class RealFrames:
    """One frame, or a dict of them."""

    place = None
    files: Sequence[Path] = ()

    def __init__(self, given: Given, name: str | None, include: Names, exclude: Names) -> None:
        self.is_database = isinstance(given, Mapping)
        self.stem = name or "data"
        self.name = name or ""
        tables = tables_of(given) if self.is_database else {self.stem: table_of(given)}
        with explained("Cannot choose among the tables"):
            wanted = chosen(dict.fromkeys(tables), names(include), names(exclude))
        # Like those of Parquet, their cells have types, and are written as they are.
        self._tables = {each: _marked(tables[each], extension=".parquet") for each in wanted}

    def read_table(self, reader: SubjectReader) -> Table:
        table = self._tables[self.stem]
        note_index(table.frame)
        return table

    def read_database(self, reader: DatabaseReader) -> Database:
        return Database(self._tables)


class RealFiles(RealData):
    """The rows of a file of text go back to Python with their numbers as numbers."""

    def read_table(self, reader: SubjectReader) -> Table:
        return _for_python(super().read_table(reader))

    def read_database(self, reader: DatabaseReader) -> Database:
        tables = super().read_database(reader).tables
        return Database({name: _for_python(table) for name, table in tables.items()})


def real_of(arguments: Mapping[str, Any]) -> Real:
    """From all the arguments of a call, by name. Those that have no use there are refused."""
    real = _real(arguments)
    if real.is_database:
        why = "is for one table, and not for a database, which scale= sizes"
        _refuse(arguments, _OF_A_TABLE[:2], why)
        _refuse(arguments, _OF_A_TABLE, "is for one table, and not for a database")
    else:
        _refuse(arguments, ["scale"], "is for a database. rows= or subjects= sizes one table")
        _refuse(arguments, _OF_A_DATABASE, "is for a database, and not for one table")
    return real


def names(given: Names | None) -> list[str]:
    """One name may stand for a list of one."""
    if given is None:
        return []
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return [str(given)] if is_one else [*map(str, given)]


def path_of(given: object, keyword: str) -> Path | None:
    if not isinstance(given, str | os.PathLike | None):
        raise SynthtabError(f"{keyword}= must be a path, but its type is {type(given).__name__}.")
    if isinstance(given, str) and "://" in given:  # which is not shown, for it may hold a password
        raise SynthtabError(f"{keyword}= must be a path. Only the table and out= take a URL.")
    return None if given is None else Path(given)


@contextmanager
def in_keywords(arguments: Mapping[str, Any]) -> Iterator[None]:
    """A refusal names `save_holdout=` where the command's names `--save-holdout`."""

    def keyword(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return f"{name}=" if name in arguments and name != "table" else flag[0]

    try:
        yield
    except SynthtabError as error:
        error.args = (_FLAG.sub(keyword, str(error)), *error.args[1:])
        raise


def _real(arguments: Mapping[str, Any]) -> Real:
    table, name, query = arguments["table"], arguments["name"], arguments["query"]
    patterns = names(arguments["include"]), names(arguments["exclude"])
    is_place = isinstance(table, str | os.PathLike)
    if not isinstance(place := location(table) if is_place else None, DatabaseUrl):
        _refuse(arguments, ["query"], "runs on a SQL database")
    if place is None:
        if any(arguments[each] is not None for each in _OF_FILES):
            raise SynthtabError(f"{'=, '.join(_OF_FILES)}= are for files. Leave them out.")
        if isinstance(table, Mapping):
            _refuse(arguments, ["name"], "is for one table, so give that frame alone")
            return RealFrames(table, None, *patterns)
        return RealFrames(table, name, (), ())
    how = {each: arguments[each] for each in _OF_FILES}
    if isinstance(place, Path) and not place.is_dir():
        _refuse(arguments, ["name"], "is not for a file. sheet= picks a workbook's sheet")
        is_database = how["sheet"] is None and _has_several_sheets(place)
    else:
        is_database = not (name or query)
    return RealFiles(place, is_database, name, query, *patterns, how)


def _has_several_sheets(file: Path) -> bool:
    if not (is_workbook(file) and file.is_file()):
        return False
    with closing(open_source(file)) as workbook:
        return len(workbook.tables) > 1


def _refuse(arguments: Mapping[str, Any], keywords: Iterable[str], why: str) -> None:
    for keyword in keywords:
        value = arguments.get(keyword)
        if not (value is None or value is False or (isinstance(value, list | tuple) and not value)):
            raise SynthtabError(f"{keyword}= {why}. Leave it out.")


def _for_python(table: Table) -> Table:
    is_text = not table.dialect.definition and is_delimited(f"table{table.dialect.extension}")
    return _marked(table, container=FROM_TEXT) if is_text else table


def _marked(table: Table, **marks: Any) -> Table:
    return replace(table, dialect=replace(table.dialect, **marks))
