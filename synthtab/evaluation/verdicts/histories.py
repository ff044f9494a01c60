"""Are the synthetic subjects whole, and do their histories go as real ones do?"""

from collections.abc import Iterator, Sequence
from functools import partial

from synthtab.core.wording import counted, listed, percent
from synthtab.evaluation.fidelity.results import Detector
from synthtab.evaluation.grades import worst
from synthtab.evaluation.relational.results import HistoryResults, KeyResult, Lengths, Steps
from synthtab.evaluation.results import Check, Finding
from synthtab.evaluation.study import MIN_COUNT
from synthtab.evaluation.verdicts.judgement import (
    FAULTS,
    FIT_BETTER,
    MOST_OF_A_KIND,
    detector_check,
    likewise,
)

ROWS_ALONE = "To judge single rows only, pass --independent-rows."
KEEP_WHOLE = "Use a generator that writes whole subjects, and leave its keys as they are."
DO_NOT_FOLLOW = f"Do not rely on analyses that follow a subject from row to row. {FIT_BETTER}"


def history_checks(results: HistoryResults) -> Iterator[Check]:
    check = partial(Check, "fidelity")
    if results.lacking:
        yield check("Histories", "fail", f"no {listed(results.lacking)}")
    elif results.status == "untested":
        yield check("Histories", "untested", "too little to compare")
    for name, parts, verb in (
        ("What keys hold", results.keys, "kept"),
        ("Lengths of histories", results.lengths, "match"),
        ("From row to row", results.steps, "match"),
    ):
        if grades := [part.status for part in parts if part.status != "untested"]:
            yield check(name, worst(grades), f"{grades.count('pass')} of {len(grades)} {verb}")
    for noun, detector in _detectors(results):
        yield detector_check(f"Detector of {noun}", detector, "histories")


def history_headline(results: HistoryResults) -> str:
    """For results that warn or fail."""
    if results.lacking:
        return f"It lacks {listed(results.lacking)}, so it has no whole histories."
    if broken := next((one for one in results.keys if one.status == results.status), None):
        return f"The rows of one {listed([broken.key])} do not always belong together."
    return "Its histories do not go as real ones do."


def history_findings(results: HistoryResults) -> Iterator[Finding]:
    if results.lacking:
        lost = "histories" if set(results.key).intersection(results.lacking) else "such groups"
        text = (
            f"The synthetic table lacks {listed(results.lacking)}, so it has no {lost}: nothing "
            "says which of its rows belong together."
        )
        yield Finding(
            "fidelity", "fail", (), text, f"Keep that column, with new keys. {ROWS_ALONE}"
        )
    yield from _key_findings([one for one in results.keys if one.status in FAULTS])
    yield from (_length_finding(one) for one in results.lengths if one.status in FAULTS)
    yield from _step_findings([one for one in results.steps if one.status in FAULTS])
    faulty = [pair for pair in _detectors(results) if pair[1].status in FAULTS]
    if faulty:
        yield _detector_finding(*max(faulty, key=lambda pair: pair[1].auc.low))


def _detectors(results: HistoryResults) -> list[tuple[str, Detector]]:
    both = ("whole subjects", results.subject_detector), ("steps", results.step_detector)
    return [(noun, detector) for noun, detector in both if detector]


def _key_findings(broken: Sequence[KeyResult]) -> Iterator[Finding]:
    """One for each key and kind of promise, with the figures of its worst column."""
    advice = f"{KEEP_WHOLE} {ROWS_ALONE}"
    for kind in dict.fromkeys((one.key, one.promise) for one in broken):
        alike = [one for one in broken if (one.key, one.promise) == kind]
        first, names = alike[0], tuple(one.column for one in alike)
        key, column = listed([first.key]), listed([first.column])
        made, real = percent(first.broken.synthetic or 0), percent(first.broken.real or 0)
        share = f"in {made} of the cases that have several rows"
        text = {
            "constant": f"{column} changes within one {key} {share}",
            "unique": f"A value of {column} occurs twice within one {key} {share}",
            "owned": f"The same {column} occurs under more than one {key} in {made} of the cases",
        }[first.promise]
        text += f", against {real} in the real table.{likewise(names)}"
        yield Finding("fidelity", worst(one.status for one in alike), names, text, advice)
        advice = KEEP_WHOLE


def _length_finding(lengths: Lengths) -> Finding:
    of = "rows" if lengths.of == "rows" else f"values of {listed([lengths.of])}"
    mean, tail = lengths.mean, lengths.tail
    text = f"The number of {of} for each {listed([lengths.key])} is spread differently: "
    if lengths.distribution.status == lengths.status:
        text += (
            f"at least {percent(lengths.distribution.distance or 0)} would need another length. "
            f"The mean is {mean.synthetic:.1f}, against {mean.real:.1f} in the real table."
        )
    else:
        text += (
            f"the long ones hold {percent(tail.synthetic or 0)} of them, against "
            f"{percent(tail.real or 0)} in the real table."
        )
    advice = f"Do not rely on counts or totals for each {listed([lengths.key])}. {FIT_BETTER}"
    return Finding("fidelity", lengths.status, (), text, advice)


def _step_findings(faulty: Sequence[Steps]) -> Iterator[Finding]:
    for kind in dict.fromkeys((one.of == "gaps", one.problem) for one in faulty):
        alike = [one for one in faulty if (one.of == "gaps", one.problem) == kind]
        names = tuple(one.column for one in alike)
        text = _describe(alike[0]) + likewise(names)
        yield Finding("fidelity", alike[0].status, names, text, DO_NOT_FOLLOW)


def _describe(steps: Steps) -> str:
    name, tie, repeats = listed([steps.column]), steps.tie, steps.repeats
    if steps.problem == "tie":
        return (
            f"{name} follows its previous value differently: their correlation is "
            f"{tie.real:z.2f} in the real table and {tie.synthetic:z.2f} in the synthetic one."
        )
    if steps.problem == "unknown":
        share = percent(steps.distribution.unknown)
        return f"In {share} of its steps, {name} makes a transition that it never really makes."
    text = (
        f"The {steps.of} in {name} from one row of a subject to the next differ: at least "
        f"{percent(steps.distribution.distance or 0)} would have to change to match the real ones."
    )
    made, real = repeats.synthetic or 0, repeats.real or 0
    if abs(made - real) > (steps.distribution.distance or 0) / 2:
        text += f" It stays the same in {percent(made)} of the steps, against {percent(real)}."
    return text


def _detector_finding(noun: str, detector: Detector) -> Finding:
    clues = detector.clues[:MOST_OF_A_KIND]
    columns = tuple(dict.fromkeys(name for clue in clues for name in clue.columns))
    text = (
        f"A classifier that sees {noun} tells real ones from synthetic ones "
        f"{detector.accuracy.value:.0%} of the time, where guessing gets 50%. It goes mostly by "
        f"{listed([clue.feature for clue in clues])}."
    )
    return Finding("fidelity", detector.status, columns, text, DO_NOT_FOLLOW)


def too_few_subjects(results: HistoryResults | None) -> tuple[str, str] | None:
    """The cause and the way out, if there are too few histories to judge."""
    if not results or results.status != "untested":
        return None
    made, real = results.subjects.synthetic or 0, results.subjects.real or 0
    if min(made, real) >= MIN_COUNT:
        return None
    role, count = ("synthetic", made) if made < real else ("real", real)
    cause = f"the {role} table has only {counted(int(count), 'subject')}"
    return cause, f"Give it at least {MIN_COUNT}, and hundreds if you can. {ROWS_ALONE}"
