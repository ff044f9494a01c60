"""A column in the SQL type that synthtab read it as. The real cells settle it for both sides."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

from synthtab.core.cells import DAY, Floats
from synthtab.schema import Column
from synthtab.schema.kinds.hhmm import Hhmm
from synthtab.schema.values import Values

WHOLE = r"0|-?[1-9]\d{0,17}"
DECIMAL = r"-?(?:0|[1-9]\d*)(?:\.\d+)?"
Conversion = Callable[[pd.Series], pa.Array]


def conversion(column: Column | None, real: pd.Series) -> Conversion:
    """A cell that is not of its column's type becomes NULL."""
    if column and isinstance(column.format, Hhmm):
        column = None  # a query compares it with 930, not with a time
    if column and column.measure not in (None, "category"):
        return _of_numbers(column, real)

    def texts(cells: pd.Series) -> pd.Series:
        values = Values.of(cells)
        found = pd.Series(column.parse(values).labels) if column and column.measure else None
        found = values.stripped() if found is None else found.astype(object)
        return found.astype("string").replace("", None).reset_index(drop=True)

    known = texts(real).dropna().drop_duplicates()
    if len(known) and known.str.lower().isin(["true", "false"]).all():
        truth = {"true": True, "false": False}
        return lambda cells: pa.array(texts(cells).str.lower().map(truth), pa.bool_())
    for pattern, kind in ((WHOLE, pa.int64()), (DECIMAL, pa.float64())):
        if len(known) and known.str.fullmatch(pattern).all() and known.str.len().max() < 19:
            return lambda cells: _cast(texts(cells), pattern, kind)
    return lambda cells: pa.array(texts(cells), pa.string())


def _cast(texts: pd.Series, pattern: str, kind: pa.DataType) -> pa.Array:
    return pa.array(texts.where(texts.str.fullmatch(pattern, na=False)), pa.string()).cast(kind)


def _of_numbers(column: Column, real: pd.Series) -> Conversion:
    def read(cells: pd.Series) -> Floats:
        """A sentinel such as 999 stays the number that the user knows."""
        values = Values.of(cells)
        numbers = values.per_row(column.format.read_any(values), np.nan)
        return np.where(column.parse(values).blank, np.nan, numbers)

    known = np.nan_to_num(read(real))
    if column.measure == "number":
        return lambda cells: _whole(read(cells)) if _are_whole(known) else _array(read(cells))
    kind = pa.timestamp("us")
    if column.measure == "seconds":
        kind = pa.duration("us") if column.kind == "duration" else pa.time64("us")
    elif _are_whole(known / DAY):
        return lambda cells: _array(np.floor(read(cells) / DAY)).cast(pa.int32()).cast(pa.date32())
    return lambda cells: _whole(np.round(read(cells) * 1e6)).cast(kind)


def _are_whole(numbers: Floats) -> bool:
    return bool(
        ((numbers == np.round(numbers)) & (np.abs(numbers) < 2**63) | np.isnan(numbers)).all()
    )


def _whole(numbers: Floats) -> pa.Array:
    return _array(numbers).cast(pa.int64(), safe=False) if _are_whole(numbers) else _array(numbers)


def _array(numbers: Floats) -> pa.Array:
    return pa.array(numbers, mask=np.isnan(numbers))
