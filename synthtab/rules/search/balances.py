"""Finding guarded formulas: a balance is the last one plus or minus an amount, by its type."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from synthtab.core.cells import Bools, Floats, Ints, Measure, Rows, take
from synthtab.core.precision import Precision
from synthtab.rules.formula import Formula
from synthtab.rules.guard import Guard
from synthtab.rules.lookup import Among
from synthtab.rules.precedence import Precedence
from synthtab.rules.rule import EVIDENCE, stands
from synthtab.rules.search.formulas import is_proven, step_of
from synthtab.rules.search.guesses import Terms, carries_on, sample_of
from synthtab.rules.search.pairings import Coded
from synthtab.rules.search.partners import MANY_COLUMNS, glance, likeliest
from synthtab.rules.terms import Sum, Term, names, past_among, previous_of

FEWEST_VALUES = 20  # a column with fewer is a status
MOST_CASES = 50
MOST_GUARDS = 30  # columns of labels, in a wide table
LEAST_SHARE = 0.005  # of the rows, for an amount to be worth trying
LEAST_UNCHANGED = 0.05


def find_balances(
    rows: Rows,
    measures: Mapping[str, Measure],
    subjects: Ints,
    columns: Sequence[Coded],
    formulas: Sequence[Formula],
    known: Collection[str],
) -> list[Formula]:
    """For the rows that `formulas` leave open. Several may share a target."""
    past = past_among(known, rows)
    numeric = [name for name in rows if measures[name] in ("number", "seconds")]
    numeric = [name for name in numeric if name not in past]
    precedence, sample = Precedence(formulas, known), sample_of(rows)
    guards = [(column, _cases(column)) for column in columns if column.term.column not in past]
    if len(guards) > MANY_COLUMNS:
        guards = [each for each in guards if each[0].term.column not in numeric][:MOST_GUARDS]
    few = glance(sample, numeric) if past and len(numeric) > MANY_COLUMNS else None
    found: list[Formula] = []
    for target in (name for name in numeric if previous_of(name) in known):
        own = [formula for formula in formulas if formula.target == target]
        is_open = _with_last(target, rows)
        for formula in own:
            is_open &= np.isnan(formula.expression.value(rows))
        amounts = numeric if few is None else _likely_amounts(target, numeric, sample, few)
        steps = list(_steps(target, amounts, numeric, sample)) if is_open.any() else []
        guarded = list(_by_cases(target, steps, rows, subjects, guards, is_open, precedence))
        found += [*guarded, *_openings([*own, *guarded], rows, subjects)]
    return found


def _with_last(target: str, rows: Rows) -> Bools:
    return ~np.isnan(rows[target].numbers + rows[previous_of(target)].numbers)


def _likely_amounts(target: str, numeric: Sequence[str], sample: Rows, few: Floats) -> list[str]:
    """Of the columns in a glance, those that most often have the size of the target's change."""
    change = np.abs(np.subtract(*glance(sample, [target, previous_of(target)])))
    gaps = (np.abs(np.abs(few) - each) / each for each in (change, np.roll(change, 1)))
    with np.errstate(divide="ignore"):
        hits, chance = ((each < 1e-3).sum(1) for each in gaps)
    return [numeric[place] for place in likeliest(hits - 2 * chance)]


def _steps(
    target: str, likely: Collection[str], numeric: Sequence[str], sample: Rows
) -> Iterator[Formula]:
    """The last cell, alone or with one or two amounts, where that fits many rows."""
    numbers, last = sample[target].numbers, previous_of(target)
    if len(np.unique(numbers[~np.isnan(numbers)])) < FEWEST_VALUES:
        return
    precision, change = Precision.of(numbers), numbers - sample[last].numbers
    step = step_of(numbers, precision)
    slacks = (0.0, float(f"{step:.2g}")) if precision.decimals > 0 else (0.0,)

    def recurs(left: Floats, amounts: Floats) -> bool:
        found, by_chance = (
            np.sum((np.abs(left - each) <= 1.01 * slacks[-1]) & (each != 0))
            for each in (amounts, np.roll(amounts, 1))
        )
        return bool(found > 3 * by_chance + max(LEAST_SHARE * len(left), 3))

    def signed(term: tuple[str, float]) -> Floats:
        return term[1] * sample[term[0]].numbers

    def terms_of(columns: Collection[str]) -> list[tuple[str, float]]:
        return [term for term in product(columns, (1.0, -1.0)) if term[0] != target]

    singles = [term for term in terms_of(likely) if recurs(change, signed(term))]
    may_stay = bool(singles or np.mean(change == 0) >= LEAST_UNCHANGED)
    parts: list[Terms] = [()] * may_stay + [(term,) for term in singles]
    for first in (term for term in terms_of(likely) if term[0] in dict(singles)):
        fees = (term for term in terms_of(numeric) if term[0] != first[0])
        parts += [(first, fee) for fee in fees if recurs(change - signed(first), signed(fee))]
    for slack, terms in product(slacks, parts):
        yield Formula(target, Sum(tuple(sorted([(last, 1.0), *terms]))), slack)


