"""Grades, the limits that set them, and the figures that they go by."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Status = Literal["pass", "warn", "fail", "untested"]
SEVERITY: tuple[Status, ...] = ("pass", "warn", "untested", "fail")


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=SEVERITY.index, default="untested")


def worst_tested(statuses: Iterable[Status]) -> Status:
    return worst(status for status in statuses if status != "untested")


@dataclass(frozen=True)
class Estimate:
    """A figure and its 99% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Limits:
    warn: float
    fail: float

    def grade(self, amount: float) -> Status:
        return "fail" if amount > self.fail else "warn" if amount > self.warn else "pass"
