"""The two-sample test: can boosted trees tell synthetic rows from real ones?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synthtab.cells import Floats
from synthtab.evaluation.features import Feature, plain_features, sharp_features
from synthtab.evaluation.intervals import auc, bounded, rate
from synthtab.evaluation.learner import Learner, folds
from synthtab.evaluation.results import Clue, CurvePoint, Detection, Detector, Estimate, Limits
from synthtab.evaluation.study import Sample, Study

ROWS = 8_000
CELLS = 200_000
FEWEST_ROWS = 1_000
FOLDS = 3
CLUES = 5
MOSTLY_RARE = 0.2
PLAIN_LIMITS = Limits(warn=0.65, fail=0.8)
SHARP_LIMITS = Limits(warn=0.85, fail=1.0)


@dataclass(frozen=True)
class _Outcome:
    auc: Estimate
    accuracy: Estimate
    gains: Floats


class _Contest:
    """As many real rows as rows of another table, in folds that keep clusters whole."""

    def __init__(self, study: Study, other: Sample, most: int) -> None:
        rng = study.rng("detection")
        self.size = min(len(study.real), len(other), most)
        self.rows = study.real.at_most(self.size, rng).joined(other.at_most(self.size, rng))
        self._other = np.arange(2 * self.size) >= self.size
        self._folds = folds(self.rows.clusters, FOLDS, rng)

    def play(self, features: Sequence[Feature]) -> _Outcome:
        learner, other = Learner(features), self._other
        scores, gains = np.empty(len(other)), np.zeros(len(features))
        for fold in range(FOLDS):
            train, test = np.flatnonzero(self._folds != fold), np.flatnonzero(self._folds == fold)
            sides = other[train].astype(np.int64)
            # Uneven sides in training mean the opposite in the test fold, which would bias the AUC.
            weights = len(train) / (2 * np.bincount(sides)[sides])
            scores[test], gain = learner.predict(train, sides.astype(float), test, 2, weights)
            gains += gain
        area = bounded(auc(scores, other).estimate(self.rows.clusters), 0, 1)
        return _Outcome(area, rate((scores > 0.5) == other, self.rows.clusters), gains)


def detect(study: Study, association: Floats) -> Detection | None:
    # Where rare labels are hidden, a column full of them would be all that the detector learns.
    names = [n for n in study.shared if study.is_rare(study.real, n).mean() <= MOSTLY_RARE]
    if not names:
        return None
    most = min(ROWS, max(FEWEST_ROWS, CELLS // len(names)))
    contest = _Contest(study, study.synthetic, most)
    control = _Contest(study, study.holdout, most // 4) if study.controlled else None
    allowance = _allowance(study, names)

    def detector(sharp: bool, limits: Limits) -> Detector:
        def features(rows: Sample) -> list[Feature]:
            extra = sharp_features(study, rows, names, association) if sharp else []
            return plain_features(study, rows, names) + extra

        seen = features(contest.rows)
        outcome = contest.play(seen)
        return Detector(
            status=limits.grade(outcome.auc.low - allowance),
            auc=outcome.auc,
            accuracy=outcome.accuracy,
            holdout_auc=control.play(features(control.rows)).auc if control else None,
            limits=limits,
            clues=_clues(seen, outcome.gains) if outcome.auc.low > 0.52 else (),
        )

    plain = detector(False, PLAIN_LIMITS)
    curve = []
    for count in (2**power for power in range((len(names) - 1).bit_length())):
        outcome = contest.play(plain_features(study, contest.rows, names[:count]))
        curve.append(CurvePoint(count, outcome.auc, outcome.accuracy))
    return Detection(
        plain=plain,
        sharp=detector(True, SHARP_LIMITS),
        curve=(*curve, CurvePoint(len(names), plain.auc, plain.accuracy)),
        allowance=allowance,
        left_out=tuple(name for name in study.shared if name not in names),
        rows=contest.size,
    )


def _allowance(study: Study, names: Sequence[str]) -> float:
    """The AUC that a detector gains from nothing but the absence of rare labels."""
    real, made = (
        np.any([study.is_rare(sample, name) for name in names], axis=0).mean()
        for sample in (study.real, study.synthetic)
    )
    return max(0.0, float(real - made) / 2)


def _clues(features: Sequence[Feature], gains: Floats) -> tuple[Clue, ...]:
    shares: dict[tuple[str, tuple[str, ...]], float] = {}
    for feature, gain in zip(features, gains, strict=True):
        if gain > 0:
            key = feature.name, feature.columns
            shares[key] = shares.get(key, 0.0) + float(gain / gains.sum())
    best = sorted(shares, key=lambda key: -shares[key])[:CLUES]
    return tuple(Clue(*key, shares[key]) for key in best)
