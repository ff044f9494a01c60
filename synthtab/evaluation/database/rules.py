"""Rules within and across tables, and how often each is broken."""

import pandas as pd

from synthtab.database.stages import CheckedRule, checked_rules
from synthtab.database.ties import AnyTie
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.results import TableRule
from synthtab.evaluation.fidelity.results import RuleResult
from synthtab.evaluation.fidelity.rules import grade_breaks, with_reach
from synthtab.evaluation.intervals import wilson


def check_rules(databases: Databases) -> tuple[TableRule, ...]:
    """Most broken first."""
    found = (checked_rules(databases.profile, side.linked) for side in databases.sides)
    rules = [_checked(databases, *sides) for sides in zip(*found, strict=True)]
    return tuple(sorted(rules, key=lambda rule: -(rule.result.synthetic or 0)))


def _checked(
    databases: Databases, real: CheckedRule, made: CheckedRule, held: CheckedRule
) -> TableRule:
    result = _graded(databases, real.table, str(real.rule), real.broken, made.broken, held.broken)
    if not isinstance(real.rule, AnyTie) and len(databases.studies[real.table].real):
        synthetic = None if result.synthetic is None else made.cells
        result = with_reach(result, real.rule, real.cells, synthetic)
    return TableRule(real.table, result)


def _graded(
    databases: Databases, table: str, text: str, real: float, made: float, held: float
) -> RuleResult:
    """The rows of one subject may break a rule together, and so count as one."""
    study = databases.studies[table]
    sizes = [len(pd.unique(sample.subjects)) for sample in (study.synthetic, study.holdout)]
    synthetic, holdout = (
        wilson(s, n) if n else None for s, n in zip((made, held), sizes, strict=True)
    )
    is_checkable = synthetic and len(study.real) and not study.absent
    return RuleResult(
        rule=text,
        columns=(),
        status=grade_breaks(wilson(real, len(study.real)), synthetic, holdout)
        if synthetic and is_checkable
        else "untested",
        real=real,
        synthetic=made if is_checkable else None,
        holdout=held if holdout else None,
        broken_rows=round(made * len(study.synthetic)) if is_checkable else 0,
    )
