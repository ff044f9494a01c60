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
_FIVE_YEARS = 1826 * DAY


@stored("StandIn")
class StandIn:
    """Numbers from `low` to below `high`. A category has a label for each, such as `title 2`."""

    column: Column
    low: float
    high: float
    is_key: bool = False  # if so, it counts the rows from `low`
    step: float = 1.0

    def draw(self, rows: Ints, rng: np.random.Generator, *, typed: bool) -> pd.Series:
        column, fmt = self.column, self.column.format
        numbers = rng.uniform(self.low, self.high, len(rows)) // self.step * self.step
        if self.is_key:
            numbers = self.low + rows * self.step
        if column.measure != "category":
            return column.render({column.name: Cells.of_numbers(numbers.round(12))}, typed=typed)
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
    """None where the column can be learned or invented. It keeps only a rough era or size."""
    subjects = headcount(people)
    if column.dropped or subjects >= _FOR_LABELS * min_count:
        return None
    if column.identifier:
        is_code = column.texts(given).str.contains(r"\d").any() and column.kind == "key"
        if is_key or is_code or not column.reason.startswith(TOO_RARE):
            return None
        column = replace(column, identifier=None, natural_dtype="string")
    cells = column.parse(Values.of(given))
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    if len(numbers):
        if subjects >= _FOR_NUMBERS * min_count:
            return None
        if isinstance(column.format, Time):
            column = replace(column, format=replace(column.format, companions=()))
        low, high = _span(column, numbers)
        steps = (DAY, 1.0) if column.measure == "time" else (1.0,)
        step = next((each for each in steps if not (numbers % each).any()), min(high / 100, 0.01))
        return StandIn(column, low, high, is_key, step)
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
    return low, 10 * low
