"""A regression's coefficients on the real rows, against those that the copies give together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from synthtab.core.cells import Floats, Ints
from synthtab.evaluation.grades import Estimate
from synthtab.evaluation.regression.design import Design, Factor
from synthtab.evaluation.regression.disclosure import may_show
from synthtab.evaluation.regression.fitting import Fit, fit, independent
from synthtab.evaluation.regression.formula import Formula
from synthtab.evaluation.regression.observations import Observations, Sources
from synthtab.evaluation.regression.results import Change, Coefficient, Regression
from synthtab.evaluation.study import whole_subjects

MOST_CELLS = 20_000_000  # in a design matrix
ROWS_PER_COEFFICIENT = 5


def compare_regression(formula: Formula, sources: Sources, min_count: int, seed: int) -> Regression:
    """With no copies, it only refuses what the real rows cannot fit."""
    design, rng = Design(formula, sources, min_count), np.random.default_rng(seed)
    known = design.read(sources.real.rows)
    people = np.hstack(list(sources.people.values()))
    is_logistic = isinstance(design.outcome, Factor)

    def prepared(table: Observations) -> tuple[Floats, Floats, Ints]:
        read = design.read(table.rows)
        rows = design.usable(read, known, people)
        rows = rows[whole_subjects(table.subjects[rows], MOST_CELLS // len(design.names), rng)]
        return design.matrix(read.iloc[rows]), read[0].to_numpy()[rows], rows

    matrix, outcome, rows = prepared(sources.real)
    kept = independent(matrix)[0] if len(rows) else np.ones(len(design.names), dtype=bool)
    subjects = len(pd.unique(sources.real.subjects[rows]))
    if len(rows) < ROWS_PER_COEFFICIENT * kept.sum() or subjects < min_count:
        formula.refuse(
            f"only {len(rows):,} real rows of {subjects:,} subjects have all its columns filled, "
            f"for {kept.sum()} coefficients. Leave out some terms."
        )
    real = fit(matrix[:, kept], outcome, sources.real.subjects[rows], is_logistic=is_logistic)
    if not (is_known := np.isfinite(real.coefficients)).any():
        formula.refuse("the outcome does not vary, or the terms spell it out. Choose others.")
    is_shown = may_show(matrix[:, kept], outcome, people[rows], min_count, is_logistic=is_logistic)
    if not (shown := np.flatnonzero(is_known & is_shown)).size:
        formula.refuse(
            "one or two subjects settle every coefficient, which would give their values away. "
            "Take the log of a column that has extreme values, or leave it out."
        )

    fits = []
    for copy in sources.copies:
        matrix, outcome, rows = prepared(copy)
        fits.append(fit(matrix[:, kept], outcome, copy.subjects[rows], is_logistic=is_logistic))
    errors, names = stdtrit(real.subjects - 1, 0.975), np.compress(kept, design.names)
    coefficients = (
        _compared(
            str(names[at]),
            _interval(real.coefficients[at], real.variances[at], errors),
            _combined(fits, at, real.rows, errors),
        )
        for at in shown.tolist()
    )
    factors = (one for one in design.readers.values() if one is not design.outcome)
    return Regression(
        formula=formula.text,
        model="logistic" if is_logistic else "linear",
        event=design.outcome.levels[1] if isinstance(design.outcome, Factor) else None,
        baselines=tuple((one.name, one.levels[0]) for one in factors if isinstance(one, Factor)),
        coefficients=tuple(coefficients),
        left_out=len(design.names) - len(shown),
        real_rows=real.rows,
        synthetic_rows=sum(each.rows for each in fits) // max(1, len(fits)),
        subjects=real.subjects if real.subjects < real.rows else None,
        replicates=len(fits),
    )


def _combined(fits: Sequence[Fit], at: int, real_rows: int, errors: float) -> Estimate | None:
    """By T = v̄ (k/n + 1/m) of Raab, Nowok and Dibben (2016), for m copies of k rows from one fit.

    However many rows are drawn, the n real ones keep their own share of the variance.
    """
    if not (fits := [each for each in fits if np.isfinite(each.coefficients[at])]):
        return None
    value, variance, rows = np.mean(
        [(f.coefficients[at], f.variances[at], f.rows) for f in fits], 0
    )
    return _interval(value, variance * (rows / real_rows + 1 / len(fits)), errors)


def _interval(value: float, variance: float, errors: float) -> Estimate:
    margin = float(errors * np.sqrt(variance))
    return Estimate(float(value), float(value - margin), float(value + margin))


def _compared(term: str, real: Estimate, made: Estimate | None) -> Coefficient:
    """The overlap is that of Karr and others (2006): the mean share that each has of the other."""
    if not made:
        return Coefficient(term, real, None, None, "absent")
    common = max(0.0, min(real.high, made.high) - max(real.low, made.low))
    overlap = sum(common / (each.high - each.low) / 2 for each in (real, made) if common)
    was, is_now = (each.low > 0 or each.high < 0 for each in (real, made))
    change: Change | None = None if common else "apart"
    if (was or is_now) and real.value * made.value < 0:
        change = "sign"
    elif was != is_now:
        change = "lost" if was else "gained"
    return Coefficient(term, real, made, overlap, change)
