"""A table's values with their spelling taken off: what rules, codecs and evaluation work on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Value = float | str | None
"""One cell: a number, a label, or a blank."""

Measure = Literal["category", "number", "time", "seconds"]
"""What a column's numbers mean.

A `category` has labels only. A `time` is a date or timestamp, in seconds since 1970 on the
wall clock. `seconds` is a duration or a time of day.
"""

DAY = 86_400


@dataclass(frozen=True, eq=False)
class Cells:
    """One column. Each cell is a finite number, a label such as `Paris` or `<5`, or blank."""

    numbers: Floats  # NaN where the cell is no number
    labels: pd.Categorical  # of strings; NaN where the cell is no label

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
        return Cells(self.numbers[rows], self.labels[rows])

    @property
    def blank(self) -> Bools:
        return np.isnan(self.numbers) & (self.labels.codes < 0)


Rows = Mapping[str, Cells]
"""A table: columns of equal length, by name."""


def take(rows: Rows, which: NDArray[Any] | slice) -> dict[str, Cells]:
    return {name: cells[which] for name, cells in rows.items()}


def count_subjects(groups: Ints, subjects: Ints, size: int) -> Ints:
    """How many distinct subjects each of `size` groups holds. Negative groups are skipped."""
    kept = groups >= 0
    span = int(subjects.max(initial=0)) + 1
    pairs = pd.unique(groups[kept].astype(np.int64) * span + subjects[kept])
    return np.bincount(pairs // span, minlength=size)
