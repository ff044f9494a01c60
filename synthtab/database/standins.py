"""Made-up cells for the columns of a table that has too few subjects to learn them from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import DAY, Cells, Floats, Ints, count_subjects, headcount
from synthtab.core.records import stored
from synthtab.identifiers.detection.detect import TOO_RARE
from synthtab.schema import Column
from synthtab.schema.kinds.boolean import Boolean
from synthtab.schema.kinds.code import Code
from synthtab.schema.kinds.time import Time
from synthtab.schema.storage import Storage
from synthtab.schema.values import Values

_FOR_NUMBERS, _FOR_LABELS = 2, 4  # times `min_count`: the subjects that it takes to learn them
_MOST_LABELS = 10
_DECADE = 3652.5 * DAY


@stored("StandIn")
class StandIn:
    """Numbers from `low` to below `high`. A category has a label for each, such as `title 2`."""

    column: Column
    low: float
    high: float
    is_key: bool = False  # if so, it counts the rows from `low`

    def draw(self, rows: Ints, rng: np.random.Generator, *, typed: bool) -> pd.Series:
        column, fmt = self.column, self.column.format
        numbers = rng.uniform(self.low, self.high, len(rows))
        if self.is_key:
            numbers = self.low + rows * (DAY if column.measure == "time" else 1.0)
        if column.measure != "category":
            numbers = numbers.round(2 - min(0, int(np.log10(abs(self.high) or 1))))
            numbers = np.floor(numbers) if column.kind == "integer" else numbers
            return column.render({column.name: Cells.of_numbers(numbers)}, typed=typed)
        whole = numbers.astype(int).tolist()
        if isinstance(fmt, Boolean):
            labels = [fmt.true if number % 2 else fmt.false for number in whole]
        elif isinstance(fmt, Code):
            labels = [f"{number:0{fmt.width}d}" for number in whole]
        else:
            labels = [f"{column.name} {number}" for number in whole]
        return column.render({column.name: Cells.of_labels(labels)}, typed=typed)


def stand_in_for(
    column: Column, given: pd.Series, people: Ints, min_count: int, *, is_key: bool
) -> StandIn | None:
    """None where the column can be learned or invented. It keeps a decade, or a power of ten."""
    subjects = headcount(people)
    if column.dropped or subjects >= _FOR_LABELS * min_count:
        return None
    if column.identifier:
        if is_key or not column.reason.startswith(TOO_RARE):
            return None
        column = replace(column, identifier=None, natural_dtype="string")
    cells = column.parse(Values.of(given))
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    if len(numbers):
        if subjects >= _FOR_NUMBERS * min_count:
            return None
        if isinstance(column.format, Time):
            column = replace(column, format=replace(column.format, companions=()))
        return StandIn(column, *_span(column, numbers), is_key)
    codes, labels = cells.labels.codes.astype(np.int64), len(cells.labels.categories)
    is_common = count_subjects(codes, people, labels) >= min_count
    if not labels or is_common[codes[codes >= 0]].mean() >= 0.5:
        return None
    if isinstance(column.format, Boolean):
        return StandIn(column, 0, 2)
    if isinstance(column.format, Code):
        return StandIn(column, 1000, 10_000, is_key)
    if not column.storage.is_text:
        column = replace(column, storage=Storage())
    return StandIn(column, 1, 1 + min(labels, _MOST_LABELS), is_key)


def _span(column: Column, numbers: Floats) -> tuple[float, float]:
    if column.measure == "time":
        low = float(np.median(numbers) // _DECADE * _DECADE // DAY * DAY)
        return low, low + _DECADE
    if column.kind == "time":
        return 0.0, DAY
    usual = float(np.median(np.abs(numbers)))
    if 1900 <= usual < 2100 and np.ptp(numbers) < 100:  # years
        return usual // 10 * 10, usual // 10 * 10 + 10
    if numbers.min() >= 0 and numbers.max() <= 1:
        return 0.0, 2.0 if column.kind == "integer" else 1.0
    low = 10.0 ** float(np.floor(np.log10(usual or 1)))
    return low, 10 * low
