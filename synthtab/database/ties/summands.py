"""Finding what it is that adds up to each parent's number, without trying every expression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from synthtab.core.cells import Floats, Ints, Rows
from synthtab.database.ties.aggregate import Aggregate, added, part_of, reduced
from synthtab.rules.search.guesses import FEW_RATES, SAMPLE, Terms
from synthtab.rules.terms import Product, names

MOST_RATES = 4
MOST_FACTORS = 40
MOST_GUESSES = 24

Parts = tuple[Product, ...]


@dataclass(frozen=True, eq=False)
class Sample:
    """Some parents, each with its children and the number that they should give."""

    rows: Rows
    sizes: Ints
    wanted: Floats
    slack: Floats

    @cached_property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def bears_out(self, aggregate: Aggregate) -> bool:
        amounts = added(aggregate.parts, self.rows)
        value = reduced(aggregate.function, amounts, self.owners, len(self.sizes))
        return bool((abs(value - self.wanted) <= self.slack).mean() >= 0.9)


class Summands:
    """A column or a product of two, with or without rates, plus or minus up to two more columns."""

    def __init__(self, rows: Rows) -> None:
        self.names, self.rates = list(rows), _rates(rows)
        places = range(min(len(rows), MOST_FACTORS))
        self.factors = [*combinations(range(len(rows)), 1), *combinations(places, 2)]
        self._places = _paired(self.factors)

    def giving(self, sample: Sample, is_brief: bool = False) -> list[Parts]:
        """What each product leaves of the wanted numbers is looked up among the other columns."""
        table = np.stack([sample.rows[name].numbers for name in self.names])
        table = np.vstack([np.where(abs(table) < 1e50, table, 0), np.ones(table.shape[1])])
        rates = self.rates[: 1 if is_brief else None]
        rated = np.stack([_rated(each, sample) for each in rates])
        ends = np.cumsum(sample.sizes)[:-1]
        families = zip(np.split(table, ends, axis=1), np.split(rated, ends, axis=1), strict=True)
        # [rates, columns, columns, parents]: the sum of each product, in units of the slack
        sums = np.stack([[t * each @ t.T for each in r] for t, r in families], -1) / sample.slack
        products = sums[:, self._places[:, 0], self._places[:, 1]].reshape(-1, len(sample.sizes))
        left = sample.wanted / sample.slack - products

        signed = np.vstack([sums[0, :-1, -1], -sums[0, :-1, -1]])
        live = [] if is_brief else np.flatnonzero(signed.any(axis=1)).tolist()
        extras = [(), *combinations(range(len(signed)), 1), *combinations(live, 2)]
        signed = np.vstack([signed, np.zeros(len(sample.sizes))])
        tree = KDTree(signed[_paired(extras)].sum(axis=1), balanced_tree=False)
        near = np.flatnonzero(tree.query(left, p=np.inf, distance_upper_bound=1)[0] <= 1)
        hits = [
            (*divmod(row, len(self.factors)), extras[extra])
            for row in near[: MOST_GUESSES**2].tolist()
            for extra in sorted(tree.query_ball_point(left[row], 1, p=np.inf))[:MOST_GUESSES]
        ]
        hits.sort(key=lambda h: len(self.rates[h[0]]) + len(self.factors[h[1]]) + len(h[2]))
        found = (self._parts(self.rates[r], self.factors[f], extra) for r, f, extra in hits)
        return list(islice(filter(None, found), 4 * MOST_GUESSES))

    def _parts(self, rates: Terms, factors: tuple[int, ...], extra: tuple[int, ...]) -> Parts:
        """None at all if a column would come twice."""
        first = part_of(*(self.names[place] for place in factors))
        parts = [Product(first.terms, rates=tuple(sorted(rates)))]
        for minus, place in (divmod(each, len(self.names)) for each in extra):
            parts.append(part_of(self.names[place], sign=-1.0 if minus else 1.0))
        used = [name for part in parts for name in names(part)]
        if len(set(used)) < len(used):
            return ()
        return tuple(sorted(parts, key=lambda p: (p.constant < 0, -len(p.terms), p.terms)))


def _paired(places: Sequence[tuple[int, ...]]) -> Ints:
    """[places, 2], filled up with -1, which is where a table has its neutral row."""
    return np.array([(*each, -1, -1)[:2] for each in places])


def _rates(rows: Rows) -> list[Terms]:
    """None, one or two factors such as `(1 - discount)` and `(1 + tax / 100)`."""
    rates = sorted(
        ((name, unit) for name, cells in rows.items() if (unit := _unit(cells.numbers))),
        key=lambda rate: -rate[1],
    )[:MOST_RATES]
    cuts = [(name, -unit) for name, unit in rates]
    pairs = [(cut, rate) for cut in cuts for rate in rates if cut[0] != rate[0]]
    return [(), *((each,) for each in (*cuts, *rates)), *pairs]


def _unit(numbers: Floats) -> float | None:
    """1 for fractions, and 0.01 for what may be percentages."""
    values = pd.unique(numbers[~np.isnan(numbers)][:: len(numbers) // SAMPLE + 1])
    if not (len(values) and values.min() >= 0 and 0 < values.max() < 100):
        return None
    return 1.0 if values.max() <= 1 else 0.01 if len(values) <= FEW_RATES else None


def _rated(rates: Terms, sample: Sample) -> Floats:
    factors = [1 + weight * sample.rows[name].numbers for name, weight in rates]
    return np.nan_to_num(np.prod([np.ones(len(sample.owners)), *factors], axis=0))
