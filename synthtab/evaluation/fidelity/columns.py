"""Each column on its own: how far the synthetic distribution lies from the real one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Floats, Ints, count_subjects
from synthtab.evaluation.encoding import encode_column
from synthtab.evaluation.fidelity.axes import chart
from synthtab.evaluation.fidelity.labels import compare_labels
from synthtab.evaluation.fidelity.results import ColumnResult, Problem, ShareGap
from synthtab.evaluation.fidelity.summary import summarise
from synthtab.evaluation.grades import Limits, Status
from synthtab.evaluation.intervals import design_effect, difference, gap, wilson
from synthtab.evaluation.study import Study, finite

LIMITS = Limits(warn=0.05, fail=0.15)
UNKNOWN_LIMIT = 0.01
KS_CRITICAL = 1.63  # the 99th percentile of Kolmogorov's distribution


def ks_distance(first: Floats, second: Floats) -> float | None:
    if not len(first) or not len(second):
        return None
    points = np.concatenate([first, second])
    below = [np.sort(side).searchsorted(points, "right") / len(side) for side in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


def total_variation(first: Ints, second: Ints) -> float | None:
    """Between two samples of codes."""
    if not len(first) or not len(second):
        return None
    shares = [pd.Series(side).value_counts(normalize=True) for side in (first, second)]
    return float(shares[0].sub(shares[1], fill_value=0).abs().sum() / 2)


def compare_columns(
    study: Study, whole: Study, kinds: Mapping[str, str], gaps: Sequence[ShareGap]
) -> tuple[ColumnResult, ...]:
    """Worst first. `study` may be a sample of `whole`, in which sums and labels are counted."""
    floors = {one.column: one.status for one in gaps}
    results = [compare_column(study, n, kinds[n], floors.get(n)) for n in study.measures]
    counted = (_counted(one, whole) for one in results)
    return tuple(sorted(counted, key=lambda one: worst_first(one.status, one.distance)))


def worst_first(status: Status, distance: float | None) -> tuple[bool, bool, float]:
    """The order of the page: by grade, and then by the distance that it shows."""
    return status != "fail", status != "warn", -(1.0 if distance is None else distance)


def _counted(result: ColumnResult, whole: Study) -> ColumnResult:
    labels = compare_labels(whole, result.name)
    if labels and labels.clearly_lost and result.status == "pass":
        result = replace(result, status="warn", problem="lost", unclear=False)
    summary = summarise(whole, result.name) if result.metric == "ks" else None
    return replace(result, summary=summary, labels=labels)


def compare_column(study: Study, name: str, kind: str, floor: Status | None = None) -> ColumnResult:
    real, made, held = (s.rows[name] for s in (study.real, study.synthetic, study.holdout))
    effect = _effect(study, name)
    rare = float(study.is_rare(study.real, name).mean())
    numeric = len(finite(real)) > len(_labels(real))
    distance, allowance = _distance(real, made, numeric), _noise(real, made, numeric, effect)
    if not numeric:
        allowance = min(1.0, allowance + rare * len(real) / max(1, len(_labels(real))))
    unknown = _share((made.labels.codes >= 0) & ~np.isin(made.labels.codes, _labels(real)))

    faults: dict[Problem, float] = {
        "missing": gap(real.blank, made.blank, effect) - rare,
        "shape": (distance or 0.0) - allowance,
    }
    if numeric:
        faults["type"] = gap(real.labels.codes >= 0, made.labels.codes >= 0, effect) - rare
    problem = max(faults, key=lambda fault: faults[fault])
    excess, status = faults[problem], LIMITS.grade(faults[problem])
    if _unexplained(study, name, unknown, effect) > UNKNOWN_LIMIT and unknown > excess / 2:
        problem, status = "type" if numeric else "unknown", "fail" if status == "fail" else "warn"
    expected = (1 - _share(real.blank) - rare) * min(len(real), len(made)) / effect
    if name in study.absent or not len(made) or (made.blank.all() and expected > 10):
        problem, excess, status = "absent" if name in study.absent else "empty", 1.0, "fail"
    if floor and status not in (floor, "fail"):
        problem, status = "share", floor

    common = study.common[name]
    covered = _share(np.isin(common, _labels(made))) if len(common) else None
    return ColumnResult(
        name=name,
        kind=kind,
        status="untested" if status == "pass" and not study.testable else status,
        problem=None if status == "pass" else problem,
        excess=excess,
        metric="ks" if numeric else "tv",
        distance=distance,
        holdout_distance=_distance(real, held, numeric),
        allowance=allowance,
        missing_real=_share(real.blank),
        missing_synthetic=_share(made.blank),
        coverage=_range_coverage(real, made) if numeric else covered,
        rare=rare,
        unknown=unknown,
        chart=chart(study, [name], steps=32, labels=10),
        unclear=status == "pass" and study.testable and (distance or 0) > LIMITS.fail,
    )


def _effect(study: Study, name: str) -> float:
    """Subjects may differ in where their numbers lie, or only in how widely they spread."""
    encoded = encode_column(study, study.real, name)
    spread = np.abs(encoded[:, 0] - encoded[:, 0].mean())
    return max(design_effect(values, study.real.clusters) for values in (encoded, spread))


def _labels(cells: Cells) -> Ints:
    return cells.labels.codes[cells.labels.codes >= 0].astype(np.int64)


def _share(hits: Bools) -> float:
    return float(hits.mean()) if len(hits) else 0.0


def _distance(real: Cells, other: Cells, numeric: bool) -> float | None:
    if numeric:
        return ks_distance(finite(real), finite(other))
    return total_variation(_labels(real), _labels(other))


def _noise(real: Cells, made: Cells, numeric: bool, effect: float) -> float:
    """The distance that two real samples of these sizes stay under 99 times in 100."""
    sizes = [len(finite(cells) if numeric else _labels(cells)) for cells in (real, made)]
    if not min(sizes):
        return 0.0
    scale = effect * (1 / sizes[0] + 1 / sizes[1])
    if numeric:
        return min(1.0, KS_CRITICAL * float(np.sqrt(scale)))
    shares = np.bincount(_labels(real)) / sizes[0]
    variances = scale * shares * (1 - shares)
    # Each label's error is half-normal: take the mean of their sum, and a margin for its spread.
    mean = np.sqrt(2 / np.pi * variances).sum()
    return float(mean + 4 * np.sqrt((1 - 2 / np.pi) * variances.sum())) / 2


def _unexplained(study: Study, name: str, unknown: float, effect: float) -> float:
    """The share of unknown labels beyond the Good-Turing estimate for fresh real rows.

    Or, if that is more, beyond the share of rare labels that they may stand in for.
    """
    real, made = study.real.rows[name], study.synthetic.rows[name]
    codes = real.labels.codes.astype(np.int64)
    holders = count_subjects(codes, study.real.clusters, len(real.labels.categories))
    expected = _share(np.append(holders, 0)[codes] == 1)
    rare_real, rare_made = (_share(study.is_rare(s, name)) for s in (study.real, study.synthetic))
    expected = max(expected, rare_real - (rare_made - unknown))
    sizes = [max(1, len(cells)) / effect for cells in (made, real)]
    return difference(wilson(unknown, sizes[0]), wilson(expected, sizes[1])).low


def _range_coverage(real: Cells, made: Cells) -> float:
    numbers, reached = finite(real), finite(made)
    low, high = reached.min(initial=np.inf), reached.max(initial=-np.inf)
    return _share((numbers >= low) & (numbers <= high))
