"""What the look at a fair copy finds. As in `evaluation/results.py`, field names are JSON keys."""

from dataclasses import dataclass

from synthtab.evaluation.grades import Estimate


@dataclass(frozen=True)
class Sides:
    """A figure of the real rows, of a plain sample, and of the fair copy."""

    real: float | None
    plain: float | None
    fair: float | None


@dataclass(frozen=True)
class Group:
    values: tuple[str, ...]  # one for each sensitive column
    real_rows: int
    rate: Sides


@dataclass(frozen=True)
class Outcome:
    name: str
    gap: Sides
    groups: tuple[Group, ...]


@dataclass(frozen=True)
class Predictor:
    auc: Estimate
    gap: float | None  # between the groups' mean predicted chances


@dataclass(frozen=True)
class Predictors:
    """Two learners of the first outcome, on the holdout."""

    plain: Predictor
    fair: Predictor
    training_rows: int
    holdout_rows: int


@dataclass(frozen=True)
class Fairness:
    target: str
    sensitive: tuple[str, ...]
    outcomes: tuple[Outcome, ...]  # that with the widest gap comes first
    withheld: int  # groups of too few real subjects
    models: Predictors | None
