"""What the checks on fidelity find. As in `evaluation/results.py`, field names are JSON keys."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from synthtab.core.cells import Measure
from synthtab.evaluation.grades import Estimate, Limits, Status

if TYPE_CHECKING:
    from synthtab.evaluation.fidelity.labels import Labels
    from synthtab.evaluation.fidelity.summary import Summary

Problem = Literal["absent", "empty", "type", "unknown", "missing", "shape", "share", "lost"]
Matrix = tuple[tuple[float, ...], ...]
Shares = tuple[float | None, ...]  # None where too few real subjects stand behind a cell


@dataclass(frozen=True)
class Bin:
    """A place on a chart's axis. A `value` is in `low`; a `range` is open where an end is None."""

    kind: Literal["label", "value", "range", "other", "blank"]
    label: str | None = None
    low: float | None = None
    high: float | None = None
    steps: int = 1  # how many of the axis's equal steps a range spans; 0 for a far tail


@dataclass(frozen=True)
class Axis:
    measure: Measure
    slots: tuple[Bin, ...]
    logarithmic: bool = False  # on either side of zero
    whole: bool = False  # whether both tables have whole numbers only


@dataclass(frozen=True)
class Chart:
    """Shares of rows in the slots of one axis, or row by row in the grid of two."""

    axes: tuple[Axis, ...]
    real: Shares
    synthetic: Shares


@dataclass(frozen=True)
class ColumnResult:
    name: str
    kind: str
    status: Status
    problem: Problem | None
    excess: float
    metric: Literal["ks", "tv"]
    distance: float | None
    holdout_distance: float | None
    allowance: float
    missing_real: float
    missing_synthetic: float
    coverage: float | None
    rare: float
    unknown: float
    chart: Chart
    unclear: bool = False  # it passes only because chance or rare labels may explain the distance
    summary: "Summary | None" = None
    labels: "Labels | None" = None


@dataclass(frozen=True)
class ShareGap:
    """The share of a column's rows that are blank, or of its filled cells that its mode takes."""

    column: str
    status: Status
    of: Literal["blank", "commonest"]
    real: float
    synthetic: float


@dataclass(frozen=True)
class Pair:
    columns: tuple[str, str]
    status: Status
    real: float
    synthetic: float
    gap: float
    holdout_gap: float | None
    allowance: float
    chart: Chart


@dataclass(frozen=True)
class Pairs:
    status: Status
    columns: tuple[str, ...]
    real: Matrix
    synthetic: Matrix
    gap: Matrix
    kept: Estimate | None
    holdout_kept: Estimate | None
    worst: tuple[Pair, ...]
    rows: int


@dataclass(frozen=True)
class Discrepancy:
    """The squared maximum mean discrepancy and its permutation test."""

    statistic: float
    p_value: float
    rows: int


@dataclass(frozen=True)
class Mmd:
    synthetic: Discrepancy
    holdout: Discrepancy | None


@dataclass(frozen=True)
class Clue:
    feature: str
    columns: tuple[str, ...]
    share: float


@dataclass(frozen=True)
class Detector:
    status: Status
    auc: Estimate
    accuracy: Estimate
    holdout_auc: Estimate | None
    limits: Limits
    clues: tuple[Clue, ...]

    @property
    def unclear(self) -> bool:
        return self.status == "pass" and self.auc.high > self.limits.fail


@dataclass(frozen=True)
class CurvePoint:
    columns: int
    auc: Estimate
    accuracy: Estimate


@dataclass(frozen=True)
class Detection:
    plain: Detector
    sharp: Detector
    curve: tuple[CurvePoint, ...]
    allowance: float
    left_out: tuple[str, ...]
    rows: int


@dataclass(frozen=True)
class RuleResult:
    rule: str
    columns: tuple[str, ...]
    status: Status
    real: float
    synthetic: float | None
    holdout: float | None
    broken_rows: int
    covers: float | None = None  # the share of the real rows that it says something about
    real_strays: float | None = None  # of a lookup: rows without their key's commonest value
    synthetic_strays: float | None = None
