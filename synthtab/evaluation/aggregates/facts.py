"""A table as an analyst sees it: groups to split it by, and numbers to add up."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice

import numpy as np
import pandas as pd

from synthtab.core.cells import DAY, Bools, Cells, Floats, Ints, Measure, count_subjects
from synthtab.evaluation.study import Sample, whole_subjects

MOST_ROWS = 200_000  # of each table
LARGEST_COPY = 5  # times the real rows; more add little evidence, and loosen the bound on noise
MOST_GROUPS = 200
FEW_VALUES = 24
MOST_MONTHS = 120
MOST_SPANS = 6
YEAR = 365.2425 * DAY


@dataclass(frozen=True)
class Grouping:
    """Only a group that enough real people hold has a label. The other rows have the next code."""

    by: str | None
    column: str | None
    codes: Ints
    labels: list[str]
    holders: Floats  # the share of the real subjects that are in each labelled group
    rare: float = 0.0  # the share of real rows whose label a generator should hide
    vanishing: float = 0.0  # how many of the labelled groups a fresh sample would lack


@dataclass(frozen=True)
class Facts:
    """Rows of the real table and of the synthetic one."""

    sample: Sample
    is_synthetic: Bools
    measures: Mapping[str, Measure]
    quasi: Collection[str]
    min_count: int
    real_rows: int  # in the whole table
    table: str | None = None
    # Other tables' columns, each with the link that brings it. They group rows, and are not summed.
    borrowed: Mapping[str, str] = field(default_factory=dict)
    shared: Mapping[str | None, Ints] = field(default_factory=dict)  # see `people`

    @cached_property
    def clusters(self) -> Ints:
        return self.apart(self.sample.clusters)

    def apart(self, clusters: Ints) -> Ints:
        return np.asarray(pd.factorize(2 * clusters + self.is_synthetic)[0])

    def least(self, name: str) -> int:
        """How many people must stand behind a figure. A column may ask for more than the table."""
        cells = self.sample.rows.get(name)
        return max(self.min_count, cells.threshold(self.min_count) if cells else 0)

    def people(self, column: str | None) -> Ints:
        """A `shared` column comes from a drawn row that many point to, and tells of its subject."""
        people = self.sample.people
        return np.column_stack([people, self.shared[column]]) if column in self.shared else people

    @cached_property
    def whole(self) -> Grouping:
        return Grouping(None, None, np.zeros(len(self.sample), dtype=np.int64), [""], np.ones(1))

    @cached_property
    def groupings(self) -> list[Grouping]:
        """Months come first, as no other check looks at them."""
        names = sorted(self.measures, key=lambda name: self.measures[name] != "time")
        return list(filter(None, map(self._grouping, names)))

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """Those that vary, and that enough real people have."""
        real, found = ~self.is_synthetic, {}
        for name, values in self._numbers():
            filled = real & ~np.isnan(values)
            if filled.sum() >= self.min_count and np.ptp(values[filled]) > 0:
                found[name] = values
        return found

    def _numbers(self) -> Iterator[tuple[str, Floats]]:
        values = {name: self.sample.rows[name].numbers for name in self.measures}
        own = [name for name in self.measures if name not in self.borrowed]
        yield from ((name, values[name]) for name in own if self.measures[name] == "number")
        for name in (name for name in own if self.measures[name] == "seconds"):
            yield f"{name}, in minutes", values[name] / 60
        times = [name for name, measure in self.measures.items() if measure == "time"]
        pairs = (pair for pair in combinations(times, 2) if self._meet_here(*pair))
        for first, second in islice(pairs, MOST_SPANS):
            span = values[second] - values[first]
            typical = np.nan_to_num(pd.Series(span[~self.is_synthetic]).median())
            first, second, span = (second, first, -span) if typical < 0 else (first, second, span)
            units = ("years", YEAR), ("days", DAY), ("minutes", 60)
            unit, length = next((u for u in units if abs(typical) >= 2 * u[1]), units[-1])
            yield f"{unit} from {first} to {second}", span / length
        for name in (name for name in own if name in times):
            yield f"{name}, as a year", 1970 + values[name] / YEAR

    def _meet_here(self, first: str, second: str) -> bool:
        """Two dates that one link brings are compared in the table that it leads to."""
        return first not in self.borrowed or self.borrowed[first] != self.borrowed.get(second)

    def _grouping(self, name: str) -> Grouping | None:
        cells, measure, real = self.sample.rows[name], self.measures[name], ~self.is_synthetic
        if measure == "time":
            by, codes, labels = _periods(name, cells, real)
        elif name in self.quasi:
            return None
        elif measure == "category":
            by, codes, labels = name, cells.labels.codes.astype(np.int64), cells.labels.categories
        elif measure == "number" and _has_few_values(cells.numbers[real]):
            codes, values = pd.factorize(cells.numbers)
            by, labels = name, pd.Index(values)
        else:
            return None
        size = len(labels)
        holders = count_subjects(codes[real], self.people(name)[real], size)
        named = np.argsort(-holders, kind="stable")[:MOST_GROUPS]
        named = named[holders[named] >= self.least(name)]
        if not len(named):
            return None
        places = np.full(size + 1, len(named))
        places[named] = np.arange(len(named))
        is_rare = np.append(holders < cells.threshold(self.min_count), False)[codes[real]]
        clusters = self.apart(self.shared[name]) if name in self.shared else self.clusters
        pooled = count_subjects(codes, clusters, size)
        return Grouping(
            by,
            name,
            places[codes],
            [f"{one:.12g}" if isinstance(one, float) else str(one) for one in labels[named]],
            holders[named] / len(pd.unique(self.sample.people[real, 0])),
            rare=float(is_rare.mean()) if measure == "category" else 0.0,
            vanishing=float((real.mean() ** pooled[pooled >= self.min_count]).sum()),
        )


def rows_to_ask(clusters: Ints, sides: Ints, rng: np.random.Generator) -> Ints:
    """Of whole subjects, and all of them unless a table is very large. None is held out."""
    real, synthetic = (np.flatnonzero(sides == side) for side in range(2))
    parts = (real, MOST_ROWS), (synthetic, min(MOST_ROWS, LARGEST_COPY * len(real)))
    return np.concatenate([rows[whole_subjects(clusters[rows], most, rng)] for rows, most in parts])


def _has_few_values(numbers: Floats) -> bool:
    return all(len(pd.unique(part)) <= FEW_VALUES for part in (numbers[:500], numbers))


def _periods(name: str, cells: Cells, real: Bools) -> tuple[str, Ints, pd.Index]:
    """Months, or years where those would be many, or days where they would be few."""
    seconds = np.clip(cells.numbers, -1e12, 1e12).astype("datetime64[s]")
    span = np.ptp(pd.Series(cells.numbers[real]).quantile([0.01, 0.99]).to_numpy()) / YEAR * 12
    word, unit = (
        ("year", "Y") if span > MOST_MONTHS else ("day", "D") if span < 2 else ("month", "M")
    )
    periods = seconds.astype(f"datetime64[{unit}]")
    codes, starts = pd.factorize(periods.view(np.int64))
    labels = pd.Index(starts.view(periods.dtype).astype(str))
    return f"{word} of {name}", np.where(np.isnan(cells.numbers), -1, codes), labels
