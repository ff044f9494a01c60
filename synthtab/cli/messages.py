"""What the terminal says as the pipeline goes, and at its end."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from synthtab.api.assessment import Assessment
from synthtab.api.listener import Listener
from synthtab.api.progress import Advance
from synthtab.cli.database_summaries import show_database_brief
from synthtab.cli.summaries import show_brief
from synthtab.cli.terminal import complain, grid, progress, say, text, wrote
from synthtab.core.notices import notify
from synthtab.core.wording import counted, joined
from synthtab.database.profile import DatabaseProfile
from synthtab.evaluation import Evaluation
from synthtab.evaluation.verdicts import analyses
from synthtab.evaluation.verdicts.aggregates import CHECK
from synthtab.identifiers import Overlap
from synthtab.schema.profile import TableProfile

if TYPE_CHECKING:
    from synthtab.io.sql.url import Location
    from synthtab.model.file import AnyManifest

SHOWN_FINDINGS = 3
STYLES = {"pass": "bold green", "warn": "bold yellow", "fail": "bold red", "untested": "bold"}


class Messages(Listener):
    def __init__(self, name: str) -> None:
        self.name = name

    def progress(self, task: str) -> AbstractContextManager[Advance]:
        return progress(task)

    def profiled(self, profile: TableProfile, held_out: int, is_private: bool) -> None:
        show_brief(profile, self.name, held_out, is_private=is_private)

    def profiled_database(self, profile: DatabaseProfile, held_out: int) -> None:
        show_database_brief(profile, self.name, held_out)

    def trained(self, manifest: "AnyManifest", seconds: float, processes: int) -> None:
        where = manifest.device + f", in {processes} processes" * (processes > 1)
        seed = "" if manifest.ledger else f", with seed {manifest.seed}"
        say(f"Trained in {seconds:.0f} s on {where}{seed}.")
        if ledger := manifest.ledger:
            say()
            say(text(ledger.claim, "bold"), " Epsilon went to:")
            grid((f"{epsilon:.3f}", purpose) for purpose, epsilon in ledger.by_purpose.items())
            say("These are taken as public. A schema file can declare them (--schema):")
            grid(("-", fact) for fact in ledger.public)
            say()

    def wrote_holdout(self, path: "Location", rows: int) -> None:
        wrote(path, f": {counted(rows, 'real row')}.")

    def wrote_model(self, path: Path, is_private: bool) -> None:
        wrote(path, "." if is_private else ". It reveals more than its samples do.")

    def wrote_sample(self, path: "Location", rows: int, parts: int, seed: int) -> None:
        written = counted(rows, "row") + f" in {parts} parts" * (parts > 1)
        wrote(
            path.parent if parts > 1 and isinstance(path, Path) else path,
            f": {written}, with seed {seed}.",
        )

    def wrote_database(self, path: "Location", rows: Mapping[str, int], seed: int) -> None:
        total = counted(sum(rows.values()), "row")
        wrote(path, f": {total} in {counted(len(rows), 'table')}, with seed {seed}.")
        width = len(f"{max(rows.values()):,}")
        grid((f"{count:{width},}", name) for name, count in rows.items())

    def wrote_position(self, path: Path) -> None:
        wrote(path, ". Give it to --position again, and the next batch goes on from here.")

    def checked(self, overlaps: Sequence[Overlap]) -> None:
        copied = [found for found in overlaps if found.copied]
        for found in copied:
            complain(found.warning)
        if overlaps and not copied:
            checked = counted(len(overlaps), "identifier column")
            say(f"Checked {checked}: no more matches with real values than chance gives.")

    def evaluated(self, results: Evaluation) -> None:
        notify(results.notices)
        headlines = asdict(results.headlines)
        say()
        grid(
            (area.capitalize(), text(status, STYLES[status]), headlines[area])
            for area, status in asdict(results.verdict).items()
        )
        say()
        if lines := list(answer_lines(results)):
            grid((text(label, "dim"), words) for label, words in lines)
            say()
        if results.findings:
            lines = [("-", str(finding)) for finding in results.findings[:SHOWN_FINDINGS]]
            if (more := len(results.findings) - SHOWN_FINDINGS) > 0:
                lines.append(("", f"The report has {counted(more, 'more finding')}."))
            grid(lines)
            say()


def answer_lines(results: Evaluation) -> Iterator[tuple[str, str]]:
    for check in (check for check in results.checks if check.name == CHECK):
        yield "Answers", f"{CHECK}, by group and by month: {check.figure}."
    for query in results.queries.results if results.queries else ():
        yield "Query", f"{query.title}: {analyses.query_outcome(query)}."
    for regression in results.regressions:
        yield "Regression", f"{regression.formula}: {analyses.regression_outcome(regression)}."
    if results.fairness:
        yield "Fairness", f"{analyses.fairness_outcome(results.fairness)}."


def finish_report(assessment: Assessment, paths: Mapping[str, Path | None]) -> None:
    if json := paths["--json"]:
        assessment.to_json(json)
        wrote(json, ".")
    if page := paths["--report"]:
        assessment.to_html(page)
        wrote(page, ". Open it in a browser for the evidence.")


def check(
    assessment: Assessment,
    copies: "Sequence[Location]",
    model: Path | None = None,
    *,
    withheld: bool | None = None,
) -> None:
    """Exit with 1 if it did not pass, and say what that means for the copies and the model.

    `withheld` is None where the copy is another run's.
    """
    if assessment.passed:
        return
    words = {"fail": "failed", "untested": "went untested"}
    causes = [f"{area} {words[each]}" for area, each in assessment.verdict.items() if each in words]
    places = joined([str(place) for place in (*filter(None, [model]), *copies)])
    outcome = f"{places} must not be released."
    if withheld is False:
        outcome += " With --withhold, a copy that does not pass is never written."
    if withheld:
        outcome = (
            f"The copy was withheld: nothing was written to {places}, and whatever was there "
            "before is untouched."
        )
    complain(f"The check did not pass: {joined(causes)}. {outcome}")
    raise typer.Exit(1)
