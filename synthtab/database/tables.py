"""A database's DataFrames, joined by their keys."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints
from synthtab.database.joining import KeyColumn, join
from synthtab.database.layout import Layout, Link
from synthtab.schema.headers import named_columns
from synthtab.schema.values import Values

Frames = Mapping[str, pd.DataFrame]


class RelatedTables:
    """Real or synthetic. A key may repeat, and then its first row is the one pointed to."""

    def __init__(self, frames: Frames, layout: Layout) -> None:
        self.frames, self.layout = frames, layout
        self._joins: dict[str, tuple[Ints, Bools]] = {}

    def pointers(self, link: Link) -> Ints:
        """For each row, the parent's row that it points to; -1 for a blank or an orphan."""
        return self._join(link)[0]

    def orphans(self, link: Link) -> Bools:
        """The rows whose foreign key is filled in, but points to nothing."""
        return self._join(link)[1]

    def subjects(self, table: str) -> Ints:
        """Each row's row in the root, or -1 if its owners end before that."""
        rows = np.arange(len(self.frames[table]))
        for link in self.layout.lineage(table):
            rows = np.append(self.pointers(link), -1)[rows]
        return rows

    def _join(self, link: Link) -> tuple[Ints, Bools]:
        if link.name not in self._joins:
            own, theirs = (named_columns(self.frames[name]) for name in (link.table, link.parent))
            self._joins[link.name] = join(
                [KeyColumn(own[name]) for name in link.columns],
                [KeyColumn(theirs[name]) for name in link.keys],
            )
        return self._joins[link.name]


def key_texts(frame: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Each row's key as one text, or null where a part is blank. 12.0 is the same key as 12."""
    given = named_columns(frame)
    parts = (Values.of(given[name]).stripped().reset_index(drop=True) for name in columns)
    first, *others = (
        p.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True).mask(p == "") for p in parts
    )
    return first.str.cat(others, "\x1f") if others else first
