"""The columns that a history adds to a table, so that rules and codecs can treat them as any other.

`count(level)` is drawn with the parent. `place(level)` and `previous(x)` are known before a unit is
drawn. The latter is x in the subject's last unit of x's level, and is blank in the first.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from synthtab.core.cells import Cells, Ints, Measure, Rows
from synthtab.relational.levels import Hierarchy
from synthtab.relational.nesting import Nesting
from synthtab.rules.terms import applied

LOOK_BACK = 12  # units, for one that has a time


def with_context(hierarchy: Hierarchy, nesting: Nesting, rows: Rows) -> dict[str, Cells]:
    """`rows` are in history order, and so is the result."""
    told = dict(rows)
    for depth, level in enumerate(hierarchy.levels[1:], 1):
        told[level.count] = Cells.of_numbers(nesting.counts(depth))
        told[level.place] = Cells.of_numbers(nesting.places(depth) + 1)
        last = nesting.earlier(depth, np.array([1]))[:, 0]
        for name, source in previous_at(hierarchy, depth, rows).items():
            is_order = source == level.order
            told[name] = rows[source].at(
                _last_timed(nesting, depth, rows[source]) if is_order else last
            )
    return told


def context_measures(hierarchy: Hierarchy, measures: Mapping[str, Measure]) -> dict[str, Measure]:
    """Those of all the columns that `with_context` gives."""
    told = dict(measures)
    for depth, level in enumerate(hierarchy.levels[1:], 1):
        told[level.count] = told[level.place] = "number"
        told |= {name: measures[x] for name, x in previous_at(hierarchy, depth, measures).items()}
    return told


def previous_at(hierarchy: Hierarchy, depth: int, columns: Iterable[str]) -> dict[str, str]:
    """The `previous(x)` of each of the table's columns at this depth, with its x."""
    columns = list(columns)
    own = (name for name in columns if depth and hierarchy.depth_of(name) == depth)
    named = {applied("previous", name): name for name in own}
    return {name: source for name, source in named.items() if name not in columns}


def owned_by(hierarchy: Hierarchy, depth: int, columns: Iterable[str]) -> list[str]:
    """What is drawn for a unit at this depth: its share of the table's columns, and its count."""
    own = [name for name in columns if hierarchy.depth_of(name) == depth]
    return own + [level.count for level in hierarchy.levels[depth + 1 : depth + 2]]


def known_at(hierarchy: Hierarchy, depth: int, columns: Iterable[str]) -> list[str]:
    """What a unit at this depth is told: its ancestors' cells, its place and its previous cells."""
    columns = list(columns)
    above = [name for higher in range(depth) for name in owned_by(hierarchy, higher, columns)]
    place = [hierarchy.levels[depth].place] * bool(depth)
    return [*above, *place, *previous_at(hierarchy, depth, columns)]


def witnesses(hierarchy: Hierarchy, nesting: Nesting, depth: int, min_count: int) -> Ints:
    """The rows that a level is learned from: each unit's first.

    Series are nobody, and thresholds count their rows. So each brings as many as that takes.
    """
    if depth or len(hierarchy.levels[0].key) == 1:
        return nesting.firsts(depth)
    return np.flatnonzero(nesting.places(len(hierarchy.levels) - 1, within=0) < min_count)


def _last_timed(nesting: Nesting, depth: int, times: Cells) -> Ints:
    """A unit with no time is passed over, or the next could go back to before the last one."""
    is_timed = np.append(~np.isnan(times.numbers), False)
    rows = nesting.earlier(depth, np.arange(1 if is_timed[:-1].all() else LOOK_BACK) + 1)
    return rows[np.arange(len(rows)), is_timed[rows].argmax(1)]
