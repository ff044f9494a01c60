"""Do points lie where real ones do? Each is judged by the real point that is nearest to it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from synthtab.core.cells import Bools
from synthtab.evaluation.fidelity.maps import DensityMap, density_map
from synthtab.evaluation.grades import Estimate, Limits, Status, worst_tested
from synthtab.evaluation.intervals import difference, rate
from synthtab.evaluation.study import MIN_ROWS, Sample, Study
from synthtab.geography import Located, Point, find_points, place_candidates

MISPLACED_LIMITS = Limits(0.05, 0.15)
STRAY_LIMITS = Limits(0.03, 0.1)
FAR = 0.99  # the quantile of real points' distances, past which a point is a stray
NEAR = 0.25  # km, within which none is
CONTROL_SHARE = 0.2  # of the real subjects, where there is no holdout


@dataclass(frozen=True)
class Rate:
    """A share of the synthetic points, and of real ones that were not searched."""

    status: Status
    synthetic: Estimate
    control: Estimate


@dataclass(frozen=True)
class PointResult:
    columns: tuple[str, str]  # the latitude and the longitude
    place: str | None
    status: Status
    misplaced: Rate | None  # the nearest real point has another place
    stray: Rate  # no real point is within `reach`
    reach: float  # km
    map: DensityMap | None


def compare_points(study: Study) -> tuple[PointResult, ...]:
    points = find_points({name: study.real.rows[name] for name in study.shared}, study.quasi)
    return tuple(filter(None, (_compare(study, point) for point in points)))


def _compare(study: Study, point: Point) -> PointResult | None:
    rng = study.rng("points")
    real, control = study.real, study.holdout
    if point.located(control.rows).sum() < MIN_ROWS:
        is_aside = rng.random(real.clusters.max() + 1)[real.clusters] < CONTROL_SHARE
        real, control = real[~is_aside], real[is_aside]
    real, control = (each[point.located(each.rows)] for each in (real, control))
    made = study.synthetic[point.is_given(study.synthetic.rows)]
    located = Located(point, real.rows, real.people, rng)
    if min(len(made), len(control)) < MIN_ROWS or not located.is_mappable:
        return None
    candidates = place_candidates({n: study.measures[n] for n in study.shared}, study.quasi)
    place = next(iter(located.places(candidates, study.min_count)), None)

    tree, sides = KDTree(located.space), (made, control)
    distances, nearest = zip(*(tree.query(point.in_space(s.rows)) for s in sides), strict=True)
    reach = float(f"{max(np.quantile(distances[1], FAR), NEAR):.2g}")
    stray = _graded(STRAY_LIMITS, *((d > reach, s) for d, s in zip(distances, sides, strict=True)))
    misplaced = None
    if place:
        # Rare places are hidden, so a point of one, or beside one, is not held against a table.
        codes, values = located.codes(place, study.min_count), located.rows[place].factorise()[1]
        is_common = np.isin(np.arange(len(values) + 1), codes)
        judged = []
        for side, near in zip(sides, nearest, strict=True):
            own = side.rows[place].find(values)
            counts = is_common[own] & (codes[near] >= 0)
            judged.append(((own != codes[near])[counts], side[counts]))
        if min(len(hits) for hits, _ in judged) >= MIN_ROWS:
            misplaced = _graded(MISPLACED_LIMITS, *judged)
    status = worst_tested(each.status for each in (stray, misplaced) if each)
    drawn = density_map(study, point)
    return PointResult(point[:], place, status, misplaced, stray, reach, drawn)


def _graded(limits: Limits, *sides: tuple[Bools, Sample]) -> Rate:
    made, control = (rate(hits, sample.clusters) for hits, sample in sides)
    return Rate(limits.grade(difference(made, control).low), made, control)
