"""The flags of the report and its check, which `generate` and `evaluate` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from synthtab.cli.flags import REPORT, file, option
from synthtab.core.errors import SynthtabError

if TYPE_CHECKING:
    from synthtab.api.analyses import Analyses


@dataclass(frozen=True)
class ReportFlags:
    report: Annotated[Path | None, file("The HTML report. Default: NAME.report.html.", REPORT)] = (
        None
    )
    no_report: Annotated[bool, option(REPORT, None, "Write no HTML report.", "--no-report")] = False
    json: Annotated[
        Path | None,
        file("Also write the results as JSON, or why there are none.", REPORT, "--json"),
    ] = None
    check: Annotated[
        bool, option(REPORT, None, "Exit with 1 if a verdict is fail or untested.", "--check")
    ] = False
    target: Annotated[
        list[str] | None,
        option(
            REPORT,
            "COLUMN",
            "A column, or TABLE.COLUMN, for the utility test to predict. May be repeated.",
        ),
    ] = None
    queries: Annotated[
        Path | None,
        file("SELECT statements to run on the real data and the copy, and compare.", REPORT),
    ] = None
    regression: Annotated[
        list[str] | None,
        option(
            REPORT,
            "FORMULA",
            'A model such as "y ~ a + b", to fit on the real data and the copy. May be repeated.',
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.report and self.no_report:
            raise SynthtabError("--report and --no-report contradict each other. Give one of them.")
        if (self.queries or self.regression) and not self.wanted:
            raise SynthtabError("--queries and --regression need a report, or --json. Ask for one.")

    def analyses(self, name: str) -> "Analyses":
        from synthtab.api.analyses import Analyses

        return Analyses.read(self.queries, self.regression or (), name)

    @property
    def wanted(self) -> bool:
        """Whether anything needs an evaluation."""
        return not self.no_report or self.json is not None or self.check

    def outputs(self, name: str) -> dict[str, Path | None]:
        page = None if self.no_report else self.report or Path(f"{name}.report.html")
        return {"--report": page, "--json": self.json}
