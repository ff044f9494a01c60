"""A pandas period as the time at which it starts, and back."""

from typing import Any

import numpy as np
import pandas as pd

from synthtab.schema.zones import Moments


def needs_starts(dtype: Any) -> bool:
    """A month's own text, 2020-01, is a date already, but that of a week or quarter is not."""
    return isinstance(dtype, pd.PeriodDtype) and dtype.name != "period[M]"


def starts(periods: pd.arrays.PeriodArray) -> Moments:
    return periods.asfreq("us", how="start").asi8.view("M8[us]")


def nearest(moments: Moments, dtype: pd.PeriodDtype) -> pd.arrays.PeriodArray:
    """The periods that start closest to the moments, so that rounding favours neither side."""
    micros = pd.arrays.PeriodArray(moments.view(np.int64), dtype=pd.PeriodDtype("us"))
    around = micros.asfreq(dtype.freq)
    after = pd.arrays.PeriodArray(around.asi8 + ~around.isna(), dtype=dtype)
    later = starts(after) - moments < moments - starts(around)
    return pd.arrays.PeriodArray(around.asi8 + later, dtype=dtype)
