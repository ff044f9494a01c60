"""From each row of a history to the next: gaps in time, changes in numbers, and transitions."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from synthtab.core.cells import DAY, Cells, Ints, Measure, take
from synthtab.evaluation.encoding import encode_column
from synthtab.evaluation.fidelity.columns import compare_column, worst_first
from synthtab.evaluation.fidelity.pairs import LOST_LIMITS
from synthtab.evaluation.grades import SEVERITY, Estimate, Limits, Status, worst
from synthtab.evaluation.intervals import Score, difference
from synthtab.evaluation.relational.histories import HOLDOUT, REAL, Histories, figures
from synthtab.evaluation.relational.results import Steps
from synthtab.evaluation.study import MIN_ROWS, Sample, Study, levels

ROWS = 20_000
NAMED_LABELS = 8
TIE_LIMITS = Limits(warn=0.05, fail=0.1)
STRONGER_LIMITS = Limits(warn=0.2, fail=0.5)


def compare_steps(histories: Histories) -> tuple[Steps, ...]:
    """Worst first. A column is left out if either table has too few steps to judge it by."""
    results = filter(None, (_compare(histories, name) for name in histories.varying))
    return tuple(sorted(results, key=lambda s: worst_first(s.status, s.distribution.distance)))


def _compare(histories: Histories, name: str) -> Steps | None:
    rows, cells = _later_rows(histories, name), histories.sample.rows[name]
    if histories.tally(rows)[:HOLDOUT].min() < MIN_ROWS:
        return None
    is_numeric = histories.is_numeric(name)
    title, measure, steps = (_changes if is_numeric else _transitions)(histories, name, rows)
    repeats = Cells.of_numbers(histories.repeats(name))
    beside = take({"now": cells, "before": histories.previous(name), "same": repeats}, rows)
    pairs = histories.study(beside, rows).evened()
    study = histories.study({title: steps}, rows, {title: measure}).evened()
    distribution = compare_column(study, title, "step")

    real, made = _tie(pairs, pairs.real), _tie(pairs, pairs.synthetic)
    tie_status = _grade_tie(real, made)
    status = worst([tie_status, distribution.status])
    problem: Literal["tie", "shape", "unknown"] = "tie"
    if tie_status != status:
        problem = "unknown" if distribution.problem == "unknown" else "shape"
    is_order = any(level.order == name for level in histories.hierarchy.levels)
    return Steps(
        column=name,
        of=("gaps" if is_order else "changes") if is_numeric else "transitions",
        status=status,
        problem=None if status == "pass" else problem,
        repeats=figures(pairs, lambda sample: sample.rows["same"].numbers.mean()),
        tie=figures(pairs, lambda sample: _tie(pairs, sample).value),
        distribution=distribution,
    )


def _later_rows(histories: Histories, name: str) -> Ints:
    """A sample of the units that follow another. Rare labels may be hidden, so they are skipped."""
    rows = histories.nesting.firsts(histories.hierarchy.depth_of(name))
    earlier, rare = histories.earlier(name), histories.reference.is_rare(histories.sample, name)
    return histories.at_most(rows[(earlier[rows] >= 0) & ~rare[rows] & ~rare[earlier[rows]]], ROWS)


def _changes(histories: Histories, name: str, rows: Ints) -> tuple[str, Measure, Cells]:
    changes, measure = histories.changes(name)[rows], histories.reference.measures[name]
    if measure == "number":
        return f"Change in {name}", measure, Cells.of_numbers(changes)
    real = np.abs(changes[histories.side[rows] == REAL])
    if (real >= DAY).sum() < (real > 0).sum() / 4:
        return f"Time since the previous {name}", "seconds", Cells.of_numbers(changes)
    return f"Days since the previous {name}", "number", Cells.of_numbers(changes / DAY)


def _transitions(histories: Histories, name: str, rows: Ints) -> tuple[str, Measure, Cells]:
    """Labels such as `open → closed`. Of the less common labels it is told only if they stay."""
    cells, named = histories.sample.rows[name], histories.reference.common[name][:NAMED_LABELS]
    words = ["(number)", "(blank)", "(other)", *cells.labels.categories[named]]
    labels = [f"{before} → {now}" for before in words for now in words] + ["(other) → (the same)"]
    before, now = levels(histories.previous(name), named)[rows], levels(cells, named)[rows]
    stays = (now == words.index("(other)")) & (histories.repeats(name)[rows] == 1)
    codes, distinct = pd.factorize(np.array(labels, dtype=object))
    moves = codes[np.where(stays, -1, before * len(words) + now)]
    steps = Cells(np.full(len(rows), np.nan), pd.Categorical.from_codes(moves, pd.Index(distinct)))
    return f"Transitions of {name}", "category", steps


def _tie(pairs: Study, sample: Sample) -> Estimate:
    """The correlation of cells with the previous ones: Spearman's, or for labels a kappa."""
    before = _relabelled(sample.rows["before"], sample.rows["now"])
    first, second = (
        encode_column(pairs, replace(sample, rows={"now": cells}), "now")
        for cells in (before, sample.rows["now"])
    )
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    products = (first * second).sum(axis=1)
    spreads = (np.square(first) + np.square(second)).sum(axis=1) / 2
    total = max(spreads.sum(), 1e-9)
    tie = float(products.sum() / total)
    return Score(tie, (products - tie * spreads) / total).estimate(sample.clusters)


def _relabelled(cells: Cells, like: Cells) -> Cells:
    return Cells(cells.numbers, cells.labels.set_categories(like.labels.categories))


def _grade_tie(real: Estimate, made: Estimate) -> Status:
    """A tie is lost if it falls by much, both in itself and as a share of the real one."""
    gap = difference(real, made)
    lost, gained = (gap.low, -gap.high) if real.value > 0 else (-gap.high, gap.low)
    grades = TIE_LIMITS.grade(lost), LOST_LIMITS.grade(lost / max(abs(real.value), 1e-9))
    return worst([min(grades, key=SEVERITY.index), STRONGER_LIMITS.grade(gained)])
