"""A copy that was drawn around given cells is no safer to share than they are."""

from collections.abc import Iterator
from dataclasses import replace

from synthtab.core.wording import listed, percent
from synthtab.evaluation.grades import SEVERITY, worst
from synthtab.evaluation.privacy.given import GivenCells
from synthtab.evaluation.results import Check, Evaluation, Finding
from synthtab.evaluation.verdicts.privacy import OPENINGS

MOSTLY = 0.5  # of the given rows. Made-up ones meet a rare real one now and then
ADVICE = "Given cells are copied as they are. Give made-up ones, or treat the copy as real data."


def with_given(results: Evaluation, given: GivenCells) -> Evaluation:
    own = _worst_first(*given_findings(given))
    status = own[0].status if own else "pass"
    check = Check("privacy", "Given cells", status, "may be real" if own else "none seem real")
    verdict, headlines = results.verdict, results.headlines
    if worst([verdict.privacy, status]) != verdict.privacy:
        verdict = replace(verdict, privacy=status)
        headlines = replace(headlines, privacy=f"{OPENINGS[status]} {own[0].text}")
    findings, checks = _worst_first(*own, *results.findings), (*results.checks, check)
    return replace(results, verdict=verdict, headlines=headlines, findings=findings, checks=checks)


def given_findings(given: GivenCells) -> Iterator[Finding]:
    if given.rare_share > MOSTLY:
        text = f"{percent(given.rare_share)} of the given rows match rare real rows, cell for cell."
        yield Finding("privacy", "fail" if given.are_whole else "warn", (), text, ADVICE)
    if names := given.identifiers:
        text = f"The given rows put real identifiers into {listed(names)}."
        yield Finding("privacy", "fail", (), text, ADVICE)
    if names := given.unchecked:
        text = f"No test covers {listed(names)}, which came with the given rows."
        yield Finding("privacy", "warn", (), text, ADVICE)


def _worst_first(*findings: Finding) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: -SEVERITY.index(finding.status)))
