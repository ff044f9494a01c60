"""Dates and timestamps in a layout that has to be declared or worked out: 31012020, 2020-31-01."""

import re
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc

from synthtab.core.cells import Floats, Ints
from synthtab.core.records import stored
from synthtab.identifiers.detection.headers import header_words
from synthtab.schema import texts as tx
from synthtab.schema.clocks import HALF, MICRO, Clock, Parts
from synthtab.schema.kinds.calendars import Calendar, Days, is_buddhist
from synthtab.schema.kinds.format import Hints, float_ending
from synthtab.schema.kinds.layouts import has_date
from synthtab.schema.kinds.time import Time
from synthtab.schema.texts import Texts
from synthtab.schema.values import Values
from synthtab.schema.zones import OFFSET

# Each field's group and pattern in a regular expression.
_CLOCK = {
    "%H": ("hour", r"\d\d?"),
    "%M": ("minute", r"[0-5]\d"),
    "%S": ("second", r"[0-5]\d"),
    "%f": ("fraction", r"\d{1,9}"),
    "%p": ("half", HALF),
    "%z": ("offset", OFFSET),
}
_CLOCK_FIELD = re.compile(f"({'|'.join(_CLOCK)})")
_GROUPS = (*(name for name, _ in _CLOCK.values()), "joiner", "colon", "point")
_DATES = ("%Y%m%d", "%m%d%Y", "%d%m%Y", "%Y%d%m")
_SHORT_DATES = ("%Y%m", "%m%Y", "%m%d%y", "%d%m%y", "%y%m%d")
# By the number of digits in a cell.
_CLOCKS = {8: "", 10: "%H", 12: "%H%M", 14: "%H%M%S"} | dict.fromkeys((17, 20, 23), "%H%M%S%f")
_HEADER = r"date|dat(um|a)\b|\b(dt|dob|day|ym)\b|birth|month\b|period|fecha|yymm|mmyy"
_SAMPLE = 200
_VARIED = 5  # different days of the year; a counter such as 10012000 has one or two


@stored("Patterned")
class Patterned(Time):
    """Its calendar's layout may hold a clock's fields. Without them, any usual clock may follow."""

    width: int = 0  # of a cell that is all digits, with its leading zeros
    is_bare: bool = False  # whether those zeros are lost, as in an integer
    ending: str = ""

    @classmethod
    def _candidates(cls, values: Values, hints: Hints) -> list[Self]:
        declared = hints.chosen.get("format")
        if not values.filled.any() or (declared and not has_date(declared)):
            return []
        sample = values.sample(_SAMPLE) if len(values) > _SAMPLE else values
        if declared:
            width = _digits_in(declared, _usual_digits(sample))
            fmt = cls(Calendar(declared), width=width)
            own, iso = (sample.filled[~np.isnan(f.read(sample.texts))].sum() for f in (fmt, Time()))
            return [fmt] if own >= max(iso, 1) else []
        if width := _usual_digits(sample):
            return cls._in_digits(values, sample, width, hints.name)
        return [cls(Calendar(layout)) for layout in _year_first(values, sample)]

    @classmethod
    def _in_digits(cls, values: Values, sample: Values, width: int, header: str) -> list[Self]:
        layouts = _SHORT_DATES if width == 6 else [date + _CLOCKS[width] for date in _DATES]
        is_headed = bool(re.search(_HEADER, header_words(header)))
        if width == 6 and not is_headed:
            return []
        formats = [cls(Calendar(layout), width=width) for layout in layouts]
        formats = [fmt for fmt in formats if fmt._suits(sample, is_headed)]
        if len(formats) > 1 and not _may_be_swapped(values, ""):
            formats = [fmt for fmt in formats if "%Y%d" not in fmt.calendar.layout]
        is_usual = [fmt.calendar.layout for fmt in formats] in (["%Y%m%d"], ["%Y%m%d%H%M%S"])
        return [] if is_usual and not float_ending(values) else formats

    def _suits(self, sample: Values, is_headed: bool) -> bool:
        """Whether it reads most of the values as recent dates, which no counter would give."""
        walls = self.walls(sample.texts.filter(sample.filled > 0))
        years = walls.astype("M8[Y]").astype(np.int64) + 1970
        is_recent = ((years >= 1850) & (years <= 2100)) | is_buddhist(years)
        days = (walls.astype("M8[D]") - walls.astype("M8[Y]"))[is_recent]
        is_plain = is_headed or self.calendar.layout.startswith("%Y%m%d")
        return is_recent.mean() > 0.7 and (is_plain or len(np.unique(days)) >= _VARIED)

    def _is_likely(self, values: Values, numbers: Floats, hints: Hints) -> bool:
        return "format" in hints.chosen or super()._is_likely(values, numbers, hints)

    def _learn(self, values: Values, counts: Ints, kind: str | None) -> Self:
        fmt = super()._learn(values, counts, kind)
        padded = counts[tx.matches(values.texts, "0.*")].sum()
        short = counts[tx.matches(values.texts, rf"\d{{1,{max(self.width - 1, 1)}}}(\.0)?")].sum()
        is_bare = self.width > 0 and bool(values.typed.any() or short > padded)
        return replace(fmt, is_bare=is_bare, ending=float_ending(values) if self.width else "")

    @property
    def _has_clock(self) -> bool:
        return "%H" in self.calendar.layout

    @property
    def settings(self) -> dict[str, Any]:
        layout = self.calendar.layout
        return {"format": layout.replace("%H", "%I") if "%p" in layout else layout}

    def describe(self) -> str:
        return self.calendar.describe() if self._has_clock else super().describe()

    def _split(self, texts: Texts) -> Parts:
        if self.width:
            texts = pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
            texts = tx.choose(
                tx.matches(texts, r"\d+"), pc.utf8_lpad(texts, self.width, "0"), texts
            )
        if not self._has_clock:
            return super()._split(texts)
        pattern = _CLOCK_FIELD.sub(
            lambda found: "(?P<{}>{})".format(*_CLOCK[found[0]]), self.calendar.pattern
        )
        absent = (f"(?P<{name}>)" for name in _GROUPS if f"<{name}>" not in pattern)
        return tx.extract(texts, pattern + "".join(absent))

    def _written(self, days: Days, micros: Ints, offsets: Texts | str) -> Texts:
        if self._has_clock:
            fields = _clock_fields(self.clock or Clock(), micros * bool(self.clock)) | {
                "%z": offsets
            }
            written = tx.join(
                *(
                    fields[piece] if piece in fields else self._date_part(piece, days)
                    for piece in _CLOCK_FIELD.split(self.calendar.layout)
                )
            )
        else:
            written = super()._written(days, micros, offsets)
        return tx.join(pc.utf8_ltrim(written, "0") if self.is_bare else written, self.ending)

    def _date_part(self, layout: str, days: Days) -> Texts | str:
        return replace(self.calendar, layout=layout).spell(days) if "%" in layout else layout