def _by_cases(
    target: str,
    steps: Sequence[Formula],
    rows: Rows,
    subjects: Ints,
    guards: Sequence[tuple[Coded, list[int]]],
    is_open: Bools,
    precedence: Precedence,
) -> Iterator[Formula]:
    """Again and again, the step and the guard that explain the most rows that are still open."""
    hits = {step: ~(step.broken(rows) | np.isnan(step.expression.value(rows))) for step in steps}
    tried = _with_last(target, rows)
    trials = [
        (replace(step, guard=guard), covered & is_open)
        for step, (column, cases) in product(hits, guards)
        if cases and column.term.column not in step.columns
        for guard, covered in _guards(column, cases, hits[step], tried)
    ]
    while trials:
        sizes = [np.count_nonzero(covered & is_open) for _, covered in trials]
        formula, covered = trials.pop(int(np.argmax(sizes)))
        if max(sizes) <= 0.9 * np.count_nonzero(covered):  # it mostly repeats another
            continue
        if _is_proven(formula, rows, subjects) and precedence.add(formula.target, formula.columns):
            is_open = is_open & ~covered
            yield formula


def _cases(column: Coded) -> list[int]:
    """The values that a guard may name, counted from 1. Of many numbers, that is only zero."""
    is_short = len(column.values) <= MOST_CASES
    values = enumerate(column.values, 1)
    return [n for n, value in values if is_short or not isinstance(value, float) or value == 0]


def _guards(
    column: Coded, cases: Sequence[int], hits: Bools, tried: Bools
) -> Iterator[tuple[Guard, Bools]]:
    """The cases with which every row tried is a hit, if any, and their rows."""
    size = len(column.values)
    tries = np.bincount(column.codes[tried] + 1, minlength=size + 1)
    kept = np.bincount(column.codes[tried & hits] + 1, minlength=size + 1)
    misses, rate = tries - kept, max(kept.sum(), 1) / tries.sum()
    evidence = -kept * np.log(rate) - misses * np.log(np.maximum(tries, 1))
    clean = [n for n in cases if kept[n] and stands(misses[n], tries[n], tries[n] * (1 - rate))]
    if kept[clean].sum() < 0.95 * kept.sum():  # a case may then be clean by luck
        clean = [place for place in clean if evidence[place] >= EVIDENCE / 3]
    if evidence[clean].sum() >= EVIDENCE and len(clean) <= MOST_CASES:
        among = Among(tuple(column.values[place - 1] for place in clean))
        yield Guard(column.term, among), np.isin(column.codes + 1, clean)


def _openings(formulas: Sequence[Formula], rows: Rows, subjects: Ints) -> list[Formula]:
    """A balance that starts from nothing: in a first row it is the amount alone."""
    openings = []
    for formula in formulas:
        target, expression, last = formula.target, formula.expression, previous_of(formula.target)
        is_running = isinstance(expression, Sum) and carries_on(target, expression)
        if is_running and len(names(expression)) > 1:
            rest = replace(expression, terms=tuple(t for t in expression.terms if t[0] != last))
            guard = Guard(Term(last), Among((None,)))
            openings.append(replace(formula, expression=rest, guard=guard))
    return [opening for opening in openings if _is_proven(opening, rows, subjects)]


def _is_proven(formula: Formula, rows: Rows, subjects: Ints) -> bool:
    assert formula.guard
    inside = formula.guard.holds(rows) & ~np.isnan(formula.expression.value(rows))
    inside &= ~np.isnan(rows[formula.target].numbers)
    within = take({name: rows[name] for name in formula.columns}, inside)
    return bool(inside.any()) and is_proven(formula, within, subjects[inside])
