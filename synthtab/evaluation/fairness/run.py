"""The rates of a target by group, and what a learner makes of them, with fairness and without."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from synthtab.core.cells import Bools, Floats, Ints, Measure, Rows, count_subjects
from synthtab.evaluation.fairness.results import (
    Fairness,
    Group,
    Outcome,
    Predictor,
    Predictors,
    Sides,
)
from synthtab.evaluation.features import column_features
from synthtab.evaluation.intake import build_study
from synthtab.evaluation.intervals import auc, bounded
from synthtab.evaluation.learner import Learner, xgboost_loaded
from synthtab.evaluation.naming import spelled
from synthtab.evaluation.study import MIN_COUNT, Study
from synthtab.evaluation.utility.tstr import TEST_ROWS, TRAINING_CELLS, TRAINING_ROWS
from synthtab.rules.parity import Bins, Parity, gap
from synthtab.schema.parsed import ParsedTable
from synthtab.schema.profile import TableProfile


def compare_fairness(
    parity: Parity,
    is_asked: Callable[[Rows], Bools],
    real: TableProfile,
    plain: Rows,
    fair: ParsedTable,
    holdout: ParsedTable,
    seed: int,
) -> Fairness:
    """`is_asked` picks the real rows that meet the conditions, if any, that both samples meet."""
    whole, _ = build_study(real, fair, holdout, max(MIN_COUNT, real.min_count), seed)
    study = replace(whole, holdout=whole.holdout[is_asked(whole.holdout.rows)])
    sizes = len(study.real), len(plain[parity.target.term.column]), len(study.holdout)
    tables = study.real.rows, plain, study.holdout.rows
    unfair = Study.of(study.measures, tables, list(map(np.arange, sizes)), seed=seed)

    target, *sensitive = (bins.term.column for bins in (parity.target, *parity.sensitive))
    least = max(map(study.least, (target, *sensitive)))
    asked = is_asked(study.real.rows)
    rows, people = study.real[asked].rows, study.countable_people[asked]
    counts = [parity.counts(each) for each in (rows, plain, study.synthetic.rows)]
    groups, found = parity.groups(rows), parity.target.find(rows)

    def are_enough(among: Bools) -> Bools:
        return count_subjects(np.where(among, groups, -1), people, len(counts[0])) >= least

    shown = np.flatnonzero(are_enough(groups >= 0))
    shown = shown[np.argsort(-counts[0][shown].sum(axis=1), kind="stable")]
    names = [
        tuple(
            _name(bins, int(place), study.measures[bins.term.column])
            for bins, place in zip(parity.sensitive, places, strict=True)
        )
        for places in zip(*np.unravel_index(shown, parity.shape), strict=True)
    ]
    told, outcomes = parity.outcomes(counts[1]), []
    marks = [np.isin(found, bins) for bins in told.values()]
    is_safe = _with_seconds(np.array([are_enough(m) & are_enough(~m) for m in marks])[:, shown])
    for (name, bins), hits, safe in zip(told.items(), marks, is_safe, strict=True):
        if count_subjects(hits.astype(np.int64), people, 2).min() >= least:
            tallies = [(each[shown][:, bins].sum(1), each[shown].sum(1)) for each in counts]
            outcomes.append(_outcome(name, names, tallies, safe, least))
    outcomes.sort(key=lambda outcome: -(outcome.gap.plain or 0))
    models = _predictors(parity, told[outcomes[0].name], unfair, study, shown) if outcomes else None
    withheld = int(counts[0].any(axis=1).sum()) - len(shown)
    return Fairness(target, tuple(sensitive), tuple(outcomes), withheld, models)


def _with_seconds(is_safe: Bools) -> Bools:
    """[outcomes, groups]. One withheld rate would follow from the others, so a second goes too."""
    is_lone = (~is_safe).sum(axis=0) == 1
    return np.asarray(is_safe & ~(is_lone & (is_safe.cumsum(axis=0) == is_safe.sum(axis=0))))


def _name(bins: Bins, place: int, measure: Measure) -> str:
    if place < len(bins.values):
        return "blank" if (value := bins.values[place]) is None else spelled(value, measure)
    ends = zip(("over", "up to"), bins.ends(place), strict=True)
    return ", ".join(f"{word} {spelled(end, measure)}" for word, end in ends if end is not None)


def _outcome(
    name: str,
    groups: Sequence[tuple[str, ...]],
    tallies: Sequence[tuple[Floats, Floats]],
    is_safe: Bools,
    least: int,
) -> Outcome:
    """`tallies` has each side's rows with the outcome, and all its rows, by group.

    A real rate that few subjects stand behind is withheld, and the real gap does not give it away.
    """
    rates = [
        [float(hit / size) if size else None for hit, size in zip(*tally, strict=True)]
        for tally in tallies
    ]
    rates[0] = [rate if safe else None for rate, safe in zip(rates[0], is_safe, strict=True)]
    (hits, sizes), *drawn = tallies
    is_exact = is_safe | (np.minimum(hits, sizes - hits) < least)
    real = gap(np.clip(hits, least, sizes - least)[is_exact], sizes[is_exact])
    each = zip(groups, sizes, *rates, strict=True)
    return Outcome(
        name,
        Sides(real, *(gap(*tally) for tally in drawn)),
        tuple(Group(values, int(size), Sides(*rate)) for values, size, *rate in each),
    )


def _predictors(
    parity: Parity, outcome: Sequence[int], plain: Study, fair: Study, shown: Ints
) -> Predictors | None:
    """None where the holdout is too small to test on. Both samples are in random order."""
    inputs = [name for name in fair.shared if name != parity.target.term.column]
    size = min(len(plain.synthetic), len(fair.synthetic), TRAINING_ROWS)
    size, held = min(size, TRAINING_CELLS // len(inputs)), fair.holdout[:TEST_ROWS]
    truth = np.isin(parity.target.find(held.rows), outcome)
    if not fair.has_control or min(truth.sum(), (~truth).sum()) < MIN_COUNT:
        return None
    groups, every = parity.groups(held.rows), int(np.prod(parity.shape))
    shown = shown[count_subjects(groups, held.subjects, every)[shown] >= fair.min_count]

    def predictor(study: Study) -> Predictor:
        rows = study.synthetic[:size].joined(study.holdout[:TEST_ROWS])
        taught = np.isin(parity.target.find(rows.rows)[:size], outcome).astype(float)
        learner = Learner(column_features(study, rows, inputs))
        chances, _ = learner.predict(np.arange(size), taught, np.arange(size, len(rows)), 2)
        weights = chances, np.ones(len(held))
        tally = (np.bincount(groups + 1, w, every + 1)[shown + 1].astype(float) for w in weights)
        return Predictor(bounded(auc(chances, truth).estimate(held.clusters), 0, 1), gap(*tally))

    with xgboost_loaded():
        return Predictors(predictor(plain), predictor(fair), size, len(held))
