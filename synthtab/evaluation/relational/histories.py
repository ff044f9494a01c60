"""The three tables in history order, from which each check derives a `Study` of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Floats, Ints, Measure, Rows, take
from synthtab.evaluation.relational.results import Figures
from synthtab.evaluation.study import Sample, Study, finite, pick
from synthtab.relational import Hierarchy, Nesting

REAL, SYNTHETIC, HOLDOUT = range(3)
MOST_SUBJECTS = 25_000
MOST_CELLS = 2_500_000
FEWEST_SUBJECTS = 100  # that a sample keeps, however long they are
DIGITS = 12


@dataclass(frozen=True)
class Histories:
    """The real rows, then the synthetic and the held-out ones, each table in history order."""

    hierarchy: Hierarchy
    reference: Study  # says which columns are shared, and which labels are common
    sample: Sample
    nesting: Nesting  # its `source` counts through all three tables
    side: Ints  # each row's table

    @classmethod
    def of(cls, hierarchy: Hierarchy, study: Study, nestings: Sequence[Nesting]) -> Self:
        sizes = [len(nesting) for nesting in nestings]
        starts = np.cumsum([0, *sizes[:-1]])
        source = np.concatenate([n.source + at for n, at in zip(nestings, starts, strict=True)])
        nesting = Nesting(source, np.concatenate([nesting.opens for nesting in nestings]))
        sample = study.real.joined(study.synthetic, study.holdout)[source]
        return cls(hierarchy, study, sample, nesting, np.repeat(np.arange(3), sizes))

    @cached_property
    def subjects(self) -> Ints:
        return self.nesting.units(0)

    @cached_property
    def remaining(self) -> Ints:
        """How many rows each row's history has from there on."""
        return np.cumsum(np.bincount(self.subjects))[self.subjects] - np.arange(len(self.side))

    @cached_property
    def headcounts(self) -> Ints:
        """How many subjects each table has."""
        return self.tally(self.nesting.firsts(0))

    @cached_property
    def varying(self) -> list[str]:
        """The shared columns that may change within a history."""
        return [name for name in self.reference.shared if self.hierarchy.depth_of(name)]

    @cached_property
    def constant(self) -> list[str]:
        """The other shared columns, but for the key of a series."""
        names = self.hierarchy.levels[0].constants
        return [name for name in self.reference.shared if name in names]

    def sampled(self) -> Self:
        """Whole subjects of each table, as many as the checks have time for."""
        rng, sizes = self.reference.rng("histories"), np.bincount(self.subjects)
        most_rows = MOST_CELLS // max(1, len(self.reference.shared))
        chosen = np.zeros(len(sizes), dtype=bool)
        for side in range(3):
            order = rng.permutation(np.flatnonzero(self.side[self.nesting.firsts(0)] == side))
            fitting = int(np.searchsorted(np.cumsum(sizes[order]), most_rows, "right"))
            chosen[order[: np.clip(fitting, FEWEST_SUBJECTS, MOST_SUBJECTS)]] = True
        kept = chosen[self.subjects]
        parts = self.sample[kept], self.nesting.only(kept), self.side[kept]
        return self if kept.all() else type(self)(self.hierarchy, self.reference, *parts)

    def at_most(self, rows: Ints, count: int) -> Ints:
        """A sample of these rows, with no more than `count` from any table."""
        rng = self.reference.rng("history rows")
        sides = (rows[self.side[rows] == side] for side in range(3))
        return np.concatenate([side[pick(len(side), count, rng)] for side in sides])

    def tally(self, rows: Ints) -> Ints:
        """How many of these rows each table has."""
        return np.bincount(self.side[rows], minlength=3)

    def is_numeric(self, name: str) -> bool:
        cells = self.reference.real.rows[name]
        return bool(len(finite(cells)) > (cells.labels.codes >= 0).sum())

    def earlier(self, name: str) -> Ints:
        """For each row, the row that holds this column's previous cell; -1 for none."""
        return self._earlier[self.hierarchy.depth_of(name)]

    @cached_property
    def _earlier(self) -> list[Ints]:
        depths = range(len(self.hierarchy.levels))
        return [self.nesting.earlier(depth, np.array([1]))[:, 0] for depth in depths]

    def previous(self, name: str) -> Cells:
        return self.sample.rows[name].at(self.earlier(name))

    def changes(self, name: str) -> Floats:
        """Each number less the previous one, rounded so that equal changes come out equal."""
        largest = np.abs(finite(self.reference.real.rows[name])).max(initial=1e-100)
        changes = self.sample.rows[name].numbers - self.previous(name).numbers
        return np.round(changes, DIGITS - int(np.ceil(np.log10(largest)))) + 0.0

    def repeats(self, name: str) -> Floats:
        """1 where a cell equals the previous one, 0 where not, and NaN where there is none."""
        same = ~self.sample.rows[name].differs(self.previous(name))
        return np.where(self.earlier(name) < 0, np.nan, same)

    def study(self, rows: Rows, at: Ints, measures: Mapping[str, Measure] | None = None) -> Study:
        """Of derived columns that have a cell for each of the rows `at`, which are in order."""
        sides = [self.side[at] == side for side in range(3)]
        study = Study.of(
            measures or dict.fromkeys(rows, "number"),
            [take(rows, side) for side in sides],
            [pd.factorize(self.sample.subjects[at][side])[0] for side in sides],
            people=self.sample.people[at],
            min_count=self.reference.min_count,
            seed=self.reference.seed,
        )
        is_series = self.hierarchy.levels[0].key[0] in self.reference.measures
        return study.renumbered(clusters=self.sample.clusters[at]) if is_series else study


def figures(study: Study, measure: Callable[[Sample], float]) -> Figures:
    samples = study.real, study.synthetic, study.holdout
    return Figures(*(float(measure(sample)) if len(sample) else None for sample in samples))
