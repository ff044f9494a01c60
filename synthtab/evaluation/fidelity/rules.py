"""Whether synthetic rows break a rule more often than real rows do."""

from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Rows, count_subjects
from synthtab.core.wording import joined
from synthtab.evaluation.fidelity.results import RuleResult
from synthtab.evaluation.grades import Estimate, Limits, Status
from synthtab.evaluation.intervals import difference, rate
from synthtab.evaluation.study import Sample, Study, value_codes
from synthtab.rules import Formula, Lookup, Rule
from synthtab.rules.distinct import Distinct
from synthtab.rules.lookup import Conditional
from synthtab.rules.order import Bound, Order

LIMITS = Limits(warn=0.005, fail=0.1)
STRICT = 0.05  # a lookup with fewer strays than this holds for unlisted keys too
STRAY_LIMIT = 0.1


def check_rule(study: Study, rule: Rule | Distinct) -> RuleResult:
    def broken(sample: Sample) -> Estimate:
        return rate(rule.broken(sample.rows), sample.clusters)

    real = broken(study.real)
    held = broken(study.holdout) if len(study.holdout) else None
    checkable = len(study.synthetic) and not study.absent.intersection(rule.columns)
    made = broken(study.synthetic) if checkable else None
    result = RuleResult(
        rule=_text(study, rule),
        columns=tuple(rule.columns),
        status=grade_breaks(real, made, held) if made else "untested",
        real=real.value,
        synthetic=made.value if made else None,
        holdout=held.value if held else None,
        broken_rows=round(made.value * len(study.synthetic)) if made else 0,
    )
    return with_reach(result, rule, study.real.rows, study.synthetic.rows if made else None)


def with_reach(
    result: RuleResult, rule: Rule | Distinct, real: Rows, synthetic: Rows | None
) -> RuleResult:
    """A lookup binds only common keys, and may allow several values, so all rows are asked too."""
    result = replace(result, covers=_covered(rule, real))
    if not isinstance(rule, Lookup):
        return result
    strays = rate(_strays(rule, real))
    result = replace(result, columns=rule.columns, real_strays=strays.value)
    if synthetic is None:
        return result
    made = rate(_strays(rule, synthetic))
    if strays.value < STRICT and difference(made, strays).low > STRAY_LIMIT:
        result = replace(result, status="fail" if result.status == "fail" else "warn")
    return replace(result, synthetic_strays=made.value)


def _covered(rule: Rule | Distinct, rows: Rows) -> float | None:
    """The share of rows in which the other cells narrow down one that could break the rule."""
    if not isinstance(rule, Lookup | Conditional | Formula | Order | Bound):
        return None
    column = rule.target or rule.columns[:2][-1]
    constraint = rule.constraint(column, rows)
    is_bounded = np.isfinite(constraint.low) | np.isfinite(constraint.high)
    covered = is_bounded & ~np.isnan(rows[column].numbers)
    for choice in constraint.choices:
        covered |= np.take(~choice.table.all(axis=1), choice.case)
    return float(covered.mean())


def _strays(rule: Lookup, rows: Rows) -> Bools:
    """The rows that have a key, but not the value that is commonest with it."""
    keys, values = (value_codes(term.read(rows)) for term in (rule.key, rule.value))
    pairs = pd.factorize(keys * (values.max() + 1) + values)[0]
    commonest = pd.Series(np.bincount(pairs)[pairs]).groupby(keys).transform("idxmax")
    return np.asarray((keys > 0) & (values != values[commonest]))


def grade_breaks(real: Estimate, made: Estimate, held: Estimate | None) -> Status:
    """A rule was found in the training rows, so fresh real rows may break it more often."""
    control = held if held and held.value > real.value else real
    return LIMITS.grade(difference(made, control).low)


def _text(study: Study, rule: Rule | Distinct) -> str:
    """The rule as it is written, unless that spells out a value which few real people hold."""
    for name in () if isinstance(rule, Lookup) else rule.columns:
        values = [value for value in rule.named(name) if value is not None]
        places = study.real.rows[name].find(values)
        holders = count_subjects(places, study.real.people, len(values) + 1)[:-1]
        if ((holders > 0) & (holders < study.threshold(name))).any():
            return f"on {joined(rule.columns)} (its values are too rare to show)"
    return str(rule)
