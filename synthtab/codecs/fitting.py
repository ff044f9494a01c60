"""Choosing a field's states from a column's cells. Nothing that few subjects hold is kept."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Literal

import numpy as np

from synthtab.cells import DAY, Bools, Cells, Floats, Ints, count_subjects, headcount
from synthtab.codecs.echoes import find_echoes
from synthtab.codecs.field import Field, LeftOver, Point
from synthtab.codecs.grids import (
    Grid,
    Lattice,
    Negative,
    date_grids,
    grid_of,
    number_grids,
    steps_on,
)
from synthtab.codecs.rare import surplus
from synthtab.codecs.scale import MODERATE, Scale, is_wide
from synthtab.codecs.setting import Setting
from synthtab.codecs.spikes import MAJOR_SHARE, find_spikes
from synthtab.precision import ALL_DECIMALS, FULL_DIGITS, LARGEST, TINIEST, Precision

Unit = Literal["number", "seconds", "date"]

FEW_VALUES = 100
MOST_SPIKES = 300
FEW_NEGATIVE = 0.25
MOST_BLUR = 0.2  # of a round number
QUASI_BLUR = 0.02  # of a standard deviation


@np.errstate(over="ignore")  # a step past the largest float is infinite, and that does no harm
def fit_field(cells: Cells, unit: Unit, setting: Setting) -> Field:
    codes = cells.labels.codes.astype(np.int64)
    holders = count_subjects(codes, setting.subjects, len(cells.labels.categories))
    labels: list[str | None] = sorted(cells.labels.categories[holders >= setting.min_count])
    is_number = ~np.isnan(cells.numbers)
    field = Field()
    if is_number.any():
        field = _fit_numbers(cells.numbers[is_number], unit, setting.within(is_number))
    if cells.blank.any() or not (labels or field.has_numbers):
        labels.append(None)
    return replace(field, labels=tuple(labels))


def _fit_numbers(numbers: Floats, unit: Unit, setting: Setting) -> Field:
    subjects, min_count = setting.subjects, setting.min_count
    precision = Precision(0, 15) if unit == "date" else Precision.of(numbers)
    if is_wide(np.unique(numbers), min_count) and precision.decimals > FULL_DIGITS:
        precision = replace(precision, decimals=ALL_DECIMALS)  # so that none rounds to zero
    numbers = precision.round(numbers)
    rough: list[Grid] = [Lattice(DAY)] if unit == "date" else _rough_grids(numbers, precision, unit)
    finest = rough[grid_of(rough, numbers).max()]

    # Major spikes outrank echoes: a zero beside a zero is a zero, not a copy.
    major = [value for value in dict.fromkeys(setting.named) if isinstance(value, float)]
    major += _spikes(numbers, rough, setting, major, MAJOR_SHARE)
    echoed = np.zeros(len(numbers), dtype=bool)
    other = ~np.isin(numbers, major)
    echoes, echoed[other] = find_echoes(numbers[other], precision, finest, setting.within(other))
    minor = _spikes(numbers[~echoed], rough, setting.within(~echoed), major, 0)
    points: tuple[Point, ...] = (*major, *echoes, *minor)
    spread = ~np.isin(numbers, [*major, *minor]) & ~surplus(numbers, subjects, min_count)
    free = spread & ~echoed

    blurred = _blurred(numbers, rough, finest, setting)
    scale = Scale.fit(blurred[spread], subjects[spread], min_count)
    span = _span(numbers, [*major, *minor], scale, precision, setting.quasi)
    if scale is None or span is None:
        return Field(points=points if span else (), precision=precision, span=span)
    grids = _grids(numbers[free], precision, unit) if free.any() else []
    grids = _in_use(grids, numbers[free], subjects[free], min_count)
    if echoes and not (grids or major or minor):  # some row may leave no echo open
        grids = [finest]
    left_overs = tuple(_left_overs(blurred, free, setting))
    # A left-over knows nothing of zero, and would carry balances across it far too often.
    negative = free & (numbers < 0)
    if left_overs and grids and unit != "date" and 0 < negative.sum() < FEW_NEGATIVE * free.sum():
        grids = [Negative(precision.decimals, precision.digits), *grids]
    return Field((), points, tuple(grids), precision, span, scale, left_overs)


def _blurred(numbers: Floats, grids: list[Grid], finest: Grid, setting: Setting) -> Floats:
    """Rounding made ties, and spreading them out again also keeps the knots off real values."""
    own = np.minimum(steps_on(grids, numbers, grid_of(grids, numbers)), MOST_BLUR * np.abs(numbers))
    deviation = numbers.clip(-MODERATE, MODERATE).std()
    least = np.maximum(finest.step(numbers), setting.quasi * QUASI_BLUR * deviation)
    noise = np.maximum(own, least) * setting.rng.uniform(-0.5, 0.5, len(numbers))
    return (numbers + noise).clip(-LARGEST, LARGEST)


def _rough_grids(numbers: Floats, precision: Precision, unit: Unit) -> list[Grid]:
    """Grids for judging spikes by, so found with each spike cut down to size."""
    values, counts = np.unique(numbers, return_counts=True)
    return _grids(np.repeat(values, np.minimum(counts, len(numbers) // 200 + 1)), precision, unit)


def _grids(numbers: Floats, precision: Precision, unit: Unit) -> list[Grid]:
    numbers = numbers[:: len(numbers) // 50_000 + 1].clip(-MODERATE, MODERATE)
    return (
        date_grids(numbers)
        if unit == "date"
        else number_grids(numbers, precision, unit == "seconds")
    )


def _in_use(grids: list[Grid], numbers: Floats, subjects: Ints, min_count: int) -> list[Grid]:
    if headcount(subjects) < min_count:
        return []
    holders = count_subjects(grid_of(grids, numbers), subjects, len(grids))
    # In a small table each weekday is rare, yet a weekday gives nobody away.
    least = min_count if holders.max() >= 10 * min_count else 1
    return [grid for grid, count in zip(grids, holders, strict=True) if count >= least]


def _spikes(
    numbers: Floats, grids: list[Grid], setting: Setting, taken: list[float], least_share: float
) -> list[float]:
    if setting.quasi:
        return []
    found = find_spikes(numbers, setting.subjects, grids, setting.min_count, FEW_VALUES)
    fresh = [spike for spike in found[:MOST_SPIKES] if spike not in taken]
    return list(takewhile(lambda spike: (numbers == spike).mean() >= least_share, fresh))


def _span(
    numbers: Floats, spikes: list[float], scale: Scale | None, precision: Precision, quasi: bool
) -> tuple[float, float] | None:
    """As far as the extrapolated tails go, short of a shared extreme or a natural limit."""
    ends = [*spikes, *((scale.numbers[0], scale.numbers[-1]) if scale else ())]
    if not ends:
        return None
    low, high, least, most = min(ends), max(ends), numbers.min(), numbers.max()
    tiny = max(10.0**-precision.decimals, TINIEST)
    both = [0.0, *spikes, *([-180.0, -90.0, 90.0, 180.0] if quasi else [])]
    floors = [limit for limit in (-1e308, tiny, *both) if limit <= least]
    ceilings = [limit for limit in (1.0, 100.0, DAY - tiny, 1e308, *both) if limit >= most]
    return max([low, *floors]), min([high, *ceilings])


def _left_overs(numbers: Floats, free: Bools, setting: Setting) -> Iterator[LeftOver]:
    for anchor in setting.anchors:
        left = anchor.left_over(numbers, anchor.value(setting.earlier))
        usable = free & (np.abs(left) < MODERATE)
        if scale := Scale.fit(left[usable], setting.subjects[usable], setting.min_count):
            yield LeftOver(anchor, scale)
