"""Does the synthetic table look like the real one?"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from synthtab.core.wording import counted, kept_share, listed, percent
from synthtab.evaluation.fidelity.pairs import LOST_LIMITS
from synthtab.evaluation.fidelity.results import (
    ColumnResult,
    Detection,
    Detector,
    Pairs,
    Problem,
    RuleResult,
    ShareGap,
)
from synthtab.evaluation.fidelity.rules import STRAY_LIMIT
from synthtab.evaluation.grades import worst
from synthtab.evaluation.results import Check, Evidence, Finding
from synthtab.evaluation.verdicts import differences, histories
from synthtab.evaluation.verdicts.aggregates import aggregate_checks, aggregate_findings
from synthtab.evaluation.verdicts.judgement import (
    FAULTS,
    FIT_BETTER,
    KEEP_THE_RULE,
    MOST_OF_A_KIND,
    Judgement,
    detector_check,
    likewise,
    shown_in,
    too_few_rows,
)
from synthtab.evaluation.verdicts.places import point_checks, point_findings


def judge_fidelity(evidence: Evidence) -> Judgement:
    checks, of_histories = list(_checks(evidence)), evidence.histories
    problems = {column.name: column.problem for column in evidence.columns}
    unreported = [one for one in evidence.shares if problems.get(one.column, "share") == "share"]
    own, answers = _without_repeats(
        list(_column_findings(evidence)),
        aggregate_findings(evidence.aggregates, problems),
        problems,
    )
    findings = [
        *share_findings(unreported, problems),
        *own,
        *shown_in("histories", histories.history_findings(of_histories) if of_histories else ()),
        *shown_in("aggregates", answers),
        *shown_in("pairs", _pair_findings(evidence.pairs)),
        *shown_in("places", point_findings(evidence.points)),
        *shown_in("rules", rule_findings(evidence.rules)),
        *shown_in("detection", _detector_findings(evidence.detection)),
    ]
    status = worst(check.status for check in checks)
    if status == "untested":
        short = too_few_rows(evidence.sizes) or histories.too_few_subjects(evidence.histories)
        cause, advice = short or (
            "every column is an identifier or left out",
            "If one holds data to model, give it another kind with --column or a schema file.",
        )
        findings.append(Finding("fidelity", status, (), f"Fidelity is untested: {cause}.", advice))
        return Judgement(status, f"Not tested, because {cause}.", checks, findings)
    opening = {
        "pass": "It looks like the real table.",
        "warn": "It resembles the real table, with differences to check.",
        "fail": "It differs clearly from the real table.",
    }[status]
    return Judgement(status, f"{opening} {_main_figure(evidence)}", checks, findings)


def _without_repeats(
    own: Sequence[Finding], answers: Sequence[Finding], problems: Mapping[str, Problem | None]
) -> tuple[list[Finding], list[Finding]]:
    """A column's fault shows in the answers by it too. Those are told only if they are graver."""
    grades = {one.columns: one.status for one in own}
    answers = [one for one in answers if grades.get(one.columns) not in ("fail", one.status)]
    lost = {(name,) for name, problem in problems.items() if problem == "lost"}
    retold = lost.intersection(one.columns for one in answers)
    return [one for one in own if one.columns not in retold], answers


def _main_figure(evidence: Evidence) -> str:
    faulty = [column.name for column in evidence.columns if column.status in FAULTS]
    faulty += [one.column for one in evidence.shares if one.column not in faulty]
    if not evidence.sizes.synthetic:
        return "It has no rows."
    columns_fail = any(column.status == "fail" for column in evidence.columns)
    if evidence.histories and evidence.histories.status == "fail" and not columns_fail:
        return histories.history_headline(evidence.histories)
    if faulty:
        first, told = evidence.columns[0] if evidence.columns else None, ""
        if first and first.problem in ("shape", "lost"):
            told, faulty = _describe(first, ())[0], faulty[1:]
        rest = f"{listed(faulty)} {'does' if len(faulty) == 1 else 'do'} not match"
        return f"{told} {rest} either." if told and faulty else told or f"{rest}."
    if misplaced := next(point_findings(evidence.points), None):
        return misplaced.text
    if evidence.pairs and evidence.pairs.status != "pass":
        return "Each column matches, but how they go together does not."
    if broken := sum(rule.status in FAULTS for rule in evidence.rules):
        return f"It breaks {counted(broken, 'rule')} that real rows keep."
    if differing := aggregate_findings(evidence.aggregates):
        return differing[0].text
    if evidence.histories and evidence.histories.status == "warn":
        return histories.history_headline(evidence.histories)
    if not evidence.detection:
        return "Each column matches."
    plain, sharp = evidence.detection.plain, evidence.detection.sharp
    return _accuracy(sharp if plain.status == "pass" != sharp.status else plain)


