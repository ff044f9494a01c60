"""Attacks that should work no better on training rows than on held-out rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Floats, Ints, count_subjects
from synthtab.evaluation.encoding import RowSpace, nearest
from synthtab.evaluation.intervals import auc, bounded, exactly, rate, wilson
from synthtab.evaluation.privacy.results import Attack
from synthtab.evaluation.privacy.risk import graded
from synthtab.evaluation.study import MIN_HOLDOUT, Sample, Study, combine, value_codes

QUERIES = 2_000
MEMBERSHIP_TARGETS = 1_500
INFERENCE_TARGETS = 500
FALSE_POSITIVES = 0.01
SECRETS = 4
CLOSE_GUESS = 0.025
LINKED_NEIGHBOURS = 5
PREDICATE_SETS = 30
PREDICATE_BINS = 50


class _Targets:
    """Training rows followed by held-out rows, for an attacker to work on."""

    def __init__(self, study: Study, most: int) -> None:
        rng = study.rng("targets")
        members, others = (side.at_most(most, rng) for side in _unique_rows(study))
        self.rows = members.joined(others)
        self.member = np.arange(len(self.rows)) < len(members)

    def attack(self, name: str, hits: Bools | Floats) -> Attack:
        member, clusters = self.member, self.rows.clusters
        control = rate(hits[~member], clusters[~member])
        return graded(name, rate(hits[member], clusters[member]), control)


def _unique_rows(study: Study) -> tuple[Sample, Sample]:
    """The rows that one subject alone holds, if there are enough. They are most at risk."""
    real, holdout, pool = study.real, study.holdout, study.population
    alone = count_subjects(pool.keys, pool.subjects, int(pool.keys.max()) + 1) == 1
    members, others = real[alone[real.keys]], holdout[alone[holdout.keys]]
    return (members, others) if min(len(members), len(others)) >= MIN_HOLDOUT else (real, holdout)


def membership(study: Study, space: RowSpace) -> Iterator[Attack]:
    """Guess that a row was trained on if a synthetic row is near, or nearer than real ones are."""
    targets, names = _Targets(study, MEMBERSHIP_TARGETS), study.shared
    queries = space.points(targets.rows, names)
    to_synthetic = nearest(queries, space.points(study.synthetic, names), 1)[0][:, 0]
    pool = study.population
    owners = targets.rows.subjects, pool.subjects
    to_real = nearest(queries, space.points(pool, names), 5, owners)[0].mean(axis=1)
    density = (to_real + 1e-9) / (to_synthetic + 1e-9)
    for name, scores in (("distance", -to_synthetic), ("density", density)):
        area = auc(scores, targets.member).estimate(targets.rows.clusters)
        yield graded(f"{name}_auc", bounded(area, 0, 1), exactly(0.5))
        threshold = np.quantile(scores[~targets.member], 1 - FALSE_POSITIVES, method="higher")
        yield targets.attack(f"{name}_tpr", scores > threshold)


def attribute_inference(study: Study, space: RowSpace) -> Attack:
    """Knowing all of a row but one cell, read that cell off the nearest synthetic row."""
    targets, made = _Targets(study, INFERENCE_TARGETS), study.synthetic
    hits = []
    for secret in study.rng("secrets").permutation(len(study.shared))[:SECRETS]:
        name = study.shared[secret]
        known = [other for other in study.shared if other != name]
        found = nearest(space.points(targets.rows, known), space.points(made, known), 1)[1][:, 0]
        guess, truth = made.rows[name][found], targets.rows.rows[name]
        close = np.abs(space.positions(guess, name) - space.positions(truth, name)) <= CLOSE_GUESS
        not_numbers = np.isnan(guess.numbers) & np.isnan(truth.numbers)
        hits.append(close | (not_numbers & (guess.labels.codes == truth.labels.codes)))
    return targets.attack("attribute_inference", np.mean(hits, axis=0))


def linkability(study: Study, space: RowSpace) -> Attack:
    """Given a row's two halves separately, link them through a synthetic row that is near both."""
    targets, made = _Targets(study, INFERENCE_TARGETS), study.synthetic
    left, right = (
        nearest(space.points(targets.rows, half), space.points(made, half), LINKED_NEIGHBOURS)[1]
        for half in (study.shared[::2], study.shared[1::2])
    )
    return targets.attack("linkability", (left[:, :, None] == right[:, None]).any(axis=(1, 2)))


def nearest_record(study: Study, space: RowSpace) -> Attack:
    """How often the real row nearest to a synthetic one is a training row."""
    rng = study.rng("nearest record")
    pool = study.population
    order = rng.permutation(len(pool))  # so that ties favour neither side
    queries = space.points(study.synthetic.at_most(QUERIES, rng), study.shared)
    found = nearest(queries, space.points(pool, study.shared)[order], 1)[1][:, 0]
    return _training_share("nearest_record", study, order[found])


def singling_out(study: Study, space: RowSpace) -> Attack:
    """Take a few cells that only one synthetic row has, and see whom they isolate."""
    rng = study.rng("singling out")
    pool = study.population
    everyone = pool.joined(study.synthetic)
    codes = [_binned(space, everyone, name) for name in study.shared]
    isolated = []
    for _ in range(PREDICATE_SETS):
        chosen = rng.permutation(len(codes))[: rng.integers(2, 7)]
        keys = combine((codes[index] for index in chosen), len(everyone))
        real, size = keys[: len(pool)], int(keys.max()) + 1
        once = np.bincount(keys[len(pool) :], minlength=size) == 1
        isolated.append(np.flatnonzero((once & (np.bincount(real, minlength=size) == 1))[real]))
    return _training_share("singling_out", study, np.concatenate(isolated))


def _binned(space: RowSpace, rows: Sample, name: str) -> Ints:
    cells = rows.rows[name]
    bins = np.floor(space.positions(cells, name) * PREDICATE_BINS)
    return value_codes(Cells(bins, cells.labels))


def _training_share(name: str, study: Study, picked: Ints) -> Attack:
    """The share of `picked` rows that were trained on, against their share of the pool."""
    pool = study.population
    chance = len(study.real) / len(pool)
    if not len(picked):
        return graded(name, wilson(chance, 1), exactly(chance))
    weights = np.bincount(pd.factorize(pool.subjects[picked])[0]) / len(picked)
    share = float(np.mean(picked < len(study.real)))
    return graded(name, wilson(share, 1 / float(weights @ weights)), exactly(chance))
