"""Can boosted trees tell a synthetic subject from a real one, or a step from a real step?"""

from dataclasses import replace

import numpy as np

from synthtab.core.cells import Ints
from synthtab.evaluation.features import Feature, column_features
from synthtab.evaluation.fidelity.detection import Trial, detectable
from synthtab.evaluation.relational import views
from synthtab.evaluation.relational.histories import HOLDOUT, Histories
from synthtab.evaluation.results import Detector, Limits
from synthtab.evaluation.study import Sample

LIMITS = Limits(warn=0.7, fail=0.85)
FEWEST_SUBJECTS = 15
ROWS = 20_000


def detect_subjects(histories: Histories) -> Detector | None:
    if histories.headcounts[:HOLDOUT].min() < FEWEST_SUBJECTS:
        return None
    view = views.digests(histories, detectable(histories.reference))
    return _detect(histories, view, histories.nesting.firsts(0))


def detect_steps(histories: Histories) -> Detector:
    rows = histories.at_most(np.arange(len(histories.side)), ROWS)
    view = views.steps(histories, detectable(histories.reference))
    return _detect(histories, {aspect: cells[rows] for aspect, cells in view.items()}, rows)


def _detect(histories: Histories, view: views.View, rows: Ints) -> Detector:
    sources = {str(aspect): aspect.column for aspect in view}
    study = histories.study(views.named(view), rows).evened()

    def features(sample: Sample) -> list[Feature]:
        found = column_features(study, sample, study.shared)
        return [replace(feature, columns=(sources[feature.name],)) for feature in found]

    return Trial(study, study.shared).detector(features, LIMITS)
