"""Which columns to predict, when the user names none."""

import re
from collections.abc import Collection

import numpy as np

from synthtab.core.cells import Floats
from synthtab.evaluation.features import column_features
from synthtab.evaluation.learner import Learner, folds
from synthtab.evaluation.study import Sample, Study, finite, levels, value_codes
from synthtab.evaluation.utility.tstr import CLASSES, is_class, score_of, truth_of

CHOSEN = 3
TRIALS = 10
TRIAL_ROWS = 1_500
TRIAL_INPUTS = 20
MIN_TRIAL_ROWS = 10
INFORMATIVE = (0.15, 0.95)  # a score between those of the baseline (0) and a perfect learner (1)
OUTCOME = re.compile(r"target|label|outcome|churn|fraud|surviv", re.IGNORECASE)


def choose_targets(
    study: Study, association: Floats, among: Collection[str] | None = None, count: int = CHOSEN
) -> list[str]:
    """A likely outcome (by its name, or the last column), then the best-connected label and number.

    Only real rows decide. Columns that cannot be predicted, or that the others determine exactly,
    say little about a generator, so they are chosen only if there are no others.
    """
    if len(study.shared) < 2:
        return []
    connectedness = dict(zip(study.shared, np.square(association).sum(axis=1), strict=True))
    usable = [
        name
        for name in (study.shared if among is None else among)
        if _worth_predicting(study, name)
    ]
    ranked = sorted(
        usable,
        key=lambda name: (not OUTCOME.search(name), name != study.shared[-1], -connectedness[name]),
    )
    trial = study.real.at_most(TRIAL_ROWS, study.rng("targets"))
    informative: list[str] = []
    for name in ranked[:TRIALS]:
        varied = len({is_class(study, chosen) for chosen in informative}) > 1
        if (varied or count == 1) and len(informative) >= count:
            break
        related = np.argsort(-association[study.shared.index(name)], kind="stable")
        inputs = [study.shared[at] for at in related if study.shared[at] != name]
        if _is_informative(study, trial, name, inputs[:TRIAL_INPUTS]):
            informative.append(name)
    labels = [name for name in informative if is_class(study, name)]
    numbers = [name for name in informative if name not in labels]
    preferred = informative[:1] + labels[:1] + numbers[:1] + informative
    return list(dict.fromkeys(preferred or ranked))[:count]


def _is_informative(study: Study, trial: Sample, name: str, inputs: list[str]) -> bool:
    truth, classes = truth_of(study, trial, name, len(trial))
    tested = folds(trial.clusters, 3, study.rng("trial")) == 0
    train, test = (np.flatnonzero(side & ~np.isnan(truth)) for side in (~tested, tested))
    if len(test) < MIN_TRIAL_ROWS:
        return False
    learner = Learner(column_features(study, trial, inputs))
    score = score_of(learner.predict(train, truth[train], test, classes)[0], truth[test], classes)
    lead = 2 * score.value - 1 if classes else score.value
    return INFORMATIVE[0] < lead < INFORMATIVE[1]


def _worth_predicting(study: Study, name: str) -> bool:
    cells = study.real.rows[name]
    commonest = np.bincount(value_codes(cells)).max() / len(cells)
    if study.measures[name] == "time" or commonest > 0.97:
        return False
    if is_class(study, name):
        return bool((levels(cells, study.common[name][: 2 * CLASSES]) == 2).mean() < 0.2)
    return len(finite(cells)) >= len(cells) / 2
