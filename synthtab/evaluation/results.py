"""What an evaluation finds. Field names are the JSON keys, which docs/evaluation.md explains.

Nothing here may hold a real row, an identifier, a rare category or a true extreme.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from synthtab.core.cells import Measure

if TYPE_CHECKING:
    from synthtab.evaluation.aggregates.results import Aggregates
    from synthtab.evaluation.database.results import DatabaseEvidence
    from synthtab.evaluation.fidelity.labels import Labels
    from synthtab.evaluation.fidelity.places import PointResult
    from synthtab.evaluation.fidelity.summary import Summary
    from synthtab.evaluation.queries.results import Queries
    from synthtab.evaluation.regression.results import Regression
    from synthtab.evaluation.relational.results import HistoryResults

Status = Literal["pass", "warn", "fail", "untested"]
Area = Literal["fidelity", "utility", "privacy"]
Problem = Literal["absent", "empty", "type", "unknown", "missing", "shape", "share", "lost"]
Matrix = tuple[tuple[float, ...], ...]
Shares = tuple[float | None, ...]  # None where too few real subjects stand behind a cell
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


@dataclass(frozen=True)
class Attack:
    """`risk` is (success − control) / (1 − control): 0 by chance, and 1 for a sure attack."""

    name: str
    status: Status
    success: Estimate
    control: Estimate
    risk: Estimate
    limits: Limits

    @property
    def unclear(self) -> bool:
        """Whether it passes, though its interval reaches the risk that would fail."""
        return self.status == "pass" and self.risk.high > self.limits.fail


@dataclass(frozen=True)
class IdentifierResult:
    column: str
    status: Status
    share: float
    chance_share: float


@dataclass(frozen=True)
class UncheckedColumn:
    """An extra column has no `name`, because the header of a file that has none is a row."""

    position: int  # in the synthetic table, from 1
    name: str | None
    status: Status
    copies: tuple[str, ...]  # the real identifier columns whose values it holds


@dataclass(frozen=True)
class PersonalValues:
    """A column in which synthetic rows hold what one real person alone holds."""

    column: str
    status: Status
    share: float  # of the synthetic rows
    key: tuple[str, ...]  # the columns that people were counted by; none where each row is one


@dataclass(frozen=True)
class Privacy:
    attacks: tuple[Attack, ...]
    untested: tuple[str, ...]
    identifiers: tuple[IdentifierResult, ...]
    equal_rows: float | None
    unchecked: tuple[UncheckedColumn, ...] = ()
    personal: tuple[PersonalValues, ...] | None = None  # None where no column could be compared


@dataclass(frozen=True)
class Sizes:
    real: int
    synthetic: int
    holdout: int
    columns: int
    subjects: int | None
    sampled: int | None
    min_count: int
    charted: int | None = None  # the real rows behind the columns' charts, if not all


@dataclass(frozen=True)
class Threshold:
    """A column that the schema file makes public, or gives its own minimum count."""

    column: str
    public: bool
    min_count: int


@dataclass(frozen=True)
class Evidence:
    """The measurements. A part is None or empty where there was too little to measure."""

    sizes: Sizes
    columns: tuple[ColumnResult, ...]
    pairs: Pairs | None
    mmd: Mmd | None
    detection: Detection | None
    targets: tuple[Target, ...]
    rules: tuple[RuleResult, ...]
    privacy: Privacy
    shares: tuple[ShareGap, ...] = ()
    histories: "HistoryResults | None" = None
    rows_only: bool = False  # whether the real table has histories that were not judged
    aggregates: "Aggregates | None" = None
    thresholds: tuple[Threshold, ...] = ()
    points: "tuple[PointResult, ...]" = ()


@dataclass(frozen=True)
class Check:
    """One line of a verdict."""

    area: Area
    name: str
    status: Status
    figure: str
    unclear: bool = False  # it passes, but could not rule a fault out
    section: str | None = None  # of the page, if it is not the area's first


@dataclass(frozen=True)
class Finding:
    area: Area
    status: Status
    columns: tuple[str, ...]
    text: str
    advice: str
    table: str | None = None  # in a database
    section: str | None = None  # as for a check

    def __str__(self) -> str:
        return f"{self.text} {self.advice}"


@dataclass(frozen=True)
class Verdict:
    fidelity: Status
    utility: Status
    privacy: Status


@dataclass(frozen=True)
class Headlines:
    fidelity: str
    utility: str
    privacy: str


@dataclass(frozen=True)
class Evaluation:
    verdict: Verdict
    headlines: Headlines
    findings: tuple[Finding, ...]
    checks: tuple[Check, ...]
    notices: tuple[str, ...]
    seed: int
    evidence: "Evidence | DatabaseEvidence"
    queries: "Queries | None" = None
    regressions: "tuple[Regression, ...]" = ()
