"""Priorities that keep a subject's rows together in a sample."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Floats, Ints
from synthtab.io.values import Piece, spell

FEWEST_SUBJECTS = 25  # that a sample has room for, however long their histories are


@dataclass(frozen=True)
class SubjectKey:
    """The columns that together say whose row it is."""

    columns: tuple[str, ...]
    blanks: Collection[str] = ()  # words that name nobody, as an empty cell does

    @property
    def name(self) -> str:
        return " × ".join(map(repr, self.columns))

    def hashes(self, columns: Sequence[Piece]) -> Floats:
        """From 0 up to 1, by the text of each row's key. NaN where all of it is blank."""
        hashes, named = np.zeros(len(columns[0]), np.uint64), np.full(len(columns[0]), False)
        for cells in columns:
            coded = pc.utf8_trim_whitespace(_texts(cells)).fill_null("").dictionary_encode()
            texts, codes = coded.dictionary, coded.indices.to_numpy()
            blank = pc.is_in(texts, pa.array(["", *self.blanks], texts.type))
            named |= ~np.asarray(blank)[codes]
            own = pd.util.hash_array(np.asarray(pc.if_else(blank, "", texts)), categorize=False)
            hashes = pd.util.hash_array(hashes ^ own[codes])
        return np.where(named, (hashes >> np.uint64(11)) / 2**53, np.nan)


class Quotas:
    """How much of the room each subject has asked for, so that a few cannot take it all."""

    def __init__(self) -> None:
        self._subjects: Floats = np.empty(0)  # their hashes, sorted
        self._used: Ints = np.empty((0, 2), np.int64)  # their rows and bytes of text
        self._last: Floats = np.empty(0)  # the priorities of their latest rows

    def __len__(self) -> int:
        return len(self._subjects)

    def priorities(self, hashes: Floats, sizes: Ints, most_rows: int, most_bytes: int) -> Floats:
        """A row's hash, or beyond its subject's quota a number that rises from 1, row by row.

        Such rows so come after all others, and a history can lose only its end.
        """
        asked = pd.DataFrame({"rows": 1, "bytes": sizes}).groupby(hashes)
        subjects, whose = np.unique(hashes, return_inverse=True)
        places = self._places(subjects)
        used = self._used[places][whose] + asked.cumsum().to_numpy(np.int64)
        self._used[places] += asked.sum().to_numpy(np.int64)
        shares = (used / [max(most_rows, 1), max(most_bytes, 1)]).max(axis=1)
        beyond = (shares * FEWEST_SUBJECTS > 1) & (used[:, 0] > 1)
        priorities = np.where(beyond, 1 + shares, hashes)
        np.maximum.at(self._last, places[whose], priorities)
        return priorities

    def cut_short(self, threshold: float) -> int:
        return int((self._last >= threshold).sum())

    def forget(self, threshold: float) -> None:
        """Drop the subjects that are out of the sample."""
        kept = np.searchsorted(self._subjects, threshold)
        self._subjects, self._used = self._subjects[:kept], self._used[:kept]
        self._last = self._last[:kept]

    def _places(self, subjects: Floats) -> Ints:
        places = np.searchsorted(self._subjects, subjects)
        new = np.searchsorted(self._subjects, subjects, "right") == places
        self._subjects = np.insert(self._subjects, places[new], subjects[new])
        self._used = np.insert(self._used, places[new], 0, axis=0)
        self._last = np.insert(self._last, places[new], 0)
        return np.searchsorted(self._subjects, subjects)


def _texts(cells: Piece) -> pa.Array:
    """A cell has one text, whatever type its chunk or its format gave it."""
    if not isinstance(cells, pa.Array):
        return pa.array(map(_text, cells), pa.string())
    if pa.types.is_dictionary(cells.type):
        return _texts(cells.dictionary_decode())
    if cells.type in (pa.string(), pa.large_string()) or pa.types.is_integer(cells.type):
        return cells.cast(pa.large_string())
    return _texts(cells.to_pylist())


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if np.isnan(cell) else spell(int(cell) if cell.is_integer() else cell)
    return spell(cell)
