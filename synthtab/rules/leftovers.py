"""Near-relations: columns that are easier to model as what is left after other columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from synthtab.cells import Floats, Measure, Rows
from synthtab.precision import Precision
from synthtab.rules.formula import Formula
from synthtab.rules.guesses import guesses, sample_of
from synthtab.rules.precedence import Precedence
from synthtab.rules.rule import Rule
from synthtab.rules.terms import Expression, names

LEAST_GAIN = 0.1  # nats a cell
TERM_PRICE = 0.05
FEWEST_VALUES = 20
SPIKE_SHARE = 0.05

Option = tuple[float, Expression]  # an anchor, after the nats that it gains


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
    options: dict[str, list[Option]] = {name: [] for name in rows}
    for target, expression in _totals_first(guesses(sample, measures)):
        gain = _gain(sample[target].numbers, expression, sample, precisions[target])
        if gain > LEAST_GAIN and target not in chosen:
            options[target].append((gain, expression))
    return chosen | dict(_least_regret(options, precedence))


def _totals_first(guessed: list[tuple[str, Expression]]) -> list[tuple[str, Expression]]:
    """Given `c = a + b`, drop `a = c - b`: the parts have the spikes and the round amounts."""
    relations = [(type(e), frozenset([target, *names(e)])) for target, e in guessed]
    is_total = [all(weight > 0 for _, weight in e.terms) for _, e in guessed]
    with_total = set(compress(relations, is_total))
    kept = (total or r not in with_total for r, total in zip(relations, is_total, strict=True))
    return list(compress(guessed, kept))


def _least_regret(
    options: dict[str, list[Option]], precedence: Precedence
) -> Iterator[tuple[str, Expression]]:
    """Line the columns up, taking next the one that loses least by not waiting for the others.

    A chain such as twelve monthly balances then grows from one end, and every link is used.
    """
    waiting = {name: sorted(found, key=lambda option: -option[0]) for name, found in options.items()}

    def best_now(name: str) -> Option | None:
        return next((o for o in waiting[name] if waiting.keys().isdisjoint(names(o[1]))), None)

    def regret(name: str) -> float:
        now = best_now(name)
        return waiting[name][0][0] - (now[0] if now else 0) if waiting[name] else -1

    while waiting:
        ready = (n for n in waiting if waiting.keys().isdisjoint(precedence.needs.get(n, ())))
        name = min(ready, key=regret)
        if option := best_now(name):
            yield name, option[1]
        del waiting[name]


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
    odds = np.exp(np.minimum(_cost(numbers, steps) - _cost(left_over, narrowed), 50))
    # The network mixes both views of a number, so an anchor that suits only some rows helps too.
    saved = max(np.log(1 - share + share * odds).sum() for share in (0.3, 0.6, 0.9, 0.99))
    return float(saved / free.sum()) - TERM_PRICE * len(expression.terms)


def _cost(numbers: Floats, steps: Floats) -> Floats:
    """Each number's code length, by the density of the others around it."""
    ordered = np.sort(numbers)
    reach = round(len(numbers) ** 0.5 / 2)
    rank = np.searchsorted(ordered, numbers)
    low = np.minimum(ordered[np.maximum(rank - reach, 0)], numbers) - steps / 2
    high = ordered[np.minimum(rank + reach, len(numbers) - 1)] + steps / 2
    others = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low) - 1
    return -np.log(np.maximum(others, 1) / len(numbers) * steps / np.maximum(high - low, steps))
