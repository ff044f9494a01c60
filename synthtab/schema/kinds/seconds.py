"""Times of day and durations, as seconds."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from synthtab.cells import DAY, Floats
from synthtab.schema.clocks import MICRO, MICRO_DAY, Clock, clock_pattern, read_clock, to_micros
from synthtab.schema.kinds.form import Decision, Form, Hints, fits, reason_for
from synthtab.schema.texts import (
    Texts,
    among,
    choose,
    commonest,
    digits,
    extract,
    join,
    lengths,
    to_floats,
)
from synthtab.schema.values import Values
from synthtab.schema.zones import OFFSET

_TIME_OF_DAY = rf"{clock_pattern()}(?P<offset>{OFFSET})?"
_DURATION = r"(?:(?P<days>-?\d{1,8}) days?(?P<comma>,?) \+?|(?P<minus>-))?" + clock_pattern(
    r"\d{1,9}"
)
_LONGEST = 9e12  # seconds whose microseconds fit in 64 bits


@dataclass(frozen=True)
class TimeOfDay(Form):
    clock: Clock = field(default_factory=Clock)
    offset: str = ""

    kinds = ("time",)
    measure = "seconds"

    @classmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self] | None:
        parts = extract(values.texts, _TIME_OF_DAY)
        if not fits(values, lengths(parts["hour"]) > 0, hints):
            return None
        micros = read_clock(parts)
        if not hints.kind and (micros > MICRO_DAY).any():
            return None
        read = micros < MICRO_DAY
        if not fits(values, read, hints):
            return None
        counts = values.filled * read
        form = cls(Clock.learn(parts, counts), commonest(parts["offset"], counts))
        return Decision(form, reason_for("times of day", values, read), form.read(values.texts))

    def describe(self) -> str:
        return self.clock.describe() + self.offset

    def read(self, texts: Texts) -> Floats:
        micros = read_clock(extract(texts, _TIME_OF_DAY))
        return np.where(micros < MICRO_DAY, micros / MICRO, np.nan)

    def spell(self, numbers: Floats) -> Texts:
        micros = self.clock.round(to_micros(np.clip(numbers, 0, DAY)))
        return join(self.clock.spell(np.minimum(micros, MICRO_DAY - self.clock.step)), self.offset)


@dataclass(frozen=True)
class Duration(Form):
    clock: Clock = field(default_factory=Clock)
    days: bool = True  # 1 days 02:00:00, or else 26:00:00
    comma: bool = False  # 1 day, 2:00:00, as Python writes it

    kinds = ("duration",)
    measure = "seconds"

    @classmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self] | None:
        parts = extract(values.texts, _DURATION)
        read = (lengths(parts["hour"]) > 0) & (lengths(parts["half"]) == 0)
        if not fits(values, read, hints):
            return None
        counts = values.filled * read
        days, comma = (bool(counts[lengths(parts[key]) > 0].any()) for key in ("days", "comma"))
        form = cls(Clock.learn(parts, counts), days, comma)
        return Decision(form, reason_for("durations", values, read), form.read(values.texts))

    def describe(self) -> str:
        return ("D days, " if self.comma else "D days " * self.days) + self.clock.describe()

    def read(self, texts: Texts) -> Floats:
        parts = extract(texts, _DURATION)
        micros = np.nan_to_num(to_floats(parts["days"])) * MICRO_DAY + read_clock(parts)
        return np.where(among(parts["minus"], ["-"]), -micros, micros) / MICRO + 0.0

    def spell(self, numbers: Floats) -> Texts:
        micros = self.clock.round(to_micros(np.clip(numbers, -_LONGEST, _LONGEST)))
        if not self.days:
            return join(choose(micros < 0, "-", ""), self.clock.spell(np.abs(micros)))
        days, rest = np.divmod(micros, MICRO_DAY)
        if self.comma:
            words = choose(np.abs(days) == 1, " day, ", " days, ")
            return join(choose(days == 0, "", join(digits(days), words)), self.clock.spell(rest))
        return join(digits(days), choose(days < 0, " days +", " days "), self.clock.spell(rest))
