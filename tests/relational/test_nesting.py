"""Putting rows in history order, against a plain count of what each method promises."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from synthtab.core.cells import Cells
from synthtab.relational import Arrangement, Hierarchy, Level, nest

# Each row has a subject, the key of a group or -1, and the time of that group or none.
ROW = st.tuples(st.integers(0, 3), st.integers(-1, 2), st.sampled_from([np.nan, 0.0, 1.0, 2.0]))
TABLES = st.lists(ROW, min_size=1, max_size=25)
DIRECTIONS = st.sampled_from(["forwards", "backwards"])


def nested(table, direction="forwards"):
    subjects, keys, times = map(np.array, zip(*table, strict=True))
    levels = Level(("who",)), Level(("visit",), order="day"), Level()
    hierarchy = Hierarchy(levels, Arrangement(direction=direction))
    return nest(hierarchy, subjects, {"visit": keys}, {"day": Cells.of_numbers(times)})


@given(TABLES, DIRECTIONS)
def test_units_are_the_rows_that_share_their_keys(table, direction):
    nesting = nested(table, direction)
    assert sorted(nesting.source) == list(range(len(table)))
    paths = [(table[r][0], table[r][1] if table[r][1] >= 0 else -1 - r, r) for r in nesting.source]
    for depth in range(3):
        names = [path[: depth + 1] for path in paths]
        units = list(dict.fromkeys(names))
        assert nesting.units(depth).tolist() == [units.index(name) for name in names]
        assert nesting.firsts(depth).tolist() == [names.index(unit) for unit in units]
        if depth:
            siblings = [[unit for unit in units if unit[:-1] == name[:-1]] for name in names]
            assert nesting.counts(depth).tolist() == list(map(len, siblings))
            assert nesting.places(depth).tolist() == list(map(list.index, siblings, names))


@given(TABLES, DIRECTIONS)
def test_time_runs_forwards_and_ties_go_as_the_table_does(table, direction):
    table = [(subject, -1, np.nan_to_num(time)) for subject, _, time in table]
    way = 1 if direction == "forwards" else -1
    expected = sorted(range(len(table)), key=lambda row: (*table[row], way * row))
    assert nested(table, direction).source.tolist() == expected


@given(TABLES, DIRECTIONS)
def test_no_subject_is_ordered_by_the_rows_of_another(table, direction):
    own = [row for row in range(len(table)) if table[row][0] == table[0][0]]
    alone = nested([table[row] for row in own], direction)
    together = nested(table, direction)
    among = together.only(np.isin(together.source, own))
    assert among.source.tolist() == [own[row] for row in alone.source]
    assert among.opens.tolist() == alone.opens.tolist()


@given(TABLES, st.integers(1, 3))
def test_earlier_units_are_the_subjects_own(table, lag):
    nesting = nested(table)
    subjects, units, firsts = nesting.units(0), nesting.units(1), nesting.firsts(1)
    for row, found in enumerate(nesting.earlier(1, np.array([lag]))[:, 0]):
        before = [first for first in firsts[: units[row]] if subjects[first] == subjects[row]]
        assert found == (before[-lag] if len(before) >= lag else -1)


@given(TABLES, st.data())
def test_leaving_rows_out_joins_no_units(table, data):
    nesting = nested(table)
    kept = np.array(data.draw(st.lists(st.booleans(), min_size=len(table), max_size=len(table))))
    for depth in range(3):
        before, after = nesting.units(depth)[kept], nesting.only(kept).units(depth)
        assert list(Counter(after).values()) == list(Counter(before).values())
