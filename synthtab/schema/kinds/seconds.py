"""Times of day and durations, as seconds."""

from dataclasses import field
from typing import Self

import numpy as np

from synthtab.core.cells import DAY, Floats
from synthtab.core.records import stored
from synthtab.schema import texts as tx
from synthtab.schema.clocks import MICRO, MICRO_DAY, Clock, clock_pattern, read_clock, to_micros
from synthtab.schema.kinds.format import Decision, Format, Hints, fits, reason_for
from synthtab.schema.texts import Texts
from synthtab.schema.values import Values
from synthtab.schema.zones import OFFSET

_TIME_OF_DAY = rf"{clock_pattern()}(?P<offset>{OFFSET})?"
_DAYS = r"(?:(?P<days>-?\d{1,8}) days?(?P<comma>,?) \+?|(?P<minus>-))?"
_DURATION = _DAYS + clock_pattern(r"\d{1,9}")
_LONGEST = 9e12  # seconds whose microseconds fit in 64 bits


@stored("TimeOfDay")
class TimeOfDay(Format):
    clock: Clock = field(default_factory=Clock)
    offset: str = ""

    kinds = ("time",)
    measure = "seconds"

    @classmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self] | None:
        if not _may_hold_clocks(values):
            return None
        parts = tx.extract(values.texts, _TIME_OF_DAY)
        if not fits(values, tx.lengths(parts["hour"]) > 0, hints):
            return None
        micros = read_clock(parts)
        if not hints.kind and (micros > MICRO_DAY).any():
            return None
        read = micros < MICRO_DAY
        if not fits(values, read, hints):
            return None
        counts = values.filled * read
        fmt = cls(Clock.learn(parts, counts), tx.commonest(parts["offset"], counts))
        return Decision(fmt, reason_for("times of day", values, read), fmt.read(values.texts))

    def describe(self) -> str:
        return self.clock.describe() + self.offset

    def read(self, texts: Texts) -> Floats:
        micros = read_clock(tx.extract(texts, _TIME_OF_DAY))
        return np.where(micros < MICRO_DAY, micros / MICRO, np.nan)

    def spell(self, numbers: Floats) -> Texts:
        micros = self.clock.round(to_micros(np.clip(numbers, 0, DAY)))
        last = MICRO_DAY - self.clock.step
        return tx.join(self.clock.spell(np.minimum(micros, last)), self.offset)


@stored("Duration")
class Duration(Format):
    clock: Clock = field(default_factory=Clock)
    days: bool = True  # 1 days 02:00:00, or else 26:00:00
    comma: bool = False  # 1 day, 2:00:00, as Python writes it

    kinds = ("duration",)
    measure = "seconds"

    @classmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self] | None:
        if not _may_hold_clocks(values):
            return None
        parts = tx.extract(values.texts, _DURATION)
        read = (tx.lengths(parts["hour"]) > 0) & (tx.lengths(parts["half"]) == 0)
        if not fits(values, read, hints):
            return None
        counts = values.filled * read
        days, comma = (bool(counts[tx.lengths(parts[key]) > 0].any()) for key in ("days", "comma"))
        fmt = cls(Clock.learn(parts, counts), days, comma)
        return Decision(fmt, reason_for("durations", values, read), fmt.read(values.texts))

    def describe(self) -> str:
        return ("D days, " if self.comma else "D days " * self.days) + self.clock.describe()

    def read(self, texts: Texts) -> Floats:
        parts = tx.extract(texts, _DURATION)
        micros = np.nan_to_num(tx.to_floats(parts["days"])) * MICRO_DAY + read_clock(parts)
        return np.where(tx.among(parts["minus"], ["-"]), -micros, micros) / MICRO + 0.0

    def spell(self, numbers: Floats) -> Texts:
        micros = self.clock.round(to_micros(np.clip(numbers, -_LONGEST, _LONGEST)))
        if not self.days:
            return tx.join(tx.choose(micros < 0, "-", ""), self.clock.spell(np.abs(micros)))
        days, rest = np.divmod(micros, MICRO_DAY)
        whole = tx.join(tx.digits(days), tx.choose(days < 0, " days +", " days "))
        if self.comma:
            words = tx.choose(np.abs(days) == 1, " day, ", " days, ")
            whole = tx.choose(days == 0, "", tx.join(tx.digits(days), words))
        return tx.join(whole, self.clock.spell(rest))


def _may_hold_clocks(values: Values) -> bool:
    """A clock's long pattern takes longer to compile than most columns take to search."""
    return bool(tx.matches(values.texts, "(?s).*:.*").any())
