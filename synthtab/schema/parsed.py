"""A DataFrame read under a schema."""

from functools import cached_property

import pandas as pd

from synthtab.core.cells import Ints, Rows
from synthtab.relational import Nesting, with_context
from synthtab.schema.table import Schema


class ParsedTable:
    """Parsing is slow, so each part is parsed once, when it is first used. `frame` is flat."""

    def __init__(self, frame: pd.DataFrame, schema: Schema) -> None:
        self.frame, self.schema = schema.json.flat(frame), schema

    def __len__(self) -> int:
        return len(self.frame)

    def alike(self, frame: pd.DataFrame | None) -> "ParsedTable":
        """Another table under the same schema. None gives a table of no rows."""
        return ParsedTable(self.frame.iloc[:0] if frame is None else frame, self.schema)

    @cached_property
    def rows(self) -> Rows:
        return self.schema.parse(self.frame)

    @cached_property
    def texts(self) -> dict[str, pd.Series]:
        return self.schema.texts(self.frame)

    @cached_property
    def people_by_key(self) -> Ints:
        return self.schema.people(self.frame)

    @cached_property
    def subjects(self) -> Ints:
        if self.schema.series_key:
            return self.schema.subjects(self.frame)
        return self.people_by_key[:, 0]

    @cached_property
    def nesting(self) -> Nesting:
        """Only for a schema with a hierarchy."""
        return self.schema.nesting(self.frame, self.subjects, self.rows)

    @cached_property
    def histories(self) -> Rows:
        """The rows in history order, with their counts, places and previous cells."""
        assert self.schema.hierarchy
        return with_context(self.schema.hierarchy, self.nesting, self.nesting.ordered(self.rows))
