"""Checking the tables and the scale that a caller gives."""

import math
from numbers import Real

import pandas as pd

from synthtab.api.frames import tables_of
from synthtab.core.errors import SynthtabError


def checked_frames(tables: object, role: str) -> dict[str, pd.DataFrame]:
    """With any named index as columns, since it may hold a key."""
    return {name: table.frame for name, table in tables_of(tables, role).items()}


def check_scale(scale: float) -> None:
    if not (isinstance(scale, Real) and 0 < scale < math.inf):
        raise SynthtabError(f"The scale must be a number above 0, such as 0.1, but is {scale!r}.")
