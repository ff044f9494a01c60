"""Reading each of the three databases by the real one's schema, whatever it lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints
from synthtab.core.errors import SynthtabError
from synthtab.database.joined import Joined
from synthtab.database.joining import KeyColumn, join
from synthtab.database.linked import Linked, follow
from synthtab.database.profile import DatabaseProfile
from synthtab.database.schema import DatabaseSchema
from synthtab.database.tables import Frames, RelatedTables
from synthtab.schema.headers import named_columns


@dataclass(eq=False)
class Side:
    """One database. It has every table and column, with blanks in those that were not `given`."""

    schema: DatabaseSchema
    given: Frames
    frames: Frames
    absent: dict[str, frozenset[str]] = field(default_factory=dict)  # columns, by table

    @cached_property
    def tables(self) -> RelatedTables:
        return RelatedTables(self.frames, self.schema.source)

    @cached_property
    def joined(self) -> Joined:
        return self.schema.joined(self.frames)

    @cached_property
    def linked(self) -> Linked:
        return self.schema.parse(self.frames)

    def lacks(self, table: str) -> frozenset[str]:
        """The columns that were not given. A hidden table lacks those that its members do."""
        members = self.schema.layout.links_to(table, "owner") if table not in self.frames else ()
        names = self.absent.get(table, frozenset()).union(*(self.lacks(k.table) for k in members))
        wholes = self.schema.schemas[table].json.columns
        return names.union(*(wholes[name].fields for name in names & wholes.keys()))

    def frame(self, table: str, names: Sequence[str] | None = None) -> pd.DataFrame:
        """In the order of `linked`."""
        return self.joined.frame(table, names, self.linked[table].source)


def real_side(profile: DatabaseProfile) -> Side:
    side = Side(profile.schema, profile.tables.frames, profile.tables.frames)
    side.tables, side.linked = profile.tables, profile.linked
    return side


def other_side(real: Side, given: Frames) -> Side:
    """A reference table that is left out is taken to be the real one, and any other to be empty."""
    frames, absent = {}, {}
    for name, layout in real.schema.source.tables.items():
        frame = given.get(name, real.frames[name] if layout.copied else real.frames[name][:0])
        columns = named_columns(frame.reset_index(drop=True))
        absent[name] = frozenset(real.schema.form(name).headers).difference(columns)
        blanks = dict.fromkeys(absent[name], pd.Series("", range(len(frame)), str))
        frames[name] = pd.DataFrame(columns | blanks) if blanks else frame
    return Side(real.schema, given, frames, absent)


def check_holdout(holdout: Side) -> None:
    layout = holdout.schema.source
    for name, absent in holdout.absent.items():
        if absent:
            raise SynthtabError(
                f"Table {name!r} of the holdout lacks the column {min(absent)!r}. The real tables "
                "and the holdout must be parts of one database."
            )
        root = layout.root_of(name)
        if root != name and name not in holdout.given and len(holdout.frames[root]):
            raise SynthtabError(
                f"The holdout has rows of {root!r}, but no table {name!r}. Hold out each subject "
                "with its rows in all tables."
            )


def unseen_rows(real: Side, holdout: Side) -> dict[str, Bools]:
    """Of each held-out table, the rows whose subject the real database does not have."""
    layout, unseen = real.schema.layout, {}
    for name, table in layout.tables.items():
        size = holdout.linked[name].size
        if table.copied or not size:
            unseen[name] = np.zeros(size, dtype=bool)
        elif layout.owner(name):
            roots = follow(holdout.linked, name, layout.lineage(name))
            above = unseen[layout.root_of(name)]
            unseen[name] = np.append(above, above.any())[roots]
        elif table.key:
            unseen[name] = look_up(holdout.frame(name), table.key, real.frame(name), table.key) < 0
        else:
            unseen[name] = np.full(size, not _is_within(holdout.frame(name), real.frame(name)))
    return unseen


def _is_within(held: pd.DataFrame, real: pd.DataFrame) -> bool:
    """Whether far more of some rows with no key are in the real table than its repeats explain."""
    names = [name for name in held if name in real]
    hashes = [pd.util.hash_pandas_object(f[names].astype(str), index=False) for f in (held, real)]
    is_whole = len(held) == len(real) and hashes[0].isin(hashes[1]).all()
    return bool(
        is_whole or hashes[0].isin(hashes[1]).mean() > hashes[1].duplicated(False).mean() + 0.25
    )


def look_up(
    frame: pd.DataFrame, columns: Sequence[str], parent: pd.DataFrame, keys: Sequence[str]
) -> Ints:
    """For each row, the parent's row that has its key, or -1. They may be of two databases."""
    own, theirs = named_columns(frame), named_columns(parent)
    return join([KeyColumn(own[n]) for n in columns], [KeyColumn(theirs[n]) for n in keys])[0]
