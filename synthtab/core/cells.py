"""A table's values with their spelling taken off: what rules, codecs and evaluation work on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from synthtab.core.listing import Listing
from synthtab.core.listing import Value as Value

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Measure = Literal["category", "number", "time", "seconds"]
"""What a column's numbers mean.

A `category` has labels only. A `time` is a date or timestamp, in seconds since 1970 on a
clock that the table's times share. `seconds` is a duration or a time of day.
"""

_TEXT = pd.Index([""]).dtype  # object before pandas 3

DAY = 86_400
NO_FIX = (0.0, 999.0, -999.0, 9999.0, -9999.0)
"""What is written for a coordinate that is not known. It is nobody's place, so it may be stored."""


@dataclass(frozen=True, eq=False)
class Cells:
    """One column. Each cell is a finite number, a label such as `Paris` or `<5`, or blank."""

    numbers: Floats  # NaN where the cell is no number
    labels: pd.Categorical  # of strings; NaN where the cell is no label
    min_count: int | None = None  # the column's own, where the schema file gives it one

    @classmethod
    def of_numbers(cls, numbers: Iterable[float]) -> Self:
        array = np.asarray(numbers, dtype=float)
        return cls(array, pd.Categorical.from_codes(np.full(len(array), -1), categories=[]))

    @classmethod
    def of_labels(cls, labels: Iterable[str | None]) -> Self:
        coded = pd.Categorical(labels)
        return cls(np.full(len(coded), np.nan), coded)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: NDArray[Any] | slice) -> "Cells":
        return Cells(self.numbers[rows], self.labels[rows], self.min_count)

    def at(self, rows: Ints) -> "Cells":
        """These rows' cells, with a blank for -1."""
        numbers = np.append(self.numbers, np.nan)[rows]
        return Cells(numbers, self.labels.take(rows, allow_fill=True), self.min_count)

    def threshold(self, min_count: int) -> int:
        """How many subjects must hold a value of this column, where others ask for `min_count`."""
        return self.min_count or min_count

    @property
    def blank(self) -> Bools:
        return np.isnan(self.numbers) & (self.labels.codes < 0)

    def differs(self, other: "Cells") -> Bools:
        """Cell by cell, against a column whose categories begin with the same."""
        same = (self.numbers == other.numbers) | np.isnan(self.numbers) & np.isnan(other.numbers)
        return ~same | (self.labels.codes != other.labels.codes)

    def where(self, kept: Bools, other: "Cells") -> "Cells":
        """These cells where `kept`, and elsewhere the other's."""
        both = _joined([self.labels, other.labels])
        places = np.arange(len(self)) + len(self) * ~kept
        return replace(
            self, numbers=np.where(kept, self.numbers, other.numbers), labels=both[places]
        )

    def factorise(self) -> tuple[Ints, list[Value]]:
        """The distinct values, and each cell's place among them."""
        of_numbers, numbers = pd.factorize(self.numbers, sort=True)
        if of_numbers.min(initial=0) == 0:
            return of_numbers, numbers.tolist()
        of_labels, used = pd.factorize(self.labels.codes, sort=True)
        labels = [None if code < 0 else self.labels.categories[code] for code in used.tolist()]
        places = np.where(of_numbers < 0, len(numbers) + of_labels, of_numbers)
        codes, present = pd.factorize(places, sort=True)
        values = [*numbers.tolist(), *labels]
        return codes, [values[place] for place in present.tolist()]

    def values(self) -> list[Value]:
        codes, values = self.factorise()
        return [values[code] for code in codes.tolist()]

    def find(self, values: Sequence[Value]) -> Ints:
        """Each cell's place in `values`, or `len(values)` if it is none of them."""
        found: Ints = Listing(values).find(self)
        return found

    def label_places(self, listing: Listing) -> Ints:
        categories, codes = self.labels.categories, self.labels.codes
        if len(categories) < len(codes):
            return listing.places([*categories.tolist(), None])[codes]
        used, rows = np.unique(codes, return_inverse=True)  # a short run of a long list
        labels = categories[used[used >= 0]].tolist()
        return listing.places([None] * (len(used) - len(labels)) + labels)[rows]


