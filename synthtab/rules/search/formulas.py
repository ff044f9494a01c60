"""Finding the columns that are sums or products of others."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from synthtab.core.cells import Floats, Ints, Measure, Rows, headcount
from synthtab.core.precision import Precision
from synthtab.rules.formula import Formula
from synthtab.rules.precedence import Precedence
from synthtab.rules.rule import EVIDENCE, stands
from synthtab.rules.search.guesses import MOST_TERMS, carries_on, guesses, sample_of
from synthtab.rules.terms import Expression, Sum, past_among, previous_of

SINGLE_FLOAT_SLACK = 3e-7


def find_formulas(
    rows: Rows, measures: Mapping[str, Measure], subjects: Ints, known: Collection[str] = ()
) -> list[Formula]:
    """At most one a column and none circular. Exact ones go first, then totals."""
    sample = sample_of(rows)
    precisions = {name: Precision.of(cells.numbers) for name, cells in sample.items()}
    ranked = []
    for target, expression in guesses(sample, measures, known):
        for formula in _variants(target, expression, sample, precisions):
            nearly_holds = formula.broken(sample).sum() <= 0.01 * len(sample[target]) + 3
            if nearly_holds and is_proven(formula, rows, subjects):
                ranked.append((_rank(formula, rows, known), formula))
                break
    chosen: dict[str, Formula] = {}
    precedence = Precedence()
    for _, formula in sorted(ranked, key=lambda entry: entry[0]):
        if formula.target in chosen or _is_other_side(formula, chosen.values(), rows):
            continue
        if precedence.add(formula.target, formula.columns):
            chosen[formula.target] = formula
    return list(chosen.values())


def _is_other_side(formula: Formula, chosen: Iterable[Formula], rows: Rows) -> bool:
    """As a debit is, in rows whose credit is blank. It is for a guarded formula of the balance."""
    is_filled = ~np.isnan(rows[formula.target].numbers)
    return any(
        carries_on(each.target, each.expression)
        and {each.target, previous_of(each.target)} < set(formula.columns)
        and np.isnan(each.expression.value(rows)[is_filled]).all()
        for each in chosen
    )


def _rank(formula: Formula, rows: Rows, known: Collection[str]) -> tuple[float, ...]:
    """Least is best. A previous cell comes last, since it says nothing of a first row."""
    parts = formula.columns[1:]
    return (
        not past_among(known, rows).keys().isdisjoint(parts),
        round(formula.broken(rows).mean(), 3),
        formula.slack > 0,
        not set(parts) <= set(known),
        not carries_on(formula.target, formula.expression),
        sum(weight < 0 for _, weight in formula.expression.terms),
        len(parts),
    )


def _variants(
    target: str, expression: Expression, sample: Rows, precisions: Mapping[str, Precision]
) -> Iterator[Formula]:
    """The expression with each likely constant and slack, simplest first."""
    numbers = sample[target].numbers
    residual = expression.residual(numbers, expression.value(sample))
    defined = np.isfinite(residual)
    if defined.sum() < 10:
        return
    step = step_of(numbers, precisions[target])
    rounding = step / 2
    if isinstance(expression, Sum):
        for name, weight in expression.terms:
            # Whole numbers with a large weight are counts, which nobody rounded.
            factor = abs(weight) if precisions[name].decimals else min(abs(weight), 1)
            rounding += factor * step_of(sample[name].numbers, precisions[name]) / 2
    rounding = max(rounding, step, SINGLE_FLOAT_SLACK * np.nanmax(np.abs(numbers)))
    low, middle, high = np.quantile(residual[defined], [0.02, 0.5, 0.98])
    scale = 1 if isinstance(expression, Sum) else np.median(expression.value(sample)[defined])
    if (high - low) * scale > 4 * rounding + (0 if scale == 1 else 0.01 * abs(middle) * scale):
        return
    centre = round((low + high) / 2, precisions[target].decimals + 2)
    # The roundings of many parts mostly cancel.
    between = np.arange(2, min(rounding / step, 12)) * step if _is_long(expression) else ()
    slacks = [0, step / 2, 0.55 * step, step, *between, rounding]
    if carries_on(target, expression):  # slack would pass any column that changes slowly
        change = np.median(np.abs(numbers - sample[previous_of(target)].numbers)[defined])
        slacks = [slack for slack in slacks if not slack or 2 * slack < change]
    is_single = _are_single(numbers, precisions[target])
    rounded = [float(f"{middle:.{digits}g}") for digits in (1, 2, 3, 4, 6, 10)]
    for slack in dict.fromkeys(slacks):
        for constant in dict.fromkeys([expression.neutral, *rounded, float(centre)]):
            formula = Formula(target, replace(expression, constant=constant), float(f"{slack:.2g}"))
            yield replace(formula, is_single=is_single and not slack)


def _are_single(numbers: Floats, precision: Precision) -> bool:
    """Whether these are 32-bit floats, with more digits than any such float is sure to hold."""
    if precision.digits < 8 or precision.decimals <= 0:
        return False
    numbers = numbers[np.abs(numbers) < 1e38][:300]
    narrow = numbers.astype(np.float32)
    is_held = (narrow == numbers) | (narrow.astype(str).astype(float) == numbers)
    return bool(is_held.all())


def _is_long(expression: Expression) -> bool:
    return len(expression.terms) > MOST_TERMS


def step_of(numbers: Floats, precision: Precision) -> float:
    return float(precision.step(np.nanmax(np.abs(numbers), keepdims=True))[0])


def is_proven(formula: Formula, rows: Rows, subjects: Ints) -> bool:
    numbers = rows[formula.target].numbers
    constraint = formula.constraint(formula.target, rows)
    defined = ~np.isnan(numbers + constraint.low)
    strangers = np.random.default_rng(0).permutation(numbers[defined])
    low, high = np.asarray(constraint.low)[defined], np.asarray(constraint.high)[defined]
    chance = ((strangers < low) | (strangers > high)).mean()
    # Among small numbers, slack would excuse anything.
    if formula.slack and chance < (0.5 if _is_long(formula.expression) else 0.9):
        return False
    witnesses = headcount(subjects[defined])
    surprising = -witnesses * np.log1p(-min(chance, 0.99)) >= EVIDENCE
    dirty, count = formula.broken(rows).sum(), len(strangers)
    # Nothing but a rule makes numbers add up, so a formula survives more dirt than other rules.
    return surprising and (stands(dirty, count, chance * count) or dirty <= count * chance**8 / 100)
