"""The classifier two-sample test: can boosted trees tell synthetic rows from real ones?"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from synthtab.core.cells import Floats
from synthtab.evaluation.features import Feature, column_features, engineered_features
from synthtab.evaluation.fidelity.results import Clue, CurvePoint, Detection, Detector
from synthtab.evaluation.grades import Estimate, Limits
from synthtab.evaluation.intervals import auc, bounded, rate
from synthtab.evaluation.learner import Learner, folds
from synthtab.evaluation.study import Sample, Study

ROWS = 8_000
CELLS = 200_000
FEWEST_ROWS = 1_000
FOLDS = 3
CLUES = 5
MOSTLY_RARE = 0.2
PLAIN_LIMITS = Limits(warn=0.65, fail=0.8)
SHARP_LIMITS = Limits(warn=0.85, fail=1.0)


class _Outcome(NamedTuple):
    auc: Estimate
    accuracy: Estimate
    gains: Floats


class _ClassifierTest:
    """As many real rows as rows of another table, in folds that keep clusters whole."""

    def __init__(self, study: Study, other: Sample, most: int) -> None:
        rng = study.rng("detection")
        self.size = min(len(study.real), len(other), most)
        self.rows = study.real.at_most(self.size, rng).joined(other.at_most(self.size, rng))
        self._other = np.arange(2 * self.size) >= self.size
        self._folds = folds(self.rows.clusters, FOLDS, rng)

    def cross_validate(self, features: Sequence[Feature]) -> _Outcome:
        learner, other = Learner(features), self._other
        scores, gains = np.empty(len(other)), np.zeros(len(features))
        for fold in range(FOLDS):
            train, test = np.flatnonzero(self._folds != fold), np.flatnonzero(self._folds == fold)
            sides = other[train].astype(np.int64)
            # Balance the classes: a surplus in training is a deficit in the test fold, a bias.
            weights = len(train) / (2 * np.bincount(sides)[sides])
            scores[test], gain = learner.predict(train, sides.astype(float), test, 2, weights)
            gains += gain
        area = bounded(auc(scores, other).estimate(self.rows.clusters), 0, 1)
        return _Outcome(area, rate((scores > 0.5) == other, self.rows.clusters), gains)


class Trial:
    """The test on some columns: of the synthetic table, and of the holdout as a control."""

    def __init__(self, study: Study, names: Sequence[str]) -> None:
        most = min(ROWS, max(FEWEST_ROWS, CELLS // len(names)))
        self.test = _ClassifierTest(study, study.synthetic, most)
        self.allowance = _allowance(study, names)
        self._control = None
        if study.has_control:
            self._control = _ClassifierTest(study, study.holdout, most // 4)

    def detector(self, features: Callable[[Sample], list[Feature]], limits: Limits) -> Detector:
        seen, control = features(self.test.rows), self._control
        outcome = self.test.cross_validate(seen)
        return Detector(
            status=limits.grade(outcome.auc.low - self.allowance),
            auc=outcome.auc,
            accuracy=outcome.accuracy,
            holdout_auc=control.cross_validate(features(control.rows)).auc if control else None,
            limits=limits,
            clues=_clues(seen, outcome.gains) if outcome.auc.low > 0.52 else (),
        )


def detectable(study: Study) -> list[str]:
    """Where rare labels are hidden, a column full of them would be all that a detector learns."""
    return [n for n in study.shared if study.is_rare(study.real, n).mean() <= MOSTLY_RARE]


def detect(study: Study, association: Floats) -> Detection | None:
    names = detectable(study)
    if not names:
        return None

    def columns(rows: Sample) -> list[Feature]:
        return column_features(study, rows, names)

    def engineered(rows: Sample) -> list[Feature]:
        return columns(rows) + engineered_features(study, rows, names, association)

    trial = Trial(study, names)
    plain, curve = trial.detector(columns, PLAIN_LIMITS), []
    for count in (2**power for power in range((len(names) - 1).bit_length())):
        outcome = trial.test.cross_validate(column_features(study, trial.test.rows, names[:count]))
        curve.append(CurvePoint(count, outcome.auc, outcome.accuracy))
    return Detection(
        plain=plain,
        sharp=trial.detector(engineered, SHARP_LIMITS),
        curve=(*curve, CurvePoint(len(names), plain.auc, plain.accuracy)),
        allowance=trial.allowance,
        left_out=tuple(name for name in study.shared if name not in names),
        rows=trial.test.size,
    )


def _allowance(study: Study, names: Sequence[str]) -> float:
    """The AUC that a detector gains from nothing but the absence of rare labels."""
    real, made = (
        np.any([study.is_rare(sample, name) for name in names], axis=0).mean()
        for sample in (study.real, study.synthetic)
    )
    return max(0.0, float(real - made) / 2)


def _clues(features: Sequence[Feature], gains: Floats) -> tuple[Clue, ...]:
    shares: dict[tuple[str, tuple[str, ...]], float] = defaultdict(float)
    for feature, gain in zip(features, gains, strict=True):
        if gain > 0:
            shares[feature.name, feature.columns] += float(gain / gains.sum())
    return tuple(Clue(*key, share) for key, share in Counter(shares).most_common(CLUES))
