"""Numbers that a subject repeats in rows of one kind, as a rent is, with other rows in between."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Floats, Ints, Measure, Rows, count_subjects, take
from synthtab.core.records import stored
from synthtab.relational.nesting import Nesting
from synthtab.rules.terms import previous_of

SEARCHED_ROWS = 50_000
MOST_LABELS = 30  # in a column that tells kinds of row apart
MOST_KIND_COLUMNS = 6
MOST_KINDS = 8  # for one column
LEAST_SHARE = 0.02  # of the rows, which repeat a number that the previous row does not have


@stored("Habit")
class Habit:
    """A known column: the cell of `column` in the subject's last row that has these labels."""

    column: str
    kind: dict[str, str | None]

    @property
    def name(self) -> str:
        return f"{previous_of(self.column)} where {self.kind}"

    def is_of_kind(self, rows: Rows) -> Bools:
        found: Bools = np.all([rows[n].find([v]) == 0 for n, v in self.kind.items()], axis=0)
        return found

    def cells(self, nesting: Nesting, rows: Rows) -> Cells:
        """For rows in history order."""
        latest = np.maximum.accumulate(np.where(self.is_of_kind(rows), np.arange(len(nesting)), -1))
        before = np.append(-1, latest)[:-1]
        return rows[self.column].at(
            np.where(before >= nesting.firsts(0)[nesting.units(0)], before, -1)
        )


def find_habits(
    nesting: Nesting, rows: Rows, measures: Mapping[str, Measure], people: Ints, min_count: int
) -> Iterator[Habit]:
    """`measures` has the columns of the lowest level. The rest is in history order."""
    subjects, people = nesting.units(0)[:SEARCHED_ROWS], people[:SEARCHED_ROWS]
    rows = take({name: rows[name] for name in measures}, slice(SEARCHED_ROWS))
    coded = {name: rows[name].factorise() for name in measures if measures[name] == "category"}
    labelled = [name for name in coded if 1 < len(coded[name][1]) <= MOST_LABELS]
    labelled = labelled[:MOST_KIND_COLUMNS]
    choices = [*combinations(labelled, 1), *combinations(labelled, 2)]
    kinds = {columns: _joint([coded[name][0] for name in columns]) for columns in choices}
    searches = {columns: _Repeats(subjects, each) for columns, each in kinds.items()}
    for name in (name for name in measures if measures[name] == "number" and choices):
        repeats = {key: search.of(rows[name].numbers) for key, search in searches.items()}
        columns = max(choices, key=lambda key: repeats[key][1])
        hits, excess = repeats[columns]
        if excess < LEAST_SHARE * len(subjects) + 4 * np.sqrt(hits.sum()):
            continue
        codes = np.where(hits, kinds[columns], -1)
        holders = count_subjects(codes, people, codes.max() + 1)
        for kind in np.argsort(-holders, kind="stable")[:MOST_KINDS]:
            if holders[kind] >= min_count:
                row = np.argmax(codes == kind)
                labels = (coded[each][1][coded[each][0][row]] for each in columns)
                yield Habit(name, {n: v and str(v) for n, v in zip(columns, labels, strict=True)})


def _joint(columns: Sequence[Ints]) -> Ints:
    return pd.factorize(sum(codes * MOST_LABELS**place for place, codes in enumerate(columns)))[0]


class _Repeats:
    def __init__(self, subjects: Ints, kinds: Ints) -> None:
        rows = pd.Series(np.arange(len(kinds)))
        self._last = rows.groupby([subjects, kinds]).shift(fill_value=-1).to_numpy()
        self._shuffled = np.empty(len(kinds), np.int64)  # among the rows of each kind
        luck = np.random.default_rng(0).random(len(kinds))
        self._shuffled[np.argsort(kinds, kind="stable")] = np.lexsort([luck, kinds])

    def of(self, numbers: Floats) -> tuple[Bools, int]:
        """The rows that repeat the last number of their kind, and how many more than by chance."""
        found = self._hits(numbers)
        return found, int(found.sum() - self._hits(numbers[self._shuffled]).sum())

    def _hits(self, numbers: Floats) -> Bools:
        is_same = (numbers == numbers[self._last]) & (self._last >= 0)
        return np.asarray(is_same & (numbers != np.append(np.nan, numbers[:-1])))
