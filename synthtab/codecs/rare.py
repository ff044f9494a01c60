"""Keeping what few subjects hold from the model: their labels, and their recurring numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from synthtab.codecs.invented import Inventor
from synthtab.core.cells import Bools, Cells, Floats, Ints, Rows, count_subjects, twins_of, ways_of

MATCHED_COLUMNS = 8
FIXED = 0.9  # a column this closely tied to the hidden one is one that its labels fix
BINS = 8
SWAMPING = 0.1  # of a group's rows
LONG_TAIL = 5  # rare labels in a group


def hide_rare_labels(
    rows: Rows,
    subjects: Ints,
    min_count: int,
    rng: np.random.Generator,
    inventor: Inventor | None = None,
    above: Rows | None = None,
) -> dict[str, Cells]:
    """Each gives way to a sibling, such as a common postcode of its state, or to an invented one.

    The columns `above` are those of the rows' parents. They tell siblings apart, and never change.
    """
    hiding = _Hiding(rows, above or {}, subjects, min_count, rng, inventor)
    for name in sorted(rows, key=lambda name: -len(rows[name].labels.categories)):
        if len(rows[name].labels.categories):
            hiding.hide(name)
    return {name: hiding.rows[name] for name in rows}


class _Hiding:
    def __init__(
        self,
        rows: Rows,
        above: Rows,
        subjects: Ints,
        min_count: int,
        rng: np.random.Generator,
        inventor: Inventor | None,
    ) -> None:
        self.rows, self._subjects, self._rng, self._inventor = (
            {**above, **rows},
            subjects,
            rng,
            inventor,
        )
        self._least = {name: cells.threshold(min_count) for name, cells in self.rows.items()}
        self._above, self._movable = above, {name for name in rows if self._least[name] > 1}
        self._codes = {name: cells.factorise()[0] for name, cells in self.rows.items()}
        # Counted once: copying a value into more rows must never make it common.
        self._rare = {
            name: count_subjects(codes, subjects, codes.max() + 1)[codes] < self._least[name]
            for name, codes in self._codes.items()
        }

    def hide(self, name: str) -> None:
        """A row keeps what its label fixes, from the broadest on, while it has company there."""
        waiting = self._rare[name] & (self.rows[name].labels.codes >= 0)
        if not waiting.any():
            return
        twins, codes = twins_of(self._codes[name], self._subjects), dict(self._codes)
        others = [other for other in self.rows if other != name]
        fixed = [other for other in others if _tie(codes[other], twins) > FIXED]
        fixed.sort(key=lambda other: (other not in self._above, codes[other].max()))
        rough = [_binned(self.rows[n], codes[n]) for n in others if n not in self._above]
        closest = sorted(rough, key=lambda column: -_tie(column, twins))[:MATCHED_COLUMNS]
        is_settled = ~self._rare[name] & ~self.rows[name].blank
        for depth in range(len(fixed), -1, -1):
            kept, groups = fixed[:depth], _joint([codes[n] for n in fixed[:depth]], len(waiting))
            moving = [name, *(other for other in fixed[depth:] if other in self._movable)]
            givers = is_settled & ~np.any([self._rare[each] for each in moving], axis=0)
            siblings = np.bincount(groups[givers], minlength=len(groups))[groups]
            pooled = self._to_pool(name, kept, np.where(waiting, groups, -1), siblings)
            if (swapped := waiting & ~pooled & (siblings > 0)).any():
                self._copy(moving, _donors(swapped, givers, [groups, *closest], self._rng))
            if pooled.any():
                self._invent(moving, kept, groups, pooled)
            if not (waiting := waiting & ~pooled & ~swapped).any():
                return

    def _to_pool(self, name: str, kept: Sequence[str], groups: Ints, siblings: Ints) -> Bools:
        """The rows that have no common sibling or would swamp theirs, if enough subjects do."""
        pooled, own = np.zeros(len(groups), bool), groups >= 0
        if not (self._inventor and name in self._inventor.columns):
            return pooled
        groups, subjects, siblings = groups[own], self._subjects[own], siblings[own]
        holders, labels = (
            count_subjects(groups, each, groups.max() + 1)[groups]
            for each in (subjects, self._codes[name][own])
        )
        rows = np.bincount(groups)[groups]
        swamps = (rows > SWAMPING * (rows + siblings)) & (labels >= LONG_TAIL)
        # Where one subject has most of the rows, an invented label would be a name for them.
        for way in ways_of(subjects):
            theirs = _joint([groups, way], len(groups))
            swamps &= ~np.isin(groups, groups[2 * np.bincount(theirs)[theirs] > rows])
        is_alone = (siblings == 0) & (holders >= self._least[kept[-1] if kept else name])
        pooled[own] = is_alone | swamps & (holders >= self._least[name])
        return pooled

    def _invent(self, moving: list[str], kept: list[str], groups: Ints, pooled: Bools) -> None:
        """A pool gets one cell in each moving column: an invented one, or else a common one."""
        inventor, rows, subjects = self._inventor, self.rows, self._subjects
        assert inventor
        pools = inventor.pooled(rows, moving, np.where(pooled, groups, -1), subjects)
        firsts = np.flatnonzero(pooled)[np.unique(pools[pooled], return_index=True)[1]]
        new, wanted = dict[str, Cells](), dict[str, Bools]()
        for name in moving:
            if np.isfinite(rows[name].numbers).any():
                if name not in inventor.quasi:
                    new[name] = inventor.numbered(rows, moving, name, pools, subjects)
                continue
            is_rare = np.bincount(pools[pooled], self._rare[name][pooled]) > 0
            is_invented = np.append(is_rare & (name in inventor.columns), False)
            if is_invented.any():
                wanted[name] = is_invented[:-1]
            if (plain := pooled & ~is_invented[pools]).any() and not self._rare[name].all():
                source = _donors(plain, ~self._rare[name], [groups], self._rng)
                self._copy([name], np.where(plain, source[firsts[pools]], source))
        new |= inventor.labelled(rows, [*moving, *kept], wanted, pools, groups, subjects)
        for name, cells in new.items():
            self._rare[name] &= ~cells.differs(rows[name])
            rows[name], self._codes[name] = cells, cells.factorise()[0]

    def _copy(self, names: Sequence[str], source: Ints) -> None:
        for name in names:
            self.rows[name], self._codes[name] = self.rows[name][source], self._codes[name][source]
            self._rare[name] = self._rare[name][source]


def surplus(numbers: Floats, subjects: Ints, min_count: int) -> Bools:
    """The cells in which one person repeats a rare number, after their first few.

    A rent that is paid 200 times would draw a quantile knot and the network's density onto itself.
    """
    codes, values = pd.factorize(numbers)
    holders = count_subjects(codes, subjects, len(values))
    recurs = np.bincount(codes + 1, minlength=len(values) + 1)[1:] >= min_count
    rows = np.flatnonzero(np.append(recurs & (holders < min_count), False)[codes])
    found = np.zeros(len(numbers), dtype=bool)
    for way in ways_of(subjects[rows]) if len(rows) else ():
        found[rows] |= pd.Series(rows).groupby([codes[rows], way]).cumcount() >= min_count - 1
    return found


def _joint(columns: Sequence[Ints], size: int) -> Ints:
    groups = np.zeros(size, np.int64)
    for codes in columns:
        groups = pd.factorize(groups * (codes.max() + 1) + codes)[0]
    return groups


def _binned(cells: Cells, codes: Ints) -> Ints:
    is_number = ~np.isnan(cells.numbers)
    if codes[is_number].max(initial=0) < BINS:
        return codes
    edges = np.quantile(cells.numbers[is_number], np.arange(1, BINS) / BINS)
    return np.where(is_number, np.searchsorted(edges, cells.numbers), codes + BINS)


def _tie(codes: Ints, twins: tuple[Ints, Ints]) -> float:
    """Cohen's kappa: how much more often twins agree on `codes` than strangers do."""
    by_chance = np.square(np.bincount(codes) / len(codes)).sum()
    agreeing = (codes[twins[0]] == codes[twins[1]]).sum() / (len(twins[0]) + 1)
    return float((agreeing - by_chance) / (1 - by_chance + 1e-9))


def _donors(hidden: Bools, givers: Bools, columns: list[Ints], rng: np.random.Generator) -> Ints:
    """For each row, the row to copy from: a giver that agrees on as many columns as can be."""
    group = np.zeros(len(hidden), dtype=np.int64)
    source = np.arange(len(hidden))
    waiting = np.flatnonzero(hidden)
    for codes in [group, *columns]:
        group = pd.factorize(group * (codes.max() + 1) + codes)[0]
        pool = np.flatnonzero(givers)[np.argsort(group[givers], kind="stable")]
        start, end = (
            np.searchsorted(group[pool], group[waiting], side) for side in ("left", "right")
        )
        waiting, start, end = (array[start < end] for array in (waiting, start, end))
        source[waiting] = pool[rng.integers(start, end)]
    return source
