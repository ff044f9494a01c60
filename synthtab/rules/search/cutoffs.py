"""Finding the thresholds of a number beyond which another column has one value."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Floats, Ints, Rows, headcount, ways_of
from synthtab.rules.cutoff import Cutoff
from synthtab.rules.guard import Guard, Threshold
from synthtab.rules.lookup import Among, Conditional
from synthtab.rules.rule import EVIDENCE, by_column, stands
from synthtab.rules.search.pairings import Coded, side_by_side
from synthtab.rules.syntax import AnyRule
from synthtab.rules.terms import FUNCTIONS, Term

SCREENED_ROWS = 400
MOST_TRIED = 2000
MOST_SHARE = 0.97  # of the rows, for a value that a rule gives
FEWEST_NUMBERS = 3  # within the threshold; fewer read better as a list
NEIGHBOURS = 50  # subjects just past the threshold, who show whether it is a step
LEAST_STEP = 0.7  # other values must be this common among them, beside all who are past it
LEAST_CHANGE = 0.25  # and this common outright, unless the rule gives a zero or a blank
WIDEST_GAP = 10  # times the usual one between numbers. A wider one parts two kinds of row

_OF_HISTORIES = tuple(f"{function}(" for function in FUNCTIONS)


@dataclass(frozen=True, eq=False)
class _End:
    """A column's numbers from one end inwards. Those from the top are negated, so all rise."""

    name: str
    sign: int
    rows: Ints
    numbers: Floats


def with_cutoffs(
    found: Sequence[AnyRule],
    rows: Rows,
    keys: Sequence[str],
    columns: Sequence[Coded],
    subjects: Ints,
    min_count: int,
    known: Collection[str],
) -> list[AnyRule]:
    """A cutoff takes the place of a conditional that lists some of the numbers beyond it."""
    columns = [column for column in columns if not column.term.column.startswith(_OF_HISTORIES)]
    keys = [name for name in keys if not name.startswith(_OF_HISTORIES)] if columns else []
    ends = (end for name in keys for end in _ends(name, rows[name].numbers))
    tried = nlargest(MOST_TRIED, _promising(ends, columns), key=lambda each: each[0])
    naming, replaced, cutoffs = by_column(found), set[AnyRule](), list[Cutoff]()
    for _, end, value, code in tried:
        pair = {end.name, value.term.column}
        if len(pair) < 2 or pair <= set(known):
            continue
        if cutoff := _cutoff(end, value, code, subjects, min_count):
            rivals = [rule for rule in naming.get(end.name, ()) if pair <= set(rule.columns)]
            if all(_is_listed_by(cutoff, rule) for rule in rivals):
                replaced.update(rivals)
                cutoffs.append(cutoff)
    return [*(rule for rule in found if rule not in replaced), *cutoffs]


def _ends(name: str, numbers: Floats) -> Iterator[_End]:
    rows = np.argsort(numbers, kind="stable")[: np.count_nonzero(~np.isnan(numbers))]
    if np.count_nonzero(np.diff(numbers[rows])) >= FEWEST_NUMBERS:
        yield _End(name, 1, rows, numbers[rows])
        yield _End(name, -1, rows[::-1], -numbers[rows[::-1]])


def _promising(
    ends: Iterator[_End], columns: Sequence[Coded]
) -> Iterator[tuple[float, _End, Coded, int]]:
    """The values that nearly all of the outermost rows have, with the evidence in those rows."""
    if not columns:
        return
    table = side_by_side(columns)
    starts = np.cumsum([0, *(len(column.values) for column in columns[:-1])])
    all_shares = np.concatenate([column.shares for column in columns])
    for end in ends:
        codes = np.sort(table[end.rows[:3]], 0)[1]  # of three rows, one may be an exception
        shares = all_shares[starts + codes]
        is_open = (codes >= 0) & (shares <= MOST_SHARE)
        runs = _runs(table, end.rows[:SCREENED_ROWS], codes, np.flatnonzero(is_open))
        evidence = -runs * np.log(shares)
        is_open &= (evidence > EVIDENCE) | (runs == SCREENED_ROWS)
        for place in np.flatnonzero(is_open).tolist():
            yield evidence[place], end, columns[place], codes[place]


