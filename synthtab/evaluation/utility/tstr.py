"""Train on synthetic, test on real (TSTR), against the same learner trained on real rows."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats, Ints
from synthtab.evaluation.features import Feature, column_features
from synthtab.evaluation.grades import Estimate, Limits, Status
from synthtab.evaluation.intervals import Score, auc, bounded, r_squared
from synthtab.evaluation.learner import Learner, folds
from synthtab.evaluation.study import MIN_HOLDOUT, Sample, Study, finite, pick, value_codes
from synthtab.evaluation.utility.results import Importance, Target

TRAINING_ROWS = 15_000
TRAINING_CELLS = 500_000
TEST_ROWS = 5_000
ENOUGH_TEST_ROWS = 250
FOLDS = 5
CLASSES = 5
IMPORTANCES = 5
LOST_LIMITS = Limits(warn=0.15, fail=0.4)
# Two learners trained on different real samples of n rows differ by about this / sqrt(n).
LEARNER_SPREAD = {"auc": 0.25, "r2": 0.5}
BASELINE = {"auc": 0.5, "r2": 0.0}


def is_class(study: Study, name: str) -> bool:
    return len(np.unique(finite(study.real.rows[name]))) <= 2


def truth_of(study: Study, rows: Sample, name: str, real: int) -> tuple[Floats, int]:
    """What to predict for `rows`, of which the first `real` are real, and its number of classes."""
    cells = rows.rows[name]
    if is_class(study, name):
        codes = value_codes(cells)
        order = pd.Series(codes[:real]).value_counts(sort=False).nlargest(CLASSES).index
        classes = order.get_indexer(codes)
        count = max(2, len(order) + int((classes[:real] < 0).any()))
        return np.where(classes < 0, count - 1 if count > len(order) else np.nan, classes), count
    # A few extreme values would decide R² alone, and those are what a safe generator hides.
    low, high = np.quantile(finite(study.real.rows[name]), [0.01, 0.99])
    return (np.clip(cells.numbers, low, high) - low) / ((high - low) or 1.0), 0


def train_on_synthetic(study: Study, name: str) -> Target | None:
    """None where there is no other column to learn from, or too few rows to test on."""
    inputs = [column for column in study.shared if column != name]
    if not inputs:
        return None
    rng = study.rng("utility")
    rows = study.real.joined(study.synthetic, study.holdout)
    truth, classes = truth_of(study, rows, name, len(study.real))
    source = np.repeat(np.arange(3), [len(study.real), len(study.synthetic), len(study.holdout)])
    real, made, held = (np.flatnonzero((source == part) & ~np.isnan(truth)) for part in range(3))
    held = held[pick(len(held), TEST_ROWS, rng)]
    splits = _splits(real, held, rows.clusters, rng)
    test = np.concatenate([tested for _, tested in splits])
    if len(test) < MIN_HOLDOUT:
        return None

    # Both learners get equally many rows, so that a small synthetic table is not marked down.
    size = round(len(real) * min(1, len(study.synthetic) / len(study.real)))
    size = max(1, min(size, TRAINING_ROWS, TRAINING_CELLS // len(inputs)))
    features = column_features(study, rows, inputs)
    learner = Learner(features)

    def fit(train: Ints, tested: Ints) -> tuple[Floats, Floats]:
        train = train[pick(len(train), size, rng)]
        return learner.predict(train, truth[train], tested, classes)

    real_runs = [fit(train, tested) for train, tested in splits]
    real_score = score_of(np.concatenate([run[0] for run in real_runs]), truth[test], classes)
    predicted, made_gains = fit(made, test)
    made_score = score_of(predicted, truth[test], classes)

    clusters = rows.clusters[test]
    metric: Literal["auc", "r2"] = "auc" if classes else "r2"
    independent = size * len(pd.unique(rows.clusters[real])) / max(1, len(real))
    kept = _kept(real_score, made_score, clusters, metric, independent)
    importances = _importances(features, real_runs[0][1], made_gains)
    return Target(
        column=name,
        status=_status(kept, study),
        metric=metric,
        real=bounded(real_score.estimate(clusters), -np.inf, 1),
        synthetic=bounded(made_score.estimate(clusters), -np.inf, 1),
        baseline=BASELINE[metric],
        kept=kept,
        agreement=sum(min(entry.real, entry.synthetic) for entry in importances),
        importances=importances[:IMPORTANCES],
        training_rows=size,
        holdout_rows=len(held),
        borrowed_rows=len(test) - len(held),
    )


def _splits(
    real: Ints, held: Ints, clusters: Ints, rng: np.random.Generator
) -> list[tuple[Ints, Ints]]:
    """Rows to train and to test on: the holdout, topped up with folds of training rows if small."""
    if len(held) >= ENOUGH_TEST_ROWS:
        return [(real, held)]
    fold = folds(clusters[real], FOLDS, rng)
    splits = [(real, held)] if len(held) else []
    for index in range(FOLDS):
        if sum(len(tested) for _, tested in splits) < 2 * ENOUGH_TEST_ROWS:
            tested = real[fold == index]
            splits.append((real[fold != index], tested[pick(len(tested), TEST_ROWS, rng)]))
    return splits


def score_of(predicted: Floats, truth: Floats, classes: int) -> Score:
    if classes <= 2:
        return auc(predicted, truth == 1) if classes else r_squared(predicted, truth)
    weights = np.bincount(truth.astype(np.int64), minlength=classes) / len(truth)
    scores = [auc(predicted[:, index], truth == index) for index in range(classes)]
    value = float(weights @ [score.value for score in scores])
    return Score(value, weights @ np.array([score.influence for score in scores]))


def _kept(real: Score, made: Score, clusters: Ints, metric: str, rows: float) -> Estimate | None:
    """The share of the real learner's lead over the baseline that the other one reaches."""
    lead, variance = real.value - BASELINE[metric], LEARNER_SPREAD[metric] ** 2 / max(1, rows)
    if real.estimate(clusters, variance).low <= BASELINE[metric] + 0.01:
        return None
    share = (made.value - BASELINE[metric]) / lead
    ratio = Score(share, (made.influence - max(0, share) * real.influence) / lead)
    return ratio.estimate(clusters, variance / lead**2)


def _status(kept: Estimate | None, study: Study) -> Status:
    if kept is None:
        return "untested"
    status = LOST_LIMITS.grade(1 - kept.high)
    if status == "pass" and LOST_LIMITS.grade(1 - kept.value) == "fail":
        status = "warn"  # a wide interval alone should not earn a pass
    # On training rows a generator that memorises looks good, so they can only count against it.
    return status if study.has_control or status == "fail" else "untested"


def _importances(features: Sequence[Feature], real: Floats, made: Floats) -> tuple[Importance, ...]:
    gains = pd.DataFrame({"real": real, "made": made}, index=[f.name for f in features])
    shares = (gains / gains.sum()).fillna(0).groupby(level=0, sort=False).sum()
    entries = [Importance(name, float(a), float(b)) for name, a, b in shares.itertuples()]
    return tuple(sorted(entries, key=lambda entry: -max(entry.real, entry.synthetic)))
