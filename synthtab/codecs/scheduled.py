"""What a schedule adds to a table's codec."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from synthtab.codecs.columns import Codec, Single
from synthtab.codecs.field import Field
from synthtab.codecs.given import Given
from synthtab.codecs.quantile_map import QuantileMap
from synthtab.core.cells import Ints, Rows, headcount
from synthtab.relational.schedule import SINCE, UNTIL, Limit, Schedule

LIMITED = 10  # times the minimum count: the subjects whom a label needs for its limits
MARGIN = 0.01  # of each limit

_LINE = tuple(map(float, range(-6, 7)))
SCORE = Field(quantile_map=QuantileMap(_LINE, _LINE))  # for numbers that are scores as they are


def with_hidden(schedule: Schedule, columns: Mapping[str, Codec]) -> dict[str, Codec]:
    """The two hidden columns go before and after the rows' own."""
    hidden, names = Single(Field(schedule.labels.values)), list(columns)  # type: ignore[arg-type]
    first = min(names.index(name) for name in (schedule.order, *schedule.carried.values()))
    pairs = list(columns.items())
    return dict([*pairs[:first], (SINCE, hidden), *pairs[first:], (UNTIL, hidden)])


def with_limits(schedule: Schedule, rows: Rows, people: Ints, min_count: int) -> Schedule:
    """The amounts of each common label get a span of their own, found as a column's is."""
    limits = []
    for amount, (column, label) in product(schedule.amounts, schedule.marks):
        numbers = rows[amount].numbers
        own = (rows[column].find([label]) == 0) & ~np.isnan(numbers)
        if headcount(people[own]) < LIMITED * min_count:
            continue
        if fitted := QuantileMap.fit(numbers[own], people[own], min_count):
            low, high = fitted.numbers[0], fitted.numbers[-1]
            span = low - MARGIN * abs(low), high + MARGIN * abs(high)
            limits.append(Limit(amount, column, label, span))
    return replace(schedule, limits=tuple(limits))


def given_by(schedule: Schedule) -> dict[str, Given]:
    return {name: Given(SCORE, float(name in schedule.cues)) for name in schedule.numbers}
