"""Histories as tables that a detector or an attack can read: digests, steps and stretches."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Floats, Ints
from synthtab.evaluation.relational.histories import Histories
from synthtab.evaluation.study import combine, value_codes

SHARED_LABELS = 4


class Aspect(NamedTuple):
    """A derived column. `wording` has a place for the name of the column that it comes from."""

    wording: str
    column: str

    def __str__(self) -> str:
        return self.wording.format(self.column)


View = dict[Aspect, Cells]
Summaries = Iterator[tuple[str, Floats, str]]  # a wording, a value for each row, and a statistic


def digests(histories: Histories, names: Sequence[str], *, sturdy: bool = False) -> View:
    """A row for each subject. A `sturdy` one bears with shifted dates, noise and shuffled rows."""
    nesting, subjects = histories.nesting, histories.subjects
    view = _constants(histories, names, dated=not sturdy)
    for depth, level in enumerate(histories.hierarchy.levels[1:], 1):
        counts = np.bincount(subjects[nesting.firsts(depth)])
        view[Aspect("number of {}", level.name)] = Cells.of_numbers(counts)
    for name in (name for name in names if name in histories.varying):
        rows = nesting.firsts(histories.hierarchy.depth_of(name))
        digest = _of_numbers if histories.is_numeric(name) else _of_labels
        for wording, values, statistic in digest(histories, name, sturdy):
            summary = pd.Series(values[rows]).groupby(subjects[rows]).agg(statistic)
            view[Aspect(wording, name)] = Cells.of_numbers(summary)
    return view


def _of_numbers(histories: Histories, name: str, sturdy: bool) -> Summaries:
    numbers = histories.sample.rows[name].numbers
    yield "spread of {}", numbers, "std"
    if not (sturdy and _is_time(histories, name)):
        yield "mean of {}", numbers, "mean"
        yield "least {}", numbers, "min"
        yield "greatest {}", numbers, "max"
    if not sturdy:
        changes = histories.changes(name)
        yield "distinct values of {}", numbers, "nunique"
        yield "overall change in {}", changes, "sum"
        yield "mean step of {}", np.abs(changes), "mean"
        yield "largest step of {}", np.abs(changes), "max"


def _of_labels(histories: Histories, name: str, sturdy: bool) -> Summaries:
    codes = histories.sample.rows[name].labels.codes
    for rank, code in enumerate(histories.reference.common[name][:SHARED_LABELS], 1):
        yield f"share of commonest value no. {rank} of {{}}", (codes == code).astype(float), "mean"
    yield "distinct values of {}", codes.astype(float), "nunique"
    if not sturdy:
        yield "repeats of {}", histories.repeats(name), "mean"


def steps(histories: Histories, names: Sequence[str]) -> View:
    """Each row, with its place in its history and how it follows the row before."""
    nesting, rows = histories.nesting, histories.sample.rows
    key = histories.hierarchy.levels[0].key
    view = {Aspect("{}", name): rows[name] for name in names if name not in key}
    for depth, level in enumerate(histories.hierarchy.levels[1:], 1):
        places, counts = nesting.places(depth), nesting.counts(depth)
        view[Aspect("{} so far", level.name)] = Cells.of_numbers(places)
        view[Aspect("{} to come", level.name)] = Cells.of_numbers(counts - places)
    for name in (name for name in names if name in histories.varying):
        view[Aspect("previous {}", name)] = histories.previous(name)
        change = histories.changes if histories.is_numeric(name) else histories.repeats
        view[Aspect("change in {}", name)] = Cells.of_numbers(change(name))
        held = combine([histories.subjects, value_codes(rows[name])], len(nesting))
        view[Aspect("recurrence of {}", name)] = Cells.of_numbers(pd.Index(held).duplicated())
    return view


def openings(histories: Histories, names: Sequence[str], places: int) -> View:
    """A row for each subject: its constants, and its first rows."""
    first_rows = stretches(histories, names, histories.nesting.firsts(0), places)
    return _constants(histories, names, dated=False) | first_rows


def stretches(histories: Histories, names: Sequence[str], starts: Ints, places: int) -> View:
    """A history's rows from each of `starts` on, side by side, with gaps in place of dates."""
    left, view = histories.remaining[starts], {}
    for name in (name for name in names if name in histories.varying):
        cells = histories.sample.rows[name]
        if _is_time(histories, name):
            cells = Cells.of_numbers(histories.changes(name))
        for place in range(places):
            rows = np.where(place < left, starts + place, -1)
            view[Aspect(f"{{}} in row {place + 1}", name)] = cells.at(rows)
    return view


def named(view: View) -> dict[str, Cells]:
    return {str(aspect): cells for aspect, cells in view.items()}


def _constants(histories: Histories, names: Sequence[str], dated: bool) -> View:
    return {
        Aspect("{}", name): histories.sample.rows[name][histories.nesting.firsts(0)]
        for name in names
        if name in histories.constant and (dated or not _is_time(histories, name))
    }


def _is_time(histories: Histories, name: str) -> bool:
    return histories.reference.measures[name] == "time"
