"""One column is a sum or a product of others, exactly or up to rounding."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from synthtab.cells import Bools, Cells, Floats, Ints, Measure, Rows, Value, headcount
from synthtab.precision import Precision
from synthtab.rules.guesses import guesses, sample_of
from synthtab.rules.precedence import Precedence
from synthtab.rules.rule import EVIDENCE, Limit, stands
from synthtab.rules.terms import Expression, Product, Sum, names, spell_name, spell_number

FLOAT_SLACK = 1e-12
SOLVING_SLACK = 1e-9
SINGLE_FLOAT_SLACK = 3e-7


@dataclass(frozen=True)
class Formula:
    """`target = expression within slack`"""

    target: str
    expression: Expression
    slack: float = 0.0

    @property
    def columns(self) -> tuple[str, ...]:
        return self.target, *names(self.expression)

    def broken(self, rows: Rows) -> Bools:
        limit, numbers = self.limit(self.target, rows), rows[self.target].numbers
        return (numbers < limit.low) | (numbers > limit.high)

    def limit(self, column: str, known: Rows) -> Limit:
        if column != self.target:
            return self._solved(column, known)
        value = self.expression.value(known)
        size = np.abs(value)
        if isinstance(self.expression, Sum):  # large terms may cancel, but their error stays
            size += sum(np.abs(w * known[name].numbers) for name, w in self.expression.terms)
        slack = self.slack + FLOAT_SLACK * size
        return Limit(value - slack, value + slack)

    def _solved(self, column: str, known: Rows) -> Limit:
        """For a part, given the total. The total is linear in the part, or in its inverse."""
        total, power = known[self.target].numbers, 1.0
        if isinstance(self.expression, Product):
            power = dict(self.expression.terms).get(column, 1.0)
        if abs(power) != 1:
            return Limit()
        at_one, at_two = (
            self.expression.value({**known, column: Cells.of_numbers(np.full(len(total), part))})
            for part in (1.0, 2.0**power)
        )
        slack = self.slack + SOLVING_SLACK * (np.abs(total) + np.abs(at_one))
        with np.errstate(all="ignore"):
            ends = 1 + (total + np.array([[-1], [1]]) * slack - at_one) / (at_two - at_one)
            ends = np.where(np.isfinite(ends) & ((power > 0) | (ends.prod(0) > 0)), ends, np.nan)
            return Limit(*np.sort(ends**power, axis=0))

    def named(self, column: str) -> tuple[Value, ...]:
        return ()

    def __str__(self) -> str:
        within = f" within {spell_number(self.slack)}" if self.slack else ""
        return f"{spell_name(self.target)} = {self.expression}{within}"


def find_formulas(rows: Rows, measures: Mapping[str, Measure], subjects: Ints) -> list[Formula]:
    """At most one a column and none circular. Exact ones go first, then totals."""
    sample = sample_of(rows)
    precisions = {name: Precision.of(cells.numbers) for name, cells in sample.items()}
    ranked = []
    for target, expression in guesses(sample, measures):
        for formula in _variants(target, expression, sample, precisions):
            if _nearly_holds(formula, sample) and _holds(formula, rows, subjects):
                inverted = sum(weight < 0 for _, weight in expression.terms)
                dirty = round(formula.broken(rows).mean(), 3)
                ranked.append(((dirty, formula.slack > 0, inverted, len(formula.columns)), formula))
                break
    chosen: dict[str, Formula] = {}
    precedence = Precedence()
    for _, formula in sorted(ranked, key=lambda entry: entry[0]):
        if formula.target not in chosen and precedence.add(formula.target, formula.columns):
            chosen[formula.target] = formula
    return list(chosen.values())


def _variants(
    target: str, expression: Expression, sample: Rows, precisions: Mapping[str, Precision]
) -> Iterator[Formula]:
    """The expression with each likely constant and slack, simplest first."""
    numbers = sample[target].numbers
    left_over = expression.left_over(numbers, expression.value(sample))
    defined = np.isfinite(left_over)
    if defined.sum() < 10:
        return
    step = _step(numbers, precisions[target])
    rounding = step / 2
    if isinstance(expression, Sum):
        for name, weight in expression.terms:
            # Whole numbers with a large weight are counts, which nobody rounded.
            factor = abs(weight) if precisions[name].decimals else min(abs(weight), 1)
            rounding += factor * _step(sample[name].numbers, precisions[name]) / 2
    rounding = max(rounding, step, SINGLE_FLOAT_SLACK * np.nanmax(np.abs(numbers)))
    low, middle, high = np.quantile(left_over[defined], [0.02, 0.5, 0.98])
    scale = 1 if isinstance(expression, Sum) else np.median(expression.value(sample)[defined])
    if (high - low) * scale > 4 * rounding + (0 if scale == 1 else 0.01 * abs(middle) * scale):
        return
    centre = round((low + high) / 2, precisions[target].decimals + 2)
    for slack in dict.fromkeys([0, step / 2, 0.55 * step, step, rounding]):
        rounded = [float(f"{middle:.{digits}g}") for digits in (1, 2, 3, 4, 6, 10)]
        for constant in dict.fromkeys([expression.neutral, *rounded, float(centre)]):
            yield Formula(target, replace(expression, constant=constant), float(f"{slack:.2g}"))


def _step(numbers: Floats, precision: Precision) -> float:
    return float(precision.step(np.nanmax(np.abs(numbers), keepdims=True))[0])


def _nearly_holds(formula: Formula, sample: Rows) -> bool:
    return bool(formula.broken(sample).sum() <= 0.01 * len(sample[formula.target]) + 3)


def _holds(formula: Formula, rows: Rows, subjects: Ints) -> bool:
    numbers = rows[formula.target].numbers
    limit = formula.limit(formula.target, rows)
    defined = ~np.isnan(numbers + limit.low)
    strangers = np.random.default_rng(0).permutation(numbers[defined])
    low, high = np.asarray(limit.low)[defined], np.asarray(limit.high)[defined]
    chance = ((strangers < low) | (strangers > high)).mean()
    if formula.slack and chance < 0.9:  # among small numbers, slack would excuse anything
        return False
    witnesses = headcount(subjects[defined])
    surprising = -witnesses * np.log1p(-min(chance, 0.99)) >= EVIDENCE
    dirty, count = formula.broken(rows).sum(), len(strangers)
    # Nothing but a rule makes numbers add up, so a formula survives more dirt than other rules.
    return surprising and (stands(dirty, count, chance * count) or dirty <= count * chance**8 / 100)
