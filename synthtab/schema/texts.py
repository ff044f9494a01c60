"""Vectorised work on strings, in Arrow. Patterns are RE2's, where `\\d` is an ASCII digit."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from synthtab.core.cells import Bools, Floats, Ints

Texts: TypeAlias = pa.StringArray


def texts_of(strings: Iterable[str | None]) -> Texts:
    return pa.array(strings, pa.string())


def flags(truths: pa.BooleanArray) -> Bools:
    return _filled(truths, False)


def matches(texts: Texts, pattern: str) -> Bools:
    return flags(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def among(texts: Texts, words: Iterable[str]) -> Bools:
    return flags(pc.is_in(texts, texts_of(words)))


def extract(texts: Texts, pattern: str) -> dict[str, Texts]:
    """The pattern's named groups: null where a text does not match, "" for an unused group."""
    found = pc.extract_regex(texts, f"^(?:{pattern})$")
    return {field.name: part for field, part in zip(found.type, found.flatten(), strict=True)}


def lengths(texts: Texts) -> Ints:
    return _filled(pc.utf8_length(texts), 0).astype(np.int64)


def to_floats(texts: Texts) -> Floats:
    """Numerals without units or separators as floats, with NaN for null or ""."""
    numerals = pc.if_else(pc.equal(texts, ""), None, texts)
    return numerals.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def digits(numbers: NDArray[Any], width: int = 1) -> Texts:
    return pc.utf8_lpad(pa.array(numbers.astype(np.int64)).cast(pa.string()), width, "0")


def join(*parts: Texts | str) -> Texts:
    return pc.binary_join_element_wise(*parts, "")


def choose(condition: Bools, chosen: Texts | str | None, otherwise: Texts | str | None) -> Texts:
    return pc.if_else(pa.array(condition, pa.bool_()), chosen, otherwise)


def look_up(texts: Texts, meaning: Callable[[str], float]) -> Floats:
    """Call `meaning` once for each distinct text. Null gives NaN."""
    coded = texts.dictionary_encode()
    meanings = [*map(meaning, coded.dictionary.to_pylist()), np.nan]
    return np.array(meanings, dtype=float)[_filled(coded.indices, -1)]


def tally(texts: Texts, weights: NDArray[Any]) -> dict[str, int]:
    """The total weight of each text that has any, heaviest first."""
    coded = texts.dictionary_encode()
    totals = np.bincount(_filled(coded.indices, -1) + 1, weights, 1)[1:]
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    return dict(zip(coded.dictionary.take(order).to_pylist(), map(int, totals[order]), strict=True))


def commonest(texts: Texts, weights: NDArray[Any], default: str = "") -> str:
    return next(iter(tally(texts, weights)), default) if weights.any() else default


def _filled(array: pa.Array, null: int) -> NDArray[Any]:
    return (array.fill_null(null) if array.null_count else array).to_numpy(zero_copy_only=False)
