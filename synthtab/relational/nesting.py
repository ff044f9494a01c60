"""A table's rows in history order: subject by subject, and within each as time goes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Floats, Ints, Rows, take
from synthtab.relational.levels import Hierarchy


@dataclass(frozen=True, eq=False)
class Nesting:
    """Every array here, and every one that a method gives or takes, is in history order."""

    source: Ints  # each row's place in the table
    opens: Ints  # the depth of the highest unit that begins at each row
    _levels: dict[int, tuple[Ints, Ints]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.opens)

    def units(self, depth: int) -> Ints:
        """Each row's unit at this depth, numbered from 0."""
        return self._level(depth)[0]

    def firsts(self, depth: int) -> Ints:
        """Each unit's first row."""
        return self._level(depth)[1]

    def places(self, depth: int, within: int | None = None) -> Ints:
        """For each row, how many units come before its own in its parent, or a higher unit."""
        units, within = self.units(depth), depth - 1 if within is None else within
        return units - units[self.firsts(within)][self.units(within)]

    def counts(self, depth: int) -> Ints:
        """For each row, how many units its parent has."""
        parents = self.units(depth - 1)
        return np.bincount(parents[self.firsts(depth)])[parents]

    def earlier(self, depth: int, lags: Ints, rows: Ints | slice = slice(None)) -> Ints:
        """[rows, lags]: the first rows of the subject's units so many back; -1 for none."""
        units = self.units(depth)
        least = units[self.firsts(0)[self.units(0)[rows]], None]
        wanted = units[rows, None] - lags
        return np.where(wanted >= least, self.firsts(depth)[wanted.clip(min=0)], -1)

    def only(self, kept: Bools) -> "Nesting":
        """A row that is kept opens the units whose first rows are not."""
        rows = np.flatnonzero(kept)
        if not len(rows):
            return Nesting(rows, rows)
        opens = np.minimum.reduceat(self.opens[: rows[-1] + 1], np.append(0, rows[:-1] + 1))
        return Nesting(self.source[rows], opens)

    def ordered(self, rows: Rows) -> dict[str, Cells]:
        """The table's rows, in history order."""
        return take(rows, self.source)

    def _level(self, depth: int) -> tuple[Ints, Ints]:
        if depth not in self._levels:
            is_first = self.opens <= depth
            self._levels[depth] = np.cumsum(is_first) - 1, np.flatnonzero(is_first)
        return self._levels[depth]


def nest(hierarchy: Hierarchy, subjects: Ints, keys: Mapping[str, Ints], rows: Rows) -> Nesting:
    """`keys` numbers the values of the groups' keys. A row with none, or -1, is a group by itself.

    Nothing about one subject depends on the rows of another, as a private fit requires.
    """
    count = len(subjects)
    places = np.arange(count) * (-1 if hierarchy.arrangement.direction == "backwards" else 1)
    units, ranks = [subjects], [subjects.astype(float)]
    for level in hierarchy.levels[1:]:
        own = keys.get(level.name, np.full(count, -1)) if level.key else np.full(count, -1)
        own = np.where(own < 0, own.max(initial=0) + 1 + np.arange(count), own)
        unit = pd.factorize(units[-1] * (own.max(initial=0) + 1) + own)[0]
        if level.order and level.order in rows:
            times = _filled(rows[level.order].numbers, units[-1], places)
            ranks.append(_least(times, unit))
        ranks.append(_least(places.astype(float), unit))
        units.append(unit)
    source = np.lexsort(ranks[::-1])
    booking, order = hierarchy.levels[-1].booking, hierarchy.levels[-1].order
    if booking and order and rows.keys() >= {order, booking.balance, *booking.amounts}:
        times, balances, *amounts = (
            rows[name].numbers[source] for name in (order, booking.balance, *booking.amounts)
        )
        source = source[booking.order(units[-2][source], times, balances, np.stack(amounts, 1))]
    changes = np.diff(np.stack(units)[:, source], prepend=-1) != 0
    return Nesting(source, changes.argmax(0))


def _filled(times: Floats, parents: Ints, places: Ints) -> Floats:
    """A row with no time stays behind the row of its parent that the table has before it."""
    if not np.isnan(times).any():
        return times
    rows = np.argsort(places)
    filled = pd.Series(times[rows], rows).groupby(parents[rows]).ffill().fillna(-np.inf)
    return np.asarray(filled.sort_index(), dtype=float)


def _least(numbers: Floats, units: Ints) -> Floats:
    """For each row, the least number in its unit."""
    least = np.full(units.max(initial=0) + 1, np.inf)
    np.minimum.at(least, units, numbers)
    return least[units]
