"""Finding the times of day that are sums, also where those run past midnight."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, permutations, product

import numpy as np

from synthtab.core.cells import DAY, Ints, Measure, Rows, headcount
from synthtab.core.precision import Precision
from synthtab.rules.clock_sum import ClockSum
from synthtab.rules.formula import Formula
from synthtab.rules.precedence import Precedence
from synthtab.rules.rule import EVIDENCE
from synthtab.rules.search.formulas import step_of
from synthtab.rules.search.guesses import Terms, sample_of
from synthtab.rules.terms import Sum

GLANCE = 60  # rows
MOST_CLOCKS, MOST_PAIRED = 12, 12


def find_clock_sums(
    rows: Rows,
    measures: Mapping[str, Measure],
    subjects: Ints,
    formulas: Sequence[Formula],
    known: Collection[str] = (),
) -> list[ClockSum]:
    """Those that no plain formula gives. A time is one other, and up to two lengths of time."""
    sample = {n: cells for n, cells in sample_of(rows).items() if np.isfinite(cells.numbers).any()}
    clocks = [n for n in sample if measures[n] == "seconds" and np.nanmax(sample[n].numbers) < DAY]
    units = {"seconds": (1.0,), "number": (60.0, 3600.0, 1.0)}
    lengths = [[(name, unit) for unit in units.get(measures[name], ())] for name in sample]
    lengths = [each for each in lengths if each]
    precedence, found = Precedence(formulas, known), []
    # The later column comes first as the target, since an end is listed after its start.
    for end, start in permutations(clocks[:MOST_CLOCKS][::-1], 2):
        for terms in _guesses(end, start, lengths, sample):
            rule = _proven(ClockSum(end, Sum(terms)), rows, subjects)
            if not rule or any(set(each.columns) == set(rule.columns) for each in formulas):
                continue
            if end not in precedence.needs and precedence.add(end, rule.columns):
                found.append(rule)
    return found


def _guesses(
    end: str, start: str, lengths: Sequence[Sequence[tuple[str, float]]], sample: Rows
) -> Iterator[Terms]:
    gaps = sample[end].numbers - sample[start].numbers
    rows = np.flatnonzero(~np.isnan(gaps))[:GLANCE]
    others = [each for each in lengths if each[0][0] not in (end, start)]
    pairs = (product(*pair) for pair in combinations(others[:MOST_PAIRED], 2))
    for terms in chain(((term,) for each in others for term in each), *pairs):
        misses = gaps[rows] - sum(unit * sample[name].numbers[rows] for name, unit in terms)
        misses = np.abs((misses[~np.isnan(misses)] + DAY / 2) % DAY - DAY / 2)
        if len(misses) >= 10 and (misses <= 200).mean() >= 0.9:
            yield tuple(sorted([(start, 1.0), *terms]))


def _proven(exact: ClockSum, rows: Rows, subjects: Ints) -> ClockSum | None:
    """With the least slack that will do. Hours may be rounded, and minutes cut off."""
    ends, values = rows[exact.target].numbers, exact.expression.value(rows)
    defined = ~np.isnan(ends + values)
    rounding = sum(
        unit * step_of(rows[name].numbers, Precision.of(rows[name].numbers))
        for name, unit in exact.expression.terms
        if unit > 1
    )
    is_past_midnight = (values >= DAY).any()
    if not is_past_midnight or headcount(subjects[defined]) < EVIDENCE:
        return None
    for rule in (replace(exact, slack=float(f"{s:.2g}")) for s in (0, rounding / 2, rounding)):
        if rule.slack <= 200 and rule.broken(rows).sum() <= 0.01 * defined.sum():
            return rule
    return None
