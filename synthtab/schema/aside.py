"""How many rows a holdout takes, and which it takes in a private fit."""

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools
from synthtab.schema.headers import named_columns
from synthtab.schema.values import Values

MOST_ROWS = 5000
ENOUGH_SUBJECTS = 500  # for which `MOST_ROWS` gives way, since histories are judged whole


def rows_to_hold(rows: int, subjects: int, share: float, *, is_capped: bool) -> int:
    most = max(MOST_ROWS, ENOUGH_SUBJECTS * rows / subjects) if is_capped else rows
    return round(min(share * rows, most))


def hashed_holdout(frame: pd.DataFrame, subject: str | None, share: float, seed: int) -> Bools:
    """Which rows are held out. A hash of a unit's own cells decides, so no unit affects another."""
    # Each cell is spelled alone. pandas would give all times the precision of the finest one.
    own = [owners_of(frame, subject)] if subject else map(texts_of, named_columns(frame).values())
    hashes = pd.util.hash_pandas_object(pd.concat(own, axis=1, ignore_index=True), index=False)
    repeat = 0 if subject else hashes.groupby(hashes).cumcount()  # equal rows are independent
    salted = pd.DataFrame({"hash": hashes, "repeat": repeat, "seed": str(seed)})
    aside: Bools = pd.util.hash_pandas_object(salted, index=False).to_numpy() / 2.0**64 < share
    return aside


def owners_of(frame: pd.DataFrame, subject: str | None) -> pd.Series:
    if subject is None:
        return pd.Series(np.arange(len(frame)))
    texts = texts_of(named_columns(frame)[subject])
    return texts.mask(texts == "")


def texts_of(cells: pd.Series) -> pd.Series:
    return Values.of(cells).stripped()
