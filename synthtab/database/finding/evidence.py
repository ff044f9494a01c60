"""The real tables and columns, and the questions that finding keys asks of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from synthtab.core.cells import Bools, Ints
from synthtab.database.finding.naming import Name, column_names, table_names
from synthtab.database.joining import KeyColumn, combined, join
from synthtab.database.layout import Link
from synthtab.database.tables import Frames
from synthtab.identifiers.detection.evidence import subsample
from synthtab.schema.headers import named_columns
from synthtab.schema.texts import matches

NEARLY_ALL = 0.98
NO_ACCIDENT = 5.0  # rows that would break a pattern by chance, where hardly any do

_SAMPLED = 2000
_WHOLE = r"-?\d{1,18}"
_TIME = r"(\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./ -](\d\d?|\pL{3,9})[./ -]\d\d(\d\d)?)([ T].*)?"
_MEASURED = r"[-+$€£]?\d[\d, ]*[.,]\d+([eE][-+]?\d+)?%?|\d+:\d\d.*|(?i:true|false)"


class Column(KeyColumn):
    def __init__(self, header: str, name: Name, cells: pd.Series) -> None:
        super().__init__(cells)
        self.header, self.name, self.cells = header, name, cells
        self.counts = np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]
        self.sample = subsample(np.flatnonzero(~self.missing), _SAMPLED)  # places among the texts
        self.filled = int(self.counts[~self.missing].sum())
        self.distinct = int((~self.missing).sum())

    def share(self, pattern: str) -> float:
        """Of the distinct values."""
        return matches(self.texts.take(self.sample), pattern).sum() / max(len(self.sample), 1)

    @cached_property
    def numbers(self) -> Ints | None:
        """The distinct values in order, if they are whole numbers."""
        if self.share(_WHOLE) < 0.9:
            return None
        whole = self.texts.filter(matches(self.texts, _WHOLE))
        return np.unique(whole.cast(pa.int64()).to_numpy())

    @cached_property
    def is_time(self) -> bool:
        is_epoch = self.name.has("timestamp|time|date|at$") and self.share(r"\d{8,}") > 0.9
        return (is_epoch or self.share(_TIME) > 0.9) and not self.name.is_id

    @cached_property
    def could_be_key(self) -> bool:
        is_measured = self.is_time or self.share(_MEASURED) > 0.1
        return self.name.is_id or not (is_measured or self.share(r"(?s).{80}.*") > 0.1)

    @property
    def is_unique(self) -> bool:
        return self.distinct == self.filled

    @property
    def tells_rows_apart(self) -> bool:
        """A real key may have been entered twice, or left out, in a few rows."""
        is_exact = len(self.texts) == len(self.codes)
        return is_exact or (self.name.is_key and self.distinct >= NEARLY_ALL * len(self.codes))


class Table:
    def __init__(self, title: str, name: Name, frame: pd.DataFrame) -> None:
        self.title, self.name, self.size = title, name, len(frame)
        given = named_columns(frame)
        names = column_names(list(given))
        self.columns = {header: Column(header, names[header], given[header]) for header in given}
        named = [column for column in self.columns.values() if not column.name.is_idle]
        self.first = next(iter(named or self.columns.values()), None)

    @cached_property
    def own_id(self) -> Column | None:
        """The column that is headed as the key of this very table, and can be."""
        fit = [c for c in self.columns.values() if c.tells_rows_apart and c.could_be_key]
        keys = [column for column in fit if column.name.is_key]
        for column in [c for c in keys if c.name.is_id] or keys:
            name = column.name
            if not name.stem or name.is_named_for(self.name):
                return column
            if column is self.first and name.abbreviates(self.name):
                return column
        return None

    @property
    def main_key(self) -> Column | None:
        """The column that links are expected to point to."""
        return self.own_id or self.first

    def codes(self, headers: Sequence[str]) -> Ints:
        return combined([self.columns[header].codes for header in headers])


class Tables(dict[str, Table]):
    def __init__(self, frames: Frames) -> None:
        names = table_names(list(frames))
        super().__init__({title: Table(title, names[title], frames[title]) for title in frames})
        self.frames = frames
        self._joins: dict[tuple[object, ...], tuple[Ints, Bools]] = {}

    def join(self, link: Link) -> tuple[Ints, Bools]:
        """Each row's row in the parent, or -1, and whether it is an orphan."""
        known = link.name, link.parent, link.keys
        if known not in self._joins:
            own, theirs = self[link.table].columns, self[link.parent].columns
            self._joins[known] = join(
                [own[c] for c in link.columns], [theirs[k] for k in link.keys]
            )
        return self._joins[known]

    def follow(self, table: str, path: Sequence[Link]) -> Ints:
        rows = np.arange(self[table].size)
        for link in path:
            rows = np.append(self.join(link)[0], -1)[rows]
        return rows

    def children(self, link: Link) -> Ints:
        """How many rows point to each parent that has any."""
        counts = np.bincount(self.join(link)[0] + 1)[1:]
        return counts[counts > 0]

    def filled(self, link: Link) -> float:
        """The share of rows whose foreign key is not blank."""
        rows, orphans = self.join(link)
        return float(np.mean((rows >= 0) | orphans)) if len(rows) else 1.0

    def name_of(self, link: Link) -> Name:
        return self[link.table].columns[link.columns[-1]].name


def pairs_alike(codes: Ints) -> float:
    """How many pairs of rows have the same code."""
    counts = np.bincount(codes[codes >= 0]).astype(float)
    return float(counts @ (counts - 1)) / 2


def agree(one: Ints, other: Ints, least: float) -> bool:
    """Whether nearly all rows agree, where by chance at least so many would not."""
    counts = np.bincount(one + 1)
    expected = len(one) - counts @ counts / max(len(one), 1)
    return bool(expected >= least and np.sum(one != other) <= (1 - NEARLY_ALL) * expected)
