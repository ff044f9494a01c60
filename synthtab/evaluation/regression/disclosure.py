"""Which coefficients may be shown."""

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Floats, Ints, ways_of
from synthtab.evaluation.aggregates.disclosure import is_safe

DOMINANT = (0.75, 0.95)  # the shares of a coefficient's variance that one person may make, and two


def may_show(
    matrix: Floats, outcome: Floats, people: Ints, min_count: int, *, is_logistic: bool
) -> Bools:
    """Enough people differ from the rest in its column, and no one or two of them settle it."""
    shown = np.array([is_safe(each - np.median(each), people, min_count) for each in matrix.T])
    if is_logistic:
        return shown
    matrix = matrix / np.abs(matrix).max(axis=0)
    residuals = outcome - matrix @ np.linalg.lstsq(matrix, outcome)[0]
    # It is an extreme outcome that shows through, so each term counts by its sign alone.
    is_flag = np.isin(matrix, (0, 1)).all(axis=0)
    signs = np.where(is_flag, matrix, np.sign(matrix - np.median(matrix, axis=0)))
    weights = signs @ np.linalg.pinv(signs.T @ signs, hermitian=True)
    pulls = pd.DataFrame(weights * residuals[:, None])
    for way in ways_of(people):
        parts = np.sort(np.square(pulls.groupby(way).sum().to_numpy()), axis=0)[::-1]
        shown &= (parts[:2].cumsum(axis=0) <= np.outer(DOMINANT, parts.sum(axis=0))).all(axis=0)
    return shown