def _runs(table: Ints, rows: Ints, codes: Ints, going: Ints) -> Ints:
    """How many of these rows come before each column's third exception. Most soon meet it."""
    runs, misses = np.zeros(len(codes), np.int64), np.zeros(len(codes), np.int16)
    for some in np.split(rows, [8, 32, 128]):
        if len(some) and len(going):
            so_far = (table[some][:, going] != codes[going]).cumsum(0, np.int16) + misses[going]
            runs[going] += (so_far <= 2).sum(0)
            misses[going] = so_far[-1]
            going = going[so_far[-1] <= 2]
    return runs


def _cutoff(end: _End, value: Coded, code: int, subjects: Ints, min_count: int) -> Cutoff | None:
    has_it = value.codes[end.rows] == code
    count = _likeliest_count(end.numbers, has_it)
    if not count or len(np.unique(end.numbers[:count])) < FEWEST_NUMBERS:
        return None
    people = subjects[end.rows]
    past = _neighbours(end.numbers, people, count)
    step, usual = 1 - has_it[count:past].mean(), 1 - has_it[count:].mean()
    dirty = count - has_it[:count].sum()
    # Where other values only grow rare towards the end, the last of them marks no threshold.
    evidence = -headcount(people[:count]) * np.log1p(-min(step, usual, 0.9)) - dirty * np.log(count)
    if step < LEAST_STEP * usual or evidence < EVIDENCE + np.log(len(has_it)):
        return None
    result = value.values[code]
    if not stands(dirty, count, count * step / 3) or (result and step < LEAST_CHANGE):
        return None
    threshold = _threshold(end, count, usual, people, min_count)
    if not threshold or (threshold.constant and _is_at_gap(end.numbers, count)):
        return None
    return Cutoff(Guard(Term(end.name), threshold), value.term, Among((result,)))


def _likeliest_count(numbers: Floats, has_it: Bools) -> int:
    """How many rows from the end lie within the threshold. Equal numbers stay together."""
    gains = np.where(has_it, -np.log(has_it.mean()), -np.log(len(has_it))).cumsum()
    lasts = np.flatnonzero(np.diff(numbers))
    best = lasts[gains[lasts].argmax()]
    return int(best + 1) if gains[best] > 0 else 0


def _neighbours(numbers: Floats, people: Ints, count: int) -> int:
    """Where the rows of the first subjects past the threshold end."""
    firsts = np.flatnonzero(~pd.Series(ways_of(people)[0, count:]).duplicated())[:NEIGHBOURS]
    return int(np.searchsorted(numbers, numbers[count + firsts[-1]], side="right"))


def _is_at_gap(numbers: Floats, count: int) -> bool:
    inner = np.unique(numbers[:count])[-NEIGHBOURS:]
    return bool(numbers[count] - inner[-1] > WIDEST_GAP * np.diff(inner).mean())


def _threshold(
    end: _End, count: int, usual: float, people: Ints, min_count: int
) -> Threshold | None:
    """The roundest that fits. It is a number that many hold, or a round one that nobody does."""
    lucky = int(np.log(0.01) / np.log1p(-min(usual, 0.99)))  # rows that may have it by chance
    inner, outer = end.numbers[max(count - 1 - lucky, 0)], end.numbers[count]
    near = np.unique(end.numbers[count - 1 : count + 1])
    rounded = (float(f"{n:.{d}e}") for d in (0, 1) for n in (outer, near[0], (inner + outer) / 2))
    options = [*[0.0] * bool(inner <= 0 <= outer), *rounded, *near[::-1].tolist()]
    for number in (number for number in options if inner <= number <= outer):
        holders = headcount(people[end.numbers == number])
        if holders >= min_count or not holders:
            return Threshold(end.sign * number + 0.0, end.sign < 0, strict=number != near[0])
    return None


def _is_listed_by(cutoff: Cutoff, rule: AnyRule) -> bool:
    if not (isinstance(rule, Conditional) and rule.columns == cutoff.columns):
        return False
    threshold = cutoff.guard.among
    assert isinstance(threshold, Threshold)
    is_within = (isinstance(case, float) and threshold.holds(case) for case in rule.when.values)
    return rule.then == cutoff.then and not rule.when.negated and all(is_within)
