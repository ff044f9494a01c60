"""Sets of keys that grow block by block, in eight bytes for each key."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from synthtab.core.cells import Bools
from synthtab.database.conforming.values import REAL, TEXT, WHOLE, Array, blanks

Marks = NDArray[np.uint64]


def marks_of(parts: Iterable[Array]) -> tuple[Marks, Bools]:
    """A hash of each row's values, and whether any of them is null."""
    parts = list(parts)
    marks = reduce(lambda a, b: pd.util.hash_array(a) + b, map(_hashes, parts))
    return marks, np.any([blanks(part) for part in parts], axis=0)


def _hashes(values: Array) -> Marks:
    if values.type in (TEXT, pa.null()):
        plain = values.cast(TEXT).fill_null("").to_numpy(zero_copy_only=False)
    elif values.type == REAL:
        plain = values.fill_null(0).to_numpy() + 0.0  # which -0.0 equals
    else:
        numbers = values.view(pa.int32()) if values.type == pa.date32() else values
        plain = numbers.cast(WHOLE).fill_null(0).to_numpy()
    return np.where(blanks(values), 1, pd.util.hash_array(plain, categorize=False))


def caseless(texts: Array, *, accents: bool) -> Array:
    """As a collation compares them that ignores case, and perhaps accents."""
    if accents and not pc.all(pc.string_is_ascii(texts)).as_py():
        bare = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), r"\p{Mn}", "")
        texts = pc.replace_substring(bare, "ß", "s")
    return pc.utf8_lower(texts)


class MarkSet:
    """Sorted runs, each less than half as long as the one before."""

    def __init__(self, marks: Marks | None = None) -> None:
        self._runs = [] if marks is None else [np.sort(marks)]

    def add(self, marks: Marks) -> None:
        while self._runs and len(self._runs[-1]) <= 2 * len(marks):
            marks = np.concatenate([self._runs.pop(), marks])
        self._runs.append(np.sort(marks))

    def has(self, marks: Marks) -> Bools:
        found = np.zeros(len(marks), bool)
        if runs := [run for run in self._runs if len(run)]:
            order = np.argsort(marks)  # the search is far quicker in order
            wanted = marks[order]
            for run in runs:
                found[order] |= run.take(run.searchsorted(wanted), mode="clip") == wanted
        return found
