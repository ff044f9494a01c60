"""Choosing a field's states from a column's cells. Nothing that few subjects hold is kept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal

import numpy as np

from synthtab.codecs.context import FitContext
from synthtab.codecs.derived import find_derived, find_due
from synthtab.codecs.field import Field, Point, Predictor, Residual
from synthtab.codecs.grids import (
    MONTH_DAYS,
    Grid,
    Lattice,
    Negative,
    date_grids,
    goes_by_month,
    grid_of,
    number_grids,
    steps_on,
)
from synthtab.codecs.point_masses import MAJOR_SHARE, find_point_masses
from synthtab.codecs.quantile_map import MODERATE, QuantileMap, is_wide
from synthtab.codecs.rare import surplus
from synthtab.codecs.views import MOST_RESIDUALS
from synthtab.core.cells import DAY, NO_FIX, Bools, Cells, Floats, Ints, count_subjects, headcount
from synthtab.core.precision import ALL_DECIMALS, FULL_DIGITS, LARGEST, TINIEST, Precision
from synthtab.geography.tiles import GRAIN, MARGIN, Tiles

Unit = Literal["number", "seconds", "date"]

FEW_VALUES = 100
MANY_VALUES, CLOSE = 30, 0.1  # the latter is a predictor's error over that of the median
MOST_POINT_MASSES = 300
FEW_NEGATIVE = 0.25
MOST_BLUR = 0.2  # of a round number
QUASI_BLUR = 0.02  # of a standard deviation


@np.errstate(over="ignore")  # a step past the largest float is infinite, and that does no harm
def fit_field(cells: Cells, unit: Unit, context: FitContext) -> Field:
    codes = cells.labels.codes.astype(np.int64)
    holders = count_subjects(codes, context.subjects, len(cells.labels.categories))
    # A lookup lists no rare label, but may list the invented partner of a public one.
    is_named = cells.labels.categories.isin(context.named) & (holders > 0)
    is_kept = (holders >= context.min_count) | is_named
    labels: list[str | None] = sorted(cells.labels.categories[is_kept])
    is_number = ~np.isnan(cells.numbers)
    field = Field()
    if is_number.any():
        field = _fit_numbers(cells.numbers[is_number], unit, context.within(is_number))
    if cells.blank.any() or not (labels or field.has_numbers):
        labels.append(None)
    return replace(field, labels=tuple(labels))


def _fit_numbers(numbers: Floats, unit: Unit, context: FitContext) -> Field:
    subjects, min_count = context.subjects, context.min_count
    precision = Precision(0, 15) if unit == "date" else Precision.of(numbers)
    if is_wide(np.unique(numbers), min_count) and precision.decimals > FULL_DIGITS:
        precision = replace(precision, decimals=ALL_DECIMALS)  # so that none rounds to zero
    numbers = precision.round(numbers)
    rough: list[Grid] = [Lattice(DAY)] if unit == "date" else _rough_grids(numbers, precision, unit)
    finest = rough[grid_of(rough, numbers).max()]

    # Major point masses outrank derived values: a zero beside a zero is a zero, not a copy.
    major = [value for value in dict.fromkeys(context.named) if isinstance(value, float)]
    if context.quasi and unit == "number":
        unnamed = (value for value in NO_FIX if value not in major)
        major += [v for v in unnamed if headcount(subjects[numbers == v]) >= min_count]
    due, is_derived = find_due(numbers, precision, context)
    unset = context.within(~is_derived)
    major += _point_masses(numbers[~is_derived], rough, unset, major, MAJOR_SHARE)
    other = ~np.isin(numbers, major) & ~is_derived
    derived, is_derived[other] = find_derived(
        numbers[other], precision, finest, context.within(other)
    )
    minor = _point_masses(numbers[~is_derived], rough, context.within(~is_derived), major, 0)
    points: tuple[Point, ...] = (*due, *major, *derived, *minor)
    spread = ~np.isin(numbers, [*major, *minor]) & ~surplus(numbers, subjects, min_count)
    free = spread & ~is_derived

    blurred = _blurred(numbers, rough, finest, context)
    quantile_map = QuantileMap.fit(blurred[spread], subjects[spread], min_count)
    span = _span(numbers, [*major, *minor], quantile_map, precision, context)
    if quantile_map is None or span is None:
        return Field(points=points if span else (), precision=precision, span=span)
    # The last digits of a point that many share must not pass for a grid.
    telling = np.unique(numbers[free]) if context.tiles else numbers[free]
    grids = _grids(telling, precision, unit) if free.any() else []
    if unit == "date" and context.due and goes_by_month(numbers[free]):
        grids = [*MONTH_DAYS]
    grids = _in_use(grids, numbers[free], subjects[free], min_count)
    if (derived or due) and not (
        grids or major or minor
    ):  # some row may leave no derived value open
        grids = [finest]
    predictors: list[Predictor] = [*context.predictors]
    if context.pace and 0 < len(predictors) < MOST_RESIDUALS:
        end = span[1] + float(finest.step(np.array(span))[1])
        predictors.insert(0, replace(context.pace, end=end))
    if not (predictors or context.pace):
        predictors += context.scales[:MOST_RESIDUALS]
    residuals = tuple(_residuals(blurred, free, predictors, context))
    if context.tiles:
        residuals = _with_tiles(residuals, context.tiles, numbers[free], context.within(free))
    # A residual knows nothing of zero, and would carry balances across it far too often.
    negative = free & (numbers < 0)
    is_signed = unit != "date" and not context.tiles
    if residuals and grids and is_signed and 0 < negative.sum() < FEW_NEGATIVE * free.sum():
        grids = [Negative(precision.decimals, precision.digits), *grids]
    return Field((), points, tuple(grids), precision, span, quantile_map, residuals)


def _blurred(numbers: Floats, grids: list[Grid], finest: Grid, context: FitContext) -> Floats:
    """Rounding made ties, and spreading them out again also keeps the knots off real values."""
    own = np.minimum(steps_on(grids, numbers, grid_of(grids, numbers)), MOST_BLUR * np.abs(numbers))
    placed = numbers[~np.isin(numbers, NO_FIX)] if context.tiles else numbers
    deviation = placed.clip(-MODERATE, MODERATE).std()
    least = np.maximum(finest.step(numbers), context.quasi * QUASI_BLUR * deviation)
    noise = np.maximum(own, least) * context.rng.uniform(-0.5, 0.5, len(numbers))
    return (numbers + noise).clip(-LARGEST, LARGEST)


def _rough_grids(numbers: Floats, precision: Precision, unit: Unit) -> list[Grid]:
    """Grids for judging point masses by, so found with each point mass cut down to size."""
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


def _point_masses(
    numbers: Floats, grids: list[Grid], context: FitContext, taken: list[float], least_share: float
) -> list[float]:
    if context.quasi:
        return []
    few = 0 if _is_closely_predicted(numbers, context) else FEW_VALUES
    found = find_point_masses(numbers, context.subjects, grids, context.min_count, few)
    fresh = [mass for mass in found[:MOST_POINT_MASSES] if mass not in taken]
    return list(takewhile(lambda mass: (numbers == mass).mean() >= least_share, fresh))


def _is_closely_predicted(numbers: Floats, context: FitContext) -> bool:
    """Then a residual finds the right number among many more easily than a softmax does."""
    if not context.predictors or len(np.unique(numbers)) < MANY_VALUES:
        return False
    predictor = context.predictors[0]
    value = predictor.value(context.earlier)
    residuals = predictor.residual(numbers, value)
    if not np.isfinite(residuals).all():
        return False
    misses = numbers - predictor.restore(float(np.median(residuals)), value)
    return bool(np.abs(misses).mean() < CLOSE * np.abs(numbers - np.median(numbers)).mean())


def _span(
    numbers: Floats,
    masses: list[float],
    quantile_map: QuantileMap | None,
    precision: Precision,
    context: FitContext,
) -> tuple[float, float] | None:
    """As far as the extrapolated tails go, short of a shared extreme or a natural limit."""
    ends = [*masses, *((quantile_map.numbers[0], quantile_map.numbers[-1]) if quantile_map else ())]
    ends += context.tiles.span if context.tiles else ()
    if not ends:
        return None
    low, high, least, most = min(ends), max(ends), numbers.min(), numbers.max()
    tiny = max(10.0**-precision.decimals, TINIEST)
    both = [0.0, *masses, *([-180.0, -90.0, 90.0, 180.0, 360.0] if context.quasi else [])]
    floors = [limit for limit in (-1e308, tiny, *both) if limit <= least]
    ceilings = [limit for limit in (1.0, 100.0, DAY - tiny, 1e308, *both) if limit >= most]
    return max([low, *floors]), min([high, *ceilings])


def _residuals(
    numbers: Floats, free: Bools, predictors: Sequence[Predictor], context: FitContext
) -> Iterator[Residual]:
    for predictor in predictors:
        left = predictor.residual(numbers, predictor.value(context.earlier))
        usable = free & (np.abs(left) < MODERATE)
        if quantile_map := QuantileMap.fit(
            left[usable], context.subjects[usable], context.min_count
        ):
            yield Residual(predictor, quantile_map)


def _with_tiles(
    residuals: Sequence[Residual], tiles: Tiles, numbers: Floats, context: FitContext
) -> tuple[Residual, ...]:
    """The tiles are best, unless another predictor comes closer, as a track's last point does."""
    blurred = numbers + GRAIN * context.rng.uniform(-0.5, 0.5, len(numbers))
    left = tiles.residual(blurred, tiles.value(context.earlier))
    is_near = np.abs(left - 0.5) < 0.5 + 0.99 * MARGIN  # a stray must not stretch the tails
    found = [*residuals[: MOST_RESIDUALS - 1]]

    def miss(residual: Residual) -> float:
        middle, predictor = float(residual.quantile_map.number(0.0)), residual.predictor
        guesses = predictor.restore(middle, predictor.value(context.earlier))
        return float(np.nanmedian(np.abs(numbers - guesses)))

    for own in _residuals(blurred, is_near, [tiles], context):
        found.insert(int(bool(found) and miss(found[0]) < miss(own)), own)
    return tuple(found)