Rows = Mapping[str, Cells]
"""A table: columns of equal length, by name."""


def take(rows: Rows, which: NDArray[Any] | slice) -> dict[str, Cells]:
    return {name: cells[which] for name, cells in rows.items()}


def replaced(rows: Rows, which: Ints, new: Rows) -> dict[str, Cells]:
    """The table with other rows in these places."""
    places = np.arange(len(next(iter(rows.values()))))
    places[which] = len(places) + np.arange(len(which))
    return take(concatenate([rows, new]), places)


def concatenate(chunks: Sequence[Rows]) -> dict[str, Cells]:
    """Join tables with the same columns, one under another."""
    return {
        name: Cells(
            np.concatenate([chunk[name].numbers for chunk in chunks]),
            _joined([chunk[name].labels for chunk in chunks]),
            chunks[0][name].min_count,
        )
        for name in chunks[0]
    }


def _joined(parts: Sequence[pd.Categorical]) -> pd.Categorical:
    dtype, *others = [part.dtype for part in parts if len(part.categories)] or [parts[0].dtype]
    if all(other is dtype for other in others):
        codes = np.concatenate([part.codes for part in parts])
        return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
    # An empty list of categories has no dtype to speak of, and so would agree with no other.
    alike = (
        p if p.categories.dtype == _TEXT else p.rename_categories(p.categories.astype(str))
        for p in parts
    )
    return union_categoricals(list(alike))


def ways_of(subjects: Ints) -> Ints:
    """[ways, rows]. `subjects` numbers each row's person, in a column for each way to count people.

    A table may offer several ways, such as a customer's key and a patient's name.
    """
    return np.atleast_2d(subjects.T)


def count_subjects(groups: Ints, subjects: Ints, size: int) -> Ints:
    """How many people each of `size` groups holds, by the strictest way. Group -1 is skipped."""
    kept = groups >= 0
    span = int(subjects.max(initial=0)) + 1
    pairs = (pd.unique(groups[kept].astype(np.int64) * span + w[kept]) for w in ways_of(subjects))
    counts: Ints = np.min([np.bincount(each // span, minlength=size) for each in pairs], axis=0)
    return counts


def twins_of(codes: Ints, subjects: Ints) -> tuple[Ints, Ints]:
    """Pairs of rows that share a code and belong to different subjects."""
    order = np.lexsort((np.random.default_rng(0).random(len(codes)), codes))
    strangers = np.diff(ways_of(subjects[order])).all(axis=0)
    places = np.flatnonzero((np.diff(codes[order]) == 0) & strangers)
    return order[places], order[places + 1]


def headcount(subjects: Ints) -> int:
    """How many people these rows hold, by the strictest way."""
    return min(len(pd.unique(way)) for way in ways_of(subjects))


def rows_to_meet(subjects: Ints, wanted: int) -> int:
    """How many rows it takes to meet `wanted` subjects; one more than there are, if it fails."""
    return max(_rows_to_meet(way, wanted) for way in ways_of(subjects))


def _rows_to_meet(subjects: Ints, wanted: int) -> int:
    if 0 < wanted == len(set(subjects[:wanted].tolist())):
        return wanted
    met: set[int] = set()
    for place, subject in enumerate(subjects):
        met.add(subject)
        if len(met) == wanted:
            return place + 1
    return len(subjects) + 1


def is_countable(way: Ints, min_count: int) -> bool:
    """Whether it finds enough people for some of their values to be common."""
    return headcount(way) >= 2 * min_count


def countable(subjects: Ints, min_count: int) -> Ints:
    """The subject's own way, which is the first, and the others that can be counted by."""
    return subjects[:, [True, *(is_countable(way, min_count) for way in subjects.T[1:])]]
