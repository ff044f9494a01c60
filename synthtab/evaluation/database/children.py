"""How many rows point to each row of a parent, the childless ones included."""

from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Ints
from synthtab.database.layout import Link
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.results import Children, ForeignKey
from synthtab.evaluation.intervals import Score, difference
from synthtab.evaluation.relational.histories import HOLDOUT, REAL, SYNTHETIC, figures
from synthtab.evaluation.relational.lengths import compare_counts
from synthtab.evaluation.results import Estimate, Limits, Status, worst
from synthtab.evaluation.study import MIN_COUNT, Sample, Study, pick

ROWS = 20_000
MEAN_LIMITS = Limits(warn=0.1, fail=0.3)  # as shares of the real mean


def foreign_key(link: Link) -> ForeignKey:
    return ForeignKey(link.table, link.columns, link.parent, link.role)


def compare_children(databases: Databases) -> tuple[Children, ...]:
    links = databases.layout.links
    return tuple(_compare(databases, k) for k in links if not databases.is_copied(k.table))


def _compare(databases: Databases, link: Link) -> Children:
    counts, sides = _counts(databases, link)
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
    grades = lengths.status, _grade_mean(parents, name)
    faults = [grade for grade in grades if grade in ("warn", "fail")]
    status = worst(faults or [lengths.distribution.status])
    return Children(name, foreign_key(link), status, childless, replace(lengths, status=status))


def _counts(databases: Databases, link: Link) -> tuple[list[Ints], list[Ints]]:
    """For each side, its parents' counts, and those parents' rows."""
    pointers, sides = databases.pointers(link), databases.side[link.table]
    is_copied, parents = databases.is_copied(link.parent), databases.side[link.parent]
    rows = [np.flatnonzero(parents == (REAL if is_copied else side)) for side in range(3)]
    kept = pointers >= 0
    if link.role != "owner" and not link.within:
        # Held-out rows point to training rows too, so they are no smaller database.
        rows[HOLDOUT] = rows[HOLDOUT][:0]
        kept &= _evenly_dense(databases, link, [len(each) for each in rows[:HOLDOUT]])
    counts = (np.bincount(pointers[kept & (sides == s)], minlength=len(parents)) for s in range(3))
    return [count[each] for count, each in zip(counts, rows, strict=True)], rows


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
