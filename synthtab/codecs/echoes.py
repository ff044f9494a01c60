"""Finding a column's echoes: the expressions over earlier columns that often give it exactly."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from synthtab.cells import Bools, Floats, Rows, headcount
from synthtab.codecs.grids import Grid, Lattice, holds
from synthtab.codecs.setting import Setting
from synthtab.codecs.spikes import find_spikes
from synthtab.precision import Precision
from synthtab.rules import Expression, Product, Sum

FEW_OFFSETS = 16
MOST_OFFSETS = 32
RATES_TRIED = 8  # for each number of digits
MOST_COPIED = 4
LEAST_SHARE = 1 / 1000


def find_echoes(
    numbers: Floats, precision: Precision, finest: Grid, setting: Setting
) -> tuple[list[Expression], Bools]:
    """The echoes, and which of the numbers they give."""
    candidates = [
        *_anchored(numbers, precision, finest, setting),
        *_shares(numbers, precision, setting),
        *_copies(numbers, setting.earlier),
    ]
    echoes: list[Expression] = []
    covered = np.zeros(len(numbers), dtype=bool)
    for echo in dict.fromkeys(candidates):
        hits = ~covered & _gives(echo.value(setting.earlier), numbers, precision)
        holders = headcount(setting.subjects[hits])
        if holders >= setting.min_count and hits.mean() >= LEAST_SHARE:
            echoes.append(echo)
            covered |= hits
    return echoes, covered


def _gives(values: Floats, numbers: Floats, precision: Precision) -> Bools:
    return np.abs(precision.round_as_money(values) - numbers) <= precision.step(numbers) / 2


def _anchored(
    numbers: Floats, precision: Precision, finest: Grid, setting: Setting
) -> Iterator[Expression]:
    """The best anchor with each constant that recurs: a fixed surcharge, a round percentage."""
    if not setting.anchors:
        return
    anchor = setting.anchors[0]
    value = anchor.value(setting.earlier)
    if isinstance(anchor, Product):
        constants = list(_rates(numbers, value, precision))
    else:
        constants = _offsets(numbers - precision.round(value), precision, finest, setting)
    yield from (replace(anchor, constant=constant) for constant in constants)


def _shares(numbers: Floats, precision: Precision, setting: Setting) -> Iterator[Sum]:
    """A round percentage of the rest of a total, as a tax or a tip is, fixed fees included."""
    for parts, subtotal in setting.subtotals:
        fees = subtotal - parts.value(setting.earlier)
        for rate in _rates(numbers, subtotal, precision):
            given = _gives(rate * subtotal, numbers, precision)
            terms = tuple((name, rate * weight) for name, weight in parts.terms)
            for fee in _offsets(np.where(given, fees, np.nan), precision, precision, setting):
                yield Sum(terms, round(rate * fee, 12))


def _offsets(gaps: Floats, precision: Precision, finest: Grid, setting: Setting) -> list[float]:
    defined = ~np.isnan(gaps)
    places = min(precision.decimals, 9)
    gaps, subjects = np.round(gaps[defined], places) + 0.0, setting.subjects[defined]
    grids = [Precision(places, 15) if isinstance(finest, Precision) else finest]
    return find_spikes(gaps, subjects, grids, setting.min_count, FEW_OFFSETS)[:MOST_OFFSETS]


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
            found, *nearby = (
                _gives(rate * nudge * value, numbers, precision)
                for nudge in (1, 0.971, 0.987, 1.013, 1.029)
            )
            chance = np.sum(nearby) / len(nearby)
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
