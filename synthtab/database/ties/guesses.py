"""Proposing ties from a few telling rows, so that wide tables cost little."""

from collections.abc import Iterator, Mapping
from itertools import combinations, islice

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from synthtab.core.cells import Cells, Floats, Ints, Measure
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
from synthtab.database.ties.tie import Measures
from synthtab.rules.search.guesses import FEW_RATES, SAMPLE
from synthtab.rules.terms import PARTS, Product

COPY_WITNESSES = 30
WITNESSES = 7
TRIES = 3  # sets of witnesses: a dirty row spoils only one
MOST_RATES = 4
MOST_FACTORS = 40
MOST_GUESSES = 24

Rates = tuple[tuple[str, float], ...]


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


class Families:
    """The children of each parent along one route, and the aggregates that might give a number."""

    def __init__(self, linked: Linked, layout: Layout, measures: Measures, route: Route) -> None:
        self.route, pointers = route, route.pointers(linked, layout)
        self.measures: Mapping[str, Measure] = {
            prefix + name: measure
            for prefix, table, _ in sources(layout, route.child)[::-1]
            for name, measure in measures.get(table, {}).items()
            if measure != "category"
        }
        self.cells = named_cells(linked, layout, route.child, self.measures)
        self.amounts = [name for name, measure in self.measures.items() if measure != "time"]
        self.rates = self._rates()
        self.sizes = np.bincount(pointers[pointers >= 0], minlength=linked[route.parent].size)
        self.rows = np.argsort(pointers, kind="stable")[(pointers < 0).sum() :]
        self.starts = np.cumsum(self.sizes) - self.sizes

    def guesses(self, targets: Floats, measure: Measure) -> list[Aggregate]:
        """Simplest first, for a column with a number for each parent."""
        decimals, found = decimals_of(targets), []
        for parents in self._witnesses(targets):
            rows = np.concatenate([self.rows[self.starts[p] :][: self.sizes[p]] for p in parents])
            owners = np.repeat(np.arange(len(parents)), self.sizes[parents])
            wanted, sizes = targets[parents], self.sizes[parents]
            slack = np.minimum(step_of(decimals) * sizes / 2, abs(wanted) / 50) + abs(wanted) * 1e-6
            if measure == "number" and (wanted == sizes).all():
                found.append(Aggregate("count", self.route))
            found += self._plain(rows, owners, wanted, measure, step_of(decimals))
            if measure != "time" and self.amounts:
                found += self._sums("sum", rows, owners, wanted, slack)
                found += self._sums("mean", rows, owners, wanted * sizes, slack * sizes)
        return sorted(dict.fromkeys(found), key=lambda aggregate: len(aggregate.names))

    def _witnesses(self, targets: Floats) -> list[Ints]:
        """Parents with numbers that differ and are not 0, and with several children if possible."""
        usable = np.flatnonzero((self.sizes > 0) & (abs(targets) > 0) & (abs(targets) < 1e100))
        usable = np.random.default_rng(0).permutation(usable)[:SAMPLE]
        sizes, repeats = self.sizes[usable], pd.Index(targets[usable]).duplicated()
        ranked = usable[np.lexsort([sizes > 100, repeats, sizes == 1])][: WITNESSES * TRIES]
        return np.array_split(ranked, max(len(ranked) // WITNESSES, 1)) if len(ranked) else []

    def _plain(
        self, rows: Ints, owners: Ints, wanted: Floats, measure: Measure, step: float
    ) -> Iterator[Aggregate]:
        """The least, the greatest or the mean of one column."""
        functions: tuple[Function, ...] = ("min", "max", "mean")
        for name in (name for name in self.measures if self.measures[name] == measure):
            for function in functions[: 2 if measure == "time" else 3]:
                value = reduced(function, self.cells[name].numbers[rows], owners, len(wanted))
                slack = step / 2 + abs(wanted) * 1e-6 if function == "mean" else 0
                is_date = measure == "time" and (PARTS["date"](value) == wanted).all()
                if is_date or (abs(value - wanted) <= slack).all():
                    yield Aggregate(function, self.route, (part_of(name),))

    def _sums(
        self, function: Function, rows: Ints, owners: Ints, wanted: Floats, slack: Floats
    ) -> Iterator[Aggregate]:
        """A column or a product of two, with or without rates, and up to two more columns.

        What each such product leaves of the target is looked up among the sums of other columns.
        """
        table = np.column_stack([self.cells[name].numbers[rows] for name in self.amounts])
        table = np.where(abs(table) < 1e50, table, 0)
        members = owners == np.arange(len(wanted))[:, None]  # [parents, rows]
        count = min(len(self.amounts), MOST_FACTORS)
        factors = np.column_stack([np.ones(len(rows)), table[:, :count]])
        pairs = [(0, j + 1) for j in range(count)] + list(combinations(range(1, count + 1), 2))
        firsts, seconds = np.array(pairs).T
        products = factors[:, firsts] * factors[:, seconds]
        rated = [members * self._factor(rates, rows) for rates in self.rates]
        left = (wanted - np.concatenate([(each @ products).T for each in rated])) / slack
        signed = np.concatenate([members @ table, -(members @ table)], axis=1).T / slack
        live = np.flatnonzero(signed[: len(self.amounts)].any(axis=1))
        live = np.append(live, live + len(self.amounts))
        extras = [(), *combinations(range(len(signed)), 1), *combinations(live.tolist(), 2)]
        padded = np.vstack([signed, np.zeros(len(wanted))])
        places = np.array([(*extra, -1, -1)[:2] for extra in extras])
        tree = KDTree(padded[places].sum(axis=1), balanced_tree=False)
        near = np.flatnonzero(tree.query(left, p=np.inf, distance_upper_bound=1)[0] <= 1)
        hits = (
            self._parts(pairs[row % len(pairs)], self.rates[row // len(pairs)], extras[extra])
            for row in near[: MOST_GUESSES**2].tolist()
            for extra in sorted(tree.query_ball_point(left[row], 1, p=np.inf))[:MOST_GUESSES]
        )
        guesses = (Aggregate(function, self.route, parts) for parts in filter(None, hits))
        yield from sorted(dict.fromkeys(guesses), key=lambda each: len(each.names))[:MOST_GUESSES]

    def _parts(
        self, pair: tuple[int, int], rates: Rates, extra: tuple[int, ...]
    ) -> tuple[Product, ...] | None:
        """None if a column would come twice."""
        factors = [self.amounts[place - 1] for place in pair if place]
        added = [divmod(place, len(self.amounts)) for place in extra]
        used = [*factors, *dict(rates), *(self.amounts[place] for _, place in added)]
        if len(set(used)) < len(used):
            return None
        parts = [Product(part_of(*factors).terms, rates=tuple(sorted(rates)))]
        parts += [part_of(self.amounts[place], sign=(-1.0) ** minus) for minus, place in added]
        return tuple(sorted(parts, key=lambda p: (p.constant < 0, -len(p.terms), p.terms)))

    def _rates(self) -> list[Rates]:
        """None, one or two factors such as `(1 - discount)` and `(1 + tax / 100)`."""
        units = {}
        for name in self.amounts:
            values = pd.unique(self.cells[name].numbers[:: len(self.cells[name]) // SAMPLE + 1])
            values = values[~np.isnan(values)]
            if len(values) and values.min() >= 0 and 0 < values.max() < 100:
                if values.max() <= 1:
                    units[name] = 1.0
                elif len(values) <= FEW_RATES:
                    units[name] = 0.01
        likeliest = islice(sorted(units, key=lambda name: -units[name]), MOST_RATES)
        rates = [(name, sign * units[name]) for name in likeliest for sign in (-1, 1)]
        pairs = (pair for pair in combinations(rates, 2) if pair[0][0] != pair[1][0])
        return [(), *((rate,) for rate in rates), *(p for p in pairs if p[0][1] * p[1][1] < 0)]

    def _factor(self, rates: Rates, rows: Ints) -> Floats:
        factors = [1 + weight * self.cells[name].numbers[rows] for name, weight in rates]
        return np.nan_to_num(np.prod([np.ones(len(rows)), *factors], axis=0))
