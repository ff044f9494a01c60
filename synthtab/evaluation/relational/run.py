"""From three tables that have levels to the results on their histories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from synthtab.core.wording import listed
from synthtab.evaluation.fidelity.results import RuleResult
from synthtab.evaluation.grades import Status, worst
from synthtab.evaluation.intake import SHARED_SUBJECTS, shared_subjects
from synthtab.evaluation.learner import xgboost_loaded
from synthtab.evaluation.privacy.results import Attack
from synthtab.evaluation.relational.detection import detect_steps, detect_subjects
from synthtab.evaluation.relational.histories import HOLDOUT, REAL, SYNTHETIC, Histories
from synthtab.evaluation.relational.keys import check_keys
from synthtab.evaluation.relational.lengths import compare_lengths
from synthtab.evaluation.relational.privacy import attack_histories
from synthtab.evaluation.relational.results import Figures, HistoryResults
from synthtab.evaluation.relational.rules import check_history_rules
from synthtab.evaluation.relational.steps import compare_steps
from synthtab.evaluation.study import MIN_COUNT, Study
from synthtab.relational import Hierarchy, Level
from synthtab.rules import Rule
from synthtab.schema.headers import named_columns
from synthtab.schema.parsed import ParsedTable

RECURRING = 0.05  # the share of rows that must be a subject's second or later, to make histories


@dataclass(frozen=True)
class Judged:
    """The results, and what they add to other parts of the evaluation."""

    results: HistoryResults | None = None
    rules: tuple[RuleResult, ...] = ()
    attacks: tuple[Attack, ...] = ()
    notice: str | None = None  # why the table's histories were not judged


def judge_histories(tables: Sequence[ParsedTable], whole: Study, rules: Sequence[Rule]) -> Judged:
    """`tables` are the real, synthetic and held-out ones, and `whole` is the study of them."""
    real, synthetic, holdout = tables
    schema, given = real.schema, named_columns(synthetic.frame)
    if not schema.hierarchy:
        return Judged(notice=_independence_notice(real))
    key, subjects = schema.hierarchy.levels[0].key, int(real.subjects.max()) + 1
    gone = [name for level in schema.hierarchy.levels for name in level.key if name not in given]
    dropped = {column.name for column in schema.columns if column.dropped}
    lacking = tuple(name for name in gone if name not in dropped)
    if dropped.intersection(key, gone):
        return Judged(notice=f"The schema leaves out {listed(key)}, so histories were not judged.")
    if set(key).intersection(gone):
        return Judged(HistoryResults(key, "fail", lacking, Figures(subjects, None, None)))
    if not len(synthetic):
        return Judged()

    hierarchy = _without(schema.hierarchy, gone)
    if not _has_whole_subjects(schema.hierarchy, real, holdout, whole):
        tables = real, synthetic, real.alike(None)
        whole = replace(whole, holdout=whole.holdout[:0])
    reduced = replace(schema, hierarchy=hierarchy)
    nestings = [reduced.nesting(t.frame, t.subjects, t.rows) if gone else t.nesting for t in tables]
    histories = Histories.of(hierarchy, whole, nestings)
    sample = histories.sampled()
    results = _fidelity(histories, sample, tables, lacking)
    seen = sample.headcounts[REAL] / histories.headcounts[REAL]
    checked = () if gone else check_history_rules(histories, rules)
    return Judged(results, checked, attack_histories(sample, float(seen)))


def _fidelity(
    histories: Histories, sample: Histories, tables: Sequence[ParsedTable], lacking: tuple[str, ...]
) -> HistoryResults:
    keys, lengths = check_keys(histories, tables), compare_lengths(sample)
    is_testable = histories.reference.testable and histories.headcounts[:HOLDOUT].min() >= MIN_COUNT
    steps, subject_detector, step_detector = compare_steps(sample), None, None
    if is_testable:
        with xgboost_loaded():
            subject_detector, step_detector = detect_subjects(sample), detect_steps(sample)
    parts = (*keys, *lengths, *steps, subject_detector, step_detector)
    statuses: list[Status] = [part.status for part in parts if part and part.status != "untested"]
    statuses.append("fail" if lacking else "pass" if is_testable else "untested")
    counts = histories.headcounts.tolist()
    return HistoryResults(
        key=histories.hierarchy.levels[0].key,
        status=worst(statuses),
        lacking=lacking,
        subjects=Figures(counts[REAL], counts[SYNTHETIC], counts[HOLDOUT] or None),
        keys=keys,
        lengths=lengths,
        steps=steps,
        subject_detector=subject_detector,
        step_detector=step_detector,
    )


def _independence_notice(real: ParsedTable) -> str | None:
    if not real.schema.subject or real.subjects.max() + 1 > (1 - RECURRING) * len(real):
        return None
    return (
        f"{listed([real.schema.subject])} recurs, but rows were taken as independent, so "
        "histories were neither kept nor judged. Do not rely on anything that combines the rows "
        "of one subject."
    )


def _without(hierarchy: Hierarchy, keys: Sequence[str]) -> Hierarchy:
    """Without the groups that these keys make. The level below each takes over its order."""
    levels: list[Level] = []
    order = None
    for level in hierarchy.levels:
        order = order or level.order
        if set(level.key).isdisjoint(keys):
            # What is unique within a lost group need not be so within its parent.
            follows = not levels or hierarchy.levels[len(levels)] is level
            levels.append(replace(level, order=order, unique=level.unique if follows else ()))
            order = None
    return replace(hierarchy, levels=tuple(levels))


def _has_whole_subjects(
    hierarchy: Hierarchy, real: ParsedTable, holdout: ParsedTable, whole: Study
) -> bool:
    """Whether the holdout is in use, has the keys, and is no mere part of the real histories."""
    keys = {name for level in hierarchy.levels for name in level.key}
    return (
        len(holdout) == len(whole.holdout)
        and keys <= named_columns(holdout.frame).keys()
        and shared_subjects(real, holdout) <= SHARED_SUBJECTS
    )
