"""The options that several commands share, in groups."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from synthtab.errors import SynthtabError

if TYPE_CHECKING:
    from synthtab.training import Method


@dataclass(frozen=True)
class Opening:
    table: Path
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None


@dataclass(frozen=True)
class Reading:
    opening: Opening
    schema: Path | None
    subject: str | None
    min_count: int
    locale: str

    @property
    def table(self) -> Path:
        return self.opening.table


@dataclass(frozen=True)
class Asking:
    rows: int | None
    where: list[str]
    balances: list[str]
    given: Path | None

    def __post_init__(self) -> None:
        if len(self.balances) > 1:
            raise SynthtabError("Only one column can be balanced. Give --balance once.")

    @property
    def balance(self) -> str | None:
        return self.balances[0] if self.balances else None


@dataclass(frozen=True)
class Training:
    seed: int | None
    device: str
    method: "Method"
    model: Path | None
    resume: bool
    checkpoint_every: float


@dataclass(frozen=True)
class Reporting:
    report: Path | None
    no_report: bool
    json: Path | None
    check: bool
    targets: list[str]

    def __post_init__(self) -> None:
        if self.report and self.no_report:
            raise SynthtabError("--report and --no-report contradict each other. Give one of them.")

    @property
    def wanted(self) -> bool:
        """Whether anything needs an evaluation."""
        return not self.no_report or self.json is not None or self.check

    def page(self, name: str) -> Path | None:
        return None if self.no_report else self.report or Path(f"{name}.report.html")