def _accuracy(detector: Detector) -> str:
    return (
        f"A classifier tells real rows from synthetic ones {detector.accuracy.value:.0%} of the "
        "time, where guessing gets 50%."
    )


def _checks(evidence: Evidence) -> Iterator[Check]:
    pairs, detection = evidence.pairs, evidence.detection
    columns = {one.column: one.status for one in evidence.shares}  # which may be identifiers
    columns |= {column.name: column.status for column in evidence.columns}
    status, unclear = worst(columns.values()), sum(column.unclear for column in evidence.columns)
    figure = f"{[*columns.values()].count('pass') - unclear} of {len(columns)} match"
    figure += f", {unclear} unclear" * bool(unclear)
    figure = "too little to compare" if status == "untested" else figure
    yield Check("fidelity", "Columns", status, figure, status == "pass" and unclear > 0)
    yield from shown_in("aggregates", aggregate_checks(evidence.aggregates))
    if pairs:
        seem_lost = pairs.kept is not None and 1 - pairs.kept.value > LOST_LIMITS.fail
        is_unclear = pairs.status == "pass" and seem_lost
        yield Check(
            "fidelity", "Pairs of columns", pairs.status, _reason(pairs), is_unclear, "pairs"
        )
    yield from shown_in("places", point_checks(evidence.points))
    if detection:
        for name, one in (("Detector", detection.plain), ("Sharp detector", detection.sharp)):
            yield detector_check(name, one, "detection")
    if rules := [rule.status for rule in evidence.rules if rule.status != "untested"]:
        figure = f"{rules.count('pass')} of {len(rules)} kept"
        yield Check("fidelity", "Rules", worst(rules), figure, section="rules")
    if evidence.histories:
        yield from shown_in("histories", histories.history_checks(evidence.histories))


def _reason(pairs: Pairs) -> str:
    """The figure that decided their grade."""
    if pairs.status in FAULTS and not (pairs.kept and 1 - pairs.kept.high > LOST_LIMITS.warn):
        return f"{listed(pairs.worst[0].columns)} differ"
    if not pairs.kept:
        return "no clear relations to keep"
    return f"{kept_share(pairs.kept.value)} of the relations' strength kept"


def share_findings(gaps: Sequence[ShareGap], modelled: Collection[str]) -> Iterator[Finding]:
    """One finding for each kind of gap, with the figures of its worst column."""
    kinds: dict[tuple[str, bool], list[ShareGap]] = {}
    for one in gaps:
        by_hiding = one.column in modelled and one.synthetic > one.real
        kinds.setdefault((one.of, by_hiding), []).append(one)
    for (of, by_hiding), alike in kinds.items():
        names = tuple(one.column for one in alike)
        name, made, real = listed(names[:1]), percent(alike[0].synthetic), percent(alike[0].real)
        text = (
            f"{name} is blank in {made} of the synthetic rows and {real} of the real ones."
            if of == "blank"
            else f"In {name}, one value takes {made} of the filled synthetic cells, where the "
            f"commonest real value takes {real}."
        )
        advice = (
            "Values that few people share are not copied. If the column has many, group them, or "
            "make it an identifier or drop it, with --column or a schema file."
            if by_hiding
            else "Do not rely on that column. Check that it is read as the right kind, and that "
            "nothing filled or emptied it on the way."
        )
        yield Finding("fidelity", alike[0].status, names, text + likewise(names), advice)


