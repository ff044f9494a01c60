"""Which columns to predict, when the user names none."""

import re

import numpy as np

from synthtab.cells import Floats
from synthtab.evaluation.features import plain_features
from synthtab.evaluation.learner import Learner, folds
from synthtab.evaluation.study import Sample, Study, finite, levels, value_codes
from synthtab.evaluation.utility import CLASSES, is_class, score_of, truth_of

CHOSEN = 3
TRIALS = 10
TRIAL_ROWS = 1_500
TRIAL_INPUTS = 20
MIN_TRIAL_ROWS = 10
TELLING = (0.15, 0.95)  # a score between those of the baseline (0) and a perfect learner (1)
OUTCOME = re.compile(r"target|label|outcome|churn|fraud|surviv", re.IGNORECASE)


def choose_targets(study: Study, association: Floats) -> list[str]:
    """A likely outcome, by its name or by coming last, then the most connected label and number.

    Only real rows decide. A column that nothing predicts tests nothing, and one that the others
    spell out is predicted by any table that keeps the rule, so both come last.
    """
    if len(study.shared) < 2:
        return []
    merit = dict(zip(study.shared, np.square(association).sum(axis=1), strict=True))
    usable = [name for name in study.shared if _worth_predicting(study, name)]
    ranked = sorted(
        usable, key=lambda name: (not OUTCOME.search(name), name != study.shared[-1], -merit[name])
    )
    trial = study.real.at_most(TRIAL_ROWS, study.rng("targets"))
    telling: list[str] = []
    for name in ranked[:TRIALS]:
        varied = len({is_class(study, chosen) for chosen in telling}) > 1
        if varied and len(telling) >= CHOSEN:
            break
        related = np.argsort(-association[study.shared.index(name)], kind="stable")
        inputs = [study.shared[at] for at in related if study.shared[at] != name]
        if _is_telling(study, trial, name, inputs[:TRIAL_INPUTS]):
            telling.append(name)
    labels = [name for name in telling if is_class(study, name)]
    numbers = [name for name in telling if name not in labels]
    return list(dict.fromkeys(telling[:1] + labels[:1] + numbers[:1] + telling or ranked))[:CHOSEN]


def _is_telling(study: Study, trial: Sample, name: str, inputs: list[str]) -> bool:
    truth, classes = truth_of(study, trial, name, len(trial))
    tested = folds(trial.clusters, 3, study.rng("trial")) == 0
    train, test = (np.flatnonzero(side & ~np.isnan(truth)) for side in (~tested, tested))
    if len(test) < MIN_TRIAL_ROWS:
        return False
    learner = Learner(plain_features(study, trial, inputs))
    score = score_of(learner.predict(train, truth[train], test, classes)[0], truth[test], classes)
    lead = 2 * score.value - 1 if classes else score.value
    return TELLING[0] < lead < TELLING[1]


def _worth_predicting(study: Study, name: str) -> bool:
    cells = study.real.rows[name]
    commonest = np.bincount(value_codes(cells)).max() / len(cells)
    if study.measures[name] == "time" or commonest > 0.97:
        return False
    if is_class(study, name):
        return bool((levels(cells, study.common[name][: 2 * CLASSES]) == 2).mean() < 0.2)
    return len(finite(cells)) >= len(cells) / 2
