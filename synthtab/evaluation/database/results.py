"""What the checks on a database find. As in `evaluation/results.py`, field names are JSON keys."""

from dataclasses import dataclass
from typing import Literal

from synthtab.database.layout import Role
from synthtab.evaluation.aggregates.results import Aggregates
from synthtab.evaluation.fidelity.results import Detector, Pair, RuleResult
from synthtab.evaluation.grades import Estimate, Status
from synthtab.evaluation.privacy.results import Attack
from synthtab.evaluation.relational.results import Figures, Lengths
from synthtab.evaluation.results import Evidence, Sizes
from synthtab.evaluation.study import MIN_ROWS
from synthtab.evaluation.utility.results import Target

Promise = Literal["key", "unique", "constant", "found", "filled", "within", "implied", "ends"]


@dataclass(frozen=True)
class TableResult:
    name: str
    role: Literal["root", "owned", "reference"]
    people: bool
    copied: bool  # whether the synthetic table is the real one
    lacking: bool  # whether the synthetic database has no such table
    lacks: tuple[str, ...]  # the columns that the synthetic table does not have
    shared_by: tuple[str, ...]  # if it is no table of the user's: those whose rows share it
    missized: bool  # whether it has far too few rows, or has some though the real one is empty
    status: Status  # of its fidelity, by the checks on it alone
    privacy: Status
    rows: Figures
    evidence: Evidence | None  # None where there was nothing to compare

    @property
    def is_bare(self) -> bool:
        """Whether it has rows enough to compare, but only keys and identifiers."""
        found = self.evidence
        return bool(found and not found.columns and found.sizes.real >= MIN_ROWS)


@dataclass(frozen=True)
class ForeignKey:
    table: str
    columns: tuple[str, ...]
    parent: str
    role: Role


@dataclass(frozen=True)
class KeyCheck:
    """A promise that some columns make, and the shares of rows that break it."""

    table: str
    columns: tuple[str, ...]
    promise: Promise
    parent: str | None
    status: Status
    broken: Figures  # the synthetic one is None if the columns are not there


@dataclass(frozen=True)
class Children:
    """How many rows of `table` point to each row of `parent`."""

    link: ForeignKey
    status: Status
    childless: Figures
    lengths: Lengths | None  # None where there are too few parents to compare


@dataclass(frozen=True)
class Ties:
    """How a table's columns go with those of a `parent`, or else with digests of its children."""

    table: str
    parent: str | None
    columns: tuple[str, ...]  # the foreign key, if there is a parent
    status: Status
    kept: Estimate | None = None
    holdout_kept: Estimate | None = None
    pairs: tuple[Pair, ...] = ()  # those that differ most


@dataclass(frozen=True)
class TableRule:
    table: str
    result: RuleResult


@dataclass(frozen=True)
class TableDetector:
    """It sees `rows` beside their parents, or `families`: rows with digests of their children."""

    table: str
    of: Literal["families", "rows"]
    result: Detector


@dataclass(frozen=True)
class SubjectAttacks:
    """On the rows of a root, each with all that it owns."""

    table: str
    status: Status
    subjects: Figures
    rows: int  # real ones, in all its tables
    attacks: tuple[Attack, ...]


@dataclass(frozen=True)
class DatabaseEvidence:
    sizes: Sizes
    tables: tuple[TableResult, ...]  # each after those that it points to
    links: tuple[ForeignKey, ...]  # between the user's tables
    keys: tuple[KeyCheck, ...]
    children: tuple[Children, ...]
    ties: tuple[Ties, ...]
    rules: tuple[TableRule, ...]
    detectors: tuple[TableDetector, ...]
    targets: tuple[Target, ...]
    subjects: tuple[SubjectAttacks, ...]
    extra_tables: tuple[str, ...]  # synthetic ones that the real database lacks
    aggregates: Aggregates | None = None
