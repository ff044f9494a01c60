"""Evaluating a synthetic table, and telling the verdict."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd
import typer

from synthtab.assessment import Assessment, measure, without_holdout
from synthtab.cli.inspecting import choices, read
from synthtab.cli.paths import check_outputs
from synthtab.cli.requests import Reading, Reporting
from synthtab.cli.terminal import count, grid, note, progress, say, text
from synthtab.evaluation import STAGES, Evaluation
from synthtab.report import Provenance
from synthtab.survey import Survey
from synthtab.tables import Table, read_table, split_name

SHOWN_FINDINGS = 3
STYLES = {"pass": "bold green", "warn": "bold yellow", "fail": "bold red", "untested": "bold"}


def evaluate(
    reading: Reading, reporting: Reporting, synthetic: Path, holdout: Path | None, seed: int
) -> None:
    page = reporting.page(split_name(reading.table)[0])
    check_outputs(
        {"--report": page, "--json": reporting.json},
        [reading.table, reading.schema, synthetic, holdout],
    )
    decided, real = choices(reading), read(reading.opening)
    made = _read_beside(real, synthetic)
    unseen = _read_beside(real, holdout) if holdout else None
    seen, notices = without_holdout(real.frame, unseen)
    survey = Survey(seen, decided)
    note((*notices, *survey.schema.notices))
    judge(survey, made, unseen, reporting, seed, page, synthetic.name)


def judge(
    survey: Survey,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame | None,
    reporting: Reporting,
    seed: int,
    page: Path | None,
    title: str,
    provenance: Provenance | None = None,
) -> None:
    with progress("Evaluating") as advance:
        results = measure(
            survey,
            synthetic,
            holdout,
            reporting.targets,
            seed,
            lambda stage: advance(STAGES.index(stage), len(STAGES)),
        )
    note(results.notices)
    _tell(results)
    assessment = Assessment(results, provenance, title)
    if reporting.json:
        assessment.to_json(reporting.json)
        say("Wrote ", text(str(reporting.json), "bold"), ".")
    if page:
        assessment.to_html(page)
        say("Wrote ", text(str(page), "bold"), ". Open it in a browser for the evidence.")
    if reporting.check and not assessment.passed:
        raise typer.Exit(1)


def _read_beside(real: Table, path: Path) -> pd.DataFrame:
    """A file that goes with the real one may be in any dialect, but has a header if that has."""
    table = read_table(path, header=real.dialect.header or None)
    note(f"{path.name}: {notice}" for notice in table.notices)
    return table.frame


def _tell(results: Evaluation) -> None:
    headlines = asdict(results.headlines)
    say()
    grid(
        (area.capitalize(), text(status, STYLES[status]), headlines[area])
        for area, status in asdict(results.verdict).items()
    )
    say()
    if results.findings:
        lines = [("-", str(finding)) for finding in results.findings[:SHOWN_FINDINGS]]
        if (more := len(results.findings) - SHOWN_FINDINGS) > 0:
            lines.append(("", f"The report has {count(more, 'more finding')}."))
        grid(lines)
        say()
