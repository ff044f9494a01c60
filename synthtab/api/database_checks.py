"""Checking the tables and the scale that a caller gives."""

import math
from collections.abc import Mapping
from numbers import Real

import pandas as pd

from synthtab.core.errors import SynthtabError
from synthtab.schema.profile import check_frame


def checked_frames(tables: object, role: str) -> dict[str, pd.DataFrame]:
    """With any named index as columns, since it may hold a key."""
    if not isinstance(tables, Mapping):
        raise SynthtabError(
            f"{role} must be a dict of DataFrames, by the names of the tables, but its type is "
            f"{type(tables).__name__}."
        )
    for name, frame in tables.items():
        if not isinstance(name, str):
            raise SynthtabError(f"{role} has a table whose name, {name!r}, is no text. Rename it.")
        check_frame(frame, f"{role}'s table {name!r}")
    return {name: f.reset_index() if index_names(f) else f for name, f in tables.items()}


def index_names(frame: pd.DataFrame) -> list[str]:
    names = list(frame.index.names)
    is_data = all(isinstance(name, str) and name not in frame.columns for name in names)
    return names if is_data and frame.columns.nlevels == 1 else []


def check_scale(scale: float) -> None:
    if not (isinstance(scale, Real) and 0 < scale < math.inf):
        raise SynthtabError(f"The scale must be a number above 0, such as 0.1, but is {scale!r}.")
