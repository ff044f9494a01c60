"""Matching a foreign key's cells to its parent's, however each table spells them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from synthtab.core.cells import Bools, Ints
from synthtab.schema.texts import Texts, among, choose
from synthtab.schema.values import MISSING_WORDS, Values

NO_ROW = "0", "-1", "00000000-0000-0000-0000-000000000000"
"""Each stands for a blank foreign key, where the parent has no such key."""


class KeyColumn:
    """A column as its distinct texts, and each row's place among them: -1 for an empty cell.

    `NA` or `Unknown` is a blank only if the parent has no such key, so it is among the texts.
    """

    def __init__(self, column: pd.Series) -> None:
        values = Values.of(column)
        whole = pc.replace_substring_regex(values.texts, r"^(-?\d+)\.0+$", r"\1")
        coded = choose(values.empty | (values.counts == 0), None, whole).dictionary_encode()
        self.texts: Texts = coded.dictionary
        self.codes: Ints = values.per_row(coded.indices.fill_null(-1).to_numpy().astype(int), -1)
        self.missing = among(self.texts, MISSING_WORDS)

    @cached_property
    def _exact(self) -> pd.Index:
        return pd.Index(self.texts.to_pylist(), dtype=object)

    @cached_property
    def _loose(self) -> pd.Index:
        bare = pc.replace_substring_regex(pc.utf8_lower(self.texts), r"^0+(\d+)$", r"\1")
        return pd.Index(bare.to_pylist(), dtype=object)

    @cached_property
    def _loose_places(self) -> pd.Series:
        places = pd.Series(np.arange(len(self.texts)), self._loose)
        return places[~self._loose.duplicated()]

    def places_in(self, keys: "KeyColumn", chosen: Ints | slice = slice(None)) -> Ints:
        """Where these texts are among the keys, or -1. Failing `007` itself, `7` will do."""
        places = keys._exact.get_indexer(self._exact[chosen]).astype(np.int64)
        if (lost := (places < 0) & ~self.missing[chosen]).any():
            near = keys._loose_places.index.get_indexer(self._loose[chosen][lost])
            places[lost] = np.append(keys._loose_places.to_numpy(), -1)[near]
        return places


def join(own: Sequence[KeyColumn], keys: Sequence[KeyColumn]) -> tuple[Ints, Bools]:
    """Each row's first row in the parent, or -1, and whether it is an orphan."""
    size = len(keys[0].codes)
    parts, blank = [], np.full(len(own[0].codes), False)
    for column, key in zip(own, keys, strict=True):
        places = column.places_in(key)
        is_none = column.missing | among(column.texts, NO_ROW)
        blank |= np.append(is_none & (places < 0), True)[column.codes]
        parts.append(np.concatenate([key.codes, np.append(places, -1)[column.codes]]))
    codes = combined(parts)
    firsts = np.full(codes.max(initial=-1) + 2, -1)
    firsts[codes[:size][::-1]] = np.arange(size)[::-1]
    firsts[-1] = -1
    rows = firsts[codes[size:]]
    return rows, (rows < 0) & ~blank


def repeats(codes: Ints) -> int:
    """How many rows have an earlier row's code. Blanks repeat nothing."""
    filled = codes[codes >= 0]
    return len(filled) - len(pd.unique(filled))


def combined(parts: Sequence[Ints]) -> Ints:
    """One code for each combination of codes, or -1 where any of them is."""
    codes, *others = parts
    for part in others:
        pairs = pd.factorize(codes * (part.max(initial=0) + 1) + part)[0]
        codes = np.where((codes < 0) | (part < 0), -1, pairs)
    return codes
