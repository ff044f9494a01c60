"""Arrow's view types. Few operations take them, so work is done in the plain type beside each."""

from typing import Any

import pandas as pd
import pyarrow as pa

_PLAIN = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}


def plain_dtype(dtype: Any) -> pd.ArrowDtype | None:
    """None for a dtype that is no view."""
    kind = _PLAIN.get(str(getattr(dtype, "pyarrow_dtype", "")))
    return None if kind is None else pd.ArrowDtype(kind)


def recast(column: pd.Series, dtype: pd.ArrowDtype) -> pd.Series:
    array = column.array.__arrow_array__().cast(dtype.pyarrow_dtype)
    return pd.Series(pd.arrays.ArrowExtensionArray(array))
