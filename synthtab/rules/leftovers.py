"""Near-relations: columns that are easier to model as what is left after other columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from synthtab.cells import Floats, Measure, Rows
from synthtab.precision import Precision
from synthtab.rules.formula import Formula
from synthtab.rules.guesses import guesses, sample_of
from synthtab.rules.precedence import Precedence
from synthtab.rules.rule import Rule
from synthtab.rules.terms import Expression, names

LEAST_GAIN = 0.4  # nats a cell
TERM_PRICE = 0.05
FEWEST_VALUES = 20
SPIKE_SHARE = 0.05


def find_leftovers(
    rows: Rows, measures: Mapping[str, Measure], rules: Sequence[Rule]
) -> dict[str, Expression]:
    """For each such column, the expression to take away from it or divide it by."""
    precedence = Precedence()
    chosen: dict[str, Expression] = {}
    for rule in rules:
        if rule.target and precedence.add(rule.target, rule.columns) and isinstance(rule, Formula):
            chosen[rule.target] = replace(rule.expression, constant=rule.expression.neutral)
    sample = sample_of(rows)
    precisions = {name: Precision.of(cells.numbers) for name, cells in sample.items()}
    ranked = [
        (_gain(sample[target].numbers, expression, sample, precisions[target]), target, expression)
        for target, expression in guesses(sample, measures)
    ]
    for gain, target, expression in sorted(ranked, key=lambda entry: -entry[0]):
        if gain > LEAST_GAIN and target not in chosen and precedence.add(target, names(expression)):
            chosen[target] = expression
    return chosen


def _gain(numbers: Floats, expression: Expression, sample: Rows, precision: Precision) -> float:
    """The nats that a cell saves, among the cells that no state would cover."""
    values, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    value = expression.value(sample)
    free = ~np.isnan(numbers) & (counts[places] < SPIKE_SHARE * len(numbers))
    if len(expression.terms) == 1:
        free &= numbers != value
    left_over = expression.left_over(numbers, value)
    defined = free & np.isfinite(left_over)
    if len(values) < FEWEST_VALUES or defined.sum() < max(50, 0.1 * (~np.isnan(numbers)).sum()):
        return 0.0
    numbers, value, left_over = numbers[defined], value[defined], left_over[defined]
    steps = np.maximum(precision.step(numbers), np.nanmin(np.diff(values)))
    narrowed = np.abs(expression.left_over(numbers + steps, value) - left_over)
    saved = (_cost(numbers, steps) - _cost(left_over, narrowed)).sum() / free.sum()
    return float(saved) - TERM_PRICE * len(expression.terms)


def _cost(numbers: Floats, steps: Floats) -> Floats:
    """Each number's code length, by the density of the others around it."""
    ordered = np.sort(numbers)
    reach = round(len(numbers) ** 0.5 / 2)
    rank = np.searchsorted(ordered, numbers)
    low = np.minimum(ordered[np.maximum(rank - reach, 0)], numbers) - steps / 2
    high = ordered[np.minimum(rank + reach, len(numbers) - 1)] + steps / 2
    others = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low) - 1
    return -np.log(np.maximum(others, 1) / len(numbers) * steps / np.maximum(high - low, steps))
