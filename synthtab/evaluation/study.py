"""The three tables in one numbering of labels, row keys, subjects and clusters."""

import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from synthtab.core.cells import (
    Bools,
    Cells,
    Floats,
    Ints,
    Measure,
    Rows,
    concatenate,
    count_subjects,
    countable,
    take,
)

MIN_COUNT = 5
MIN_ROWS = 30
MOST_JOINT = 400  # columns that are compared in pairs, or given to a learner
MIN_HOLDOUT = 15
LARGEST_CLUSTER = 0.05
LONGEST_BELIEVED = 10  # times the longest real history
LARGEST = 1e100  # so that no span or square of numbers overflows


@dataclass(frozen=True)
class Sample:
    """One table. Keys and subjects are numbered across all three."""

    rows: Rows
    subjects: Ints
    keys: Ints  # equal rows have equal keys
    clusters: Ints  # groups of dependent rows: those of one subject, or one row's repeats
    people: Ints  # [rows, ways]; one number for a person in real and held-out rows, -1 if unknown

    def __len__(self) -> int:
        return len(self.subjects)

    def __getitem__(self, which: NDArray[Any] | slice) -> "Sample":
        numbers = self.subjects[which], self.keys[which], self.clusters[which], self.people[which]
        return Sample(take(self.rows, which), *numbers)

    def at_most(self, count: int, rng: np.random.Generator) -> "Sample":
        return self if len(self) <= count else self[pick(len(self), count, rng)]

    def joined(self, *others: "Sample") -> "Sample":
        rows, *numbers = zip(*(vars(sample).values() for sample in (self, *others)), strict=True)
        return Sample(concatenate(rows), *map(np.concatenate, numbers))


@dataclass(frozen=True)
class Study:
    """Every sample has every column: one that the synthetic table lacks is blank and `absent`."""

    measures: Mapping[str, Measure]
    real: Sample
    synthetic: Sample
    holdout: Sample  # of no rows where there is none
    absent: frozenset[str]
    quasi: frozenset[str]
    min_count: int
    seed: int

    @classmethod
    def of(
        cls,
        measures: Mapping[str, Measure],
        tables: Sequence[Rows],
        subjects: Sequence[Ints],
        *,
        people: Ints | None = None,
        quasi: Iterable[str] = (),
        min_count: int = MIN_COUNT,
        seed: int = 0,
    ) -> Self:
        """`tables` and `subjects` are the real, the synthetic and the held-out ones, in order.

        `people` has the rows of all three. Without it, subjects are the one way to count people.
        """
        sizes = [len(part) for part in subjects]
        absent = frozenset(measures) - frozenset(tables[1])
        stacked = {name: _stacked([rows.get(name) for rows in tables], sizes) for name in measures}
        starts = np.cumsum([0, *sizes])
        source = np.repeat(np.arange(3), sizes)
        owners = np.concatenate(subjects).astype(np.int64) + starts[source]
        compared = (cells for name, cells in stacked.items() if name not in absent)
        keys = combine((value_codes(cells) for cells in compared), len(owners))
        people = owners[:, None] if people is None else people
        whole = Sample(stacked, owners, keys, _clusters(owners, keys, source), people)
        real, synthetic, holdout = (whole[source == part] for part in range(3))
        return cls(measures, real, synthetic, holdout, absent, frozenset(quasi), min_count, seed)

    @cached_property
    def shared(self) -> list[str]:
        return [name for name in self.measures if name not in self.absent]

    @property
    def testable(self) -> bool:
        return bool(self.shared) and min(len(self.real), len(self.synthetic)) >= MIN_ROWS

    @property
    def has_control(self) -> bool:
        """Whether the holdout is large enough to serve as a control."""
        subjects = len(pd.unique(self.holdout.subjects))
        return len(self.holdout) >= MIN_HOLDOUT and subjects >= MIN_COUNT

    @cached_property
    def population(self) -> Sample:
        """All real rows: the training rows, followed by the held-out ones."""
        return self.real.joined(self.holdout)

    @cached_property
    def countable_people(self) -> Ints:
        """The real rows' people, by those keys that find enough people for a threshold."""
        return countable(self.real.people, self.min_count)

    @cached_property
    def common(self) -> dict[str, Ints]:
        """Each column's labels that are common enough for a generator to keep."""
        return {name: self.labels_held(name, self.countable_people) for name in self.real.rows}

    def labels_held(self, name: str, people: Ints) -> Ints:
        """The codes of the labels that enough of these real people hold, commonest first."""
        cells = self.real.rows[name]
        codes, size = cells.labels.codes.astype(np.int64), len(cells.labels.categories)
        order = commonest(cells)
        return order[count_subjects(codes, people, size)[order] >= self.threshold(name)]

    def threshold(self, name: str) -> int:
        """How many people must hold a value for it to be named. One will do in a public column."""
        own = self.real.rows[name].min_count
        return 1 if own == 1 else max(MIN_COUNT, own or self.min_count)

    def least(self, name: str) -> int:
        """How many people must stand behind a figure of this column."""
        return max(self.min_count, self.threshold(name))

    def is_rare(self, sample: Sample, name: str) -> Bools:
        codes = sample.rows[name].labels.codes
        return (codes >= 0) & ~np.isin(codes, self.common[name])

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each check, so that one check never moves another's figures."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def at_most(self, count: int) -> Self:
        rng = self.rng("sample")
        real, synthetic, holdout = (
            sample.at_most(count, rng) for sample in (self.real, self.synthetic, self.holdout)
        )
        return replace(self, real=real, synthetic=synthetic, holdout=holdout)

    def renumbered(self, **numbers: Any) -> Self:
        """With other `keys` or `clusters`, which are given for the rows of all three tables."""
        samples = self.real, self.synthetic, self.holdout
        starts = np.cumsum([0, *map(len, samples)])
        real, synthetic, holdout = (
            replace(sample, **{name: given[start:stop] for name, given in numbers.items()})
            for sample, start, stop in zip(samples, starts, starts[1:], strict=False)
        )
        return replace(self, real=real, synthetic=synthetic, holdout=holdout)

    def combinations(self, names: Iterable[str]) -> Ints:
        """For the rows of all three tables, equal numbers where these columns are equal."""
        rows = self.real.joined(self.synthetic, self.holdout)
        return combine((value_codes(rows.rows[name]) for name in names), len(rows))

    def without(self, names: Sequence[str]) -> Self:
        """With these columns compared no more."""
        if not names:
            return self
        absent = self.absent.union(names)
        keys = self.combinations(name for name in self.shared if name not in absent)
        return replace(self.renumbered(keys=keys), absent=absent)

    def narrowed(self, wanted: Collection[str] = ()) -> Self:
        """With the `wanted` columns, and random others up to `MOST_JOINT`."""
        others = [name for name in self.shared if name not in wanted]
        surplus = pick(len(others), max(len(self.shared) - MOST_JOINT, 0), self.rng("columns"))
        return self.without([others[place] for place in surplus])

    def evened(self) -> Self:
        """With a sample of the rows of any extreme history, which no safe generator would copy."""
        sizes = np.sort(np.unique(self.real.subjects, return_counts=True)[1])
        most, rng = 2 * max(MIN_ROWS, sizes[-self.min_count :][0]), self.rng("evened")

        def thinned(sample: Sample) -> Sample:
            # Rows that one key claims but that make no believable cluster are all kept.
            units = combine([sample.subjects, sample.clusters], len(sample))
            kept = rng.random(len(sample)) * np.bincount(units)[units] < most
            return sample if kept.all() else sample[kept]

        real, synthetic, holdout = map(thinned, (self.real, self.synthetic, self.holdout))
        return replace(self, real=real, synthetic=synthetic, holdout=holdout)


