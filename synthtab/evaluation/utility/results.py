"""What the check on utility finds. As in `evaluation/results.py`, field names are JSON keys."""

from dataclasses import dataclass
from typing import Literal

from synthtab.evaluation.grades import Estimate, Status


@dataclass(frozen=True)
class Importance:
    column: str
    real: float
    synthetic: float


@dataclass(frozen=True)
class Target:
    column: str
    status: Status
    metric: Literal["auc", "r2"]
    real: Estimate
    synthetic: Estimate
    baseline: float
    kept: Estimate | None
    agreement: float
    importances: tuple[Importance, ...]
    training_rows: int
    holdout_rows: int
    borrowed_rows: int
