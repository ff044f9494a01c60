"""What an evaluation finds. Field names are the JSON keys, which docs/evaluation.md explains.

Nothing here may hold a real row, an identifier, a rare category or a true extreme.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from synthtab.evaluation.fairness.results import Fairness
from synthtab.evaluation.fidelity.results import (
    ColumnResult,
    Detection,
    Mmd,
    Pairs,
    RuleResult,
    ShareGap,
)
from synthtab.evaluation.grades import Status
from synthtab.evaluation.utility.results import Target

if TYPE_CHECKING:
    from synthtab.evaluation.aggregates.results import Aggregates
    from synthtab.evaluation.database.results import DatabaseEvidence
    from synthtab.evaluation.fidelity.places import PointResult
    from synthtab.evaluation.privacy.results import Privacy
    from synthtab.evaluation.queries.results import Queries
    from synthtab.evaluation.regression.results import Regression
    from synthtab.evaluation.relational.results import HistoryResults

Area = Literal["fidelity", "utility", "privacy"]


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
    privacy: "Privacy"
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
    fairness: Fairness | None = None
