"""Between an array's own numbers and the standardised ones that a network learns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from synthtab.core.cells import Bools, Floats
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import LOGGER

FEWEST_ROWS = 10
FARTHEST = 1e9  # in standard deviations; past it float32 overflows
MUCH_TIED = 0.5  # of the rows


@dataclass(frozen=True)
class Standardiser:
    binary: Bools
    mean: Floats
    scale: Floats
    names: list[Hashable] | None  # of a DataFrame's columns

    @classmethod
    def of(cls, given: ArrayLike) -> Self:
        rows = _array(given)
        if len(rows) < FEWEST_ROWS:
            raise SynthtabError(f"A fit needs {FEWEST_ROWS} rows or more, but got {len(rows)}.")
        binary = np.all((rows == 0) | (rows == 1), axis=0)
        if len(flat := np.flatnonzero(~binary & np.all(rows == rows[0], axis=0))):
            raise SynthtabError(f"Column {flat[0]} is constant, so it has no density. Drop it.")
        _warn_of_counts(rows, binary)
        size = np.where(binary, 1, np.abs(rows).max(0))  # squares of the numbers may overflow
        mean, scale = size * (rows / size).mean(0), size * (rows / size).std(0)
        return cls(binary, np.where(binary, 0, mean), np.where(binary, 1, scale), _names(given))

    def encode(self, given: ArrayLike) -> Floats:
        rows, names = _array(given), _names(given)
        if rows.shape[1] != len(self.mean):
            raise SynthtabError(f"Rows must have {len(self.mean)} columns, not {rows.shape[1]}.")
        if names and self.names and names != self.names:
            raise SynthtabError(f"The columns must be {self.names}, in that order, not {names}.")
        if len(odd := np.flatnonzero(self.binary & np.any((rows != 0) & (rows != 1), axis=0))):
            raise SynthtabError(f"Column {odd[0]} is binary, so it must hold only 0 and 1.")
        standard: Floats = ((rows - self.mean) / self.scale).clip(-FARTHEST, FARTHEST)
        return standard


def _names(given: ArrayLike) -> list[Hashable] | None:
    return list(given.columns) if isinstance(given, pd.DataFrame) else None


def _array(given: ArrayLike) -> Floats:
    try:
        if np.asarray(given).dtype.kind in "mMc":
            raise TypeError("times, durations and complex numbers would be cast silently")
        rows = np.asarray(np.asarray(given), dtype=float)
    except (TypeError, ValueError) as error:
        raise SynthtabError(
            "The rows must be an array of numbers. For labels or times, use Synthesizer."
        ) from error
    if rows.ndim != 2 or not rows.shape[1]:
        raise SynthtabError(f"The array must be rows by columns, but has the shape {rows.shape}.")
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        raise SynthtabError(
            f"Row {row} has {rows[row, column]} in column {column}. Every cell must be a finite "
            "number; for a table with blanks, use Synthesizer."
        )
    return rows


def _warn_of_counts(rows: Floats, binary: Bools) -> None:
    whole = np.flatnonzero(~binary & np.all(rows == rows.round(), axis=0))
    if tied := [int(c) for c in whole if len(np.unique(rows[:, c])) < MUCH_TIED * len(rows)]:
        LOGGER.warning(
            f"Columns {tied} hold whole numbers that recur, so their density grows without limit "
            "as training goes on. Add uniform noise of width 1 to them, or use Synthesizer."
        )
