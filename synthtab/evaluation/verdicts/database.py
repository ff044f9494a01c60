"""Does the synthetic database hang together as the real one does?"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from synthtab.core.wording import counted, kept_share, listed, percent
from synthtab.evaluation.database.results import (
    Children,
    DatabaseEvidence,
    KeyCheck,
    TableDetector,
    TableResult,
    Ties,
)
from synthtab.evaluation.fidelity.results import RuleResult
from synthtab.evaluation.grades import SEVERITY, Status, worst_tested
from synthtab.evaluation.results import Area, Check, Finding
from synthtab.evaluation.study import MIN_ROWS
from synthtab.evaluation.verdicts.aggregates import aggregate_checks, aggregate_findings
from synthtab.evaluation.verdicts.fidelity import judge_fidelity, rule_findings
from synthtab.evaluation.verdicts.judgement import (
    FAULTS,
    FIT_BETTER,
    MOST_OF_A_KIND,
    Judgement,
    likewise,
    shown_in,
)

Graded = TypeVar("Graded", Children, Ties, Finding)

HasStatus = Children | KeyCheck | RuleResult | TableResult | Ties

DO_NOT_JOIN = f"Do not rely on analyses that join these tables. {FIT_BETTER}"
OPENINGS = {
    "pass": "It looks like the real database.",
    "warn": "It resembles the real database, with differences to check.",
    "fail": "It differs clearly from the real database.",
}
BREACHES = {  # each takes the columns, then the parent
    "key": "repeat or lack their key, {}",
    "unique": "repeat a value of {}",
    "constant": "have another {} than their row of {}",
    "found": "have a {} that is not in {}",
    "filled": "leave {} blank",
    "within": "point by {} to another subject's row of {}",
    "implied": "point by {} to another row of {} than their other keys lead to",
    "ends": "lead by {} round in a circle",
}


def judge_tables(evidence: DatabaseEvidence) -> Judgement:
    """Sound keys alone earn no pass. A part too small to test is named, and counts for nothing."""
    drawn = [table for table in evidence.tables if table.role != "reference" or not table.copied]
    compared = [table for table in drawn if table.status in FAULTS or not table.is_bare]
    checks = [
        *_tally("keys", "Keys", evidence.keys, "promises kept"),
        *_tally("children", "Children per parent", evidence.children, "match"),
        *_tally("ties", "Ties across tables", evidence.ties, "match"),
        *shown_in("aggregates", aggregate_checks(evidence.aggregates)),
        *_tally("rules", "Rules", [one.result for one in evidence.rules], "kept"),
        *shown_in("detection", _detector_checks(evidence.detectors)),
        *_tally("tables", "Tables by themselves", compared, "match"),
    ]
    detecting = [one for one in evidence.detectors if one.result.status in FAULTS]
    findings = [
        *shown_in("tables", _missing_findings([t for t in evidence.tables if t.status == "fail"])),
        *shown_in("keys", _key_findings([one for one in evidence.keys if one.status in FAULTS])),
        *shown_in("children", map(_children_finding, _worst_few(evidence.children))),
        *shown_in("rules", _rule_findings(evidence)),
        *shown_in("ties", map(_tie_finding, _worst_few(evidence.ties))),
        *shown_in("tables", (one for table in evidence.tables for one in _table_findings(table))),
        *shown_in("aggregates", aggregate_findings(evidence.aggregates)),
        *shown_in("detection", _detector_findings(detecting)),
    ]
    findings.sort(key=lambda finding: -SEVERITY.index(finding.status))
    likeness = (check.status for check in checks if check.name not in ("Keys", "Rules"))
    status = findings[0].status if findings else worst_tested(likeness)
    if status == "untested":
        cause = "no table has enough rows to compare"
        advice = f"Give the tables at least {MIN_ROWS} rows, of several subjects."
        findings.append(Finding("fidelity", status, (), f"Fidelity is untested: {cause}.", advice))
        return Judgement(status, f"Not tested, because {cause}.", checks, findings)
    headline = f"{OPENINGS[status]} {findings[0].text}" if findings else OPENINGS[status]
    if not findings and (small := [one.name for one in compared if one.status == "untested"]):
        headline += f" There was too little to compare in {listed(small)}."
    return Judgement(status, headline, checks, findings)


def tally(area: Area, name: str, statuses: Iterable[Status], verb: str) -> Iterator[Check]:
    """One line for many tests, if there are any."""
    grades = list(statuses)
    skipped = grades.count("untested")
    if tested := len(grades) - skipped:
        figure = f"{grades.count('pass')} of {tested} {verb}" + f", {skipped} untested" * bool(
            skipped
        )
        yield Check(area, name, worst_tested(grades), figure)
    elif grades:
        yield Check(area, name, "untested", "too little to test")


def _tally(section: str, name: str, results: Iterable[HasStatus], verb: str) -> Iterator[Check]:
    return shown_in(section, tally("fidelity", name, (one.status for one in results), verb))


def in_table(table: str, finding: Finding) -> Finding:
    return replace(finding, text=f"Table {listed([table])}: {finding.text}", table=table)


def _worst_few(results: Sequence[Graded]) -> list[Graded]:
    faults = (one for one in results if one.status in FAULTS)
    return sorted(faults, key=lambda one: one.status != "fail")[:MOST_OF_A_KIND]


def _detector_checks(detectors: Sequence[TableDetector]) -> Iterator[Check]:
    for of, name in (
        ("families", "Detector of whole parents"),
        ("rows", "Detector of joined rows"),
    ):
        if results := [one.result for one in detectors if one.of == of]:
            highest = max(result.auc.value for result in results)
            figure = f"AUC {'up to ' * bool(results[1:])}{highest:.2f}, ideally 0.50"
            status = worst_tested(one.status for one in results)
            unclear = status == "pass" and any(one.unclear for one in results)
            yield Check("fidelity", name, status, figure, unclear)


def _missing_findings(failed: Sequence[TableResult]) -> Iterator[Finding]:
    advice = "Check that names are spelled like the real ones, and that nothing was lost."
    if names := [table.name for table in failed if table.lacking]:
        text = f"The synthetic database lacks {listed(names)}."
        yield Finding("fidelity", "fail", (), text, advice, names[0])
    for table in (table for table in failed if table.lacks):
        text = f"The synthetic table {listed([table.name])} lacks {listed(table.lacks)}."
        yield Finding("fidelity", "fail", table.lacks, text, advice, table.name)
    if missized := [table for table in failed if table.missized and not table.lacking]:
        names, rows = [table.name for table in missized], missized[0].rows
        made = counted(int(rows.synthetic or 0), "row")
        text = (
            f"The synthetic table {listed(names[:1])} has {made}, and the real "
            f"one {rows.real:,}.{likewise(names)}"
        )
        yield Finding("fidelity", "fail", (), text, "Sample it again.", names[0])


def _key_findings(broken: Sequence[KeyCheck]) -> Iterator[Finding]:
    """One for each kind of promise, with the figures of its worst case."""
    measured = [one for one in broken if one.broken.synthetic is not None]
    for promise in dict.fromkeys(one.promise for one in measured):
        alike = [one for one in measured if one.promise == promise]
        first, tables = alike[0], list(dict.fromkeys(one.table for one in alike))
        breach = BREACHES[promise].format(listed(first.columns), listed([first.parent or ""]))
        text = (
            f"In {listed([first.table])}, {percent(first.broken.synthetic or 0)} of the synthetic "
            f"rows {breach}, against {percent(first.broken.real or 0)} of the real ones."
        )
        advice = "Joins on it will mislead. Use a generator that writes the tables together."
        yield Finding("fidelity", first.status, (), text + likewise(tables), advice, first.table)


def _children_finding(children: Children) -> Finding:
    link, lengths, childless = children.link, children.lengths, children.childless
    assert lengths
    text = (
        f"The number of rows of {listed([link.table])} for each row of {listed([link.parent])} is "
        f"spread differently: the mean is {lengths.mean.synthetic:.3g} against a real "
        f"{lengths.mean.real:.3g}, {percent(childless.synthetic or 0)} have none against "
        f"{percent(childless.real or 0)}, and the busiest hold "
        f"{percent(lengths.tail.synthetic or 0)} against {percent(lengths.tail.real or 0)}."
    )
    advice = (
        f"Do not rely on counts or totals for each row of {listed([link.parent])}. {FIT_BETTER}"
    )
    return Finding("fidelity", children.status, (), text, advice, link.table)


def _rule_findings(evidence: DatabaseEvidence) -> Iterator[Finding]:
    broken = [one for one in evidence.rules if one.result.status in FAULTS]
    for rule in broken[:MOST_OF_A_KIND]:
        yield from (in_table(rule.table, one) for one in rule_findings([rule.result]))


def _tie_finding(ties: Ties) -> Finding:
    pair, other = ties.pairs[0], listed([ties.parent]) if ties.parent else "their children"
    text = f"The rows of {listed([ties.table])} go with {other} differently."
    if ties.kept and ties.kept.high < 0.9:
        text += f" Their ties keep {kept_share(ties.kept.value)} of their strength."
    if abs(pair.real - pair.synthetic) < pair.gap / 2:
        text += f" {listed(pair.columns)} follow another pattern."
    else:
        text += (
            f" On a scale from 0 to 1, the tie of {listed(pair.columns)} is {pair.synthetic:.2f}, "
            f"against a real {pair.real:.2f}."
        )
    return Finding("fidelity", ties.status, (), text, DO_NOT_JOIN, ties.table)


def _table_findings(table: TableResult) -> Iterator[Finding]:
    findings = judge_fidelity(table.evidence).findings if table.evidence else []
    faults = [one for one in findings if one.status in FAULTS]
    told = [one for one in faults if not (one.columns and set(one.columns) <= set(table.lacks))]
    return (in_table(table.name, one) for one in _worst_few(told))


def _detector_findings(faulty: Sequence[TableDetector]) -> Iterator[Finding]:
    for of in dict.fromkeys(one.of for one in faulty):
        alike = sorted((one for one in faulty if one.of == of), key=lambda one: -one.result.auc.low)
        table, result = alike[0].table, alike[0].result
        beside = "with digests of their children" if of == "families" else "beside their parents"
        text = (
            f"A classifier that sees rows of {listed([table])} {beside} tells real from synthetic "
            f"{result.accuracy.value:.0%} of the time, where guessing gets 50%. It goes mostly by "
            f"{listed([clue.feature for clue in result.clues[:MOST_OF_A_KIND]])}."
        )
        text += likewise([one.table for one in alike])
        status = worst_tested(one.result.status for one in alike)
        yield Finding("fidelity", status, (), text, DO_NOT_JOIN, table)
