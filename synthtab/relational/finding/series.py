"""Finding series: a key such as store × department that has one row at each tick of a clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats, Ints
from synthtab.relational.finding.evidence import DIRTY, Trait, Units, numbered
from synthtab.relational.finding.ordering import is_year, regularity, tells_time

_LENGTH = 4  # rows that the average series must have
_REGULAR = 0.6  # of a series' steps, the share that must be of one size
_LASTING = 0.5  # of the keys at one tick, the share that must be there at the next
_CHURN = 0.8  # a key's parts have less, even where many rows are missing
_FEW_VALUES = 50  # with fewer, a column's churn is too uncertain to rule it out
_NOISE = 20  # rows; a difference of fewer says little
_MOST_CLOCKS = 3
_MOST_PARTS = 12  # columns that are tried in combination


@dataclass(frozen=True)
class Series:
    key: tuple[str, ...]  # empty where each parent is one series
    clock: tuple[str, ...]  # one column, or several such as a year and a week
    count: int


def find_series(parents: Units, traits: Sequence[Trait], longest: int) -> Series | None:
    """By the shortest key, of at most `longest` columns, that makes series within each parent."""
    found = (_by_clock(parents, clock, traits, longest) for clock in clocks_of(traits))
    return min(filter(None, found), key=lambda series: len(series.key), default=None)


def clocks_of(traits: Sequence[Trait]) -> Iterator[list[Trait]]:
    dials = [each for each in traits if _is_dial(each) and not _has_gaps(each)]
    dials.sort(key=lambda each: (each.measure != "time", not is_year(each)))
    yield from ([each] for each in dials[:_MOST_CLOCKS] if tells_time(each))
    joint = dials[:1]
    for finer in (each for each in dials[1:] if each.measure != "time"):
        ticks = Units(numbered([each.codes for each in joint]))
        joint += [finer] * (len(ticks.refined(finer.codes)) >= 2 * len(ticks))
    if len(joint) > 1:
        yield joint


def _by_clock(
    parents: Units, clock: list[Trait], traits: Sequence[Trait], longest: int
) -> Series | None:
    ticks = _ticks(clock)
    scales = [ticks.astype(float), *(each.numbers for each in clock if len(clock) == 1)]
    # Where series run side by side, most rows share their tick with others.
    is_shared = parents.repeats(ticks) >= len(ticks) / 4
    for key in _keys(parents, ticks, traits, longest) if is_shared else [()]:
        series = reduce(Units.refined, (each.codes for each in key), parents)
        if _runs_regularly(series, ticks, scales):
            return Series(tuple(t.name for t in key), tuple(t.name for t in clock), len(series))
    return None


def _ticks(clock: list[Trait]) -> Ints:
    """Each row's rank among the clock's readings."""
    ticks = np.zeros(len(clock[0].codes), np.int64)
    for dial in clock:
        ranks, distinct = pd.factorize(dial.numbers, sort=True)
        ticks = pd.factorize(ticks * (len(distinct) + 1) + ranks, sort=True)[0]
    return ticks


def _keys(
    parents: Units, ticks: Ints, traits: Sequence[Trait], longest: int
) -> Iterator[tuple[Trait, ...]]:
    """Those that look like keys at two ticks, shortest first."""
    if ticks.max() + 1 < _LENGTH:
        return
    glimpse = _Glimpse(parents, ticks)
    churns = {t: glimpse.churn(t) for t in traits if may_be_part(t, glimpse.rows)}
    steady = [t for t in churns if churns[t] < _CHURN or glimpse.distinct(t) < _FEW_VALUES]
    steady.sort(key=churns.__getitem__)
    parts = sorted((t for t in traits if t in steady[:_MOST_PARTS]), key=lambda t: not t.is_key)
    for length in range(1, longest + 1):
        yield from filter(glimpse.is_key, combinations(parts, length))


class _Glimpse:
    """The two busiest ticks in a row, at which most keys can be ruled out cheaply."""

    def __init__(self, parents: Units, ticks: Ints) -> None:
        sizes = np.bincount(ticks)
        first = np.minimum(sizes[:-1], sizes[1:]).argmax()
        self.rows = np.flatnonzero((ticks == first) | (ticks == first + 1))
        self._parents, self._is_later = parents.at(self.rows), ticks[self.rows] - first
        self._width = self._parents.refined(self._is_later).sizes.mean()
        self.distinct = cache(lambda part: len(pd.unique(part.codes[self.rows])))

    def churn(self, part: Trait) -> float:
        """How much its values' counts differ between the ticks, as a share of what chance gives."""
        codes, growth = part.codes[self.rows], self._unmatched(self._parents)
        seen, by_chance = (
            self._unmatched(self._parents.refined(each)) - growth
            for each in (codes, self._parents.shuffled(codes))
        )
        return (seen + 1) / (by_chance + _NOISE)

    def is_key(self, parts: Sequence[Trait]) -> bool:
        if prod(map(self.distinct, parts)) < self._width / 2:
            return False
        series = reduce(Units.refined, (part.codes[self.rows] for part in parts), self._parents)
        is_unique = series.repeats(self._is_later) <= 3 * DIRTY * len(self.rows)
        return is_unique and self._unmatched(series) <= (1 - _LASTING) * len(self.rows)

    def _unmatched(self, units: Units) -> int:
        """How many rows have no partner in their unit at the other tick."""
        return int(np.abs(np.bincount(units.of_row, 1 - 2 * self._is_later)).sum())


def _runs_regularly(series: Units, ticks: Ints, scales: Sequence[Floats]) -> bool:
    """Months are regular by their ranks, and weeks that start on different days by their length."""
    if len(ticks) < _LENGTH * len(series) or series.repeats(ticks) > DIRTY * series.recurrences:
        return False
    return any(regularity(series.steps(scale, ascending=True)) >= _REGULAR for scale in scales)


def _is_dial(trait: Trait) -> bool:
    return tells_time(trait) or (trait.measure == "seconds" and trait.codes.max() < 24 * 60)


def _has_gaps(trait: Trait) -> bool:
    return bool(np.isnan(trait.numbers).mean() > DIRTY)


def may_be_part(trait: Trait, rows: Ints) -> bool:
    """A label, a key or a whole number, and no part of the time."""
    if not np.ptp(trait.codes[rows]):
        return False
    if trait.measure == "number" and not tells_time(trait):
        return not (trait.numbers[rows] % 1 > 0).any()
    return trait.measure == "category" or (trait.is_key and not trait.is_dropped)
