"""The schema of a whole table, and the writer that spells rows its way."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Ints, Measure, Rows
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.position import OutOfKeysError, Position
from synthtab.core.records import stored
from synthtab.identifiers import (
    PROSE,
    Identifier,
    IdentifierGenerator,
    number_people,
    number_subjects,
)
from synthtab.identifiers.detection.evidence import codes_of
from synthtab.relational import Hierarchy, Nesting, nest
from synthtab.relational.finding.evidence import numbered
from synthtab.relational.inventing import LevelledGenerator
from synthtab.schema import dtypes
from synthtab.schema.column import Column
from synthtab.schema.documents.columns import JsonColumn, JsonColumns
from synthtab.schema.headers import index_of, named_columns
from synthtab.schema.passed import Passed
from synthtab.schema.texts import choose, lengths, texts_of
from synthtab.schema.values import Values

Written = Mapping[str, pd.Series] | None  # the texts of the prose columns


@stored("Schema")
class Schema:
    """What each column is and how it is spelled. It holds no identifier, rare value or extreme.

    A column of JSON has its fields here in its place, so frames are read as `json.flat` gives them.
    """

    columns: tuple[Column, ...]
    notices: tuple[str, ...] = ()
    subject: str | None = None
    locale: str = "en_US"
    levels: tuple[str | None, ...] = (None,)  # the names of the DataFrame's column index
    rules: tuple[str, ...] = ()  # as the schema file declared them
    rules_off: tuple[str, ...] = ()
    subject_fallbacks: tuple[str, ...] = ()  # what says whose row it is where the subject is blank
    person_keys: tuple[tuple[str, ...], ...] = ()  # the other ways to count people
    hierarchy: Hierarchy | None = None  # None where rows are independent
    json: JsonColumns = field(default_factory=JsonColumns)

    @property
    def measures(self) -> dict[str, Measure]:
        return {column.name: column.measure for column in self.columns if column.measure}

    @property
    def identifiers(self) -> dict[str, Identifier]:
        return {c.name: c.identifier for c in self.columns if c.identifier and not c.dropped}

    @property
    def prose(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == PROSE]

    @property
    def written_columns(self) -> list[Column | JsonColumn]:
        """Those of the output, in which JSON is whole."""
        listed = self.json.among(self.columns)
        return [c for c in listed if not (c.dropped or c.name in self.json.fields)]

    @property
    def series_key(self) -> tuple[str, ...]:
        """The modelled columns that tell series apart, where they stand in for a subject."""
        return self.hierarchy.levels[0].key if self.hierarchy and not self.subject else ()

    @property
    def open_columns(self) -> list[str]:
        """Those in which an invented label may stand in for a rare one."""
        return [
            c.name for c in self.columns if c.takes_new_labels and c.name not in self.series_key
        ]

    def with_identifiers(self, learned: Mapping[str, Identifier]) -> "Schema":
        columns = (replace(c, identifier=learned.get(c.name, c.identifier)) for c in self.columns)
        return replace(self, columns=tuple(columns))

    def parse(self, frame: pd.DataFrame) -> dict[str, Cells]:
        """The modelled columns that the frame has. A cell that cannot be read becomes a label."""
        given = named_columns(frame)
        return {
            column.name: column.parse(Values.of(given[column.name]))
            for column in self.columns
            if column.measure and column.name in given
        }

    def typed(self, frame: pd.DataFrame, names: Collection[str] | None = None) -> pd.DataFrame:
        """A table of text, with natural dtypes in any of these columns that loses nothing."""
        frame, places = frame.copy(), {n: place for place, n in enumerate(named_columns(frame))}
        for name, cells in self.typed_columns(
            frame, self.measures if names is None else names
        ).items():
            frame.isetitem(places[name], cells.set_axis(frame.index))
        return frame

    def typed_columns(self, frame: pd.DataFrame, names: Collection[str]) -> dict[str, pd.Series]:
        rows, found = self.parse(frame) if names else {}, {}
        for column in (
            c for c in self.columns if c.name in rows and c.name in names and not c.redacts
        ):
            with suppress(ValueError):
                typed = column.render(rows, typed=True)
                codes, values = column.parse(Values.of(typed)).factorise()
                was_codes, was_values = rows[column.name].factorise()
                if values == was_values and np.array_equal(codes, was_codes):
                    found[column.name] = typed
        return found

    def check_whole(self, frame: pd.DataFrame) -> None:
        given = named_columns(frame)
        if lacking := [name for name in self.measures if name not in given]:
            others = [name for name in given if name not in self.measures]
            raise SynthtabError(
                f"The table lacks the model's column {lacking[0]!r}. "
                + (nearest_name(lacking[0], others) if others else "Add it.")
            )

    def texts(self, frame: pd.DataFrame) -> dict[str, pd.Series]:
        """The identifier columns that the frame has, as stripped text with "" for a blank."""
        given = named_columns(frame)
        names = [name for name in self.identifiers if name in given]
        return dict(zip(names, self.texts_of(frame, names), strict=True))

    def subjects(self, frame: pd.DataFrame) -> Ints:
        """Each row's subject or series, from 0. A row that names none is a subject of its own."""
        given = named_columns(frame)
        if self.series_key and set(given).issuperset(self.series_key):
            return numbered([codes_of(texts) for texts in self.texts_of(frame, self.series_key)])
        names = [name for name in (self.subject, *self.subject_fallbacks) if name in given]
        return number_subjects(self.texts_of(frame, names), len(frame))

    def people(self, frame: pd.DataFrame) -> Ints:
        """[rows, ways]: each row's subject, then its person by each key that the frame has.

        A series is nobody, so each of its rows counts.
        """
        given = set(named_columns(frame))
        keys = (self.texts_of(frame, key) for key in self.person_keys if given.issuperset(key))
        return number_people(
            np.arange(len(frame)) if self.series_key else self.subjects(frame), keys
        )

    def nesting(self, frame: pd.DataFrame, subjects: Ints, rows: Rows) -> Nesting:
        """Of a frame with these subjects and cells. It may lack keys."""
        assert self.hierarchy
        given = named_columns(frame)
        names = [name for level in self.hierarchy.levels[1:] for name in level.key if name in given]
        keys = dict(zip(names, map(codes_of, self.texts_of(frame, names)), strict=True))
        return nest(self.hierarchy, subjects, keys, rows)

    def texts_of(self, frame: pd.DataFrame, names: Iterable[str]) -> Iterator[pd.Series]:
        given, columns = named_columns(frame), {column.name: column for column in self.columns}
        return (columns[name].texts(given[name]) for name in names)

    def writer(
        self,
        total_rows: int,
        rng: np.random.Generator,
        *,
        typed: bool = False,
        first_row: int = 0,
        position: Position | None = None,
        given: pd.DataFrame | None = None,
    ) -> "Writer":
        """With `typed`, columns that came as text get their natural dtypes instead.

        Keys go on from `position`. The cells of `given` that are not modelled pass through.
        """
        position, passed = position or Position(), Passed(self.columns, given, first_row, typed)
        if self.hierarchy:
            totals, firsts = ([n] * len(self.hierarchy.levels) for n in (total_rows, first_row))
            invented = self.hierarchy, self.identifiers, totals, firsts, rng, self.locale
            return Writer(self, LevelledGenerator(*invented, position, passed.texts), typed, passed)
        # A dropped key is still drawn, so that the names that follow it recur as they did.
        identifiers = {c.name: c.identifier for c in self.columns if c.identifier}
        generator = IdentifierGenerator(
            identifiers, total_rows, rng, self.locale, first_row, (), position["rows"], passed.texts
        )
        return Writer(self, generator, typed, passed)

    def levelled_writer(
        self,
        totals: Sequence[int],
        firsts: Sequence[int],
        rng: np.random.Generator,
        position: Position,
        *,
        typed: bool,
    ) -> "Writer":
        """Each level has `totals` units in the whole sample, of which `firsts` come earlier."""
        assert self.hierarchy
        invented = self.hierarchy, self.identifiers, totals, firsts, rng, self.locale
        return Writer(self, LevelledGenerator(*invented, position), typed, Passed(self.columns))


