"""From three DataFrames to an `Evaluation`."""

from collections.abc import Callable, Sequence

import pandas as pd

from synthtab.errors import SynthtabError, nearest_name
from synthtab.evaluation.columns import compare_columns
from synthtab.evaluation.detection import detect
from synthtab.evaluation.encoding import Space
from synthtab.evaluation.intake import take_in
from synthtab.evaluation.learner import xgboost_loaded
from synthtab.evaluation.mmd import compare_kernels
from synthtab.evaluation.pairs import compare_pairs, moments
from synthtab.evaluation.privacy import attack, compare_identifiers
from synthtab.evaluation.results import Evaluation, Evidence, Sizes, Target
from synthtab.evaluation.rules import check_rule
from synthtab.evaluation.shares import compare_shares
from synthtab.evaluation.study import MIN_COUNT, Study
from synthtab.evaluation.targets import choose_targets
from synthtab.evaluation.unchecked import search_unchecked
from synthtab.evaluation.utility import train_on_synthetic
from synthtab.evaluation.verdicts import judge
from synthtab.evaluation.verdicts.fidelity import share_findings
from synthtab.evaluation.wording import listed
from synthtab.rules import Rule
from synthtab.schema import Schema

STAGES = ("Reading", "Columns", "Pairs", "Detection", "Utility", "Privacy")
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
                "Choose another column, or give it another kind in a schema file."
            )
        if len(schema.measures) < 2:
            raise SynthtabError(
                f"The table has no other column to predict {target!r} from. Name no target."
            )


def share_warnings(schema: Schema, real: pd.DataFrame, synthetic: pd.DataFrame) -> list[str]:
    """Which columns came out far blanker, fuller or more uniform than they are, and what to do.

    It is quick, and trains nothing. `evaluate` does not pass the fidelity of such a table.
    """
    gaps = compare_shares(schema, real, synthetic)
    return [str(finding) for finding in share_findings(gaps, schema.measures)]


def evaluate(
    real: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame | None = None,
    *,
    schema: Schema,
    rules: Sequence[Rule] = (),
    targets: Sequence[str] = (),
    seed: int = 0,
    min_count: int = MIN_COUNT,
    progress: Callable[[str], object] | None = None,
) -> Evaluation:
    """`real` is what the generator was fitted on, and `holdout` real rows that it never saw.

    `progress` is called with each of `STAGES` as it begins. No result names a value, or gives a
    chart cell, that fewer than `min_count` real subjects stand behind.
    """
    check_targets(schema, targets)
    begin = progress or (lambda stage: None)

    begin("Reading")
    whole, notices = take_in(schema, real, synthetic, holdout, max(MIN_COUNT, min_count), seed)
    most = min(MOST_ROWS, MOST_CELLS // max(1, len(whole.measures)))
    study = whole.at_most(most)

    begin("Columns")
    shares = compare_shares(schema, real, synthetic)
    columns = compare_columns(study, {c.name: c.kind for c in schema.columns}, shares)
    rule_results = tuple(check_rule(whole, rule) for rule in rules)

    pairs = mmd = detection = space = None
    predicted: dict[str, Target | None] = {}
    if study.testable:
        begin("Pairs")
        space, related = Space(study), moments(study, study.real)
        pairs = compare_pairs(study, related) if len(study.shared) > 1 else None
        mmd = compare_kernels(study, space)
        begin("Detection")
        with xgboost_loaded():
            detection = detect(study, related.association)
            begin("Utility")
            names = dict.fromkeys(targets) or choose_targets(study, related.association)
            predicted = {name: train_on_synthetic(study, name) for name in names}
        if skipped := [name for name, result in predicted.items() if not result]:
            notices += (f"There was too little to predict {listed(skipped)} from, or to test on.",)

    begin("Privacy")
    identifiers = compare_identifiers(schema, real, synthetic)
    unchecked = search_unchecked(schema, real, synthetic)
    privacy = attack(whole, study, space, identifiers, unchecked, schema)
    evidence = Evidence(
        sizes=_sizes(whole, schema, most),
        columns=columns,
        pairs=pairs,
        mmd=mmd,
        detection=detection,
        targets=tuple(filter(None, predicted.values())),
        rules=rule_results,
        privacy=privacy,
        shares=shares,
    )
    return judge(evidence, notices, seed)


def _sizes(study: Study, schema: Schema, most: int) -> Sizes:
    rows = len(study.real), len(study.synthetic), len(study.holdout)
    return Sizes(
        *rows,
        columns=len(schema.columns),
        subjects=len(pd.unique(study.real.subjects)) if schema.subject else None,
        sampled=most if max(rows) > most else None,
        min_count=study.min_count,
    )
