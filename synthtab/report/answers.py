"""The verdict as answers to the reader's two questions."""

from dataclasses import dataclass

from synthtab.evaluation.results import Area, Status, Verdict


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
        "It shows the real table's patterns, but no test traced it to a row.",
    ),
    "warn": ("Look closer first", "It shows faint traces of the real rows."),
    "fail": ("No", "It gives away real data. Treat it like the real table."),
    "untested": ("Not known", "The privacy tests could not all be run."),
}


def answers(verdict: Verdict, *, rows_only: bool = False) -> tuple[Answer, Answer]:
    """With `rows_only`, the real table has histories that were not judged."""
    status, short, reason = _using(verdict)
    if rows_only and short.startswith("Yes"):
        short, reason = f"{short}, row by row", "Its histories were neither kept nor judged."
    return (
        Answer("Can I use this table?", ("fidelity", "utility"), status, short, reason),
        Answer("May I share it?", ("privacy",), verdict.privacy, *_SHARING[verdict.privacy]),
    )


def _using(verdict: Verdict) -> tuple[Status, str, str]:
    match verdict.fidelity, verdict.utility:
        case "fail", _:
            return "fail", "Not as it is", "Analyses of it can differ from those of the real table."
        case _, "fail":
            return "fail", "Not for models", "They learn much less from it than from real rows."
        case "untested", _:
            return "untested", "Not known", "It could not be compared with the real table."
        case _, "untested":
            reason = "Its likeness was tested, but not its use in models."
            return "untested", "Partly tested", reason
        case ("warn", _) | (_, "warn"):
            return "warn", "Yes, with care", "It differs from the real table in the ways below."
    return "pass", "Yes", "It can stand in for the real table in analyses and models."
