"""The real data that a caller names: one table or several, in files or in SQL."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from synthtab.api.database_reading import Database, DatabaseReader
from synthtab.api.paths import name_of, stem_of
from synthtab.api.reading import SubjectReader
from synthtab.io import Source, Table, open_source
from synthtab.io.sources import holds_table, open_query
from synthtab.io.sql.url import DatabaseUrl, Location, location


class Real(Protocol):
    """`RealData`, or frames that a Python caller holds."""

    @property
    def place(self) -> Location | None: ...
    @property
    def is_database(self) -> bool: ...
    @property
    def name(self) -> str: ...
    @property
    def stem(self) -> str: ...
    @property
    def files(self) -> Sequence[Path]: ...

    def read_table(self, reader: SubjectReader) -> Table: ...
    def read_database(self, reader: DatabaseReader) -> Database: ...


@dataclass(frozen=True)
class RealData:
    """Of a database, `table` or `query` picks one table. With both, the first names the result."""

    place: Location
    is_database: bool = False
    table: str | None = None
    query: str | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    how: Mapping[str, Any] = field(default_factory=dict)  # to read files, as for `read_table`

    @property
    def name(self) -> str:
        return self.table or name_of(self.place)

    @property
    def stem(self) -> str:
        """What the outputs are named after."""
        return self.table.replace("/", "_") if self.table else stem_of(self.place)

    @property
    def files(self) -> list[Path]:
        """Which no output may replace."""
        return files_of(self.place)

    @property
    def default_out(self) -> Location:
        """A server's copy is a SQLite file, which keeps the constraints and needs no setting up."""
        if not self.is_database and (self.table or self.query):
            extension = ".csv"
        elif isinstance(self.place, DatabaseUrl):
            extension = self.place.file.suffix if self.place.file else ".sqlite"
        else:
            extension = name_of(self.place).removeprefix(self.stem)
        out = Path(f"{self.stem}.synthetic{extension}")
        if self.is_database and isinstance(self.place, DatabaseUrl) and self.place.file:
            return DatabaseUrl.of_file(self.place.engine, out)
        return location(out)

    def read_table(self, reader: SubjectReader) -> Table:
        with self._one_table() as source:
            table = reader.read(source, **self.how)
        if self.query and self.table and (definition := table.dialect.definition):
            named = replace(table.dialect, definition=replace(definition, name=self.table))
            return replace(table, dialect=named)
        return table

    def read_database(self, reader: DatabaseReader) -> Database:
        with closing(open_source(self.place, self.include, self.exclude)) as source:
            return reader.read(source, **self.how)

    def table_beside(self, place: Location) -> AbstractContextManager[Path | Source]:
        """A copy or a holdout of the one table. In a database, it has the real table's name."""
        if isinstance(place, Path):
            return nullcontext(place)
        name = self.table or ("query" if self.query else self.stem)
        return closing(open_source(place, only=name))

    def _one_table(self) -> AbstractContextManager[Path | Source]:
        if self.query and isinstance(self.place, DatabaseUrl):
            return closing(open_query(self.place, self.query))
        if self.table or isinstance(self.place, DatabaseUrl):
            return closing(open_source(self.place, only=self.table))
        return nullcontext(self.place)


def files_of(place: Location) -> list[Path]:
    if isinstance(place, DatabaseUrl):
        return [place.file] if place.file else []
    return [place, *filter(holds_table, place.glob("*"))]
