"""How a DataFrame held a column, and how to put values back that way."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from synthtab.core.records import stored
from synthtab.schema import dtypes, recast, scalars
from synthtab.schema.texts import Texts, texts_of
from synthtab.schema.values import RarityThreshold, Values

_NULLS = {"None": None, "nan": np.nan, "<NA>": pd.NA, "NaT": pd.NaT}


@stored("Storage")
class Storage:
    dtype: str = "object"  # of the categories, if there are any
    types: tuple[str, ...] = ()  # of the cells that are not text
    null: str = "None"  # what an object column has for a blank
    categories: tuple[str, ...] | None = None  # only the common ones
    ordered: bool = False

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        if isinstance(column.dtype, pd.CategoricalDtype):
            inner = cls.of(pd.Series(column.cat.categories))
            return replace(inner, categories=(), ordered=bool(column.cat.ordered))
        if base := recast.view_base(column.dtype):
            based = cls.of(recast.cast_view(column, base))
            return replace(based, dtype=dtypes.name_of(column.dtype))
        present = column.notna().to_numpy()
        # Only an object column can hold more than one type.
        cells = column.iloc[np.flatnonzero(present)[: None if column.dtype == object else 1]]
        names = {scalars.type_name(kind) for kind in set(map(type, cells.tolist()))}
        null = str(column.iloc[int(present.argmin())]) if not present.all() else "None"
        types = tuple(name for name in (*scalars.TYPES, "other") if name in names)
        return cls(dtypes.name_of(column.dtype), types, null if null in _NULLS else "nan")

    @property
    def is_text(self) -> bool:
        return not self.types

    @property
    def is_numeric(self) -> bool:
        return bool(self.types) and set(self.types) <= {"int", "float", "decimal"}

    def with_common(self, values: Values, rarity: RarityThreshold) -> Self:
        if self.categories is None:
            return self
        common = values.raw.filter(rarity.is_common(values))
        return replace(self, categories=tuple(common.to_pylist()))

    def to_series(self, texts: Texts) -> pd.Series:
        """A column from the canonical spelling of its values, with null for a blank."""
        dtype = dtypes.by_name(self.dtype)
        if self.categories is not None:
            return self._categorical(texts, self.categories)
        if isinstance(dtype, pd.SparseDtype):
            if texts.null_count and dtype.kind in "iub":  # which have no blank of their own
                dtype = pd.SparseDtype(object if dtype.kind == "b" else float, dtype.fill_value)
            return replace(self, dtype=str(dtype.subtype)).to_series(texts).astype(dtype)
        if base := recast.view_base(dtype):
            based = replace(self, dtype=dtypes.name_of(base))
            return recast.cast_view(based.to_series(texts), dtype)
        texts = dtypes.clip(texts, dtype)
        column = dtypes.cast(texts, dtype)
        return self._from_objects(texts, dtype) if column is None else column

    def _categorical(self, texts: Texts, common: tuple[str, ...]) -> pd.Series:
        inner = replace(self, categories=None)
        coded = pa.concat_arrays([texts_of(common), texts]).dictionary_encode()
        merged, categories = pd.factorize(inner.to_series(coded.dictionary))
        codes = np.append(merged, -1)[coded.indices.fill_null(-1).to_numpy()[len(common) :]]
        return pd.Series(pd.Categorical.from_codes(codes, categories, self.ordered))

    def _from_objects(self, texts: Texts, dtype: Any) -> pd.Series:
        coded = texts.dictionary_encode()
        cells = coded.dictionary.to_pylist()
        if self.types:
            cells = [scalars.from_text(text, self.types) for text in cells]
        if texts.null_count:  # only then, because an interval of integers has no blank
            cells.append(_NULLS[self.null] if dtype == np.dtype(object) else None)
        codes = coded.indices.fill_null(len(cells) - 1).to_numpy()
        if isinstance(dtype, pd.ArrowDtype):
            array = pa.array(cells, dtype.pyarrow_dtype).take(codes)
            return pd.Series(pd.arrays.ArrowExtensionArray(array))
        objects = np.fromiter(cells, dtype=object)
        return recast.take(pd.Series(objects, dtype=object).astype(dtype), codes)
