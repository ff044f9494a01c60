"""Choosing a field's states from a column's cells. Nothing that few subjects hold is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from synthtab.cells import DAY, Cells, Floats, Ints, Rows, Value, count_subjects, take
from synthtab.codecs.field import Field, LeftOver, Point
from synthtab.codecs.grids import Grid, Lattice, date_grids, grid_of, number_grids
from synthtab.codecs.points import FEW_VALUES, MOST_SPIKES, find_echoes, find_spikes
from synthtab.codecs.scale import Scale
from synthtab.precision import Precision
from synthtab.rules import Expression

Unit = Literal["number", "seconds", "date"]

MAJOR_SHARE = 0.05
QUASI_BLUR = 0.02  # of a standard deviation


@dataclass(frozen=True)
class Setting:
    """What is known about a column beside its cells."""

    subjects: Ints
    min_count: int
    rng: np.random.Generator
    earlier: Rows  # the columns drawn before it that hold numbers of its kind, and the anchor's
    anchor: Expression | None = None
    named: Sequence[Value] = ()  # by rules, which need them to be states
    quasi: bool = False  # a birth date or a coordinate: no exact number is kept


def fit_field(cells: Cells, unit: Unit, setting: Setting) -> Field:
    codes = cells.labels.codes.astype(np.int64)
    holders = count_subjects(codes, setting.subjects, len(cells.labels.categories))
    labels: list[str | None] = sorted(cells.labels.categories[holders >= setting.min_count])
    is_number = ~np.isnan(cells.numbers)
    field = Field()
    if is_number.any():
        within = replace(
            setting, subjects=setting.subjects[is_number], earlier=take(setting.earlier, is_number)
        )
        field = _fit_numbers(cells.numbers[is_number], unit, within)
    if cells.blank.any() or not (labels or field.points or field.grids):
        labels.append(None)
    return replace(field, labels=tuple(labels))


def _fit_numbers(numbers: Floats, unit: Unit, setting: Setting) -> Field:
    subjects, min_count = setting.subjects, setting.min_count
    precision = Precision(0, 15) if unit == "date" else Precision.of(numbers)
    numbers = precision.round(numbers)
    rough = _grids(np.unique(numbers), precision, unit)
    finest = Lattice(DAY) if unit == "date" else _in_use(rough, numbers, subjects, 1)[-1]
    major, minor = _spikes(numbers, [finest] if unit == "date" else rough, setting)

    other = ~np.isin(numbers, major)
    echoes, echoed = find_echoes(
        numbers[other],
        subjects[other],
        take(setting.earlier, other),
        setting.anchor,
        precision,
        finest,
        min_count,
    )
    points: tuple[Point, ...] = (*major, *echoes, *minor)
    spread = ~np.isin(numbers, [*major, *minor])
    free = spread.copy()
    free[other] &= ~echoed

    # Rounding made ties, and spreading them out again also keeps the knots off real values.
    blur = np.maximum(finest.step(numbers), setting.quasi * QUASI_BLUR * numbers.std())
    blurred = numbers + blur * setting.rng.uniform(-0.5, 0.5, len(numbers))
    scale = Scale.fit(blurred[spread], subjects[spread], min_count)
    span = _span(numbers, [*major, *minor], scale, precision)
    if scale is None or span is None:
        return Field(points=points if span else (), precision=precision, span=span)
    grids = _grids(numbers[free], precision, unit) if free.any() else []
    grids = _in_use(grids, numbers[free], subjects[free], min_count)
    return Field(
        (), points, tuple(grids), precision, span, scale, _left_over(blurred, free, setting)
    )


def _grids(numbers: Floats, precision: Precision, unit: Unit) -> list[Grid]:
    numbers = numbers[:: len(numbers) // 50_000 + 1]
    return (
        date_grids(numbers)
        if unit == "date"
        else number_grids(numbers, precision, unit == "seconds")
    )


def _in_use(grids: list[Grid], numbers: Floats, subjects: Ints, min_count: int) -> list[Grid]:
    if len(np.unique(subjects)) < min_count:
        return []
    holders = count_subjects(grid_of(grids, numbers), subjects, len(grids))
    # In a small table each weekday is rare, yet a weekday gives nobody away.
    least = min_count if holders.max() >= 10 * min_count else 1
    return [grid for grid, count in zip(grids, holders, strict=True) if count >= least]


def _spikes(
    numbers: Floats, grids: list[Grid], setting: Setting
) -> tuple[list[float], list[float]]:
    """Those that come before the echoes, and those that come after."""
    named = [value for value in dict.fromkeys(setting.named) if isinstance(value, float)]
    if setting.quasi:
        return named, []
    found = find_spikes(
        numbers, setting.subjects, grids, setting.min_count, FEW_VALUES, MOST_SPIKES
    )
    spikes = [spike for spike in found.tolist() if spike not in named]
    major = [spike for spike in spikes[:20] if (numbers == spike).mean() >= MAJOR_SHARE]
    return [*named, *major], spikes[len(major) :]


def _span(
    numbers: Floats, spikes: list[float], scale: Scale | None, precision: Precision
) -> tuple[float, float] | None:
    """As far as the extrapolated tails go, short of a shared extreme or a natural limit."""
    ends = [*spikes, *((scale.numbers[0], scale.numbers[-1]) if scale else ())]
    if not ends:
        return None
    low, high, least, most = min(ends), max(ends), numbers.min(), numbers.max()
    tiny = 10.0**-precision.decimals
    floors = [limit for limit in (0.0, tiny, *spikes) if limit <= least]
    ceilings = [limit for limit in (0.0, 1.0, 100.0, DAY - tiny, *spikes) if limit >= most]
    return max([low, *floors]), min([high, *ceilings])


def _left_over(numbers: Floats, free: np.ndarray, setting: Setting) -> LeftOver | None:
    if (anchor := setting.anchor) is None:
        return None
    left = anchor.left_over(numbers, anchor.value(setting.earlier))
    usable = free & np.isfinite(left)
    scale = Scale.fit(left[usable], setting.subjects[usable], setting.min_count)
    return LeftOver(anchor, scale) if scale else None
