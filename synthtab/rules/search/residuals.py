"""Near-relations: columns that are easier to model as residuals from other columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from synthtab.core.cells import Floats, Measure, Rows
from synthtab.core.precision import Precision
from synthtab.rules.formula import Formula
from synthtab.rules.precedence import Precedence
from synthtab.rules.rule import Rule
from synthtab.rules.search.guesses import carries_on, guesses, sample_of
from synthtab.rules.search.lineup import lined_up
from synthtab.rules.terms import Expression, Sum, names, previous_of

LEAST_GAIN = 0.25  # nats a cell: a residual blurs the fine detail of a column, so it must pay
LEAST_FURTHER_GAIN = 0.03
TERM_PRICE = 0.05
FEWEST_VALUES = 20
SPIKE_SHARE = 0.05
AS_VARIED = 0.8


@dataclass(frozen=True)
class _Option:
    predictor: Expression
    odds: Floats  # how much likelier each cell is as a residual than as itself
    gain: float
    least_gain: float


class ResidualSearch:
    """Predictors: the expressions to take away from a column, or to divide it by."""

    def __init__(
        self,
        rows: Rows,
        measures: Mapping[str, Measure],
        rules: Sequence[Rule],
        known: Collection[str] = (),
    ) -> None:
        """The `known` columns come before all others, and have no predictors."""
        precedence = Precedence(known=known)
        exact: dict[str, Expression] = {}
        for rule in rules:
            placed = rule.target and precedence.add(rule.target, rule.columns)
            if not (placed and isinstance(rule, Formula)):
                continue
            if not rule.guard:
                exact[rule.target] = replace(rule.expression, constant=rule.expression.neutral)
            elif carries_on(rule.target, rule.expression):
                exact.setdefault(rule.target, Sum(((previous_of(rule.target), 1.0),)))
        sample = sample_of(rows)
        precisions = {name: Precision.of(cells.numbers) for name, cells in sample.items()}
        sizes = {name: len(np.unique(cells.numbers)) for name, cells in sample.items()}
        guessed = guesses(sample, measures, known)
        if not known:
            guessed += _without_what_is_taken(guessed)
        self._options: dict[str, list[_Option]] = {name: [] for name in rows}
        for target, predictor in _totals_first(guessed, sizes):
            if sizes[target] < FEWEST_VALUES:
                continue
            odds = _odds(sample[target].numbers, predictor, sample, precisions[target])
            gain = _mixed(np.ones(len(odds)), odds)[0] - TERM_PRICE * len(names(predictor))
            if gain > 0 and target not in exact and target not in known:
                least = LEAST_GAIN
                if carries_on(target, predictor):  # first rows neither gain nor lose by it
                    least *= 1 - sample[previous_of(target)].blank.mean()
                self._options[target].append(_Option(predictor, odds, gain, least))
        self.best = exact | dict(_best_in_line(self._options, precedence))
        """The one predictor of each column whose sources must be drawn before it."""

    def predictors(self, column: str, earlier: Collection[str], most: int) -> list[Expression]:
        """The best, and then those that suit the rows which the ones before them miss."""
        options = [
            o for o in self._options[column] if all(n in earlier for n in names(o.predictor))
        ]
        chosen = [self.best[column]] if column in self.best else []
        if not (chosen and options):
            return chosen
        first = next(option.odds for option in options if option.predictor == chosen[0])
        odds = _mixed(np.ones(len(first)), first)[1]
        while len(chosen) < most:
            (gain, more), predictor = max(
                ((_mixed(odds, option.odds), option.predictor) for option in options),
                key=lambda trial: trial[0][0],
            )
            if gain < LEAST_FURTHER_GAIN or predictor in chosen:
                break
            chosen, odds = [*chosen, predictor], more
        return chosen


def _without_what_is_taken(guessed: list[tuple[str, Expression]]) -> list[tuple[str, Expression]]:
    """`a + b` for each `a + b - c`, which would otherwise hide it."""
    return [
        (target, Sum(tuple(term for term in expression.terms if term[1] > 0)))
        for target, expression in guessed
        if isinstance(expression, Sum) and sorted(dict(expression.terms).values()) == [-1, 1, 1]
    ]


def _totals_first(
    guessed: list[tuple[str, Expression]], sizes: Mapping[str, int]
) -> list[tuple[str, Expression]]:
    """Given `c = a + b`, drop `a = c - b`: the parts have the point masses and round amounts.

    A part with as many values as the total has none to lose, and may come from either side, as
    this month's balance and last month's may.
    """
    relations = [(type(e), frozenset([target, *names(e)])) for target, e in guessed]
    is_total = [all(weight > 0 for _, weight in e.terms) or carries_on(t, e) for t, e in guessed]
    with_total = set(compress(relations, is_total))
    kept = (total or r not in with_total for r, total in zip(relations, is_total, strict=True))
    turned = (
        Formula(total, parts).turned(part)
        for total, parts in compress(guessed, is_total)
        if isinstance(parts, Sum) and len(parts.terms) == 2 and not carries_on(total, parts)
        for part, weight in parts.terms
        if weight == 1 and sizes[part] >= AS_VARIED * sizes[total]
    )
    also = [(each.target, each.expression) for each in turned if each]
    return list(dict.fromkeys([*compress(guessed, kept), *also]))


def _best_in_line(
    options: dict[str, list[_Option]], precedence: Precedence
) -> Iterator[tuple[str, Expression]]:
    waiting = {
        name: sorted((o for o in found if o.gain > o.least_gain), key=lambda o: -o.gain)
        for name, found in options.items()
    }
    gains = {name: [(o.gain, names(o.predictor)) for o in found] for name, found in waiting.items()}
    for name in lined_up(gains, precedence.needs):
        ready = (o for o in waiting[name] if waiting.keys().isdisjoint(names(o.predictor)))
        if option := next(ready, None):
            yield name, option.predictor
        del waiting[name]


def _mixed(odds: Floats, added: Floats) -> tuple[float, Floats]:
    """The nats a cell gained by mixing in another view, as the network will, and the new odds."""
    mixes = [(1 - share) * odds + share * added for share in (0.1, 0.3, 0.6, 0.9, 0.99)]
    gains = [np.log(mix / odds).sum() / max(len(odds), 1) for mix in mixes]
    return float(max(gains)), mixes[np.argmax(gains)]


def _odds(numbers: Floats, predictor: Expression, sample: Rows, precision: Precision) -> Floats:
    """For each cell that is no point mass. They are even where there is no residual.

    So they are where the cell is a copy of a source, which a derived value gives in any case.
    """
    values, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    free = ~np.isnan(numbers) & (counts[places] < SPIKE_SHARE * len(numbers))
    fewest = max(50, 0.1 * (~np.isnan(numbers)).sum())
    numbers, value = numbers[free], predictor.value(sample)[free]
    residual = predictor.residual(numbers, value)
    copied = (sample[name].numbers[free] == numbers for name in names(predictor))
    defined = np.isfinite(residual) & ~np.any(list(copied), axis=0)
    odds = np.ones(len(numbers))
    if defined.sum() >= fewest:
        numbers, value, residual = numbers[defined], value[defined], residual[defined]
        steps = np.maximum(precision.step(numbers), np.nanmin(np.diff(values)))
        narrowed = np.abs(predictor.residual(numbers + steps, value) - residual) + 1e-300
        odds[defined] = np.exp(np.fmin(_cost(numbers, steps) - _cost(residual, narrowed), 50))
    return odds


def _cost(numbers: Floats, steps: Floats) -> Floats:
    """Each number's code length, by the density of the others around it."""
    order = np.argsort(numbers)  # numbers in order are found several times as quickly
    ordered, steps, costs = numbers[order], steps[order], np.empty(len(numbers))
    reach = round(len(numbers) ** 0.5 / 2)
    rank = np.searchsorted(ordered, ordered)
    low = ordered[np.maximum(rank - reach, 0)] - steps / 2
    high = ordered[np.minimum(rank + reach, len(numbers) - 1)] + steps / 2
    others = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low) - 1
    shares = np.maximum(others, 1) / len(numbers) * steps / np.maximum(high - low, steps)
    costs[order] = -np.log(shares)
    return costs
