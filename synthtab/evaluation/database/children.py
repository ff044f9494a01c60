"""How many rows point to each row of a parent, the childless ones included."""

from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Floats, Ints
from synthtab.database.layout import Link
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.results import Children, ForeignKey
from synthtab.evaluation.database.ties import is_testable
from synthtab.evaluation.fidelity.columns import LIMITS
from synthtab.evaluation.grades import SEVERITY, Estimate, Limits, Status, worst, worst_tested
from synthtab.evaluation.intervals import Score, difference
from synthtab.evaluation.relational.histories import HOLDOUT, REAL, SYNTHETIC, figures
from synthtab.evaluation.relational.lengths import compare_counts
from synthtab.evaluation.study import MIN_COUNT, MIN_ROWS, Sample, Study, pick
from synthtab.evaluation.verdicts.judgement import FAULTS

ROWS = 20_000
HALVINGS = 30
MEAN_LIMITS = Limits(warn=0.1, fail=0.3)  # as shares of the real mean


def foreign_key(link: Link) -> ForeignKey:
    return ForeignKey(link.table, link.columns, link.parent, link.role)


def compare_children(databases: Databases) -> tuple[Children, ...]:
    """For the user's links, and for those of hidden tables that a parent may have several of."""
    layout, source = databases.layout, databases.schema.source
    hidden = (layout.owner(name) for name in layout.tables if name not in source.tables)
    single = {link.table for link in hidden if link and link.one_to_one}
    links = [k for k in layout.links if k.role != "owner" or single.isdisjoint((k.table, k.parent))]
    direct = {(link.table, link.parent) for link in layout.links if link.role == "owner"}
    links += [k for k in source.links if k.role == "owner" and (k.table, k.parent) not in direct]
    return tuple(_compare(databases, k) for k in links if not databases.is_copied(k.table))


def _compare(databases: Databases, link: Link) -> Children:
    counts, sides, kept = _counts(databases, link)
    rng, sample = databases.studies[link.table].rng(link.name), databases.samples[link.parent]

    def study(rows: list[Ints]) -> Study:
        """Of some parents of each side."""
        pairs = list(zip(counts, sides, rows, strict=True))
        return Study.of(
            {link.table: "number"},
            [{link.table: Cells.of_numbers(count[at])} for count, _, at in pairs],
            [pd.factorize(sample.subjects[side[at]])[0] for _, side, at in pairs],
            people=np.concatenate([sample.people[side[at]] for _, side, at in pairs]),
            min_count=databases.min_count,
            seed=databases.seed,
        )

    parents = study([pick(len(count), ROWS, rng) for count in counts])
    childless = figures(parents, lambda side: (side.rows[link.table].numbers == 0).mean())
    untested = Children(foreign_key(link), "untested", childless, None)
    if not (counts[REAL].any() and len(counts[SYNTHETIC])) or len(parents.real) < MIN_COUNT:
        return untested
    each = (np.repeat(np.arange(len(count)), count) for count in counts)
    units = study([rows[pick(len(rows), ROWS, rng)] for rows in each])
    units = units if len(units.synthetic) else parents
    lengths = compare_counts(parents, units, link.parent, link.table)
    status = worst_tested([lengths.status, _grade_mean(parents, link.table)])
    if status in FAULTS and is_shared(link):
        status = min(status, _grade_by_halves(databases, link, kept, counts), key=SEVERITY.index)
    # A few copied parents are all that there are, and no sample.
    is_whole = databases.is_copied(link.parent) and is_testable(databases.studies[link.table])
    if status == "pass" and not (is_whole or (parents.testable and counts[REAL].sum() >= MIN_ROWS)):
        return untested
    return replace(untested, status=status, lengths=replace(lengths, status=status))


def is_shared(link: Link) -> bool:
    """Whether several subjects may point to one parent."""
    return link.role != "owner" and not link.within


def _counts(databases: Databases, link: Link) -> tuple[list[Ints], list[Ints], Bools]:
    """For each side, its parents' counts and their rows; and the children that were counted."""
    is_owner, sides = link.role == "owner", databases.side[link.table]
    pointers = (
        databases.ancestors(link.table, link.parent) if is_owner else databases.pointers(link)
    )
    is_copied, parents = databases.is_copied(link.parent), databases.side[link.parent]
    rows = [np.flatnonzero(parents == (REAL if is_copied else side)) for side in range(3)]
    kept = pointers >= 0
    if is_shared(link):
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
