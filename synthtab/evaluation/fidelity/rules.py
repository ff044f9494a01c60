"""Whether synthetic rows break a rule more often than real rows do."""

from synthtab.core.cells import count_subjects
from synthtab.core.wording import joined
from synthtab.evaluation.intervals import difference, rate
from synthtab.evaluation.results import Estimate, Limits, RuleResult, Status
from synthtab.evaluation.study import Sample, Study
from synthtab.rules import Lookup, Rule

LIMITS = Limits(warn=0.005, fail=0.1)


def check_rule(study: Study, rule: Rule) -> RuleResult:
    def broken(sample: Sample) -> Estimate:
        return rate(rule.broken(sample.rows), sample.clusters)

    real = broken(study.real)
    held = broken(study.holdout) if len(study.holdout) else None
    checkable = len(study.synthetic) and not study.absent.intersection(rule.columns)
    made = broken(study.synthetic) if checkable else None
    return RuleResult(
        rule=_text(study, rule),
        columns=tuple(rule.columns),
        status=grade_breaks(real, made, held) if made else "untested",
        real=real.value,
        synthetic=made.value if made else None,
        holdout=held.value if held else None,
        broken_rows=round(made.value * len(study.synthetic)) if made else 0,
    )


def grade_breaks(real: Estimate, made: Estimate, held: Estimate | None) -> Status:
    """A rule was found in the training rows, so fresh real rows may break it more often."""
    control = held if held and held.value > real.value else real
    return LIMITS.grade(difference(made, control).low)


def _text(study: Study, rule: Rule) -> str:
    """The rule as it is written, unless that spells out a value which few real people hold."""
    for name in () if isinstance(rule, Lookup) else rule.columns:
        values = [value for value in rule.named(name) if value is not None]
        places = study.real.rows[name].find(values)
        holders = count_subjects(places, study.real.people, len(values) + 1)[:-1]
        if ((holders > 0) & (holders < study.threshold(name))).any():
            return f"on {joined(rule.columns)} (its values are too rare to show)"
    return str(rule)
