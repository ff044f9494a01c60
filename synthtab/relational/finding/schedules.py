"""Finding whether rows come again on set days, at which periods, and with which labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from synthtab.core.cells import DAY, Floats, Ints, Measure, Rows, count_subjects, headcount, ways_of
from synthtab.relational.diary import MOST_MARKS
from synthtab.relational.levels import Level
from synthtab.relational.nesting import Nesting
from synthtab.relational.periods import PERIODS, joint, successors
from synthtab.relational.schedule import Schedule
from synthtab.rules import PARTS, AnyRule, Formula
from synthtab.rules.search.guesses import carries_on

SEARCHED_ROWS = 20_000
NEAR_MISSES = -3, 2  # days off a period, which show what chance gives
LEAST_SHARE = 0.1  # of the rows
LEAST_PERIOD_SHARE = 0.01
MOST_LOST = 0.02  # of the repeats, by a column that counts as one of their labels
MOST_LABELS = 2000
FEW_LABELS = 12


def find_schedule(
    nesting: Nesting,
    rows: Rows,
    measures: Mapping[str, Measure],
    level: Level,
    rules: Sequence[AnyRule],
    people: Ints,
    min_count: int,
) -> Schedule | None:
    """`measures` has the columns of the rows, which lie right below their subjects."""
    if not (order := level.order) or measures.get(order) != "time":
        return None
    formulas = [rule for rule in rules if isinstance(rule, Formula)]
    if any(rule.target == order and not rule.guard for rule in formulas):
        return None
    subjects, times = nesting.units(0)[:SEARCHED_ROWS], rows[order].numbers[:SEARCHED_ROWS]
    labelled = (name for name in measures if measures[name] == "category")
    coded = {name: rows[name][:SEARCHED_ROWS].factorise()[0] for name in labelled}
    coded = {name: codes for name, codes in coded.items() if 0 < codes.max() < MOST_LABELS}
    kind = tuple(_kind(subjects, times, coded))
    series = joint([subjects, *(coded[name] for name in kind)])
    periods, later = _periods(series, times)

    # A row that follows the one it repeats needs no schedule, unless its day is the subject's own.
    days = np.nan_to_num(PARTS["day"](times)).astype(np.int64)
    is_own = np.bincount(days.clip(max=28)).max() < len(days) / 2
    is_own &= any(PERIODS[name].months for name in periods)
    repeated = later > np.arange(len(later)) + (not is_own)
    if repeated.mean() < LEAST_SHARE or headcount(people[:SEARCHED_ROWS][repeated]) < min_count:
        return None
    times = rows[order].numbers
    is_same_day = (np.diff(times // DAY) == 0) & (nesting.opens[1:] > 0)
    running = (rule.target for rule in formulas if carries_on(rule.target, rule.expression))
    balance = next((name for name in running if measures.get(name) == "number"), None)
    amounts = tuple(name for name in measures if measures[name] == "number" and name != balance)
    end = _end(times, people, min_count)
    marks = tuple(_marks({name: rows[name] for name in kind}, people, min_count))[:MOST_MARKS]
    manner = not is_same_day.any(), bool(np.nansum(times % DAY))
    found = Schedule(order, level.place, level.count, kind, amounts, periods, end, *manner, marks)
    return (
        replace(found, balance=balance, scale=_scale(rows[balance].numbers)) if balance else found
    )


def _scale(numbers: Floats) -> float:
    """The power of two that is nearest to their median size."""
    return float(2 ** np.round(np.log2(np.nanmedian(np.abs(numbers)) or 1)))


def _marks(rows: Rows, people: Ints, min_count: int) -> Iterator[tuple[str, str | None]]:
    for name, cells in rows.items():
        codes, labels = cells.factorise()
        if len(labels) <= FEW_LABELS:
            is_common = count_subjects(codes, people, len(labels)) >= min_count
            yield from (
                (name, None if label is None else str(label))
                for label in compress(labels, is_common)
            )


def _repeats(series: Ints, times: Floats, name: str, found: Ints) -> tuple[int, int]:
    """How many more rows come again after this period, and how many would by chance."""
    due = PERIODS[name].after(times)
    hits, *misses = (
        int(np.count_nonzero(successors(series, times, due + days * DAY, found) != found))
        for days in (0, *NEAR_MISSES)
    )
    return hits, max(misses)


def _kind(subjects: Ints, times: Floats, coded: Mapping[str, Ints]) -> Iterator[str]:
    """The columns that rows have again, at the period which stands out most."""

    def excess(series: Ints, period: str) -> int:
        hits, chance = _repeats(series, times, period, np.full(len(times), -1))
        return hits - chance

    series, period = subjects, max(PERIODS, key=lambda name: excess(subjects, name))
    if (most := excess(series, period)) < LEAST_PERIOD_SHARE * len(times):
        return
    for name in sorted(coded, key=lambda name: -excess(joint([subjects, coded[name]]), period)):
        finer = joint([series, coded[name]])
        if (found := excess(finer, period)) >= (1 - MOST_LOST) * most:
            series, most = finer, max(most, found)
            yield name


def _periods(series: Ints, times: Floats) -> tuple[tuple[str, ...], Ints]:
    """Each explains the most repeats that those before it leave. Also gives the successors."""
    periods, later, left = list[str](), np.full(len(times), -1), list(PERIODS)
    while left:
        counts = {name: _repeats(series, times, name, later) for name in left}
        least = LEAST_PERIOD_SHARE * len(times)
        left = [n for n, (hits, luck) in counts.items() if hits > 2 * luck + max(least, 20)]
        if left:
            left.remove(best := max(left, key=lambda name: counts[name][0] - counts[name][1]))
            periods.append(best)
            later = successors(series, times, PERIODS[best].after(times), later)
    return tuple(periods), later


def _end(times: Floats, people: Ints, min_count: int) -> float:
    """The mean last day of the people who stay longest, so that it is nobody's own."""
    latest = np.argsort(-times)[: np.count_nonzero(~np.isnan(times))]
    firsts = (np.sort(np.unique(way[latest], return_index=True)[1]) for way in ways_of(people))
    return float(min(times[latest[each[:min_count]]].mean() for each in firsts) // DAY * DAY)
