"""Both tables' points, counted on a round grid. No cell that few real subjects fill is given."""

from dataclasses import dataclass

import numpy as np

from synthtab.core.cells import Floats, count_subjects
from synthtab.evaluation.study import Study
from synthtab.geography import Point

CELLS = 8, 64  # along the longer side, at least and at most
EDGES = 0.5, 99.5  # the percentiles of the real points that set the scale
MARGIN = 0.25  # of the longer side: points beyond it are off the map
STEPS = np.round(np.outer(10.0 ** np.arange(-3, 2), [1, 1.5, 2, 2.5, 3, 4, 5, 7.5]).ravel(), 4)
CLEARLY_MORE = 2


@dataclass(frozen=True)
class MapCell:
    """Its south-west corner, in steps, and each table's share of points."""

    north: int
    east: int
    real: float | None  # None where too few real subjects are in it
    synthetic: float


@dataclass(frozen=True)
class DensityMap:
    """Where points lie across the 180th meridian, longitudes go on past it."""

    steps: tuple[float, float]  # in degrees of latitude and of longitude
    cells: tuple[MapCell, ...]


def density_map(study: Study, point: Point) -> DensityMap | None:
    real, made = (side[point.located(side.rows)] for side in (study.real, study.synthetic))
    north, east = (np.append(real.rows[n].numbers, made.rows[n].numbers) for n in point)
    is_real, least = np.arange(len(north)) < len(real), max(map(study.least, point))
    east = min((east + 180) % 360 - 180, east % 360, key=lambda each: _side(each[is_real]).round())
    squeeze = max(np.cos(np.radians(np.median(north[is_real]))), 0.1)
    side = max(_side(north[is_real]), squeeze * _side(east[is_real]))
    size = side / np.clip(np.sqrt(len(real) / least), *CELLS)
    steps = _round(size), _round(_round(size) / squeeze)

    is_near = np.full(len(north), True)
    for degrees, step in zip((north, east), steps, strict=True):
        low, high = np.percentile(degrees[is_real], EDGES)
        margin = np.ceil(MARGIN * side / steps[0])
        is_near &= np.floor(degrees / step) >= np.floor(low / step) - margin
        is_near &= np.floor(degrees / step) <= np.floor(high / step) + margin
    places = np.floor(np.stack([north, east], axis=1) / steps).astype(np.int64)
    corners, codes = np.unique(places, axis=0, return_inverse=True)
    codes = np.where(is_near, codes.ravel(), -1)
    rows, others = (
        np.bincount(codes[s] + 1, None, len(corners) + 1)[1:] for s in (is_real, ~is_real)
    )
    shares, of_made = rows / len(real), others / max(len(made), 1)
    is_safe = count_subjects(codes[is_real], real.people, len(corners)) >= least
    # The synthetic table may be a copy, and so must not give a hidden cell away.
    is_crowded = (others >= least) & (of_made * len(real) > CLEARLY_MORE * np.maximum(rows, least))
    cells = tuple(
        MapCell(row, column, shares[at] if is_safe[at] else None, of_made[at])
        for at, (row, column) in enumerate(corners.tolist())
        if is_safe[at] or is_crowded[at]
    )
    return DensityMap(steps, cells) if is_safe.any() else None


def _side(degrees: Floats) -> np.float64:
    return np.ptp(np.percentile(degrees, EDGES))


def _round(size: float) -> float:
    return float(STEPS[np.abs(np.log(STEPS / max(size, STEPS[0]))).argmin()])
