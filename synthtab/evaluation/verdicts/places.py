"""Do the synthetic points lie where real ones do?"""

from collections.abc import Iterator, Sequence

from synthtab.core.wording import listed, percent
from synthtab.evaluation.fidelity.places import PointResult, Rate
from synthtab.evaluation.grades import SEVERITY
from synthtab.evaluation.results import Check, Finding
from synthtab.evaluation.verdicts.judgement import FAULTS, FIT_BETTER


def point_checks(points: Sequence[PointResult]) -> Iterator[Check]:
    if points:
        point = max(points, key=lambda each: SEVERITY.index(each.status))
        rate = _deciding(point)
        fault = "misplaced" if rate is point.misplaced else "stray"
        made, real = _shares(rate)
        yield Check("fidelity", "Points on the map", point.status, f"{made} {fault}; real {real}")


def point_findings(points: Sequence[PointResult]) -> Iterator[Finding]:
    for point in (each for each in points if each.status in FAULTS):
        rate, columns = _deciding(point), list(point.columns)
        fault = f"lie over {point.reach:g} km from any real one"
        if point.place and rate is point.misplaced:
            fault = f"lie outside their {listed([point.place])}"
            columns.append(point.place)
        made, real = _shares(rate)
        text = (
            f"By {listed(point.columns)}, {made} of the synthetic points {fault}, "
            f"against {real} of the real ones."
        )
        advice = f"Do not map these points, or measure distances by them. {FIT_BETTER}"
        yield Finding("fidelity", point.status, tuple(columns), text, advice)


def _deciding(point: PointResult) -> Rate:
    misplaced = point.misplaced
    return misplaced if misplaced and misplaced.status == point.status else point.stray


def _shares(rate: Rate) -> tuple[str, str]:
    return percent(rate.synthetic.value), percent(rate.control.value)