def _column_findings(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.sizes.synthetic:
        yield Finding(
            "fidelity", "fail", (), "The synthetic table has no rows.", "Sample it again."
        )
        return
    faulty = [c for c in evidence.columns if c.status in FAULTS and c.problem != "share"]
    for problem in dict.fromkeys(column.problem for column in faulty):
        alike = [column for column in faulty if column.problem == problem]
        # How values differ is told for the first few columns, and other faults only once.
        told = MOST_OF_A_KIND - 1 if problem in ("shape", "lost") else 0
        for group in filter(None, [*([column] for column in alike[:told]), alike[told:]]):
            names = tuple(column.name for column in group)
            yield Finding("fidelity", group[0].status, names, *_describe(group[0], names))


def _describe(column: ColumnResult, names: Sequence[str]) -> tuple[str, str]:
    """What is wrong with `column`, the worst of the `names` that have its problem."""
    name, others = listed([column.name]), likewise(names)
    match column.problem:
        case "absent":
            return (
                f"The synthetic table lacks {listed(names)}.",
                "Check that its header is spelled like the real one, and that no column was lost.",
            )
        case "empty":
            return (
                f"The synthetic table has only blanks in {listed(names)}.",
                "Check that the generator was given values there, and how the file was written.",
            )
        case "type":
            return (
                f"{name} mixes readable values and text differently from the real column: "
                f"{percent(column.unknown)} of its cells are text that the real one never has."
                + others,
                "Write numbers and dates as the real table does.",
            )
        case "unknown":
            return (
                f"In {name}, {percent(column.unknown)} of the synthetic rows have a category that "
                f"the real table never has.{others}",
                "Look for changed spelling or case, or codes in place of names.",
            )
        case "missing":
            return (
                f"{name} is blank in {percent(column.missing_synthetic)} of the synthetic rows and "
                f"{percent(column.missing_real)} of the real ones.{others}",
                "Check that blanks were neither filled in nor dropped on the way.",
            )
        case "lost":
            return (
                f"{name} {differences.loss(column)}{others}",
                "Do not rely on figures by that column. Check that no rows were filtered out.",
            )
    return (
        f"{name} {differences.difference(column)}{others}",
        f"Check that the column is read as the right kind. {FIT_BETTER}",
    )


def _pair_findings(pairs: Pairs | None) -> Iterator[Finding]:
    if not pairs or pairs.status not in FAULTS:
        return
    pair = pairs.worst[0]
    text = (
        f"{listed(pair.columns)} go together differently: on a scale from 0 to 1, their tie is "
        f"{pair.real:.2f} in the real table and {pair.synthetic:.2f} in the synthetic one."
    )
    if abs(pair.real - pair.synthetic) < pair.gap / 2:
        text = f"{listed(pair.columns)} go together in another pattern than in the real table."
    if pairs.kept and pairs.kept.high < 0.9:
        text += f" Overall, relations keep {kept_share(pairs.kept.value)} of their strength."
    advice = f"Do not rely on analyses that combine these columns. {FIT_BETTER}"
    yield Finding("fidelity", pairs.status, pair.columns, text, advice)


def rule_findings(rules: Sequence[RuleResult]) -> Iterator[Finding]:
    broken = sorted((r for r in rules if r.status in FAULTS), key=_breaks)
    for rule in broken[:MOST_OF_A_KIND]:
        text = (
            f"{percent(rule.synthetic or 0)} of the synthetic rows break the rule "
            f"{listed([rule.rule])}, against {percent(rule.real)} of the real ones."
        )
        if (rule.synthetic_strays or 0) > (rule.synthetic or 0) + STRAY_LIMIT:
            text = (
                f"In {percent(rule.synthetic_strays or 0)} of the synthetic rows, "
                f"{listed(rule.columns[1:])} is not the usual one for their "
                f"{listed(rule.columns[:1])}, against {percent(rule.real_strays or 0)} of the real."
            )
        advice = KEEP_THE_RULE
        yield Finding("fidelity", rule.status, rule.columns, text, advice)


def _breaks(rule: RuleResult) -> tuple[bool, int]:
    return rule.status != "fail", -rule.broken_rows


def _detector_findings(detection: Detection | None) -> Iterator[Finding]:
    detectors = (detection.plain, detection.sharp) if detection else ()
    if detector := next((one for one in detectors if one.status in FAULTS), None):
        clues = detector.clues[:MOST_OF_A_KIND]
        columns = tuple(dict.fromkeys(name for clue in clues for name in clue.columns))
        text = f"{_accuracy(detector)} It goes mostly by {listed([c.feature for c in clues])}."
        advice = f"If those columns follow a rule, declare it in a schema file. {FIT_BETTER}"
        yield Finding("fidelity", detector.status, columns, text, advice)
