"""How an attack's success and its control become a risk and a grade."""

from dataclasses import replace

from synthtab.evaluation.grades import Estimate, Limits
from synthtab.evaluation.intervals import Z, bounded, difference
from synthtab.evaluation.privacy.results import Attack

LIMITS = {
    "exact_copies": Limits(warn=0.01, fail=0.02),
    "near_copies": Limits(warn=0.015, fail=0.03),
    "nearest_record": Limits(warn=0.2, fail=0.4),
    "distance_auc": Limits(warn=0.1, fail=0.2),
    "distance_tpr": Limits(warn=0.025, fail=0.05),
    "density_auc": Limits(warn=0.15, fail=0.3),
    "density_tpr": Limits(warn=0.025, fail=0.05),
    "attribute_inference": Limits(warn=0.1, fail=0.2),
    "singling_out": Limits(warn=0.2, fail=0.4),
    "linkability": Limits(warn=0.05, fail=0.15),
}


def graded(
    name: str, success: Estimate, control: Estimate, seen: float = 1.0, limits: Limits | None = None
) -> Attack:
    """The risk is (success − control) / (1 − control), and its lower bound decides the grade.

    `seen` is the share of the training rows that the attack searched.
    """
    limits = limits or LIMITS[name]
    room = max(1 - control.value, 0.01) * seen
    risk = bounded(difference(success, control), 0, 1, times=1 / room)
    return Attack(name, limits.grade(risk.low), success, control, risk, limits)


def among(attack: Attack, runs: int) -> Attack:
    """As one of so many runs: its interval widens, so that false alarms stay as rare as for one."""
    from scipy.special import ndtr, ndtri

    risk, times = attack.risk, float(-ndtri(ndtr(-Z) / runs)) / Z
    low, high = (risk.value + times * (end - risk.value) for end in (risk.low, risk.high))
    risk = bounded(Estimate(risk.value, low, high), 0, 1)
    return replace(attack, status=attack.limits.grade(risk.low), risk=risk)
