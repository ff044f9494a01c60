"""Invented keys: serial numbers, patterned codes and secrets."""

import re
from collections import Counter
from collections.abc import Sequence
from string import ascii_letters, digits

import numpy as np

from synthtab.core.cells import Ints, headcount
from synthtab.core.counter_rng import LARGEST
from synthtab.core.records import stored
from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.secrets import is_secret
from synthtab.identifiers.generation.pools import WriteContext
from synthtab.identifiers.generation.shapes import Shape, Shapes, learn_shapes

_NUMBERED = re.compile(r"(\D*)([0-9]{1,18})(\.0|\D*)")


@stored("Counter")
class Serial:
    """Counts up from the smallest number of `digits` digits, or from 0 where that is 0."""

    prefix: str
    suffix: str
    digits: int
    padding: int
    ordered: bool

    capacity = LARGEST

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        counts = numbers if self.ordered else context.scatter(numbers, context.size)
        counts = counts + 10**self.digits // 10
        return [f"{self.prefix}{n:0{self.padding}d}{self.suffix}" for n in counts.tolist()]


def as_serial(column: ColumnEvidence) -> Serial | None:
    """None unless the column is serial numbers, which fill at least half of their range."""
    examples = column.examples
    parts = [found for found in map(_NUMBERED.fullmatch, examples["value"]) if found]
    if not parts:
        return None
    (prefix, suffix), count = Counter((part[1], part[3]) for part in parts).most_common(1)[0]
    runs = [part[2] for part in parts if (part[1], part[3]) == (prefix, suffix)]
    numbers = np.array([int(run) for run in runs])
    low, high = np.quantile(numbers, [0.05, 0.95], method="nearest")
    if count < 0.95 * len(examples) or high - low >= 2 * column.distinct:
        return None
    if headcount(column.subjects[examples["row"].to_numpy(int)]) < column.min_count:
        prefix = suffix = ""
    padded = [len(run) for run in runs if run[0] == "0" and run != "0"]
    from_start = low <= 0.2 * high + 1
    return Serial(
        prefix,
        suffix,
        digits=int(numbers.min() > 0) if from_start else len(str(low)),
        padding=int(np.median(padded)) if padded else 1,
        ordered=bool(column.uniqueness == 1 and (np.diff(numbers) < 0).sum() <= 0.05 * count),
    )


def learn_key(column: ColumnEvidence) -> Serial | Shapes:
    if not is_secret(column):
        return as_serial(column) or learn_shapes(column)
    # Random characters. No shape is kept, because people choose much the same passwords.
    if column.share(str.isdigit) > 0.8:
        width = min(int(np.median([len(value) for value in column.sample])), 18)
        return Shapes((Shape((digits[1:], *[digits] * (width - 1)), 1.0),))
    return Shapes((Shape((ascii_letters, *[ascii_letters + digits] * 15), 1.0),))
