"""Times of day written as numbers: 930 is half past nine, and 960 is nothing."""

import re
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc

from synthtab.core.cells import DAY, Floats, Ints
from synthtab.core.records import stored
from synthtab.identifiers.detection.headers import header_words, topic_of
from synthtab.schema import texts as tx
from synthtab.schema.clocks import MICRO, Clock, to_micros
from synthtab.schema.kinds.format import Decision, Hints, fits, float_ending, reason_for
from synthtab.schema.kinds.seconds import TimeOfDay
from synthtab.schema.texts import Texts
from synthtab.schema.values import Values

_FORMAT = re.compile(r"%-?H([.h]?)%M(\1%S)?")
_DIGITS = r"\d{1,6}(\.0)?"
_HEADER = r"time|hhmm|hrmn|hour|clock|\b(dep|arr|start|end|open|clos)|zeit|hora|heure"
_FEWEST_TELLING = 8  # different times, even under a header that speaks of them
_SENTINELS = 2  # different numbers that are no times, such as 9999


@stored("Hhmm")
class Hhmm(TimeOfDay):
    width: int = 1  # the fewest characters: 4 for 0005, 3 for 005, 1 for 5
    ending: str = ""

    @classmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self] | None:
        if len(values) < _FEWEST_TELLING and not (hints.kind or "format" in hints.chosen):
            return None
        digital = tx.matches(values.texts, _DIGITS) & (values.filled > 0)
        texts = pc.replace_substring_regex(values.texts, r"\.0$", "")
        if declared := _FORMAT.fullmatch(hints.chosen.get("format", "")):
            clock = Clock(colon=declared[1], seconds=bool(declared[2]), fractions=(0,))
        elif "format" not in hints.chosen and fits(values, digital, hints):
            has_seconds = (tx.lengths(texts)[digital] > 4).mean() > 0.5
            clock = Clock(colon="", seconds=bool(has_seconds), fractions=(0,))
        else:
            return None
        fmt = cls(clock)
        numbers = fmt.read_any(values)
        read = ~np.isnan(numbers)
        if not fits(values, read, hints):
            return None
        if not (declared or hints.kind):
            are_few = np.count_nonzero(values.filled[~read]) <= _SENTINELS + read.sum() // 100
            if not (are_few and _keep_to_a_clock(numbers[read & digital], hints.name)):
                return None
        fmt = replace(
            fmt, width=fmt._width(texts, values.filled * read), ending=float_ending(values)
        )
        return Decision(fmt, reason_for("times of day in digits", values, read), numbers)

    def _width(self, texts: Texts, counts: Ints) -> int:
        """The length of the cells that begin with a zero, unless shorter ones outnumber them."""
        sizes, padded = tx.lengths(texts), tx.matches(texts, r"0.+") * counts
        width = int(np.bincount(sizes, padded, 2).argmax())
        shortest = len(self.describe()) - 1 if self.clock.colon else 1
        return width if padded.sum() > counts[sizes < width].sum() else shortest

    @property
    def settings(self) -> dict[str, Any]:
        return {"format": self.clock.colon.join(["%H", "%M", "%S"][: 2 + self.clock.seconds])}

    @property
    def natural_dtype(self) -> str:
        return "Int64" if self.width == 1 else "string"

    def describe(self) -> str:
        return self.clock.describe()

    def canonical(self) -> Self:
        return replace(self, ending="")

    def read(self, texts: Texts) -> Floats:
        bare = pc.replace_substring_regex(texts, r"\.0$", "")
        padded = pc.utf8_lpad(bare, len(self.describe()), "0")
        fields = [r"(?P<h>\d\d)", r"(?P<m>[0-5]\d)", r"(?P<s>[0-5]\d)"][: 2 + self.clock.seconds]
        parts = tx.extract(padded, re.escape(self.clock.colon).join(fields))
        seconds = sum(tx.to_floats(part) * 60 ** (2 - at) for at, part in enumerate(parts.values()))
        is_time = (seconds <= DAY) & (tx.lengths(texts) > 0)
        return np.where(is_time, seconds, super().read(texts))

    def spell(self, numbers: Floats) -> Texts:
        """Only the very end of the day is 2400, since most columns stop short of it."""
        last = DAY * MICRO - self.clock.step * (numbers != DAY)
        micros = np.minimum(self.clock.round(to_micros(np.clip(numbers, 0, DAY))), last)
        bare = pc.utf8_ltrim(self.clock.spell(micros), "0")
        return tx.join(pc.utf8_lpad(bare, self.width, "0"), self.ending)


def _keep_to_a_clock(seconds: Floats, header: str) -> bool:
    """Whether so many different numbers have minutes under 60 that chance cannot explain it.

    Round amounts such as 250 prove nothing. Nor do rooms, days and years (1204, 2015), which have
    few hundreds or keep to the start of each.
    """
    hours, minutes = np.divmod(seconds[seconds >= 3600] // 60, 60)
    telling, late = int(np.count_nonzero(minutes % 50)), int(np.count_nonzero(minutes >= 45))
    words = header_words(header)
    if re.search(_HEADER, words) and not re.search(r"date|year|day$", words):
        return len(set(hours)) >= 3 and telling >= _FEWEST_TELLING and bool(minutes.max() >= 30)
    if topic_of(words) or len(set(hours)) < 6:
        return False
    return telling >= 24 and late > 0.12 * len(minutes) and not minutes.all()
