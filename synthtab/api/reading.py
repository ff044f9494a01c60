"""Reading a real table and its companions, so that a sample of a large one has whole subjects."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from synthtab.core.notices import notify
from synthtab.identifiers.detection.evidence import PLACEHOLDERS
from synthtab.io import SubjectKey, Table, read_table
from synthtab.schema import FEWEST_ROWS, find_subject
from synthtab.schema.inference.thinned import ThinnedSearch
from synthtab.schema.profile import SchemaOptions
from synthtab.schema.values import MISSING_WORDS

Key = tuple[str, ...]

NOBODY = (*MISSING_WORDS, *PLACEHOLDERS)


class SubjectReader:
    """A key that was named is used at once. One that must be found takes a second reading."""

    def __init__(self, options: SchemaOptions, **limits: Any) -> None:
        self._limits = limits
        self._overrides = options.overrides.with_flags(options.subject, options.independent_rows)
        self._min_count = options.min_count
        self._key = self._named_key()  # None until it is known, and empty where there is none
        self._real: Table | None = None

    def read(self, path: Path, **how: Any) -> Table:
        """The real table. `how` is passed to `read_table`."""
        self._real = self._read(path, **how)
        notify(self._real.notices)
        return self._real

    def read_beside(self, path: Path) -> pd.DataFrame:
        """It may be in any dialect, but it has the real table's key, and a header if that has."""
        assert self._real
        table = self._read(path, header=self._real.dialect.header or None)
        notify(f"{path.name}: {notice}" for notice in table.notices)
        return table.frame

    def _read(self, path: Path, **how: Any) -> Table:
        def read_by(key: Key | None) -> Table:
            by = SubjectKey(key, NOBODY) if key else None
            return read_table(path, key=by, **how, **self._limits)

        table = read_by(self._key)
        if self._key is None and table.is_sample and len(table.frame) >= FEWEST_ROWS:
            self._key, is_guess = self._find_key(table)
            if self._key and not path.is_file():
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
        share = len(table.frame) / table.rows
        search = ThinnedSearch(table.frame, share, self._overrides, self._min_count)
        if key := search.key():
            return key, False
        key = search.likely_series()
        return key, bool(key)

    def _key_of(self, frame: pd.DataFrame) -> Key:
        return find_subject(frame, self._overrides, None, self._min_count)[0]


def _read_once(key: Key) -> str:
    way_out = f"pass --subject {key[0]!r}" if len(key) == 1 else "name that key in a schema file"
    return (
        "A pipe cannot be read again, so those rows are only parts of the histories of "
        f"{SubjectKey(key).name}. To keep whole ones, {way_out}, or save the table as a file."
    )
