"""Finding a column's points: its spikes, and its echoes of earlier columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from synthtab.cells import Bools, Floats, Ints, Rows, count_subjects
from synthtab.codecs.grids import Grid, grid_of
from synthtab.precision import Precision
from synthtab.rules import Expression, Product, Sum

FEW_VALUES = 100
FEW_OFFSETS = 16
MOST_SPIKES = 300
MOST_COPIED = 4
LEAST_SHARE = 1 / 4000


def find_spikes(
    numbers: Floats, subjects: Ints, grids: Sequence[Grid], min_count: int, few: int, most: int
) -> Floats:
    """Commonest first: the numbers far commoner than their neighbours, or all common ones of few."""
    values, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    chosen = count_subjects(places, subjects, len(values)) >= min_count
    if len(values) > few and np.sort(counts)[-few:].sum() < 0.99 * len(numbers):
        chosen &= counts >= LEAST_SHARE * len(numbers)
        around = _neighbours(values[chosen], values, counts, grids)
        stands_out = counts[chosen] > 1.5 * around + 3 * np.sqrt(around + 1)
        chosen[chosen] = stands_out | (counts[chosen] > 0.05 * len(numbers))
    spikes: Floats = values[chosen][np.argsort(-counts[chosen], kind="stable")]
    return spikes[:most]


def find_echoes(
    numbers: Floats,
    subjects: Ints,
    earlier: Rows,
    anchor: Expression | None,
    precision: Precision,
    finest: Grid,
    min_count: int,
) -> tuple[list[Expression], Bools]:
    """The expressions that give many of the numbers exactly, and which numbers they give."""
    candidates = list(_offsets(numbers, subjects, earlier, anchor, precision, finest, min_count))
    echoes: list[Expression] = []
    covered = np.zeros(len(numbers), dtype=bool)
    half_steps = precision.step(numbers) / 2
    for echo in dict.fromkeys([*candidates, *_copies(numbers, earlier)]):
        hits = ~covered & (np.abs(precision.round(echo.value(earlier)) - numbers) <= half_steps)
        if len(np.unique(subjects[hits])) >= min_count and hits.mean() >= 4 * LEAST_SHARE:
            echoes.append(echo)
            covered |= hits
    return echoes, covered


def _neighbours(spikes: Floats, values: Floats, counts: Ints, grids: Sequence[Grid]) -> Floats:
    """For each candidate, how often the numbers beside it on its own grid occur."""
    steps = np.stack([grid.step(spikes) for grid in grids])
    step = steps[grid_of(grids, spikes), np.arange(len(spikes))][:, None]
    beside = spikes[:, None] + step * np.array([-3, -2, -1, 1, 2, 3])
    width = np.minimum(step, steps[-1][:, None]) / 16
    running = np.append(0, np.cumsum(counts))
    found = (
        running[np.searchsorted(values, beside + width)]
        - running[np.searchsorted(values, beside - width)]
    )
    typical: Floats = np.median(found, axis=1)
    return typical


def _offsets(
    numbers: Floats,
    subjects: Ints,
    earlier: Rows,
    anchor: Expression | None,
    precision: Precision,
    finest: Grid,
    min_count: int,
) -> Iterator[Expression]:
    """The anchor with each constant that recurs: a fixed surcharge, a round percentage."""
    if anchor is None:
        return
    value = anchor.value(earlier)
    if isinstance(anchor, Product):
        yield from (replace(anchor, constant=c) for c in _rates(numbers, value, precision))
        return
    defined = ~np.isnan(value)
    places = min(precision.decimals, 9)
    offsets = np.round(numbers - precision.round(value), places)[defined] + 0.0
    grids = [Precision(places, 15) if isinstance(finest, Precision) else finest]
    spikes = find_spikes(offsets, subjects[defined], grids, min_count, FEW_OFFSETS, 2 * FEW_OFFSETS)
    yield from (replace(anchor, constant=constant) for constant in spikes.tolist())


def _rates(numbers: Floats, value: Floats, precision: Precision) -> Iterator[float]:
    usable = np.flatnonzero(np.abs(value) > 0)[:20_000]
    numbers, value = numbers[usable], value[usable]

    def hits(rate: float) -> Bools:
        return np.abs(precision.round(rate * value) - numbers) <= precision.step(numbers) / 2

    for digits in (1, 2, 3, 4, 6):
        rates, counts = np.unique(Precision(30, digits).round(numbers / value), return_counts=True)
        for rate in rates[np.argsort(-counts, kind="stable")[: FEW_OFFSETS // 2]].tolist():
            chance = np.mean([hits(rate * nudge).sum() for nudge in (0.971, 0.987, 1.013, 1.029)])
            if (found := hits(rate)).sum() > 2 * chance + 4 * np.sqrt(chance + 1):
                yield rate
                numbers, value = numbers[~found], value[~found]


def _copies(numbers: Floats, earlier: Rows) -> list[Expression]:
    """The earlier columns that these numbers equal far more often than by chance."""
    excess = {}
    for name, cells in earlier.items():
        if hits := (cells.numbers == numbers).sum():
            strangers = np.random.default_rng(0).permutation(numbers)
            chance = (cells.numbers == strangers).sum()
            if hits > 3 * chance + 4 * np.sqrt(chance + 1):
                excess[name] = hits - chance
    best = sorted(excess, key=lambda name: -excess[name])[:MOST_COPIED]
    return [Sum(((name, 1.0),)) for name in best]
