"""One fit by statsmodels, with errors that allow for the rows of one subject."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Floats, Ints
from synthtab.core.errors import SynthtabError

ALIASED = 1e-7
SEPARATED = 30  # a standard error, in log odds for each deviation of its column


@dataclass(frozen=True)
class Fit:
    """NaN stands for a coefficient that these rows cannot give."""

    coefficients: Floats
    variances: Floats
    rows: int
    subjects: int


def check_statsmodels() -> None:
    try:
        import statsmodels  # noqa: F401
    except ImportError:
        raise SynthtabError(
            "A regression needs statsmodels. Run: pip install 'synthtab[regression]'"
        ) from None


def independent(matrix: Floats) -> tuple[Bools, Bools]:
    """The columns that earlier ones do not spell out, and those of them that spell out none."""
    lengths = np.linalg.norm(matrix, axis=0)
    reduced = np.asarray(np.linalg.qr(matrix / np.where(lengths > 0, lengths, 1), mode="r"))
    kept, involved = np.zeros((2, len(lengths)), dtype=bool)
    for place, column in enumerate(reduced.T):
        weights = np.linalg.lstsq(reduced[:, kept], column)[0]
        if np.linalg.norm(column - reduced[:, kept] @ weights) > ALIASED:
            kept[place] = True
        else:
            involved[kept] |= np.abs(weights) > np.sqrt(ALIASED)
    return kept, kept & ~involved


def fit(matrix: Floats, outcome: Floats, subjects: Ints, *, is_logistic: bool) -> Fit:
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import OLS

    clusters, distinct = pd.factorize(subjects)
    coefficients, variances = np.full((2, matrix.shape[1]), np.nan)
    if len(matrix) <= matrix.shape[1] or len(distinct) < 2 or not np.ptp(outcome):
        return Fit(coefficients, variances, len(matrix), len(distinct))
    kept, is_known = independent(matrix)
    scales = np.abs(matrix[:, kept]).max(axis=0)
    scaled = matrix[:, kept] / scales
    with warnings.catch_warnings(action="ignore"):  # of separation, which is dealt with below
        model = GLM(outcome, scaled, Binomial()) if is_logistic else OLS(outcome, scaled)
        result = model.fit(cov_type="cluster", cov_kwds={"groups": clusters})
        coefficients[kept], variances[kept] = result.params / scales, (result.bse / scales) ** 2
        if is_logistic:
            # Where a level has one outcome only, the robust error is tiny and the plain one huge.
            plain = np.sqrt(np.diag(result.normalized_cov_params))
            is_separated = ~(plain * scaled.std(axis=0) < SEPARATED)
            is_separated[0] = is_separated.any() and not plain[0] < SEPARATED
            is_known[kept] &= ~is_separated
    is_known &= variances > 0
    known = (np.where(is_known, each, np.nan) for each in (coefficients, variances))
    return Fit(next(known), next(known), len(matrix), len(distinct))
