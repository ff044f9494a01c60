"""How many rows point to each row of a parent, the childless ones included."""

from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Floats, Ints
from synthtab.database.layout import Link
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.results import Children, ForeignKey
from synthtab.evaluation.fidelity.columns import LIMITS
from synthtab.evaluation.intervals import Score, difference
from synthtab.evaluation.relational.histories import HOLDOUT, REAL, SYNTHETIC, figures
from synthtab.evaluation.relational.lengths import compare_counts
from synthtab.evaluation.results import SEVERITY, Estimate, Limits, Status, worst, worst_tested
from synthtab.evaluation.study import MIN_COUNT, Sample, Study, pick
from synthtab.evaluation.verdicts.judgement import FAULTS

ROWS = 20_000
HALVINGS = 30
MEAN_LIMITS = Limits(warn=0.1, fail=0.3)  # as shares of the real mean


def foreign_key(link: Link) -> ForeignKey:
    return ForeignKey(link.table, link.columns, link.parent, link.role)


def compare_children(databases: Databases) -> tuple[Children, ...]:
    links = databases.layout.links
    return tuple(_compare(databases, k) for k in links if not databases.is_copied(k.table))


def _compare(databases: Databases, link: Link) -> Children:
    counts, sides, kept = _counts(databases, link)
    name = f"{link.table} per {link.parent}"
    if link.role != "owner":
        name = f"{link.table} per {'+'.join(link.columns)}"
    rng = databases.studies[link.table].rng(link.name)
    sample = databases.samples[link.parent]

    def study(rows: list[Ints]) -> Study:
        """Of some parents of each side."""
        pairs = list(zip(counts, sides, rows, strict=True))
        return Study.of(
            {name: "number"},
            [{name: Cells.of_numbers(count[at])} for count, _, at in pairs],
            [pd.factorize(sample.subjects[side[at]])[0] for _, side, at in pairs],
            people=np.concatenate([sample.people[side[at]] for _, side, at in pairs]),
            min_count=databases.min_count,
            seed=databases.seed,
        )

    parents = study([pick(len(count), ROWS, rng) for count in counts])
    childless = figures(parents, lambda side: (side.rows[name].numbers == 0).mean())
    if not (counts[REAL].any() and len(counts[SYNTHETIC])) or len(parents.real) < MIN_COUNT:
        return Children(name, foreign_key(link), "untested", childless, None)
    each = (np.repeat(np.arange(len(count)), count) for count in counts)
    units = study([rows[pick(len(rows), ROWS, rng)] for rows in each])
    lengths = compare_counts(
        parents, units if len(units.synthetic) else parents, link.parent, link.table
    )
    status = lengths.distribution.status
    if (grade := worst_tested([lengths.status, _grade_mean(parents, name)])) in FAULTS:
        status = grade
    if status in FAULTS and _is_shared(link):
        status = min(status, _grade_by_halves(databases, link, kept, counts), key=SEVERITY.index)
    return Children(name, foreign_key(link), status, childless, replace(lengths, status=status))


def _is_shared(link: Link) -> bool:
    """Whether several subjects may point to one parent."""
    return link.role != "owner" and not link.within


def _counts(databases: Databases, link: Link) -> tuple[list[Ints], list[Ints], Bools]:
    """For each side, its parents' counts and their rows; and the children that were counted."""
    pointers, sides = databases.pointers(link), databases.side[link.table]
    is_copied, parents = databases.is_copied(link.parent), databases.side[link.parent]
    rows = [np.flatnonzero(parents == (REAL if is_copied else side)) for side in range(3)]
    kept = pointers >= 0
    if _is_shared(link):
        # Held-out rows point to training rows too, so they are no smaller database.
        rows[HOLDOUT] = rows[HOLDOUT][:0]
        kept &= _evenly_dense(databases, link, [len(each) for each in rows[:HOLDOUT]])
    counts = (np.bincount(pointers[kept & (sides == s)], minlength=len(parents)) for s in range(3))
    return [count[each] for count, each in zip(counts, rows, strict=True)], rows, kept


def _evenly_dense(databases: Databases, link: Link, parents: list[int]) -> Bools:
    """Whole subjects, as many for each parent on both sides. A larger copy has no more products."""
    root, sides = databases.layout.root_of(link.table), databases.side[link.table]
    densities = np.divide(databases.sizes(root)[:HOLDOUT], np.maximum(parents, 1))
    shares = np.append(densities.min() / np.maximum(densities, 1e-9), 0)
    subjects = pd.factorize(databases.samples[link.table].subjects)[0]
    draws = databases.studies[link.table].rng("density").random(len(subjects))
    return np.asarray(draws[subjects] < shares[sides])


def _grade_mean(parents: Study, name: str) -> Status:
    """Where few parents have a child, half of the children can go and hardly move a distance."""
    longest = max(1, np.sort(parents.real.rows[name].numbers)[-parents.min_count :][0])

    def mean(sample: Sample) -> Estimate:
        counts = sample.rows[name].numbers.clip(max=longest)
        size = len(counts)
        # The mean of counts that are nearly all zero is less sure than their spread says.
        score = Score(counts.mean(), (counts - counts.mean()) / size)
        return score.estimate(sample.subjects, (longest / size) ** 2)

    real = mean(parents.real)
    between = difference(real, mean(parents.synthetic))
    return MEAN_LIMITS.grade(max(between.low, -between.high) / max(real.value, 1e-9))


def _grade_by_halves(databases: Databases, link: Link, kept: Bools, counts: list[Ints]) -> Status:
    """One busy subject adds to many parents at once, so halves of the real ones tell the noise."""
    rows = np.flatnonzero(kept & (databases.side[link.table] == REAL))
    pointers = databases.pointers(link)[rows]
    subjects = pd.factorize(databases.samples[link.table].subjects[rows])[0]
    rng, size, noise = databases.studies[link.table].rng("halves"), len(counts[REAL]), []
    for _ in range(HALVINGS):
        half = rng.random(len(subjects))[subjects] < 0.5
        noise.append(_gaps(*(np.bincount(pointers[h], minlength=size) for h in (half, ~half))))
    # A half is noisier than the whole.
    allowance = (np.mean(noise, axis=0) + 3 * np.std(noise, axis=0)) / np.sqrt(2)
    excess = _gaps(counts[REAL], counts[SYNTHETIC]) - allowance
    return worst([LIMITS.grade(excess[:2].max()), MEAN_LIMITS.grade(excess[2])])


def _gaps(first: Ints, second: Ints) -> Floats:
    """The KS distance by parents and by children, and how far the means differ."""
    size = max(first.max(), second.max()) + 1
    tallies = np.array([np.bincount(counts, minlength=size) for counts in (first, second)])
    weights = np.array([tallies, tallies * np.arange(size)])
    below = weights.cumsum(axis=2) / np.maximum(1, weights.sum(axis=2, keepdims=True))
    means = first.mean(), second.mean()
    distances = np.abs(below[:, 0] - below[:, 1]).max(axis=1)
    return np.append(distances, abs(means[0] - means[1]) / max(*means, 1e-9))
