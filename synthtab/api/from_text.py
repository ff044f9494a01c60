"""The rows of a file of text, as a Python caller gets them: with plain numbers as numbers."""

import re

import numpy as np
import pandas as pd

from synthtab.schema import Column
from synthtab.schema.kinds.number import Number
from synthtab.schema.values import MISSING_WORDS

FROM_TEXT = "text"  # the container of a file whose cells have no types
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?"


def as_read(cells: pd.Series, column: Column | None) -> pd.Series:
    """As `pandas.read_csv` gives them, but a code keeps its zeros, and "NA" may be a label."""
    if not pd.api.types.is_string_dtype(cells):
        return cells
    filled = cells.mask(cells.isin(("", *MISSING_WORDS)))
    is_known = filled.notna().any() or (column and column.natural_dtype in ("Int64", "float64"))
    is_plain = is_known and filled.dropna().str.fullmatch(_PLAIN_NUMBER).all()
    if is_plain and not (column and _may_hold_text(column)):
        return pd.to_numeric(filled.astype(object).where(filled.notna()))
    return cells.mask(cells == "")


def _may_hold_text(column: Column) -> bool:
    """Then a batch that happens to have only plain numbers must be text too, like the others."""
    if column.natural_dtype == "string":
        return column.kind != "boolean"
    if not isinstance(column.format, Number):
        return False
    spelled = column.format.spell(np.array([7.0, 123456.0 if column.kind == "integer" else 1234.5]))
    return not all(re.fullmatch(_PLAIN_NUMBER, text) for text in spelled.to_pylist())
