"""Reading a real table and its companions, so that a sample of a large one has whole subjects."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from synthtab.core.notices import notify
from synthtab.database.conforming import vetted
from synthtab.database.declared import with_table_declarations
from synthtab.identifiers.detection.evidence import PLACEHOLDERS
from synthtab.io import Source, SubjectKey, Table, read_table
from synthtab.schema import FEWEST_ROWS, Overrides, find_subject
from synthtab.schema.inference.documents import JsonSearch
from synthtab.schema.inference.thinned import ThinnedSearch
from synthtab.schema.profile import SchemaOptions
from synthtab.schema.values import MISSING_WORDS

Key = tuple[str, ...]
Origin = Path | Source
"""A file, or a source that has one table."""

NOBODY = (*MISSING_WORDS, *PLACEHOLDERS)


class SubjectReader:
    """A key that was named is used at once. One that must be found takes a second reading."""

    def __init__(self, options: SchemaOptions, is_private: bool = False, **limits: Any) -> None:
        self.options = options  # once the real table is read, with what its database declares
        self._is_private, self._limits = is_private, limits
        self._overrides = options.overrides.with_flags(options.subject, options.independent_rows)
        self._min_count = options.min_count
        self._key = self._named_key()  # None until it is known, and empty where there is none
        self._real: Table | None = None

    def read(self, origin: Origin, **how: Any) -> Table:
        """The real table. `how` is passed to `read_table`."""
        table = self._read(origin, **how)
        notify(table.notices)
        if definition := table.dialect.definition:
            self.options, notices = with_table_declarations(
                self.options, table.frame, definition, self._is_private
            )
            notify(notices)
        self._real = annotated(table, self._overrides, self._is_private)
        return self._real

    def read_beside(self, origin: Origin) -> pd.DataFrame:
        """It may be in any dialect, but it has the real table's key, and a header if that has."""
        assert self._real
        table = self._read(origin, header=self._real.dialect.header or None)
        name = origin.name if isinstance(origin, Path) else origin.path.name
        notify(f"{name}: {notice}" for notice in table.notices)
        return table.frame

    def _read(self, origin: Origin, **how: Any) -> Table:
        def read_by(key: Key | None) -> Table:
            asked = {"key": SubjectKey(key, NOBODY) if key else None, **how, **self._limits}
            if isinstance(origin, Path):
                return read_table(origin, **asked)
            return origin.read(origin.tables[0], **asked)

        table = read_by(self._key)
        if self._key is None and table.is_sample and len(table.frame) >= FEWEST_ROWS:
            self._key, is_guess = self._find_key(table)
            if self._key and isinstance(origin, Path) and not origin.is_file():
                return replace(table, notices=(*table.notices, _read_once(self._key)))
            if self._key:
                del table  # or two samples would be held at once
                table = read_by(self._key)
            if is_guess and (found := self._key_of(table.frame)) != self._key:
                del table
                self._key, table = found, read_by(found)
        return table

    def _named_key(self) -> Key | None:
        subject, levels = self._overrides.subject, self._overrides.levels
        if self._overrides.independent_rows:
            return ()
        if subject:
            return (subject,)
        if levels and len(levels[0].key) > 1:
            return levels[0].key
        return None if subject is None else ()

    def _find_key(self, table: Table) -> tuple[Key, bool]:
        """The key, and whether it is a guess that whole histories have yet to bear out."""
        if self._real:
            return self._key_of(self._real.frame), False
        self.options.check(table.frame)
        share = len(table.frame) / table.rows
        flat, asked = JsonSearch(table.frame, self._overrides, self._min_count).at_first_sight()
        search = ThinnedSearch(flat, share, asked, self._min_count)
        if key := search.key():
            return _among_columns(key, table.frame), False
        key = _among_columns(search.likely_series(), table.frame)
        return key, bool(key)

    def _key_of(self, frame: pd.DataFrame) -> Key:
        flat, asked = JsonSearch(frame, self._overrides, self._min_count).at_first_sight()
        return _among_columns(find_subject(flat, asked, None, self._min_count)[0], frame)


def _among_columns(key: Key, frame: pd.DataFrame) -> Key:
    """A file cannot be sampled by a field of its JSON."""
    return key if set(key) <= set(frame.columns) else ()


def annotated(table: Table, asked: Overrides, is_private: bool) -> Table:
    """Its definition notes the columns that are dropped, and the checks that its rows contradict.

    Those come from the rows and are saved, so a private fit does without.
    """
    if (definition := table.dialect.definition) is None:
        return table
    dropped = tuple(name for name, settings in asked.columns.items() if settings.get("drop"))
    definition = definition if is_private else vetted(definition, table.frame)
    dialect = replace(table.dialect, definition=replace(definition, dropped=dropped))
    return replace(table, dialect=dialect)


def _read_once(key: Key) -> str:
    way_out = f"pass --subject {key[0]!r}" if len(key) == 1 else "name that key in a schema file"
    return (
        "A pipe cannot be read again, so those rows are only parts of the histories of "
        f"{SubjectKey(key).name}. To keep whole ones, {way_out}, or save the table as a file."
    )