def _clock_fields(clock: Clock, micros: Ints) -> dict[str, Texts | str]:
    seconds, fraction = np.divmod(micros, MICRO)
    hour, width = seconds // 3600, clock.fractions[-1]
    return {
        "%H": tx.digits((hour + 11) % 12 + 1 if clock.halves else hour, clock.hour_width),
        "%M": tx.digits(seconds // 60 % 60, 2),
        "%S": tx.digits(seconds % 60, 2),
        "%f": tx.digits(fraction * 1000 // 10 ** (9 - width), width),
        "%p": tx.choose(hour < 12, *clock.halves) if clock.halves else "",
    }


def _usual_digits(sample: Values) -> int:
    """How many digits the cells begin with, a lost zero included. 0 if no date has so many."""
    runs = tx.extract(sample.texts, r"(?P<run>\d+)(?:\.0|[T _]\d.*)?")["run"]
    usual = int(np.quantile(tx.lengths(runs)[sample.filled > 0], 0.6, method="lower"))
    return next((width for width in (6, *_CLOCKS) if width - 1 <= usual <= width), 0)


def _digits_in(layout: str, usual: int) -> int:
    """The width of a layout that is all digits, or else 0. A fraction has no width of its own."""
    if not re.fullmatch(r"(%[YymdHMSf])+", layout):
        return 0
    return max(usual, 1) if "%f" in layout else len(layout) + 2 * ("%Y" in layout)


def _year_first(values: Values, sample: Values) -> list[str]:
    """Both orders, for the few columns in which the day might come before the month."""
    marks = tx.extract(sample.texts, r"\d{4}(?P<mark>[-/.])\d\d?[-/.]\d\d?(?:\D.*)?")["mark"]
    mark = tx.commonest(marks, sample.filled)
    if not mark or values.typed.any() or not _may_be_swapped(values, re.escape(mark)):
        return []
    return [mark.join(fields) for fields in (("%Y", "%m", "%d"), ("%Y", "%d", "%m"))]


def _may_be_swapped(values: Values, mark: str) -> bool:
    """The first of each month, or a few days of one, are no reason to doubt the usual order."""
    field, rest = (r"\d\d?", r"(?:\D.*)?") if mark else (r"\d\d", ".*")
    over = r"(1[3-9]|2\d|3[01])"
    usual, swapped = (
        np.count_nonzero(values.filled[tx.matches(values.texts, mark.join(fields) + rest)])
        for fields in ((r"\d{4}", field, over), (r"\d{4}", over, field))
    )
    if usual or swapped > 1:
        return bool(swapped > 10 * usual)
    parts = tx.extract(
        values.texts, rf"(?P<date>\d{{4}}{mark}{field}{mark}(?P<last>{field})){rest}"
    )
    dates, lasts = (len(tx.tally(part, values.filled)) for part in parts.values())
    return dates > 12 and lasts > 2
