"""Rules within and across tables, and how often each is broken."""

import pandas as pd

from synthtab.database.stages import broken_rules
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.results import TableRule
from synthtab.evaluation.fidelity.rules import grade_breaks
from synthtab.evaluation.intervals import wilson
from synthtab.evaluation.results import RuleResult


def check_rules(databases: Databases) -> tuple[TableRule, ...]:
    """Most broken first."""
    found = (broken_rules(databases.profile, side.linked) for side in databases.sides)
    rules = [
        _graded(databases, table, text, real, made, held)
        for (table, text, real), (*_, made), (*_, held) in zip(*found, strict=True)
    ]
    return tuple(sorted(rules, key=lambda rule: -(rule.result.synthetic or 0)))


def _graded(
    databases: Databases, table: str, text: str, real: float, made: float, held: float
) -> TableRule:
    """The rows of one subject may break a rule together, and so count as one."""
    study = databases.studies[table]
    sizes = [len(pd.unique(sample.subjects)) for sample in (study.synthetic, study.holdout)]
    synthetic, holdout = (
        wilson(s, n) if n else None for s, n in zip((made, held), sizes, strict=True)
    )
    is_checkable = synthetic and len(study.real) and not study.absent
    result = RuleResult(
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
    return TableRule(table, result)
