"""Does the synthetic table give away the rows that it was made from?"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from synthtab.core.wording import counted, joined, listed, percent
from synthtab.evaluation.grades import SEVERITY, worst
from synthtab.evaluation.privacy.results import (
    Attack,
    IdentifierResult,
    PersonalValues,
    Privacy,
    UncheckedColumn,
)
from synthtab.evaluation.results import Check, Evidence, Finding
from synthtab.evaluation.verdicts import judgement
from synthtab.evaluation.verdicts.judgement import FAULTS, Judgement

MOST_ATTACKS = 2
COPIES = ("exact_copies", "subject_equals", "near_copies", "subject_copies", "history_copies")
FEW_HELD_OUT = 100
ALIKE = 0.5  # of the real rows have a twin, as in a table with few possible rows
NEED_TWO_COLUMNS = ("attribute_inference", "linkability")
OPENINGS = {
    "fail": "Do not share it.",
    "untested": "Not fully tested.",
    "warn": "Look closer before sharing it.",
}
REFIT = "Fit the generator again, with less training or more rows."


class _Wording(NamedTuple):
    title: str
    finding: str  # takes the attack's success, then its control


_AUC = " {} of the time, where guessing gets {}."
_TPR = " can pick out {} of the training rows, while wrongly accusing {} of other real rows."
WORDINGS = {
    "exact_copies": _Wording(
        "Exact copies",
        "{} of the synthetic rows are copies of a real row, where chance explains {}.",
    ),
    "near_copies": _Wording(
        "Near copies",
        "{} of the synthetic rows are all but equal to one real row, where chance explains {}.",
    ),
    "nearest_record": _Wording(
        "Nearest record",
        "The real row nearest to a synthetic one is a training row {} of the time, where chance "
        "gives {}.",
    ),
    "distance_auc": _Wording(
        "Membership by distance",
        "By nearness to synthetic rows, an attacker tells a training row from another real one"
        + _AUC,
    ),
    "distance_tpr": _Wording(
        "Membership by distance, sure guesses", "By nearness to synthetic rows, an attacker" + _TPR
    ),
    "density_auc": _Wording(
        "Membership by density",
        "By where synthetic rows crowd, an attacker tells a training row from another real one"
        + _AUC,
    ),
    "density_tpr": _Wording(
        "Membership by density, sure guesses", "By where synthetic rows crowd, an attacker" + _TPR
    ),
    "attribute_inference": _Wording(
        "Attribute inference",
        "Knowing the rest of a row, an attacker guesses a hidden cell for {} of the training rows "
        "and only {} of other real rows.",
    ),
    "singling_out": _Wording(
        "Singling out",
        "When a few cells of a synthetic row fit just one real row, that is a training row {} of "
        "the time, where chance gives {}.",
    ),
    "linkability": _Wording(
        "Linkability",
        "The synthetic table joins the two halves of {} of the training rows, and of only {} of "
        "other real rows.",
    ),
    "copied_phrases": _Wording(
        "Copied phrases",
        "{} of the synthetic texts in a column of prose hold a phrase that one real person alone "
        "wrote, where chance explains {}.",
    ),
    "rare_words": _Wording(
        "Rare words",
        "{} of the synthetic texts in a column of prose hold a word that one real person alone "
        "uses, where chance explains {}.",
    ),
    "history_copies": _Wording(
        "Copied histories",
        "Keys and dates aside, {} of the synthetic histories tested are all but equal to one real "
        "subject's, where chance explains {}.",
    ),
    "history_auc": _Wording(
        "Membership by history",
        "By nearness to synthetic histories, an attacker tells a training subject from another "
        "real one" + _AUC,
    ),
    "history_tpr": _Wording(
        "Membership by history, sure guesses",
        "By nearness to synthetic histories, an attacker" + _TPR.replace("rows", "subjects"),
    ),
    "subject_equals": _Wording(
        "Exact copies of subjects",
        "Keys aside, {} of the synthetic subjects equal a real one in all their tables, where "
        "chance explains {}.",
    ),
    "subject_copies": _Wording(
        "Near copies of subjects",
        "Keys and dates aside, {} of the synthetic subjects tested are all but equal to one real "
        "subject, where chance explains {}.",
    ),
    "subject_auc": _Wording(
        "Membership by subject",
        "By nearness to synthetic subjects, an attacker tells a training subject from another "
        "real one" + _AUC,
    ),
    "subject_tpr": _Wording(
        "Membership by subject, sure guesses",
        "By nearness to synthetic subjects, an attacker" + _TPR.replace("rows", "subjects"),
    ),
}


def judge_privacy(evidence: Evidence) -> Judgement:
    privacy = evidence.privacy
    applicable = len(evidence.columns) > 1
    untested = [name for name in privacy.untested if applicable or name not in NEED_TWO_COLUMNS]
    checks = [attack_check(attack) for attack in privacy.attacks]
    checks += [Check("privacy", WORDINGS[name].title, "untested", "not run") for name in untested]
    if privacy.identifiers:
        checks.append(identifier_check(privacy.identifiers))
    if (personal := privacy.personal) is not None:
        figure = f"in {counted(len(personal), 'column')}" if personal else "none beyond chance"
        grade = worst(["pass", *(one.status for one in personal)])
        checks.append(Check("privacy", "One person's values", grade, figure))
    if privacy.unchecked:
        grade = worst(column.status for column in privacy.unchecked)
        figure = counted(len(privacy.unchecked), "column")
        checks.append(Check("privacy", "Extra columns", grade, figure))
    status = worst(check.status for check in checks)
    findings = privacy_findings(privacy)
    if status == "untested" and untested:
        cause, advice = _obstacle(evidence)
        text = f"Privacy is untested: {cause}, so most attacks could not be run."
        findings.append(Finding("privacy", status, (), text, advice))
        return Judgement(status, f"Not fully tested, because {cause}.", checks, findings)
    return Judgement(status, _headline(status, evidence, findings), checks, findings)


def attack_check(attack: Attack) -> Check:
    figure = f"{percent(attack.success.value)}, against {percent(attack.control.value)} by chance"
    if attack.name in COPIES and attack.status == "pass" and attack.control.value >= ALIKE:
        figure = f"none beyond chance: {percent(attack.control.value)} of the real ones are alike"
    return Check("privacy", WORDINGS[attack.name].title, attack.status, figure, attack.unclear)


def identifier_check(identifiers: Sequence[IdentifierResult]) -> Check:
    grades = [one.status for one in identifiers]
    figure = f"copies in {grades.count('fail')} of {len(grades)} columns"
    if worst(grades) == "warn":
        figure = f"many real values in {grades.count('warn')} of {len(grades)} columns"
    return Check("privacy", "Identifiers", worst(grades), figure)


def privacy_findings(privacy: Privacy, *, in_database: bool = False) -> list[Finding]:
    """Worst first. Copies of whole rows come before those of single columns."""
    copies = attack_findings([one for one in privacy.attacks if one.name in COPIES])[:1]
    others = attack_findings([one for one in privacy.attacks if one.name not in COPIES])
    if copies and copies[0].status == "fail":
        others = []
    findings = [
        *copies,
        *_identifier_findings([one for one in privacy.identifiers if one.status == "fail"]),
        *_overlap_findings([one for one in privacy.identifiers if one.status == "warn"]),
        *_unchecked_findings(privacy.unchecked),
        *others,
        *_personal_findings(privacy.personal or (), in_database),
    ]
    return sorted(findings, key=lambda finding: -SEVERITY.index(finding.status))


def _headline(status: str, evidence: Evidence, findings: list[Finding]) -> str:
    if opening := OPENINGS.get(status):
        return f"{opening} {findings[0].text}"
    held, noun = evidence.sizes.holdout, "rows"
    if evidence.histories and evidence.histories.subjects.holdout:
        held, noun = int(evidence.histories.subjects.holdout), "subjects"
    caveat = f"With only {held} held-out {noun}, that is weak" if held < FEW_HELD_OUT else "That is"
    unclear = unclear_attacks(sum(attack.unclear for attack in evidence.privacy.attacks))
    return f"No attack found a leak of the real rows{unclear}. {caveat} evidence, not a guarantee."


def unclear_attacks(count: int) -> str:
    return f", though {count} could not rule one out" if count else ""


def _identifier_findings(copied: list[IdentifierResult]) -> Iterator[Finding]:
    if copied:
        names = tuple(one.column for one in copied)
        most = max(one.share for one in copied)
        text = (
            f"Real identifiers appear in {listed(names)}, in {'up to ' if names[1:] else ''}"
            f"{percent(most)} of the filled cells."
        )
        advice = "Remove those columns, or fill them with invented values."
        yield Finding("privacy", "fail", names, text, advice)


def _overlap_findings(columns: list[IdentifierResult]) -> Iterator[Finding]:
    if columns:
        first, names = columns[0], tuple(one.column for one in columns)
        text = (
            f"In {listed(names[:1])}, {percent(first.share)} of the filled cells equal a real "
            f"value, where chance explains {percent(first.chance_share)}."
        )
        advice = "Check that the values were invented, and not drawn from the real ones."
        yield Finding("privacy", "warn", names, text + judgement.likewise(names), advice)


def _personal_findings(columns: tuple[PersonalValues, ...], in_database: bool) -> Iterator[Finding]:
    if not columns:
        return
    first, names = columns[0], tuple(one.column for one in columns)
    whose = f"one person alone, going by {listed(first.key)}" if first.key else "one row alone"
    text = (
        f"In {listed(names[:1])}, {percent(first.share)} of the synthetic rows hold a value that "
        f"in the real table belongs to {whose}."
    )
    if names[1:]:
        text += f" There are such values in {listed(names[1:])} too."
    advice = (
        f"Remove {'those columns' if names[1:] else 'that column'}, or replace such values with "
        "common ones in the real table and generate again."
    )
    if first.key and not in_database:
        advice += ' If the rows are not about people, pass --subject "".'
    yield Finding("privacy", first.status, names, text, advice)


def _unchecked_findings(columns: tuple[UncheckedColumn, ...]) -> Iterator[Finding]:
    for status in dict.fromkeys(column.status for column in columns):
        group = [column for column in columns if column.status == status]
        places = joined([listed([c.name]) if c.name else f"column {c.position}" for c in group])
        reasons = {"the schema leaves out" if c.name else "the real table lacks" for c in group}
        where = f"{places} of the synthetic table, which {' or '.join(sorted(reasons))}"
        advice = f"Remove {'those columns' if group[1:] else 'that column'} and evaluate again."
        if copies := list(dict.fromkeys(name for column in group for name in column.copies)):
            text = f"Real values of {listed(copies)} appear in {where}."
        else:
            text = f"No attack covers {where}, so real data there could go unseen."
        yield Finding("privacy", status, tuple(c.name for c in group if c.name), text, advice)


def attack_findings(attacks: Sequence[Attack]) -> list[Finding]:
    """One leak sets off many attacks, so only the first few of the worst are reported."""
    faults = [attack for attack in attacks if attack.status in FAULTS]
    faults.sort(key=lambda attack: (attack.status != "fail", attack.name not in COPIES[:2]))
    return [_attack_finding(attack) for attack in faults[:MOST_ATTACKS]]


def _attack_finding(attack: Attack) -> Finding:
    shares = percent(attack.success.value), percent(attack.control.value)
    advice = "Check that no real rows were mixed in. " * (attack.name == "exact_copies") + REFIT
    text = WORDINGS[attack.name].finding.format(*shares)
    return Finding("privacy", attack.status, (), text[0].upper() + text[1:], advice)


def _obstacle(evidence: Evidence) -> tuple[str, str]:
    shared = sum(column.problem != "absent" for column in evidence.columns)
    if short := judgement.too_few_rows(evidence.sizes):
        return short
    if shared < min(2, max(1, len(evidence.columns))):
        return "the tables share too few columns", "Compare tables that have the same columns."
    return judgement.no_control(evidence.sizes)
