"""Does an analyst get the same answers from the synthetic table?"""

from collections.abc import Collection, Iterator

from synthtab.core.wording import figure, listed, percent
from synthtab.evaluation.aggregates.results import Aggregate, Aggregates
from synthtab.evaluation.results import Check, Finding
from synthtab.evaluation.verdicts.judgement import FAULTS, FIT_BETTER, MOST_OF_A_KIND

CHECK = "Counts, totals and means"
NOTABLE = 0.25


def aggregate_checks(found: Aggregates | None) -> Iterator[Check]:
    if found:
        said = f"{found.differing:,} of {found.questions:,} differ"
        said = said if found.differing else f"all {found.questions:,} agree"
        yield Check("fidelity", CHECK, found.status, said)


def aggregate_findings(found: Aggregates | None, columns: Collection[str] = ()) -> list[Finding]:
    """The worst few, each about other columns. A finding links to those among `columns`."""
    faults = [one for one in (*found.sizes, *found.worst) if one.status in FAULTS] if found else []
    firsts: dict[object, Aggregate] = {}
    for one in sorted(faults, key=lambda one: one.status != "fail"):
        firsts.setdefault((one.table, one.by or one.column), one)
    findings = []
    for one in list(firsts.values())[:MOST_OF_A_KIND]:
        names = tuple(name for name in (one.by, one.column) if name and name in columns)
        about = f"figures by {listed([one.by])}" if one.by else listed([one.column or ""])
        about = f"the size of {listed([one.table or ''])}" if one.statistic == "size" else about
        advice = f"Do not rely on {about}. {FIT_BETTER}"
        findings.append(Finding("fidelity", one.status, names, sentence(one), advice, one.table))
    return findings


def size_notices(found: Aggregates | None) -> Iterator[str]:
    """Where few subjects hold a table's rows, its size can be far off and no fault."""
    for one in found.sizes if found else ():
        if one.status == "pass" and one.real and abs((one.synthetic or 0) / one.real - 1) > NOTABLE:
            yield (
                f"The {question(one)} is {answer(one, one.real)} in the real database and "
                f"{answer(one, one.synthetic)} in the copy. Few subjects hold those rows, so "
                "another real sample could differ as much."
            )


def question(one: Aggregate) -> str:
    """What was asked, as a noun."""
    table, column, by = (listed([name or ""]) for name in (one.table, one.column, one.by))
    where = f" where {by} is {listed([one.group or ''])}" if one.by else ""
    low, high = map(figure, one.bounds or (0, 0))
    return {
        "count": f"number of rows{f' of {table}' if one.table else ''}{where}",
        "sum": f"total of {column}{where}",
        "mean": f"mean of {column}{where}",
        "groups": f"number of common values of {by}",
        "outside": f"share of {column} outside {low} to {high}",
        "size": f"number of rows of {table} for each row of {by}",
    }[one.statistic]


def answer(one: Aggregate, value: float | None) -> str:
    if one.statistic == "outside":
        return "next to none" if value is None else percent(value)
    return "withheld" if value is None else figure(value, grouped=one.statistic != "mean")


def remark(one: Aggregate) -> str:
    """How the copy's answer stands to the real one."""
    match one.fault:
        case None:
            return "within sampling noise" if one.within_noise else "too small a gap to matter"
        case "vanished":
            return "the group has all but vanished" if one.synthetic else "the group has vanished"
        case "sign":
            return "a loss has become a gain" if (one.real or 0) < 0 else "a gain has become a loss"
        case "leader":
            return f"{listed([one.rival or ''])} has taken its lead"
    if one.statistic == "outside":
        return "values lie far outside the real range"
    if one.statistic == "groups":
        return "the others have vanished"
    if one.real is None or one.synthetic is None:
        return f"it is too {one.fault}"
    if one.statistic == "count":
        return "the group has swollen" if one.fault == "high" else "the group has shrunk"
    gap = abs(one.synthetic - one.real)
    amount = percent(gap / one.real) if one.statistic == "size" else figure(gap)
    return f"it is {amount} too {one.fault}"


def sentence(one: Aggregate) -> str:
    if one.synthetic is None:
        return (
            f"The {question(one)} is too {one.fault} in the copy. The figures are withheld, since "
            "a few subjects make most of them."
        )
    return (
        f"The {question(one)} is {answer(one, one.real)} in the real table and "
        f"{answer(one, one.synthetic)} in the copy: {remark(one)}."
    )
