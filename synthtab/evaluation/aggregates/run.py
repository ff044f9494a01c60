"""From tables to the questions on which they differ most."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, pdtrc

from synthtab.core.cells import Bools
from synthtab.evaluation.aggregates.disclosure import is_safe, rounded
from synthtab.evaluation.aggregates.facts import Facts, Grouping, rows_to_ask
from synthtab.evaluation.aggregates.questions import WEIGHT_LIMITS, Graded, Numbers, Questions
from synthtab.evaluation.aggregates.ranges import check_range
from synthtab.evaluation.aggregates.results import Aggregate, Aggregates, Fault
from synthtab.evaluation.grades import Status, worst
from synthtab.evaluation.study import Study

FALSE_ALARMS = 0.01  # for all the questions together
MOST_CELLS = 6_000_000  # that are read
MOST_CROSSED = 24_000_000  # rows × groupings × numbers
MOST_COLUMNS = 200
SHOWN_FAULTS, SHOWN_PASSES, SHOWN_ALIKE = 20, 5, 4
FEWEST_LOST = 0.1  # of a column's groups
GRADES: tuple[Status, ...] = ("pass", "warn", "fail")


class Candidate(NamedTuple):
    """It becomes an `Aggregate` only if it is shown, since checking its figures takes a while."""

    grade: int
    interest: float
    topic: tuple[object, ...]
    result: Callable[[], Aggregate]


def compare_aggregates(study: Study) -> Aggregates | None:
    both = study.real, study.synthetic
    sides = np.repeat([0, 1], [len(sample) for sample in both])
    rows = rows_to_ask(np.concatenate([s.clusters for s in both]), sides, study.rng("aggregates"))
    names = study.shared[: most_columns(len(rows))]
    real, synthetic = (replace(s, rows={name: s.rows[name] for name in names}) for s in both)
    measures = {name: study.measures[name] for name in names}
    sample, is_synthetic = real.joined(synthetic)[rows], sides[rows] == 1
    facts = Facts(sample, is_synthetic, measures, study.quasi, study.min_count, len(real))
    return ask([facts], left_out=len(study.shared) - len(names))


def most_columns(rows: int) -> int:
    return min(MOST_COLUMNS, MOST_CELLS // min(rows, 100_000))


def ask(
    tables: Sequence[Facts], sizes: Sequence[Aggregate] = (), left_out: int = 0
) -> Aggregates | None:
    """None if there is nothing to ask."""
    crossed = [_crossed(facts, MOST_CROSSED // min(2, len(tables))) for facts in tables]
    count = len(sizes)
    for facts, (groupings, names) in zip(tables, crossed, strict=True):
        count += sum(len(each.labels) for each in facts.groupings) + 2 * len(facts.numbers)
        count += sum(len(each.labels) for each in facts.groupings[:groupings]) * 2 * len(names)
        left_out += len(facts.groupings[groupings:]) + len(facts.numbers) - len(names)
    if not count:
        return None
    errors = clear_gap(count)
    found = [
        candidate
        for facts, each in zip(tables, crossed, strict=True)
        for candidate in _candidates(facts, *each, errors)
    ]
    found.sort(key=lambda one: (-one.grade, -one.interest))
    faults = [one for one in found if one.grade]
    passes = (one for one in _varied(found[len(faults) :], 1) if one.real is not None)
    shown = *islice(_varied(faults, SHOWN_ALIKE), SHOWN_FAULTS), *islice(passes, SHOWN_PASSES)
    status = worst(["pass", *(one.status for one in (*shown, *sizes))])
    differing = len(faults) + sum(one.status != "pass" for one in sizes)
    return Aggregates(status, count, differing, shown, tuple(sizes), left_out)


def clear_gap(questions: int) -> float:
    """In standard errors, by Bonferroni's rule."""
    return float(-ndtri(FALSE_ALARMS / 2 / questions))


