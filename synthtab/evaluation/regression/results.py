"""What the comparison of a regression finds. Field names are JSON keys."""

from dataclasses import dataclass
from typing import Literal

from synthtab.evaluation.grades import Estimate

Change = Literal["sign", "lost", "gained", "apart", "absent"]


@dataclass(frozen=True)
class Coefficient:
    """Unlike the report's other intervals, these are 95%, as an analyst would give them.

    Significance was `lost` or `gained`, or a significant coefficient changed its `sign`. Otherwise
    the intervals may lie `apart`, or the coefficient is `absent` where the copy cannot give it.
    """

    term: str
    real: Estimate
    synthetic: Estimate | None
    overlap: float | None
    change: Change | None


@dataclass(frozen=True)
class Regression:
    formula: str
    model: Literal["linear", "logistic"]
    event: str | None  # the value whose odds a logistic model gives
    baselines: tuple[
        tuple[str, str], ...
    ]  # each category, and the level that others are set against
    coefficients: tuple[Coefficient, ...]
    left_out: int  # coefficients that the real rows cannot give, or that tell of too few subjects
    real_rows: int
    synthetic_rows: int  # in a copy, on average
    subjects: int | None  # the real ones, where errors are clustered
    replicates: int
