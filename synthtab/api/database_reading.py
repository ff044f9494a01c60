"""Reading a real database and its companions."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from synthtab.api.database_sample import SubjectSample, first_reading
from synthtab.api.reading import annotated
from synthtab.core.notices import by_table, notify
from synthtab.core.wording import listed
from synthtab.database.declared import declared_keys, with_declarations
from synthtab.database.drift import drift_of, with_corrections
from synthtab.database.options import DatabaseOptions
from synthtab.io import Dialect, Source, Table
from synthtab.io.definition import TableDefinition
from synthtab.io.limits import Room
from synthtab.io.sql.url import DatabaseUrl
from synthtab.schema import Overrides


@dataclass(frozen=True, eq=False)
class Database:
    tables: dict[str, Table]

    @property
    def frames(self) -> dict[str, pd.DataFrame]:
        return {name: table.frame for name, table in self.tables.items()}

    @property
    def dialects(self) -> dict[str, Dialect]:
        return {name: table.dialect for name, table in self.tables.items()}

    @property
    def definitions(self) -> dict[str, TableDefinition]:
        return {name: each.definition for name, each in self.dialects.items() if each.definition}

    @property
    def rows(self) -> dict[str, int]:
        """In the source, of which the frames may be a sample."""
        return {name: table.rows for name, table in self.tables.items()}

    @property
    def is_sample(self) -> bool:
        return any(table.is_sample for table in self.tables.values())


class DatabaseReader:
    """A database that is too large for the `room` gives a sample of whole subjects."""

    def __init__(self, options: DatabaseOptions, room: Room | None = None) -> None:
        self.options = options  # once the real database is read, with what it declares
        self._room = room or Room()
        self._sample: SubjectSample | None = None
        self._headed: list[str] = []

    def read(self, source: Source, **how: Any) -> Database:
        """The real one. `how` is passed to `read_table`."""
        real = self._read(source, dict.fromkeys(source.tables, how), "")
        self._headed = [name for name, dialect in real.dialects.items() if dialect.header]
        if definitions := real.definitions:
            self.options, notices = with_declarations(self.options, real.frames, definitions)
            notify(notices)
        asked, is_private = self.options.tables, self.options.is_private
        return Database(
            {n: annotated(t, asked.get(n, Overrides()), is_private) for n, t in real.tables.items()}
        )

    def read_beside(self, source: Source, only: Collection[str] = ()) -> dict[str, pd.DataFrame]:
        """It may be in any dialects, but a table has a header if the real one has."""
        names = [name for name in source.tables if name in only or not only]
        hows = {name: {"header": name in self._headed or None} for name in names}
        return self._read(source, hows, f"{source.path.name}: ").frames

    def _read(self, source: Source, hows: Mapping[str, dict[str, Any]], whose: str) -> Database:
        def read(name: str, **more: Any) -> Table:
            return source.read(name, **hows[name], **more)

        tables, loads = first_reading(list(hows), read, self._room)
        said = ((name, notice) for name, table in tables.items() for notice in table.notices)
        notices = [*_passed_over(source), *by_table(said)]
        if is_real := not whose:
            self.options = with_corrections(self.options, Database(tables).frames)
        if any(table.is_sample for table in tables.values()):
            if is_real and self.options.strict_schema:
                drift_of(Database(tables).frames, self.options)
            if not (self._sample and set(self._sample.layout.tables) == set(tables)):
                options = declared_keys(self.options, Database(tables).definitions)
                self._sample = SubjectSample(tables, read, options)
            tables, more = self._sample.draw(Database(tables).rows, loads, read, self._room)
            notices += more
        notify(whose + notice for notice in notices)
        return Database({name: tables[name] for name in hows})


def _passed_over(source: Source) -> Iterator[str]:
    if source.passed_over:
        is_sql = isinstance(source.path, DatabaseUrl)
        what = "tools keep for themselves" if is_sql else "is hidden, empty or no table"
        yield f"Passed over what {what}: {listed(source.passed_over)}."
