"""The columns, and pairs of columns, in which no two rows of a table agree."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np

from synthtab.core.cells import DAY, Floats, Measure, Rows
from synthtab.core.errors import SynthtabError
from synthtab.rules.distinct import Distinct
from synthtab.rules.rule import EVIDENCE
from synthtab.rules.search.declared import check_exceptions
from synthtab.rules.syntax import TRY, parse_unique

MOST_PAIRED = 20  # columns, from the first


def find_distinct(
    rows: Rows,
    measures: Mapping[str, Measure],
    declared: Sequence[str],
    off: Sequence[str],
    ruled: Collection[str],
) -> tuple[Distinct, ...]:
    """The texts are all of this kind. `ruled` has the columns that other rules hold in place."""
    unwanted = {frozenset(parse_unique(text, measures)) for text in off}
    firm = [parse_unique(text, measures) for text in declared if not text.startswith(TRY)]
    for rule in map(Distinct, firm):
        check_exceptions(str(rule), rule.broken(rows))
    others = []
    for text in (text for text in declared if text.startswith(TRY)):
        with suppress(SynthtabError):
            others.append(parse_unique(text, measures))
    others = [each for each in (*others, *_promising(rows)) if frozenset(each) not in unwanted]
    kept: list[Distinct] = []
    for columns in (*firm, *(each for each in others if not Distinct(each).broken(rows).any())):
        if not any(set(rule.columns) <= set(columns) for rule in kept):
            name, *more = columns
            step = 0.0 if more or name in ruled else _step(rows[name].numbers)
            is_daily = step == DAY and measures[name] == "time"  # so it keeps its weekday
            kept.append(Distinct(columns, 7 * step if is_daily else step))
    return tuple(kept)


def _promising(rows: Rows) -> Iterator[tuple[str, ...]]:
    """Those in which rows that were drawn one by one would often agree."""
    chances, size = {}, 0
    for name, cells in rows.items():
        counts, size = np.bincount(cells.factorise()[0][~cells.blank]).astype(float), len(cells)
        if counts.max(initial=0) > 1:
            chances[name] = counts @ (counts - 1) / size**2, len(counts)
        elif _neighbours(cells.numbers) / 2 >= EVIDENCE:  # twice as common as equal numbers
            yield (name,)
    for pair in combinations(list(chances)[:MOST_PAIRED], 2):
        (one, some), (other, more) = (chances[name] for name in pair)
        filled = np.count_nonzero(~rows[pair[0]].blank & ~rows[pair[1]].blank)
        if some * more >= filled >= 0.9 * size and one * other * filled**2 / 2 >= EVIDENCE:
            yield pair


def _neighbours(numbers: Floats) -> int:
    step = _step(numbers)
    return int(np.count_nonzero(np.diff(np.sort(numbers)) == step)) if step else 0


def _step(numbers: Floats) -> float:
    """The greatest whole number that all differ by a multiple of, or 0."""
    numbers = numbers[~np.isnan(numbers)]
    if (numbers % 1).any() or np.abs(numbers).max(initial=0) > 2**52:
        return 0.0
    return float(np.gcd.reduce(np.diff(numbers).astype(np.int64)))
