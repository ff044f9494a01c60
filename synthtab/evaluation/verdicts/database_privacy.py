"""Does the synthetic database give away real subjects, in any of its tables?"""

from collections.abc import Iterator
from dataclasses import replace

from synthtab.core.wording import counted, listed
from synthtab.evaluation.database.results import DatabaseEvidence, SubjectAttacks, TableResult
from synthtab.evaluation.grades import SEVERITY, Status, worst
from synthtab.evaluation.results import Check, Finding, Sizes
from synthtab.evaluation.study import MIN_HOLDOUT
from synthtab.evaluation.verdicts import privacy
from synthtab.evaluation.verdicts.database import in_table, tally
from synthtab.evaluation.verdicts.judgement import Judgement, no_control, too_few_rows

SPLITTABLE = 500  # subjects; a root with fewer may be too small for a holdout of its own


def judge_subjects(evidence: DatabaseEvidence) -> Judgement:
    """A small root that is not the main one is searched for copies, and named as untested."""
    tables = [table for table in evidence.tables if table.role != "reference"]
    findings = [
        *_copy_findings(evidence.tables),
        *(
            in_table(root.table, finding)
            for root in evidence.subjects
            for finding in privacy.attack_findings(root.attacks)
        ),
        *(finding for table in tables for finding in _table_findings(table)),
    ]
    if extra := evidence.extra_tables:
        text = f"No attack covers {listed(extra)}, which the real database lacks."
        findings.append(Finding("privacy", "untested", (), text, "Remove it and evaluate again."))
    skipped = [root for root in evidence.subjects if root.status == "untested"]
    main = max(evidence.subjects, key=lambda root: root.rows, default=None)
    needed = [root for root in skipped if root is main or (root.subjects.real or 0) >= SPLITTABLE]
    is_split = any(root.subjects.holdout for root in evidence.subjects)
    findings += (_untested_finding(root, is_split) for root in needed[:1])
    findings.sort(key=lambda finding: (-SEVERITY.index(finding.status), bool(finding.columns)))

    checks = list(_checks(evidence))
    if findings:
        status = findings[0].status
        return Judgement(status, f"{privacy.OPENINGS[status]} {findings[0].text}", checks, findings)
    if not main:
        return Judgement("untested", "Not tested, because every table is copied.", checks, [])
    held = int(main.subjects.holdout or 0)
    caveat = (
        f"With only {held} held out, that is weak" if held < privacy.FEW_HELD_OUT else "That is"
    )
    unclear = privacy.unclear_attacks(sum(check.unclear for check in checks))
    headline = (
        f"No attack found a leak of the real subjects{unclear}. {caveat} evidence, not a guarantee."
    )
    if small := [root.table for root in skipped if root.subjects.real]:
        headline += f" {listed(small)} could only be searched for copies."
    return Judgement("pass", headline, checks, findings)


def _checks(evidence: DatabaseEvidence) -> Iterator[Check]:
    for name in ("subject_equals", "subject_copies", "subject_auc", "subject_tpr"):
        runs = [one for root in evidence.subjects for one in root.attacks if one.name == name]
        if runs:
            attack = max(
                runs, key=lambda one: (SEVERITY.index(one.status), one.unclear, one.risk.low)
            )
            yield privacy.attack_check(attack)
        elif name == "subject_auc":
            yield Check("privacy", privacy.WORDINGS[name].title, "untested", "not run")
    found = [table.evidence.privacy for table in evidence.tables if table.evidence]
    grades: list[Status] = [
        worst(
            [
                *(one.status for one in each.attacks),
                "untested" if "distance_auc" in each.untested else "pass",
            ]
        )
        for each in found
        if each.attacks
    ]
    is_unclear = any(one.unclear for each in found for one in each.attacks)
    for check in tally("privacy", "Attacks on each table's rows", grades, "pass"):
        yield replace(check, unclear=is_unclear and check.status == "pass")
    if identifiers := [one for each in found for one in each.identifiers]:
        yield privacy.identifier_check(identifiers)
    if any(each.personal is not None for each in found):
        personal = [one.status for each in found for one in each.personal or ()]
        figure = f"in {counted(len(personal), 'column')}" if personal else "none beyond chance"
        yield Check("privacy", "One person's values", worst(["pass", *personal]), figure)
    if extra := [one.status for each in found for one in each.unchecked]:
        yield Check("privacy", "Extra columns", worst(extra), counted(len(extra), "column"))
    copied = [table for table in evidence.tables if table.copied and table.rows.real]
    status = worst(["pass", *(table.privacy for table in copied)])
    yield Check("privacy", "Copied as they are", status, listed([t.name for t in copied]) or "none")


def _copy_findings(tables: tuple[TableResult, ...]) -> Iterator[Finding]:
    for status in ("fail", "warn"):
        if names := [one.name for one in tables if one.copied and one.privacy == status]:
            text = f"The real rows of {listed(names)} came back as they were."
            advice = (
                "Have the generator make new ones. If they are about nobody, name them with --copy."
            )
            if status == "warn":
                text = f"The rows of {listed(names)} were copied as asked, but seem to be people."
                advice = "Share the database only with those who may see them."
            yield Finding("privacy", status, (), text, advice, names[0])


def _table_findings(table: TableResult) -> Iterator[Finding]:
    """Of a table that is no copy: its worst."""
    if table.evidence and not table.copied:
        findings = privacy.privacy_findings(table.evidence.privacy, in_database=True)
        yield from (in_table(table.name, finding) for finding in findings[:1])


def _untested_finding(root: SubjectAttacks, is_split: bool) -> Finding:
    """`is_split` says that some root has held-out subjects."""
    counts = root.subjects.real, root.subjects.synthetic, root.subjects.holdout
    real, made, held = (int(count or 0) for count in counts)
    sizes = Sizes(real, made, held, 0, None, None, 0)
    cause, advice = too_few_rows(sizes) or no_control(sizes)
    if held >= MIN_HOLDOUT and not too_few_rows(sizes):
        cause, advice = "the tables share no column to compare", "Give them the same columns."
    if is_split and not held and not too_few_rows(sizes):
        cause = "the holdout has no row of its own there, as when many subjects share its rows"
        advice = "It was still searched for copies. Judge whether its rows are about anyone."
    text = f"Most attacks could not be run on {listed([root.table])}: {cause}."
    return Finding("privacy", "untested", (), text, advice, root.table)
