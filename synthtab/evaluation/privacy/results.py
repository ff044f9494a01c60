"""What the attacks find. As in `evaluation/results.py`, field names are JSON keys."""

from dataclasses import dataclass

from synthtab.evaluation.grades import Estimate, Limits, Status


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
