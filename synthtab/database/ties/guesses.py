"""Proposing ties from a few telling rows, so that wide tables cost little."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Floats, Ints, Measure, take
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked
from synthtab.database.ties.aggregate import (
    Aggregate,
    Function,
    decimals_of,
    named_cells,
    part_of,
    reduced,
    sources,
    step_of,
)
from synthtab.database.ties.copy import Copy
from synthtab.database.ties.routes import Route
from synthtab.database.ties.summands import Sample, Summands
from synthtab.database.ties.tie import Measures
from synthtab.rules.search.guesses import SAMPLE
from synthtab.rules.terms import PARTS

COPY_WITNESSES = 30
WITNESSES = 7  # parents from which an aggregate is guessed
TRIES = 2  # sets of them: a dirty row spoils only one
SCREENED = 200  # parents on which a guess is tried before it is tried on all
FEW_CHILDREN = 100
NOISE = 1e-6  # relative


def guess_copies(
    linked: Linked, layout: Layout, measures: Measures, route: Route
) -> Iterator[Copy]:
    """Columns that agree with one above them where they do not hold their commonest value."""
    pointers = route.pointers(linked, layout)
    sample = np.random.default_rng(0).permutation(np.flatnonzero(pointers >= 0))[:SAMPLE]
    above = {
        name: _fingerprints(linked[route.parent].rows[name][pointers[sample]])
        for name in measures.get(route.parent, {})
    }
    for column, measure in measures[route.child].items():
        own = _fingerprints(linked[route.child].rows[column][sample])
        codes = pd.factorize(own)[0]
        rows = np.flatnonzero(codes != np.bincount(codes, minlength=1).argmax())[:COPY_WITNESSES]
        for source, theirs in above.items():
            is_alike = len(rows) and (own[rows] == theirs[rows]).mean() >= 0.8
            if is_alike and measures[route.parent][source] == measure:
                yield Copy(column, route, source)


def _fingerprints(cells: Cells) -> Ints:
    labels = pd.util.hash_array(np.asarray(cells.labels, dtype=object).astype(str).astype(object))
    return np.where(np.isnan(cells.numbers), labels.view(np.int64), cells.numbers.view(np.int64))


def quantities(layout: Layout, measures: Measures, table: str) -> dict[str, Measure]:
    """The numbers and times of a table's rows and of those they refer to, as a sum names them."""
    return {
        prefix + name: measure
        for prefix, source, _ in sources(layout, table)[::-1]
        for name, measure in measures.get(source, {}).items()
        if measure != "category"
    }


class Families:
    """The children of each parent along one route, and the aggregates that might give a number."""

    def __init__(self, linked: Linked, layout: Layout, measures: Measures, route: Route) -> None:
        self.route, pointers = route, route.pointers(linked, layout)
        self.measures = quantities(layout, measures, route.child)
        self.cells = named_cells(linked, layout, route.child, self.measures)
        amounts = {name: self.cells[name] for name, m in self.measures.items() if m != "time"}
        self.summands = Summands(amounts)
        self.sizes = np.bincount(pointers[pointers >= 0], minlength=linked[route.parent].size)
        self.rows = np.argsort(pointers, kind="stable")[(pointers < 0).sum() :]
        self.starts = np.cumsum(self.sizes) - self.sizes

    def guesses(self, targets: Floats, measure: Measure) -> list[Aggregate]:
        """Simplest first, for a column with a number for each parent."""
        ranked, step = self._ranked(targets), step_of(decimals_of(targets))
        if not len(ranked):
            return []
        found: list[Aggregate] = []
        sums: list[Aggregate] = []
        count = min(max(len(ranked) // WITNESSES, 1), TRIES)
        for parents in np.array_split(ranked[: WITNESSES * TRIES], count):
            sample = self._sample(parents, targets, step)
            found += self._plain(sample, measure, step)
            if measure != "time" and self.summands.names:
                sums += self._sums(sample)
        if sums:
            sample = self._sample(ranked, targets, step)
            found += [each for each in dict.fromkeys(sums) if sample.bears_out(each)]
        return sorted(dict.fromkeys(found), key=lambda aggregate: len(aggregate.names))

    def _ranked(self, targets: Floats) -> Ints:
        """Parents whose number is not 0. First come those with a few children and a new number."""
        usable = np.flatnonzero((self.sizes > 0) & (abs(targets) > 0) & (abs(targets) < 1e100))
        usable = np.random.default_rng(0).permutation(usable)[:SAMPLE]
        sizes, repeats = self.sizes[usable], pd.Index(targets[usable]).duplicated()
        return usable[np.lexsort([sizes > FEW_CHILDREN, repeats, sizes == 1])][:SCREENED]

    def _sample(self, parents: Ints, targets: Floats, step: float) -> Sample:
        rows = np.concatenate([self.rows[self.starts[p] :][: self.sizes[p]] for p in parents])
        wanted, sizes = targets[parents], self.sizes[parents]
        slack = np.minimum(step * sizes / 2, abs(wanted) / 50) + abs(wanted) * NOISE
        return Sample(take(self.cells, rows), sizes, wanted, slack)

    def _plain(self, sample: Sample, measure: Measure, step: float) -> Iterator[Aggregate]:
        """The count, and the least, the greatest or the mean of one column."""
        wanted = sample.wanted
        if measure == "number" and (wanted == sample.sizes).all():
            yield Aggregate("count", self.route)
        functions: tuple[Function, ...] = ("min", "max", "mean")
        for name in (name for name in self.measures if self.measures[name] == measure):
            for function in functions[: 2 if measure == "time" else 3]:
                value = reduced(function, sample.rows[name].numbers, sample.owners, len(wanted))
                slack = step / 2 + abs(wanted) * NOISE if function == "mean" else 0
                is_date = measure == "time" and (PARTS["date"](value) == wanted).all()
                if is_date or (abs(value - wanted) <= slack).all():
                    yield Aggregate(function, self.route, (part_of(name),))

    def _sums(self, sample: Sample) -> Iterator[Aggregate]:
        yield from (Aggregate("sum", self.route, parts) for parts in self.summands.giving(sample))
        sums = replace(
            sample, wanted=sample.wanted * sample.sizes, slack=sample.slack * sample.sizes
        )
        for parts in self.summands.giving(sums, is_brief=True):
            yield Aggregate("mean", self.route, parts)
