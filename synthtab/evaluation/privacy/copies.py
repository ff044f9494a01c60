"""Synthetic rows that are, or nearly are, one subject's training row.

The control is how often a real row comes as close to a training row of another subject. Held-out
rows give that directly, and training rows give it with their own subject left out. So these two
checks keep their power when the holdout is small or missing.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Floats, Ints, count_subjects
from synthtab.evaluation.encoding import RowSpace, nearest
from synthtab.evaluation.grades import Estimate, Limits
from synthtab.evaluation.intervals import design_effect, difference, rate, wilson
from synthtab.evaluation.privacy.results import Attack
from synthtab.evaluation.privacy.risk import LIMITS, graded
from synthtab.evaluation.study import Sample, Study, value_codes

QUERIES = 2_000
NEAR_SHARE = 0.01
SLACK = 0.01  # added to distances, so that a match counts for more where rows are sparse


def exact_copies(study: Study) -> Attack:
    """Rows that many subjects share identify nobody, and do not count.

    The test runs on all rows and on the unusual half alone, and the worse result counts. Where
    ordinary rows often coincide by chance, they would hide copies of the unusual ones.
    """
    real, attacks = study.real, []
    own, held, made = (
        _holders(study, sample, study.countable_people)
        for sample in (real, study.holdout, study.synthetic)
    )
    others = np.concatenate([own - 1, held])
    keys = np.concatenate([real.keys, study.holdout.keys])
    clusters = np.concatenate([real.clusters, study.holdout.clusters])
    for searched, most in ((real.keys, study.min_count - 1), (real.keys[_unusual(study)], 1)):
        by_chance = (others > 0) & (others <= most) & np.isin(keys, searched)
        copied = (made <= most) & np.isin(study.synthetic.keys, searched)
        success, control = _rates(copied, by_chance, clusters)
        limits = _widened(LIMITS["exact_copies"], control)
        # Where real rows all but never coincide, even a few copies are no accident.
        limits = Limits(min(limits.warn, 2 * control.value), limits.fail)
        seen = len(searched) / len(real)
        attacks.append(graded("exact_copies", success, control, seen=seen, limits=limits))
    return max(attacks, key=lambda attack: ("pass", "warn", "fail").index(attack.status))


def _unusual(study: Study) -> Bools:
    """The half of the training rows whose cells are least common in other rows."""
    real = study.real
    repeats = np.bincount(real.keys)[real.keys] - 1
    columns = (value_codes(real.rows[name]) for name in study.shared)
    usualness = sum(np.log(np.bincount(codes)[codes] - repeats) for codes in columns)
    return np.asarray(usualness <= np.median(usualness))


def equal_rows(study: Study) -> float:
    return float(np.isin(study.synthetic.keys, study.real.keys).mean())


def holdout_was_seen(study: Study) -> bool:
    """Whether far more held-out rows are among the training rows than repeats explain."""
    if not len(study.holdout):
        return False
    held = rate(_holders(study, study.holdout, study.real.subjects) == 1, study.holdout.clusters)
    own = rate(_holders(study, study.real, study.real.subjects) == 2, study.real.clusters)
    return difference(held, own).low > 0.25


def _holders(study: Study, sample: Sample, people: Ints) -> Ints:
    """How many of the training rows' `people` have each row of `sample`."""
    size = int(max(study.real.keys.max(), sample.keys.max(initial=0))) + 1
    return count_subjects(study.real.keys, people, size)[sample.keys]


def near_copies(study: Study, space: RowSpace, seen: float, *, once: bool = False) -> Attack:
    """A near copy lies much closer to one training row than to the next few.

    A ratio of distances is fair to a generator that merely favours crowded regions. With `once`,
    rows that only just come that close to the same training row count as one: among few rows, a
    lone one is much the nearest to all that lies around it.
    """
    rng, names = study.rng("near copies"), study.shared
    points = space.points(study.real, names)
    made = study.synthetic.at_most(QUERIES, rng)
    real = study.population.at_most(QUERIES, rng)
    ratios, found = _ratios(space.points(made, names), points, None)
    controls, _ = _ratios(space.points(real, names), points, (real.subjects, study.real.subjects))
    threshold = min(0.5, float(np.quantile(controls, NEAR_SHARE * seen)))
    hits = ratios <= threshold
    if once:
        hits &= (ratios <= threshold / 2) | ~pd.Index(np.where(hits, found, -1)).duplicated()
    success, control = _rates(hits, controls <= threshold, real.clusters)
    # Wilson's interval makes too much of a hit or two among a few, so one is put down to chance.
    fewer = wilson(max(0.0, success.value - 1 / len(ratios)), len(ratios))
    success = replace(success, low=min(success.low, fewer.low))
    limits = _widened(LIMITS["near_copies"], control)
    return graded("near_copies", success, control, seen=seen, limits=limits)


def _rates(hits: Bools, by_chance: Bools, clusters: Ints) -> tuple[Estimate, Estimate]:
    """Chance hits come in runs, as a subject's rows do. The real rows say how long those are.

    The synthetic table's own keys are not asked, or one long leaked history would count as one row.
    """
    effect = design_effect(by_chance.astype(float), clusters)
    return wilson(float(hits.mean()), len(hits) / effect), rate(by_chance, clusters)


def _ratios(
    queries: Floats, points: Floats, owners: tuple[Ints, Ints] | None
) -> tuple[Floats, Ints]:
    """Each query's distance to its nearest point over that to its fifth, and that nearest point."""
    distances, found = nearest(queries, points, 5, owners)
    return (distances[:, 0] + SLACK) / (distances[:, -1] + SLACK), found[:, 0]


def _widened(limits: Limits, control: Estimate) -> Limits:
    """Where rows often coincide, a small error in the distribution moves the count a lot."""
    return Limits(limits.warn + 0.1 * control.value, limits.fail + 0.2 * control.value)
