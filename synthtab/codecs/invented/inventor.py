"""Pooling rare labels under invented ones, and extending the rules to those."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.codecs.invented.bands import bands, typical
from synthtab.codecs.invented.pools import Pool, Pools
from synthtab.codecs.invented.styles import Style
from synthtab.core.cells import Bools, Cells, Floats, Ints, Rows, Value, count_subjects
from synthtab.core.precision import Precision
from synthtab.rules import AnyRule, Factored, Lookup
from synthtab.rules.terms import Term, past_among

MOST_POOLS = 300  # for one column, beyond one for each group
MOST_LABELS = 20_000  # likewise
MOST_FOR_A_ROW = 3  # labels, where nearly every real row has its own
ROUGH = Precision(8, 4)  # of a factor, where no real one is common


class Inventor:
    """`columns` are those that take new labels. It keeps a record of what it has invented."""

    def __init__(
        self,
        real: Rows,
        columns: Collection[str],
        rules: Sequence[AnyRule],
        min_count: int,
        quasi: Collection[str],
        rng: np.random.Generator,
    ) -> None:
        self._real, self._rules, self._min_count, self._rng = real, rules, min_count, rng
        self.quasi = quasi
        # Where one row's goal is the next one's origin, an invented goal could be no origin.
        lookups = [set(rule.columns) for rule in rules if isinstance(rule, Lookup)]
        past = past_among({name for pair in lookups for name in pair}, real)
        chained = {past.get(n, n) for pair in lookups if pair & past.keys() for n in pair}
        self.columns = set(columns) - chained
        self._pools: list[Pool] = []
        self._families = defaultdict[str, dict[str, None]](dict)
        self._taken: defaultdict[str, set[str]] = defaultdict(set)

    @property
    def pools(self) -> Pools:
        return Pools(tuple(self._pools))

    def pooled(self, rows: Rows, family: Sequence[str], groups: Ints, subjects: Ints) -> Ints:
        """Each row's pool, or -1 where its group is. The family's first column has the labels.

        A pool has rare labels of like price, and twice the subjects that a label needs.
        """
        own, cells, pools = groups >= 0, rows[family[0]], np.full(len(groups), -1)
        labels = pd.factorize(groups[own] * len(cells.labels.categories) + cells.labels.codes[own])[
            0
        ]
        holders = count_subjects(labels, subjects[own], labels.max() + 1).sum()
        least = max(2 * cells.threshold(self._min_count), holders // MOST_POOLS)
        sizes = self._sizes(rows, family)
        sizes = self._rng.random(len(labels)) if sizes is None else sizes[own]
        pools[own] = bands(labels, groups[own], sizes, subjects[own], least)
        return pools

    def labelled(
        self,
        rows: Rows,
        family: Sequence[str],
        wanted: dict[str, Bools],
        pools: Ints,
        groups: Ints,
        subjects: Ints,
    ) -> dict[str, Cells]:
        """The `wanted` columns, with invented labels in the pools that each one marks."""
        members = pd.Series(pools).groupby(pools).indices
        made, result = [dict[str, tuple[str, ...]]() for _ in range(pools.max() + 1)], {}
        for name, is_wanted in wanted.items():
            cells, firsts = rows[name], list[str]()
            least = cells.threshold(self._min_count)
            style = Style(cells, groups, subjects, least, self._rng, self._taken[name])
            codes = cells.labels.codes.astype(np.int64)
            scale = min(MOST_LABELS / len(np.unique(codes[pools >= 0])), 1)
            for pool in np.flatnonzero(is_wanted).tolist():
                own = members[pool]
                most = len(made[pool].get(family[0], ())) or MOST_FOR_A_ROW * len(own)
                count = min(_needed(scale * len(np.unique(codes[own])), len(own)), most)
                made[pool][name] = tuple(style.invent(groups[own[0]]) for _ in range(count))
                codes[own] = len(cells.labels.categories) + len(firsts)
                firsts.append(made[pool][name][0])
            labels = pd.Categorical.from_codes(codes, [*cells.labels.categories, *firsts])
            result[name] = replace(cells, labels=labels)
            self._families[name] |= dict.fromkeys(other for other in family if other != name)
        self._pools += map(Pool, made)
        return result

    def numbered(
        self, rows: Rows, family: Sequence[str], name: str, pools: Ints, subjects: Ints
    ) -> Cells:
        """A column of numbers that the labels fix, with one invented number for each pool."""
        cells, sizes = rows[name], self._sizes(rows, family)
        least = cells.threshold(self._min_count)
        assert sizes is not None
        numbers = typical(pools, cells.numbers, sizes, subjects, least, self._rng)
        return cells.where(
            np.isnan(numbers), replace(cells, numbers=numbers, labels=_no_labels(cells))
        )

    def rules(self, rows: Rows, subjects: Ints) -> list[AnyRule]:
        """For the rows as they are after hiding: an invented label fixes what a real one does."""
        fixed = {
            (name, other): list(self._fixed(rows, name, other, subjects))
            for name, others in self._families.items()
            for other in others
        }
        rules: list[AnyRule] = []
        extended = set[tuple[str, ...]]()
        for rule in self._rules:
            if isinstance(rule, Lookup) and not rule.key.part:
                (key, value), listed = rule.columns, dict(rule.pairs)
                back = ((b, a) for a, b in fixed.get((value, key), ()) if b in listed)
                rule = replace(rule, pairs=(*rule.pairs, *fixed.get((key, value), ()), *back))
                extended.add(rule.columns)
            elif isinstance(rule, Factored) and rule.key.column in self._real:
                rule = self._completed(rule, rows, subjects)
            rules.append(rule)
        new = ((names, pairs) for names, pairs in fixed.items() if pairs and names not in extended)
        return rules + [Lookup(Term(key), Term(value), tuple(pairs)) for (key, value), pairs in new]

    def _fixed(
        self, rows: Rows, name: str, other: str, subjects: Ints
    ) -> Iterator[tuple[Value, Value]]:
        """Each invented label of one column, with its one value in the other, if storable."""
        own = [pool.labels[name][0] for pool in self._pools if name in pool.labels]
        invented = {pool.labels[other][0] for pool in self._pools if other in pool.labels}
        codes, values = rows[other].factorise()
        holders = count_subjects(codes, subjects, len(values))
        spans = pd.Series(codes).groupby(rows[name].find(own)).agg(["min", "max"])
        for place, code, last in spans.drop(len(own), errors="ignore").itertuples():
            is_common = holders[code] >= rows[other].threshold(self._min_count)
            is_exact = other in self.quasi and isinstance(values[code], float)
            if code == last and not is_exact and (is_common or values[code] in invented):
                yield own[place], values[code]

    def _completed(self, rule: Factored, rows: Rows, subjects: Ints) -> Factored:
        """With an invented factor for each label that has none."""
        key = rows[rule.key.column]
        codes, labels = key.factorise()
        codes[(key.find([label for label, _ in rule.factors]) < len(rule.factors)) | key.blank] = -1
        sizes = self._sizes(rows, [rule.key.column])
        assert sizes is not None
        least = rule.threshold(rows, self._min_count)
        own = rule.factors_in(rows)
        like = np.array([factor for _, factor in rule.factors] or ROUGH.round(own[~np.isnan(own)]))
        found = typical(codes, own, sizes, subjects, least, self._rng, like)
        more = pd.Series(found).groupby(codes).first().dropna().items()
        return replace(rule, factors=(*rule.factors, *((labels[c], float(f)) for c, f in more)))

    def _sizes(self, rows: Rows, family: Sequence[str]) -> Floats | None:
        """The first number that the family's labels fix, within a formula or outright."""
        for rule in (rule for rule in self._rules if isinstance(rule, Factored)):
            if rule.key.column in family and rows.keys() >= set(rule.columns):
                return np.nan_to_num(rule.factors_in(rows))
        numbers = (rows[name].numbers for name in family)
        return next((np.nan_to_num(each) for each in numbers if np.isfinite(each).any()), None)


def _no_labels(cells: Cells) -> pd.Categorical:
    return pd.Categorical.from_codes(np.full(len(cells), -1), dtype=cells.labels.dtype)


def _needed(distinct: float, rows: int) -> int:
    """How many labels to choose from, for so many rows to show about so many different ones."""
    counts = np.unique(np.geomspace(1, MOST_FOR_A_ROW * rows, 200).round())
    shown = counts * (1 - (1 - 1 / counts) ** rows)
    return int(counts[np.abs(shown - distinct).argmin()])
