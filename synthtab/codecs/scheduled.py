"""What a schedule adds to a table's codec."""

from collections.abc import Mapping

from synthtab.codecs.columns import Codec, Single
from synthtab.codecs.field import Field
from synthtab.codecs.given import Given
from synthtab.codecs.quantile_map import QuantileMap
from synthtab.relational.schedule import SINCE, UNTIL, Schedule

_LINE = tuple(map(float, range(-6, 7)))
SCORE = Field(quantile_map=QuantileMap(_LINE, _LINE))  # for numbers that are scores as they are


def with_hidden(schedule: Schedule, columns: Mapping[str, Codec]) -> dict[str, Codec]:
    """The two hidden columns go before and after the rows' own."""
    hidden, names = Single(Field(schedule.labels.values)), list(columns)  # type: ignore[arg-type]
    first = min(names.index(name) for name in (schedule.order, *schedule.carried.values()))
    pairs = list(columns.items())
    return dict([*pairs[:first], (SINCE, hidden), *pairs[first:], (UNTIL, hidden)])


def given_by(schedule: Schedule) -> dict[str, Given]:
    return {name: Given(SCORE, float(name in schedule.cues)) for name in schedule.numbers}