def pick(size: int, count: int, rng: np.random.Generator) -> Ints:
    return np.sort(rng.choice(size, min(size, count), replace=False))


def whole_subjects(subjects: Ints, count: int, rng: np.random.Generator) -> Ints:
    """All the rows of random subjects, until there are `count` or a few more."""
    if len(subjects) <= count:
        return np.arange(len(subjects))
    turns = rng.permutation(len(subjects))[pd.factorize(subjects)[0]]
    return np.flatnonzero(turns <= np.partition(turns, count - 1)[count - 1])


def finite(cells: Cells) -> Floats:
    return cells.numbers[~np.isnan(cells.numbers)]


def commonest(cells: Cells) -> Ints:
    """The codes of the labels that occur, commonest first."""
    counts = np.bincount(cells.labels.codes[cells.labels.codes >= 0])
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]


def levels(cells: Cells, named: Ints) -> Ints:
    """0 for a number, 1 for a blank, 2 for any other label, and from 3 up for the `named`."""
    lookup = np.full(len(cells.labels.categories) + 1, 2)
    lookup[named] = 3 + np.arange(len(named))
    lookup[-1] = 1
    return np.where(np.isnan(cells.numbers), lookup[cells.labels.codes], 0)


def value_codes(cells: Cells) -> Ints:
    """Equal codes for equal cells, from 0 for a blank."""
    numbers = pd.factorize(cells.numbers + 0.0)[0]  # adding zero turns -0.0 into 0.0
    labels = cells.labels.codes.astype(np.int64) + 1
    return np.where(numbers < 0, labels, numbers + len(cells.labels.categories) + 1)


def combine(columns: Iterable[Ints], size: int) -> Ints:
    """Number the distinct combinations of several columns of codes."""
    keys = np.zeros(size, dtype=np.int64)
    for codes in columns:
        keys = pd.factorize(keys * (int(codes.max(initial=0)) + 1) + codes)[0]
    return keys


def _stacked(parts: Sequence[Cells | None], sizes: Sequence[int]) -> Cells:
    """One column of all the tables, with sorted labels. It is blank where a table lacks it."""
    filled = [
        Cells.of_numbers(np.full(size, np.nan)) if part is None else part
        for part, size in zip(parts, sizes, strict=True)
    ]
    cells = concatenate([{"": part} for part in filled])[""]
    used = cells.labels.remove_unused_categories()
    numbers = np.clip(cells.numbers, -LARGEST, LARGEST)
    return Cells(numbers, used.reorder_categories(used.categories.sort_values()), cells.min_count)


def _clusters(subjects: Ints, keys: Ints, source: Ints) -> Ints:
    size = len(subjects)
    real, synthetic = source == 0, source == 1
    table_rows = np.bincount(source, minlength=3)[source]

    # A row that is frequent in both tables, or very frequent in one, is a common value and not
    # one record entered several times.
    repeats = [np.bincount(keys[part], minlength=size)[keys] for part in (real, synthetic)]
    most = [max(MIN_COUNT, LARGEST_CLUSTER * part.sum()) for part in (real, synthetic)]
    common = (np.minimum(*repeats) >= MIN_COUNT) | (repeats[0] > most[0]) | (repeats[1] > most[1])
    clusters = np.where(common, np.arange(size), size + keys)

    # A synthetic table must not widen its own intervals by giving every row one subject.
    held = np.bincount(subjects, minlength=size)[subjects]
    share = held / table_rows
    believable = ~synthetic | (share <= max(LARGEST_CLUSTER, 2 * share[real].max(initial=0)))
    believable |= held <= LONGEST_BELIEVED * held[real].max(initial=0)
    return np.where((held > 1) & believable, 2 * size + subjects, clusters)