def _crossed(facts: Facts, cells: int) -> tuple[int, list[str]]:
    """How many of the groupings to cross with which of the numbers."""
    pairs = int(np.clip(cells // len(facts.sample), 64, 900))
    side = int(np.sqrt(pairs))
    names = list(facts.numbers)[: max(side, pairs // max(1, len(facts.groupings)))]
    return pairs // max(1, len(names)), names


def _varied(found: Iterable[Candidate], most: int) -> Iterator[Aggregate]:
    """A few of each topic, and just one where two columns name a group, as a code and a name do."""
    seen = Counter[tuple[object, ...]]()
    for one in found:
        seen[one.topic] += 1
        if seen[one.topic] <= most:
            result = one.result()
            figures = result.table, result.statistic, result.column, result.real, result.synthetic
            seen[figures] += 1
            if seen[figures] == 1 or None in (result.column, result.real):
                yield result


def _candidates(facts: Facts, crossed: int, names: list[str], errors: float) -> Iterator[Candidate]:
    """A fault that another one explains is left out."""
    whole = Questions(facts, facts.whole, errors)
    for name in facts.numbers:
        if outside := check_range(whole, name):
            yield _settled(outside)
    numbers = Numbers({name: facts.numbers[name] for name in names}, facts.is_synthetic)
    others = {name: values for name, values in facts.numbers.items() if name not in names}
    shifted: set[str] = set()
    for each in (numbers, Numbers(others, facts.is_synthetic)):
        means = next(whole.sums_and_means(each))
        shifted.update(np.compress(means.grades[0], each.names))
        yield from _cells(whole, means, each.names, means.grades >= 0)

    for place, grouping in enumerate(facts.groupings):
        if grouping.by in shifted:
            continue
        questions = Questions(facts, grouping, errors)
        counts = questions.counts()
        yield from _lost_groups(questions, errors)
        yield from _cells(questions, counts, [None], counts.grades >= 0)
        if place < crossed and names:
            means, sums = questions.sums_and_means(numbers)
            asked = [n not in shifted and not _is_of(n, grouping) for n in names]
            is_new = (means.grades + counts.grades == 0) | (sums.rivals >= 0) & ~counts.is_reversed
            yield from _cells(questions, means, names, ~sums.is_reversed & asked)
            is_asked = sums.is_reversed | is_new & numbers.is_amount
            yield from _cells(questions, sums, names, is_asked & asked)


def _is_of(number: str, grouping: Grouping) -> bool:
    return number in (grouping.column, f"{grouping.column}, as a year")


def _settled(result: Aggregate) -> Candidate:
    return Candidate(GRADES.index(result.status), 1.0, (result.statistic,), lambda: result)


def _lost_groups(questions: Questions, errors: float) -> Iterator[Candidate]:
    """Each may be too small to be missed, and yet too many are."""
    grouping, kept = questions.grouping, int(np.count_nonzero(questions.shares.synthetic))
    size = len(grouping.labels)
    is_clear = pdtrc(size - kept - 1, grouping.vanishing) < np.exp(-(errors**2) / 2)
    if size - kept > max(2, FEWEST_LOST * size) and is_clear:
        table = questions.facts.table
        yield _settled(Aggregate("groups", "warn", "low", size, kept, table=table, by=grouping.by))


def _cells(
    questions: Questions, found: Graded, names: Sequence[str | None], is_asked: Bools
) -> Iterator[Candidate]:
    """Each fault, and the widest gap that passes in a group of some weight."""
    widths = np.nan_to_num(np.abs(found.gap.size) / found.scale.clip(1e-300)).clip(max=2)
    interest = (widths + 4 * found.is_reversed + (found.rivals >= 0)) * np.sqrt(questions.weights)
    passes = (
        is_asked & (found.grades == 0) & (questions.weights > WEIGHT_LIMITS.fail) & (widths > 0)
    )
    is_listed = is_asked & (found.grades > 0)
    is_listed |= passes & (interest == interest.max(initial=0, where=passes))
    for group, column in zip(*np.nonzero(is_listed), strict=True):
        at, name = (int(group), int(column)), names[column]
        topic = questions.facts.table, questions.grouping.by, name if found.grades[at] else None
        result = partial(_result, questions.facts, questions.grouping, found, at, name)
        yield Candidate(found.grades[at], interest[at], topic, partial(result, questions.errors))


def _result(
    facts: Facts,
    grouping: Grouping,
    found: Graded,
    at: tuple[int, int],
    name: str | None,
    errors: float,
) -> Aggregate:
    gap, rival = found.gap, found.rivals[at]
    fault: Fault = "high" if gap.size[at] > 0 else "low"
    figures = np.array([gap.real[at], gap.synthetic[at]])
    figures *= 1 if found.statistic == "mean" else facts.real_rows
    real = synthetic = None
    if name is None:
        real, synthetic = (float(round(figure)) for figure in figures)
    elif _may_show(facts, grouping, at[0], name):
        scale = np.abs(figures).max()
        scale = min(scale, 10 * found.scale[at]) if found.statistic == "mean" else scale
        real, synthetic = (rounded(figure, scale) for figure in figures)
    if real is not None and found.is_reversed[at]:
        fault = "sign" if name else "vanished"
    elif real is not None and rival >= 0:
        fault = "leader"
    return Aggregate(
        statistic=found.statistic,
        status=GRADES[found.grades[at]],
        fault=fault if found.grades[at] else None,
        real=real,
        synthetic=synthetic,
        within_noise=not found.grades[at] and bool(gap.beyond(errors)[at] <= 0),
        table=facts.table,
        column=name,
        by=grouping.by,
        group=grouping.labels[at[0]] if grouping.by else None,
        rival=grouping.labels[rival] if fault == "leader" else None,
    )


def _may_show(facts: Facts, grouping: Grouping, group: int, name: str) -> bool:
    """The synthetic table may be a copy of some real rows, so it is held to the same rule."""
    values, people, rows = (
        facts.numbers[name],
        facts.people(grouping.column),
        grouping.codes == group,
    )
    real, made = rows & ~facts.is_synthetic, rows & facts.is_synthetic
    is_made_safe = is_safe(values[made], facts.clusters[made], facts.min_count)
    return is_made_safe and is_safe(values[real], people[real], facts.least(name))