class Writer:
    """Turns chunk after chunk of cells into DataFrames like the original, inventing identifiers."""

    def __init__(
        self,
        schema: Schema,
        generator: IdentifierGenerator | LevelledGenerator,
        typed: bool,
        passed: Passed,
    ) -> None:
        self._generator, self._passed = generator, passed
        self._columns = [column for column in schema.columns if not column.dropped]
        self._labels = index_of((column.header for column in self._columns), schema.levels)
        self._typed, self._json = typed, schema.json

    def render(
        self, rows: Rows, count: int, units: Sequence[Ints] = (), prose: Written = None
    ) -> pd.DataFrame:
        """In a table with levels, `units` has each row's unit at each of them."""
        flat = self.render_flat(rows, count, units, prose)
        return self._passed.with_others(self._json.whole(flat, self._typed))

    def render_flat(
        self, rows: Rows, count: int, units: Sequence[Ints], prose: Written = None
    ) -> pd.DataFrame:
        if isinstance(self._generator, LevelledGenerator):
            invented = self._generator.draw(count, rows, units)
        else:
            invented = self._generator.draw(count, rows)
        invented |= prose or {}
        self._passed.advance(count)
        columns = [
            self._passed.among(column, invented[column.name], self._invented_series)
            if column.identifier
            else column.render(rows, typed=self._is_typed(column))
            for column in self._columns
        ]
        return pd.concat(columns, axis=1, ignore_index=True).set_axis(self._labels, axis=1)

    def _is_typed(self, column: Column) -> bool:
        return self._typed and column.name not in self._json.fields

    def _invented_series(self, column: Column, invented: pd.Series) -> pd.Series:
        texts = texts_of(invented.tolist())
        texts = choose(lengths(texts) > 0, texts, None)
        if dtypes.out_of_range(texts, dtypes.by_name(column.storage.dtype)).any():
            raise OutOfKeysError(
                f"Column {column.name!r} has too small a dtype for this many invented keys. "
                "Give it a wider one before fitting, or sample fewer rows."
            )
        return column.to_series(texts, typed=self._is_typed(column))
