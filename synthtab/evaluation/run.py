"""From the three tables to an `Evaluation`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.wording import listed
from synthtab.evaluation.aggregates.run import compare_aggregates
from synthtab.evaluation.encoding import RowSpace
from synthtab.evaluation.fidelity.columns import compare_columns
from synthtab.evaluation.fidelity.detection import detect
from synthtab.evaluation.fidelity.mmd import compare_mmd
from synthtab.evaluation.fidelity.pairs import compare_pairs, moments
from synthtab.evaluation.fidelity.places import compare_points
from synthtab.evaluation.fidelity.rules import check_rule
from synthtab.evaluation.fidelity.shares import compare_shares
from synthtab.evaluation.intake import build_study, thresholds_of
from synthtab.evaluation.learner import xgboost_loaded
from synthtab.evaluation.privacy import assess_privacy
from synthtab.evaluation.privacy.prose import attack_prose
from synthtab.evaluation.relational.run import judge_histories
from synthtab.evaluation.results import Evaluation, Evidence, Sizes
from synthtab.evaluation.study import MIN_COUNT, MOST_JOINT
from synthtab.evaluation.utility.results import Target
from synthtab.evaluation.utility.targets import OUTCOME, TRIALS, choose_targets
from synthtab.evaluation.utility.tstr import train_on_synthetic
from synthtab.evaluation.verdicts import judge
from synthtab.evaluation.verdicts.fidelity import share_findings
from synthtab.rules import Rule
from synthtab.rules.distinct import Distinct
from synthtab.schema import Schema
from synthtab.schema.parsed import ParsedTable

STAGES = ("Reading", "Columns", "Pairs", "Detection", "Utility", "Histories", "Privacy")
MOST_ROWS = 50_000
MOST_CELLS = 1_500_000


def check_targets(schema: Schema, targets: Sequence[str]) -> None:
    kinds = {column.name: column.kind for column in schema.columns}
    for target in targets:
        if target not in kinds:
            raise SynthtabError(
                f"The target {target!r} is no column of the real table. "
                f"{nearest_name(target, schema.measures)}"
            )
        if target not in schema.measures:
            reason = "left out" if kinds[target] == "dropped" else "an identifier"
            raise SynthtabError(
                f"The target {target!r} is {reason}, so it cannot be predicted. "
                "Choose another column, or give it another kind with --column or a schema file."
            )
        if len(schema.measures) < 2:
            raise SynthtabError(
                f"The table has no other column to predict {target!r} from. Name no target."
            )


def share_warnings(real: ParsedTable, synthetic: ParsedTable) -> list[str]:
    """Which columns came out far blanker, fuller or more uniform than they are, and what to do.

    It is quick, and trains nothing. `evaluate` does not pass the fidelity of such a table.
    """
    gaps = compare_shares(real, synthetic)
    return [str(finding) for finding in share_findings(gaps, real.schema.measures)]


def evaluate(
    real: ParsedTable,
    synthetic: ParsedTable,
    holdout: ParsedTable,
    *,
    rules: Sequence[Rule | Distinct] = (),
    targets: Sequence[str] = (),
    seed: int = 0,
    min_count: int = MIN_COUNT,
    progress: Callable[[str], object] = lambda stage: None,
) -> Evaluation:
    """`real` is what the generator was fitted on, and `holdout` real rows that it never saw.

    `progress` is called with each of `STAGES` as it begins. No result names a value, or gives a
    chart cell, that fewer than `min_count` real subjects stand behind.
    """
    schema = real.schema
    check_targets(schema, targets)

    progress("Reading")
    whole, notices = build_study(real, synthetic, holdout, max(MIN_COUNT, min_count), seed)
    most = min(MOST_ROWS, MOST_CELLS // max(1, len(whole.measures)))
    sample = whole.at_most(most)
    study = sample.evened() if schema.hierarchy else sample

    progress("Columns")
    shares = compare_shares(real, synthetic)
    columns = compare_columns(study, whole, {c.name: c.kind for c in schema.columns}, shares)
    row_rules = [rule for rule in rules if schema.measures.keys() >= set(rule.columns)]
    rule_results = tuple(check_rule(whole, rule) for rule in row_rules)

    pairs = mmd = detection = space = None
    predicted: dict[str, Target | None] = {}
    if study.testable:
        progress("Pairs")
        joint = study
        if len(whole.shared) > MOST_JOINT:
            likely = [whole.shared[-1], *filter(OUTCOME.search, whole.shared)][:TRIALS]
            joint = whole.narrowed(targets or likely).at_most(MOST_CELLS // MOST_JOINT)
            joint = joint.evened() if schema.hierarchy else joint
            notices += (
                f"Pairs, detectors and predictions use {len(joint.shared)} of the "
                f"{len(whole.shared):,} columns, drawn at random.",
            )
        space, related = RowSpace(sample), moments(joint, joint.real)
        pairs = compare_pairs(joint, related) if len(joint.shared) > 1 else None
        mmd = compare_mmd(study, space)
        progress("Detection")
        with xgboost_loaded():
            detection = detect(joint, related.association)
            progress("Utility")
            names = dict.fromkeys(targets) or choose_targets(joint, related.association)
            predicted = {name: train_on_synthetic(joint, name) for name in names}
        if skipped := [name for name, result in predicted.items() if not result]:
            notices += (f"There was too little to predict {listed(skipped)} from, or to test on.",)

    progress("Histories")
    history_rules = [r for r in rules if not (r in row_rules or isinstance(r, Distinct))]
    histories = judge_histories((real, synthetic, holdout), whole, history_rules)
    notices += (histories.notice,) if histories.notice else ()

    progress("Privacy")
    privacy = assess_privacy(real, synthetic, whole, sample, space)
    of_prose, untested = attack_prose(real, synthetic, holdout, whole)
    privacy = replace(
        privacy, attacks=privacy.attacks + of_prose, untested=privacy.untested + untested
    )
    rows = len(whole.real), len(whole.synthetic), len(whole.holdout)
    subjects = len(pd.unique(whole.real.subjects)) if schema.subject else None
    sampled = most if max(rows) > most else None
    charted = len(study.real) if len(study.real) < len(whole.real) else None
    evidence = Evidence(
        sizes=Sizes(*rows, len(schema.columns), subjects, sampled, whole.min_count, charted),
        columns=columns,
        pairs=pairs,
        mmd=mmd,
        detection=detection,
        targets=tuple(filter(None, predicted.values())),
        rules=rule_results + histories.rules,
        privacy=replace(privacy, attacks=histories.attacks + privacy.attacks),
        shares=shares,
        histories=histories.results,
        rows_only=bool(histories.notice),
        aggregates=compare_aggregates(whole) if whole.testable else None,
        thresholds=thresholds_of(schema),
        points=compare_points(study),
    )
    return judge(evidence, notices, seed)
