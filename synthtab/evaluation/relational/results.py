"""What the checks on histories find. As in `evaluation/results.py`, field names are JSON keys."""

from dataclasses import dataclass
from typing import Literal

from synthtab.evaluation.fidelity.results import ColumnResult, Detector
from synthtab.evaluation.grades import Status

Promise = Literal["constant", "unique", "owned"]


@dataclass(frozen=True)
class Figures:
    """One figure for each table, or None where it has nothing to measure."""

    real: float | None
    synthetic: float | None
    holdout: float | None


@dataclass(frozen=True)
class KeyResult:
    """A column that is `constant` or `unique` within a key, or a group's key, `owned` by one."""

    key: str
    column: str
    promise: Promise
    status: Status
    broken: Figures  # shares of the units that have rows enough to break it


@dataclass(frozen=True)
class Lengths:
    """How many groups or rows each unit of a level has."""

    key: str
    of: str
    status: Status
    mean: Figures
    tail: Figures  # the share of all that the units longer than nine real ones in ten hold
    distribution: ColumnResult


@dataclass(frozen=True)
class Steps:
    """How a column goes from one unit of a history to the next."""

    column: str
    of: Literal["gaps", "changes", "transitions"]
    status: Status
    problem: Literal["tie", "shape", "unknown"] | None
    repeats: Figures
    tie: Figures  # the correlation with the previous cell
    distribution: ColumnResult


@dataclass(frozen=True)
class HistoryResults:
    key: tuple[str, ...]
    status: Status
    lacking: tuple[str, ...]  # the keys that the synthetic table has no column for
    subjects: Figures
    keys: tuple[KeyResult, ...] = ()
    lengths: tuple[Lengths, ...] = ()
    steps: tuple[Steps, ...] = ()
    subject_detector: Detector | None = None
    step_detector: Detector | None = None
