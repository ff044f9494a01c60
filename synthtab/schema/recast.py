"""Dtypes that few operations take: periods go by their starts, Arrow's views by their bases."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from synthtab.core.cells import Bools, Ints
from synthtab.schema.zones import Moments

_BASES = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}


def needs_starts(dtype: Any) -> bool:
    """A month's own text, 2020-01, is a date already, but that of a week or quarter is not."""
    return isinstance(dtype, pd.PeriodDtype) and dtype.name != "period[M]"


def period_starts(periods: pd.arrays.PeriodArray) -> Moments:
    return periods.asfreq("us", how="start").asi8.view("M8[us]")


def nearest_periods(moments: Moments, dtype: pd.PeriodDtype) -> pd.arrays.PeriodArray:
    """The periods that start closest to the moments, so that rounding favours neither side."""
    micros = pd.arrays.PeriodArray(moments.view(np.int64), dtype=pd.PeriodDtype("us"))
    around = micros.asfreq(dtype.freq)
    after = pd.arrays.PeriodArray(around.asi8 + ~around.isna(), dtype=dtype)
    later = period_starts(after) - moments < moments - period_starts(around)
    return pd.arrays.PeriodArray(around.asi8 + later, dtype=dtype)


def view_base(dtype: Any) -> pd.ArrowDtype | None:
    """None for a dtype that is no view."""
    kind = _BASES.get(str(getattr(dtype, "pyarrow_dtype", "")))
    return None if kind is None else pd.ArrowDtype(kind)


def cast_view(column: pd.Series, dtype: pd.ArrowDtype) -> pd.Series:
    array = column.array.__arrow_array__().cast(dtype.pyarrow_dtype)
    return pd.Series(pd.arrays.ArrowExtensionArray(array))


def take(column: pd.Series, places: Ints) -> pd.Series:
    """The cells at these places, numbered from 0."""
    if base := view_base(column.dtype):
        return cast_view(take(cast_view(column, base), places), column.dtype)
    return column.take(places).reset_index(drop=True)


def filled(old: pd.Series, fresh: pd.Series, new: Bools, *, keeps_dtype: bool = True) -> pd.Series:
    """The old cells with fresh ones in the `new` places, in the old dtype if it can hold those."""
    if isinstance(old.dtype, pd.CategoricalDtype):
        old = old.cat.add_categories([v for v in fresh.unique() if v not in old.cat.categories])
    if keeps_dtype:
        with suppress(TypeError, ValueError):
            fresh = fresh.astype(old.dtype)
    both = pd.concat([part for part in (old[~new], fresh) if len(part)], ignore_index=True)
    return both.take(np.argsort(new, kind="stable").argsort()).set_axis(old.index)
