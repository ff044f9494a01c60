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
NUMBERINGS = re.compile(r"(.*?)([0-9]{1,18})(\D*)"), re.compile(r"(\D*)([0-9]{1,18})(.*)")
"""A key's last number, as in `INV/2024/0017`, and its first, each with the text around it."""
_WIDEST_GAP = 100  # on average, between numbers that are listed in order
_WIDEST_SHUFFLED_GAP = 10


@stored("Counter")
class Serial:
    """Counts up from the smallest number of `digits` digits, or from 0 where that is 0."""

    prefix: str
    suffix: str
    digits: int
    padding: int
    ordered: bool
    step: int = 1  # every number is a multiple of it
    gap: int = 1  # one step in so many is taken
    falls: bool = False  # if it is not ordered, the highest comes first

    capacity = LARGEST

    @property
    def start(self) -> int:
        return -(-int(10**self.digits // 10) // self.step) * self.step

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        if not self.ordered and self.falls:
            numbers = context.end - 1 - (numbers - context.first) % context.size
        elif not self.ordered:
            numbers = context.shuffled(numbers)
        steps = numbers * self.gap + context.rng.named("gaps").below(numbers, self.gap)
        return [self.spell(self.start + n * self.step) for n in steps.tolist()]

    def spell(self, number: int) -> str:
        return f"{self.prefix}{number:0{self.padding}d}{self.suffix}"


def as_serial(column: ColumnEvidence) -> Serial | None:
    """None unless the column is serial numbers, which fill at least half of their range."""
    serial = _counter(column, _NUMBERED)
    return serial if serial and serial.step == serial.gap == 1 else None


def _counter(column: ColumnEvidence, layout: re.Pattern[str]) -> Serial | None:
    """It may skip numbers, if they come in order or fill only a stretch of what they could."""
    examples = column.examples
    parts = [found for found in map(layout.fullmatch, examples["value"]) if found]
    if not parts:
        return None
    (prefix, suffix), count = Counter((part[1], part[3]) for part in parts).most_common(1)[0]
    if count < 0.95 * len(examples):
        return None
    runs = [part[2] for part in parts if (part[1], part[3]) == (prefix, suffix)]
    numbers = np.array([int(run) for run in runs])
    low, high = np.quantile(numbers, [0.05, 0.95], method="nearest").tolist()
    rises, falls = ((sign * np.diff(numbers) < 0).sum() <= 0.05 * count for sign in (1, -1))
    people = headcount(column.subjects[examples["row"].to_numpy(int)])
    step = gap = 1
    if high - low >= 2 * column.distinct:
        step = int(np.gcd.reduce(np.diff(numbers)))
        spacing = (high - low) / step / column.distinct
        is_narrow = high - low < 10 ** len(runs[0]) / 3
        widest = _WIDEST_GAP if rises or falls else _WIDEST_SHUFFLED_GAP if is_narrow else 2
        if spacing >= widest or count < 20 or people < column.min_count:
            return None
        gap = round(spacing / 0.9) if spacing >= 2 else 1
    if people < column.min_count:
        prefix = suffix = ""
    padded = [len(run) for run in runs if run[0] == "0" and run != "0"]
    from_start = low <= 0.2 * high + 1 and (gap == 1 or len(str(low)) < len(str(high)))
    return Serial(
        prefix,
        suffix,
        digits=int(numbers.min() > 0) if from_start else len(str(low)),
        padding=int(np.median(padded)) if padded else 1,
        ordered=bool(column.uniqueness == 1 and rises),
        step=step,
        gap=gap,
        falls=bool(column.uniqueness == 1 and falls and not rises),
    )


def learn_key(column: ColumnEvidence) -> Serial | Shapes:
    if not is_secret(column):
        counters = (_counter(column, each) for each in (_NUMBERED, *NUMBERINGS))
        return next(filter(None, counters), None) or learn_shapes(column)
    # Random characters. No shape is kept, because people choose much the same passwords.
    if column.share(str.isdigit) > 0.8:
        width = min(int(np.median([len(value) for value in column.sample])), 18)
        return Shapes((Shape((digits[1:], *[digits] * (width - 1)), 1.0),))
    return Shapes((Shape((ascii_letters, *[ascii_letters + digits] * 15), 1.0),))
