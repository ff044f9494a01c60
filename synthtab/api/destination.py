"""Where a copy goes, and the declarations that its rows must meet on the way."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from synthtab.api.memory import KeepingSink
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.core.position import Position
from synthtab.database.conforming import Conformer, Kept, kept_in, refusals, unchecked
from synthtab.database.definitions import inferred_definition, inferred_definitions
from synthtab.database.layout import Layout
from synthtab.database.schema import DatabaseSchema
from synthtab.database.tables import Frames
from synthtab.io import Dialect, Sink
from synthtab.io.definition import TableDefinition
from synthtab.io.sql.url import DatabaseUrl
from synthtab.schema import Schema
from synthtab.schema.passed import Passed, unknown_columns


@dataclass(frozen=True)
class Declarations:
    """Those of the real database and those of the destination both bind. Files have none."""

    definitions: tuple[Mapping[str, TableDefinition], ...]
    cover_enums: bool = False

    @classmethod
    def of(cls, dialects: Mapping[str, Dialect]) -> "Declarations":
        return cls(({n: each.definition for n, each in dialects.items() if each.definition},))

    def met_by(
        self,
        blocks: Iterable[Frames],
        layout: Layout | None,
        kept: Mapping[str, Kept],
        rng: np.random.Generator,
        position: Position,
    ) -> Iterator[dict[str, pd.DataFrame]]:
        if not any(self.definitions):
            yield from map(dict, blocks)
            return
        conformer = Conformer(
            self.definitions, layout, rng, self.cover_enums, kept, position["declared"]
        )
        yield from conformer.blocks({n: self._whole(n, f) for n, f in b.items()} for b in blocks)
        notify(conformer.notices)

    def _whole(self, name: str, frame: pd.DataFrame) -> pd.DataFrame:
        """A dropped column that a database must be given is blank, and is then mended as any is."""
        source, *others = (tables.get(name) for tables in self.definitions)
        columns = [column for table in others if table for column in table.columns]
        needed = (c.name for c in columns if not (c.default or c.generated or c.identity))
        blanks = {each: None for each in needed if source and each in source.dropped}
        return frame.assign(**blanks) if blanks else frame


class Destination:
    """A sink for tables that were read in these dialects."""

    def __init__(
        self, sink: Sink, dialects: Mapping[str, Dialect], cover_enums: bool = False
    ) -> None:
        self.sink, self._dialects, self._cover_enums = sink, dialects, cover_enums
        self.kept: list[Frames] = []

    def keeping(self) -> Self:
        """From now on, the blocks that are written are also `kept`."""
        self.sink = KeepingSink(self.sink, self.kept)
        return self

    @property
    def table(self) -> str:
        """The name of its only table."""
        (name,) = self._dialects
        return name

    @property
    def declarations(self) -> Declarations:
        (declared,) = Declarations.of(self._dialects).definitions
        return Declarations((declared, self.sink.definitions), self._cover_enums)

    def as_drawn(self, name: str, frame: pd.DataFrame) -> pd.DataFrame:
        """Without the dropped columns that were filled only because a database needs them."""
        definition = self._dialects[name].definition
        return frame.drop(columns=[*definition.dropped], errors="ignore") if definition else frame

    def prepare(self, schema: Schema | DatabaseSchema) -> None:
        """Say what will not be carried over, and refuse a copy that could not be loaded."""
        notices = list(self.sink.notices)
        is_undeclared = any(dialect.definition is None for dialect in self._dialects.values())
        if isinstance(self.sink.path, DatabaseUrl) and is_undeclared:
            notices += self.sink.declare(self._inferred(schema))
        definitions = self.declarations.definitions
        if self._cover_enums and not any(definitions):
            raise SynthtabError(
                "--cover-enums needs a SQL database, as the source or as --out, to say what "
                "values are allowed. Leave it out."
            )
        kept = {self.table: Kept(schema)} if isinstance(schema, Schema) else kept_in(schema)
        if causes := refusals(definitions, kept):
            raise SynthtabError(" ".join(causes))
        notify([*notices, *unchecked(definitions)])

    def check_given(self, schema: Schema, given: pd.DataFrame | None) -> None:
        if given is None:
            return
        self.sink.check_cells(Passed(schema.columns, given, typed=self.sink.needs_types).unchanged)
        names = unknown_columns(schema.columns, given)
        if names and isinstance(self.sink.path, DatabaseUrl):
            raise SynthtabError(
                f"The given rows have {names[0]!r}, which the model's SQL table lacks. Remove that "
                "column, or write a file."
            )

    def _inferred(self, schema: Schema | DatabaseSchema) -> dict[str, TableDefinition]:
        if isinstance(schema, Schema):
            return {self.table: inferred_definition(self.table, schema)}
        return inferred_definitions(schema)
