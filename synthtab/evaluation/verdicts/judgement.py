"""One area's verdict with its wording, and what the three areas' judges share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from synthtab.core.wording import listed
from synthtab.evaluation.fidelity.results import Detector
from synthtab.evaluation.grades import Status
from synthtab.evaluation.results import Check, Finding, Sizes
from synthtab.evaluation.study import MIN_HOLDOUT, MIN_ROWS

Told = TypeVar("Told", Check, Finding)

FAULTS = ("warn", "fail")
MOST_OF_A_KIND = 3
FIT_BETTER = "Fit the generator on more rows or fewer columns, and with no time limit."
KEEP_THE_RULE = "Have the generator keep the rule, or drop those rows."


@dataclass(frozen=True)
class Judgement:
    status: Status
    headline: str
    checks: list[Check]
    findings: list[Finding]


def shown_in(section: str, told: Iterable[Told]) -> Iterator[Told]:
    """With the section of the page that holds their evidence."""
    return (replace(one, section=section) for one in told)


def detector_check(name: str, detector: Detector, section: str) -> Check:
    figure = f"AUC {detector.auc.value:.2f}, ideally 0.50"
    return Check("fidelity", name, detector.status, figure, detector.unclear, section)


def likewise(names: Sequence[str]) -> str:
    return f" The same kind of fault is in {listed(names[1:])}." if names[1:] else ""


def too_few_rows(sizes: Sizes) -> tuple[str, str] | None:
    """The cause and the way out, if a table is too short to measure."""
    for role, rows in (("real", sizes.real), ("synthetic", sizes.synthetic)):
        if rows < MIN_ROWS:
            return f"the {role} table has too few rows", f"Give it at least {MIN_ROWS}."
    return None


def no_control(sizes: Sizes) -> tuple[str, str]:
    """The cause and the way out, where the holdout cannot serve as a control."""
    if sizes.holdout:
        return (
            "the holdout is too small",
            f"Hold out at least {MIN_HOLDOUT} rows of several subjects, and hundreds if you can.",
        )
    return (
        "there is no holdout",
        "Give real rows that the generator never saw with --holdout, or let `synthtab generate` "
        "set some aside.",
    )
