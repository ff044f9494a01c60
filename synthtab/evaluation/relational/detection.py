"""Can boosted trees tell a synthetic subject from a real one, or a step from a real step?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Ints
from synthtab.evaluation.features import Feature, column_features
from synthtab.evaluation.fidelity.detection import Trial, detectable
from synthtab.evaluation.fidelity.results import Detector
from synthtab.evaluation.grades import Limits
from synthtab.evaluation.relational import views
from synthtab.evaluation.relational.histories import HOLDOUT, REAL, Histories
from synthtab.evaluation.study import Sample, combine

LIMITS = Limits(warn=0.7, fail=0.85)
FEWEST_SUBJECTS = 15
ROWS = 20_000


def detect_subjects(histories: Histories) -> Detector | None:
    if histories.headcounts[:HOLDOUT].min() < FEWEST_SUBJECTS:
        return None
    names = detectable(histories.reference)
    view = views.digests(with_rare_hidden(histories, names), names)
    return _detect(histories, view, histories.nesting.firsts(0))


def detect_steps(histories: Histories) -> Detector:
    rows = histories.at_most(np.arange(len(histories.side)), ROWS)
    view = views.steps(histories, detectable(histories.reference))
    return _detect(histories, {aspect: cells[rows] for aspect, cells in view.items()}, rows)


def with_rare_hidden(histories: Histories, names: Sequence[str]) -> Histories:
    """A subject's rare labels give way to common ones, or a digest would show who hid theirs."""
    reference, rows = histories.reference, dict(histories.sample.rows)
    for name in (name for name in names if name in histories.varying):
        rare, codes = reference.is_rare(histories.sample, name), rows[name].labels.codes.copy()
        common = codes[(codes >= 0) & ~rare & (histories.side == REAL)]
        if rare.any() and len(common):
            held = combine([histories.subjects[rare], codes[rare]], rare.sum())
            codes[rare] = reference.rng("hiding").choice(common, len(held))[held]
            labels = pd.Categorical.from_codes(codes, dtype=rows[name].labels.dtype)
            rows[name] = Cells(rows[name].numbers, labels)
    return replace(histories, sample=replace(histories.sample, rows=rows))


def _detect(histories: Histories, view: views.View, rows: Ints) -> Detector:
    sources = {str(aspect): aspect.column for aspect in view}
    study = histories.study(views.named(view), rows).evened()

    def features(sample: Sample) -> list[Feature]:
        found = column_features(study, sample, study.shared)
        return [replace(feature, columns=(sources[feature.name],)) for feature in found]

    return Trial(study, study.shared).detector(features, LIMITS)
