"""A column of any dtype as its distinct values in text, so that work is done once for each."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Bools, Ints, count_subjects
from synthtab.schema import recast, scalars, zones
from synthtab.schema.clocks import MICRO_DAY, Clock
from synthtab.schema.texts import Texts, among, choose, digits, flags, join, lengths, texts_of

_MISSING = ("na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "unknown", "(blank)")
MISSING_WORDS = (
    *(case(word) for word in _MISSING for case in (str.lower, str.upper, str.title)),
    *("NaN", "NaT", "<NA>", "#N/A", "#NULL!", "(null)", "\\N", "?", "-", "--", "—", "–", ".", ".."),
)
_ALSO_NAMES = ("na", "nan", "nil", "null")
_TOO_COMMON = 0.2  # of the rows, for a name


@dataclass(frozen=True, eq=False)
class Values:
    """A dictionary-encoded column. Every array but `codes` has one entry per distinct value."""

    codes: Ints  # for each row, its value's position; -1 for a null
    raw: Texts  # each value's own text or, if it is typed, its canonical spelling
    typed: Bools  # which values came as something other than text
    zone: str | None = None  # the time zone of a zoned dtype
    apart: bool = False  # if so, no value's reading may depend on the others
    are_names: bool = False  # if so, `Nil` and `Null` are people

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        if isinstance(column.dtype, pd.CategoricalDtype):
            inner = cls.of(pd.Series(column.cat.categories))
            return replace(inner, codes=np.append(inner.codes, -1)[column.cat.codes])
        if isinstance(column.dtype, pd.SparseDtype):
            return cls.of(pd.Series(np.asarray(column)))  # to_dense turns a blank into an integer
        if recast.needs_starts(column.dtype):
            return cls.of(pd.Series(recast.period_starts(column.array)))
        if base := recast.view_base(column.dtype):
            return cls.of(recast.cast_view(column, base))
        array = _to_arrow(column)
        if array is None:
            return cls._of_objects(column)
        coded = array.dictionary_encode()
        codes = coded.indices.fill_null(-1).to_numpy().astype(np.int64)
        typed = np.full(len(coded.dictionary), array.type != pa.string())
        zone = getattr(array.type, "tz", None)
        return cls(codes, _canonical_texts(coded.dictionary), typed, zone)

    @classmethod
    def _of_objects(cls, column: pd.Series) -> Self:
        present = column.notna().to_numpy()
        cells = column[present].tolist()
        coded = texts_of([scalars.to_text(cell) for cell in cells]).dictionary_encode()
        codes = np.full(len(column), -1)
        codes[present] = coded.indices.to_numpy()
        typed = np.zeros(len(coded.dictionary), dtype=bool)
        typed[codes[present][[not isinstance(cell, str) for cell in cells]]] = True
        return cls(codes, coded.dictionary, typed)

    def __len__(self) -> int:
        return len(self.raw)

    @cached_property
    def texts(self) -> Texts:
        return pc.utf8_trim_whitespace(self.raw)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self) + 1)[1:]

    @cached_property
    def empty(self) -> Bools:
        return lengths(self.texts) == 0

    @cached_property
    def missing(self) -> Bools:
        """Which values are empty, or a word for a missing value."""
        return self.empty | (among(self.texts, MISSING_WORDS) & ~self.namelike)

    @cached_property
    def namelike(self) -> Bools:
        """Which words for a missing value are spelled as the column's names, and are as rare."""
        if not self.are_names:
            return np.full(len(self), False)
        cases = (str.upper, pc.utf8_is_upper), (str.lower, pc.utf8_is_lower)
        usual = [case for case, test in cases if flags(test(self.texts)).sum() > len(self) / 2]
        words = (case(word) for word in _ALSO_NAMES for case in (str.title, *usual))
        return among(self.texts, words) & (self.counts < _TOO_COMMON * len(self.codes))

    @cached_property
    def filled(self) -> Ints:
        """Like `counts`, with 0 for the missing values."""
        return self.counts * ~self.missing

    def sample(self, rows: int) -> "Values":
        """About so many rows that are not missing, from all along the column."""
        codes = self.codes[self.per_row(~self.missing, False)]
        kept, codes = np.unique(codes[:: len(codes) // rows + 1], return_inverse=True)
        return Values(codes, self.raw.take(kept), self.typed[kept], self.zone)

    def without(self, unwanted: Bools, label: str | None = None) -> "Values":
        """With one label, or else a null, in place of these values."""
        coded = choose(unwanted, label, self.raw).dictionary_encode()
        places = coded.indices.fill_null(-1).to_numpy().astype(np.int64)
        typed = np.full(len(coded.dictionary), False)
        typed[places[~unwanted]] = self.typed[~unwanted]
        return replace(self, codes=self.per_row(places, -1), raw=coded.dictionary, typed=typed)

    def per_row(self, each: np.ndarray[Any, Any], null: Any) -> np.ndarray[Any, Any]:
        return np.append(each, null)[self.codes]

    def stripped(self) -> pd.Series:
        """Each row's text, with "" for a missing value."""
        texts = choose(self.missing, "", self.texts).to_numpy(zero_copy_only=False)
        return pd.Series(self.per_row(texts, ""), dtype=str)

    def blank(self, among: Bools | None = None) -> str | None:
        """The commonest spelling of a missing value, or None if that is a null."""
        counts = self.counts * (self.missing if among is None else among)
        if counts.max(initial=0) <= np.count_nonzero(self.codes < 0):
            return None if self.typed.any() or (self.codes < 0).any() else ""
        return str(self.raw[counts.argmax()].as_py())


@dataclass(frozen=True, eq=False)
class RarityThreshold:
    """Each row's subjects, and how many of them must share a value for it to be stored."""

    subjects: Ints
    min_count: int

    def is_common(self, values: Values, groups: Ints | None = None) -> Bools:
        """Whether enough subjects hold each value, or each value's group."""
        groups = np.arange(len(values)) if groups is None else groups
        held = count_subjects(values.per_row(groups, -1), self.subjects, len(values) + 1)
        return (groups >= 0) & (held[groups] >= self.min_count)

    def blank(self, values: Values) -> str | None:
        """The commonest spelling of a missing value that may be stored."""
        words = values.missing & ~values.empty
        stored = values.empty | (words & self.is_common(values)) if words.any() else None
        return values.blank(stored)


def _to_arrow(column: pd.Series) -> pa.Array | None:
    """The column in a type that `_canonical_texts` spells, if it has one."""
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        return None
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, UnicodeError, TypeError):
        return None
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    kind, types = array.type, pa.types
    if types.is_string(kind) or types.is_large_string(kind):
        return array.cast(pa.string())
    if types.is_float32(kind) or types.is_float64(kind):
        return pc.if_else(pc.is_nan(array), None, array)
    fast = (types.is_integer, types.is_boolean, types.is_timestamp, types.is_duration)
    return array if any(test(kind) for test in fast) else None


def _canonical_texts(array: pa.Array) -> Texts:
    if pa.types.is_boolean(array.type):
        return pc.if_else(array, "True", "False")
    if pa.types.is_floating(array.type):
        return _float_texts(array.cast(pa.string()))
    if pa.types.is_timestamp(array.type):
        return _timestamp_texts(array.to_numpy(zero_copy_only=False), array.type.tz)
    if pa.types.is_duration(array.type):
        spans = array.to_numpy(zero_copy_only=False).astype("m8[us]")
        days, rest = np.divmod(spans.astype(np.int64), MICRO_DAY)
        return join(digits(days), choose(days < 0, " days +", " days "), Clock().spell(rest))
    return array.cast(pa.string())


def _float_texts(shortest: Texts) -> Texts:
    """Whole floats as integers: pandas turns keys and codes into floats when one is blank."""
    numbers = shortest.cast(pa.float64()).to_numpy()
    whole = (np.abs(numbers) < 2.0**63) & (numbers == np.floor(numbers))
    return choose(whole, digits(np.where(whole, numbers, 0)), shortest) if whole.any() else shortest


def _timestamp_texts(moments: zones.Moments, zone: str | None) -> Texts:
    if np.datetime_data(moments.dtype)[0] == "ns":  # numpy's own cast overflows at the earliest
        moments = (moments.astype(np.int64) // 1000).astype("M8[us]")
    moments = moments.astype("M8[us]")
    if zone is None:
        texts = pa.array(moments).cast(pa.string())
        return pc.replace_substring_regex(texts, r"( 00:00:00)?\.000000$", "")
    offsets = zones.offsets_at(moments, zone)
    walls = pa.array(zones.shift(moments, offsets)).cast(pa.string())
    return join(pc.replace_substring(walls, ".000000", ""), zones.spell_offsets(offsets))
