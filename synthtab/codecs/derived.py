"""Finding a column's derived values: expressions over earlier columns that often equal it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from synthtab.codecs.context import FitContext
from synthtab.codecs.grids import Grid, Lattice, holds
from synthtab.codecs.point_masses import find_point_masses
from synthtab.core.cells import Bools, Floats, Rows, headcount
from synthtab.core.precision import Precision
from synthtab.rules import Expression, Product, Sum

FEW_OFFSETS = 16
MOST_OFFSETS = 32
RATES_TRIED = 8  # for each number of digits
MOST_COPIED = 4
LEAST_SHARE = 1 / 1000
MOST_OFF_GRID = 0.05


def find_due(
    numbers: Floats, precision: Precision, context: FitContext
) -> tuple[list[Expression], Bools]:
    """What a schedule gives, also at a set rate, as when pay comes with a bonus."""
    candidates: list[Expression] = [Sum(((name, 1.0),)) for name in context.due]
    is_new = ~_in_use(candidates, numbers, precision, context)[1]
    for name in () if context.pace else context.due[:1]:
        rates = _rates(numbers[is_new], context.earlier[name].numbers[is_new], precision)
        candidates += [Product(((name, 1.0),), rate) for rate in rates]
    return _in_use(candidates, numbers, precision, context)


def find_derived(
    numbers: Floats, precision: Precision, finest: Grid, context: FitContext
) -> tuple[list[Expression], Bools]:
    """The derived values, and which of the numbers they give."""
    guessed = [
        *_running(numbers, precision, context),
        *_predicted(numbers, precision, finest, context),
        *_shares(numbers, precision, context),
        *_copies(numbers, context.earlier),
    ]
    fitting = (e for e in guessed if _keeps_to(finest, e.value(context.earlier), precision))
    return _in_use([*context.formulas, *fitting], numbers, precision, context)


def _keeps_to(grid: Grid, values: Floats, precision: Precision) -> bool:
    """A meter that reads in fifths must not be offered odd tenths."""
    if isinstance(grid, Precision):
        return True
    values = precision.round_as_money(values[np.isfinite(values)])
    return bool((~holds(grid, values)).sum() <= MOST_OFF_GRID * len(values))


def _in_use(
    candidates: Sequence[Expression], numbers: Floats, precision: Precision, context: FitContext
) -> tuple[list[Expression], Bools]:
    derived: list[Expression] = []
    covered = np.zeros(len(numbers), dtype=bool)
    for expression in dict.fromkeys(candidates):
        hits = ~covered & _gives(expression.value(context.earlier), numbers, precision)
        holders = headcount(context.subjects[hits])
        if holders >= context.min_count and hits.mean() >= LEAST_SHARE:
            derived.append(expression)
            covered |= hits
    return derived, covered


def _gives(values: Floats, numbers: Floats, precision: Precision) -> Bools:
    return np.abs(precision.round_as_money(values) - numbers) <= precision.step(numbers) / 2


def _predicted(
    numbers: Floats, precision: Precision, finest: Grid, context: FitContext
) -> Iterator[Expression]:
    """The best predictor with each constant that recurs: a fixed surcharge, a round percentage."""
    if not context.predictors or context.tiles:  # the gap between two exact points is as telling
        return
    predictor = context.predictors[0]
    value = predictor.value(context.earlier)
    if isinstance(predictor, Product):
        constants = list(_rates(numbers, value, precision))
    else:
        constants = _offsets(numbers - precision.round(value), precision, finest, context)
    yield from (replace(predictor, constant=constant) for constant in constants)


def _shares(numbers: Floats, precision: Precision, context: FitContext) -> Iterator[Sum]:
    """A round percentage of the rest of a total, as a tax or a tip is, fixed fees included."""
    for parts, subtotal in context.subtotals:
        fees = subtotal - parts.value(context.earlier)
        for rate in _rates(numbers, subtotal, precision):
            given = _gives(rate * subtotal, numbers, precision)
            terms = tuple((name, rate * weight) for name, weight in parts.terms)
            for fee in _offsets(np.where(given, fees, np.nan), precision, precision, context):
                yield Sum(terms, round(rate * fee, 12))


def _offsets(gaps: Floats, precision: Precision, finest: Grid, context: FitContext) -> list[float]:
    defined = ~np.isnan(gaps)
    places = min(precision.decimals, 9)
    gaps, subjects = np.round(gaps[defined], places) + 0.0, context.subjects[defined]
    grids = [Lattice(10.0**-places) if isinstance(finest, Precision) else finest]
    return find_point_masses(gaps, subjects, grids, context.min_count, FEW_OFFSETS)[:MOST_OFFSETS]


def _rates(numbers: Floats, value: Floats, precision: Precision) -> Iterator[float]:
    """The factors that turn `value` into many more of the numbers than nearby factors do."""
    # Round numbers are round multiples of each other all the time, and prove nothing.
    step = 10.0 ** -min(precision.decimals, 300)
    is_round = holds(Lattice(50 * step), numbers) & (not precision.is_full)
    usable = np.flatnonzero((np.abs(value) > 0) & ~is_round)[:20_000]
    numbers, value = numbers[usable], value[usable]
    for digits in (1, 2, 3, 4, 6):
        rates, counts = np.unique(Precision(30, digits).round(numbers / value), return_counts=True)
        for rate in rates[np.argsort(-counts, kind="stable")[:RATES_TRIED]].tolist():
            steps = precision.step(numbers)
            found, *nearby = (
                _gives(rate * nudge * value, numbers, precision)
                for nudge in (1, 0.971, 0.987, 1.013, 1.029)
            )
            # Among years, a factor is only a gap, and the next gap is about as common.
            beside = [_gives(rate * value, numbers + k * steps, precision) for k in (-3, -2, 2, 3)]
            chance = max(np.sum(each) / len(each) for each in (nearby, beside))
            if found.sum() > 2 * chance + 4 * np.sqrt(chance + 1):
                yield rate
                numbers, value = numbers[~found], value[~found]


def _copies(numbers: Floats, earlier: Rows) -> list[Expression]:
    """The earlier columns that these numbers equal far more often than by chance."""
    strangers = np.random.default_rng(0).permutation(numbers)
    excess = {}
    for name, cells in earlier.items():
        hits, chance = ((cells.numbers == these).sum() for these in (numbers, strangers))
        if hits > 3 * chance + 4 * np.sqrt(chance + 1):
            excess[name] = hits - chance
    best = sorted(excess, key=lambda name: -excess[name])[:MOST_COPIED]
    return [Sum(((name, 1.0),)) for name in best]


def _running(numbers: Floats, precision: Precision, context: FitContext) -> Iterator[Sum]:
    """The previous cell plus or minus another column, as a balance is, if that is no accident."""
    if not (context.previous and context.previous in context.earlier):
        return
    last, shuffled = context.earlier[context.previous].numbers, np.random.default_rng(0).permutation
    for (name, cells), sign in product(context.earlier.items(), (1.0, -1.0)):
        hits, chance = (
            (_gives(last + sign * step, numbers, precision) & (step != 0)).sum()
            for step in (cells.numbers, shuffled(cells.numbers))
        )
        if name != context.previous and hits > 3 * chance + 4 * np.sqrt(chance + 1):
            yield Sum(((context.previous, 1.0), (name, sign)))
