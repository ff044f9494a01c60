"""Made-up cells for the columns of a table that has too few subjects to learn them from."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from synthtab.core.cells import DAY, Cells, Floats, Ints, count_subjects, headcount
from synthtab.core.records import stored
from synthtab.identifiers.detection.detect import TOO_RARE
from synthtab.schema import Column
from synthtab.schema.inference.infer import decide_column
from synthtab.schema.kinds import AnyFormat
from synthtab.schema.kinds.boolean import Boolean
from synthtab.schema.kinds.code import Code
from synthtab.schema.kinds.format import Hints
from synthtab.schema.kinds.numbering import Numbering
from synthtab.schema.kinds.time import Time
from synthtab.schema.storage import Storage
from synthtab.schema.texts import matches
from synthtab.schema.values import Values

ENOUGH = 4  # times `min_count`: the subjects that it takes to learn a column
_MOST_LABELS = 10
_PAIRS = ("m", "f"), ("male", "female"), ("t", "f"), ("y", "n"), ("yes", "no")
_FIVE_YEARS = 1826 * DAY


@stored("StandIn")
class StandIn:
    """Numbers from `low` to below `high`. A category has a label for each, such as `title 2`."""

    column: Column
    low: float
    high: float
    is_key: bool = False  # if so, it counts the rows from `low`, and so never repeats
    step: float = 1.0
    words: tuple[str, ...] = ()  # the labels, where they are such as yes and no

    def draw(self, rows: Ints, rng: np.random.Generator, *, typed: bool) -> pd.Series:
        column = self.column
        numbers = rng.uniform(self.low, self.high, len(rows)) // self.step * self.step
        if self.is_key:
            numbers = self.low + rows * self.step
        if column.measure != "category":
            return column.render({column.name: Cells.of_numbers(numbers.round(12))}, typed=typed)
        labels = [
            self.words[number] if self.words else self._label(number)
            for number in numbers.astype(int).tolist()
        ]
        return column.render({column.name: Cells.of_labels(labels)}, typed=typed)

    def _label(self, number: int) -> str:
        fmt = self.column.format
        if isinstance(fmt, Numbering):
            return f"{number}{fmt.ending}"
        return (
            f"{number:0{fmt.width}d}" if isinstance(fmt, Code) else f"{self.column.name} {number}"
        )


def stand_in_for(
    column: Column, given: pd.Series, people: Ints, min_count: int, *, is_key: bool
) -> StandIn | None:
    """None where the column can be learned or invented. It keeps only a rough era or size."""
    subjects, values = headcount(people), Values.of(given)
    if column.dropped or column.public or subjects >= ENOUGH * min_count:
        return None
    if column.identifier:
        if is_key or not column.reason.startswith(TOO_RARE):
            return None
        storage = Storage.of(given)
        fmt = cast(AnyFormat, decide_column(values, storage, Hints(column.name)).format)
        if column.kind == "key" and fmt.kind != "code" and matches(values.texts, r".*\d.*").any():
            return None
        column = replace(column, identifier=None, format=fmt, storage=storage)
        column = replace(column, natural_dtype=fmt.natural_dtype)
    cells = column.parse(values)
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    if len(numbers):
        return _for_numbers(column, numbers, is_key)
    codes, labels = cells.labels.codes.astype(np.int64), cells.labels.categories.tolist()
    is_common = count_subjects(codes, people, len(labels)) >= cells.threshold(min_count)
    if not labels or is_common[codes[codes >= 0]].mean() >= 0.5:
        return None
    return _for_labels(column, labels, is_key or len(labels) == len(codes) > 2)


def in_turn(stand_ins: Mapping[str, StandIn], frame: pd.DataFrame) -> dict[str, StandIn]:
    """Times that share an era each get a part of it, so that an end still follows its start."""
    eras = defaultdict[float, dict[str, float]](dict)
    for name, each in stand_ins.items():
        if each.column.measure == "time" and not each.is_key:
            eras[each.low][name] = np.nanmedian(each.column.parse(Values.of(frame[name])).numbers)
    parted = dict(stand_ins)
    for low, medians in eras.items():
        span = _FIVE_YEARS / len(medians) // DAY * DAY
        for place, name in enumerate(sorted(medians, key=medians.__getitem__)):
            parted[name] = replace(
                parted[name], low=low + place * span, high=low + (place + 1) * span
            )
    return parted


def _for_numbers(column: Column, numbers: Floats, is_key: bool) -> StandIn:
    if isinstance(column.format, Time):
        column = replace(column, format=replace(column.format, companions=()))
    low, high = _span(column, numbers)
    steps = (DAY, 1.0) if column.measure == "time" else (1.0,)
    step = next((each for each in steps if not (numbers % each).any()), min(abs(high) / 100, 0.01))
    return StandIn(column, low, high, is_key, step)


def _for_labels(column: Column, labels: list[str], is_key: bool) -> StandIn:
    """Where the labels are one or both of a common pair, it draws from the whole pair."""
    fmt = column.format
    pairs = [(fmt.true, fmt.false)] if isinstance(fmt, Boolean) else []
    pairs += [
        (case(one), case(other))
        for one, other in _PAIRS
        for case in (str.upper, str.lower, str.title)
    ]
    if not is_key and (pair := next((p for p in pairs if set(labels) <= set(p)), None)):
        return StandIn(column, 0, 2, words=pair)
    if fmt.kind == "code":
        digits = min(int(np.median([len(label) for label in labels])), 9)
        return StandIn(column, 10 ** (digits - 1), 10**digits, is_key)
    if not column.storage.is_text:
        column = replace(column, storage=Storage())
    return StandIn(column, 1, 1 + min(len(labels), _MOST_LABELS), is_key)


def _span(column: Column, numbers: Floats) -> tuple[float, float]:
    if column.measure == "time":
        # Staff are hired and shops are opened before most else, so these lie in the past.
        high = float(np.median(numbers) // _FIVE_YEARS * _FIVE_YEARS)
        return high - _FIVE_YEARS, high
    if column.kind == "time":
        return 0.0, DAY
    usual = float(np.median(np.abs(numbers)))
    if 1900 <= usual < 2100 and np.ptp(numbers) < 100:  # years
        return usual // 10 * 10, usual // 10 * 10 + 10
    if numbers.min() >= 0 and numbers.max() <= 1:
        return 0.0, 2.0 if column.kind == "integer" else 1.0
    low = 10.0 ** float(np.floor(np.log10(usual or 1)))
    return (-10 * low, -low) if numbers.max() < 0 else (low, 10 * low)
