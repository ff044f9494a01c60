"""Rules that name a previous cell, a place or a count."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from synthtab.evaluation.fidelity.results import RuleResult
from synthtab.evaluation.fidelity.rules import check_rule
from synthtab.evaluation.relational.histories import Histories
from synthtab.evaluation.study import Study
from synthtab.relational import with_context
from synthtab.rules import Rule


def check_history_rules(histories: Histories, rules: Sequence[Rule]) -> tuple[RuleResult, ...]:
    """A rule is left out if the synthetic table lacks one of its columns."""
    if not rules:
        return ()
    given = {name: histories.sample.rows[name] for name in histories.reference.shared}
    told = with_context(histories.hierarchy, histories.nesting, given)
    rules = [rule for rule in rules if told.keys() >= set(rule.columns)]
    named = {name: told[name] for rule in rules for name in rule.columns}
    sample = replace(histories.sample, rows=named)
    real, made, held = (sample[histories.side == side] for side in range(3))
    study = replace(histories.reference, real=real, synthetic=made, holdout=held)
    counts = {level.count for level in histories.hierarchy.levels}
    return tuple(
        check_rule(_but_one(study, rule) if counts.intersection(rule.columns) else study, rule)
        for rule in rules
    )


def _but_one(study: Study, rule: Rule) -> Study:
    """Without a subject that alone breaks the rule. It may have been cut short to end the table."""
    made = study.synthetic
    breakers = np.unique(made.subjects[rule.broken(made.rows)])
    is_alone = len(breakers) == 1 and (made.subjects != breakers[0]).any()
    return replace(study, synthetic=made[made.subjects != breakers[0]]) if is_alone else study
