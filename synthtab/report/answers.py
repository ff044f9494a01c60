"""The verdict as answers to the reader's two questions."""

from dataclasses import dataclass

from synthtab.evaluation.grades import Status
from synthtab.evaluation.results import Area, Verdict


@dataclass(frozen=True)
class Answer:
    question: str
    areas: tuple[Area, ...]
    status: Status
    short: str
    reason: str


_SHARING: dict[Status, tuple[str, str]] = {
    "pass": (
        "Yes, on this evidence",
        "It shows the real {}'s patterns, but no test traced it to a row.",
    ),
    "warn": ("Look closer first", "It shows faint traces of the real rows."),
    "fail": ("No", "It gives away real data. Treat it like the real {}."),
    "untested": ("Not known", "The privacy tests could not all be run."),
}


def answers(
    verdict: Verdict, *, rows_only: bool = False, whole: str = "table"
) -> tuple[Answer, Answer]:
    """With `rows_only`, the real table has histories that were not judged.

    `whole` is what was synthesised: a table, or a database.
    """
    status, short, reason = _using(verdict)
    if rows_only and short.startswith("Yes"):
        short, reason = f"{short}, row by row", "Its histories were neither kept nor judged."
    may, why = _SHARING[verdict.privacy]
    return (
        Answer(
            f"Can I use this {whole}?", ("fidelity", "utility"), status, short, reason.format(whole)
        ),
        Answer("May I share it?", ("privacy",), verdict.privacy, may, why.format(whole)),
    )


def _using(verdict: Verdict) -> tuple[Status, str, str]:
    match verdict.fidelity, verdict.utility:
        case "fail", _:
            return "fail", "Not as it is", "Analyses of it can differ from those of the real {}."
        case _, "fail":
            return "fail", "Not for models", "They learn much less from it than from real rows."
        case "untested", _:
            return "untested", "Not known", "It could not be compared with the real {}."
        case "warn", "untested":
            reason = "It differs from the real {} in the ways below, and was not tested in models."
            return "untested", "Partly tested", reason
        case _, "untested":
            reason = "Its likeness was tested, but not its use in models."
            return "untested", "Partly tested", reason
        case ("warn", _) | (_, "warn"):
            return "warn", "Yes, with care", "It differs from the real {} in the ways below."
    return "pass", "Yes", "It can stand in for the real {} in analyses and models."
