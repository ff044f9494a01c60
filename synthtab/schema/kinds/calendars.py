"""The date in a date or timestamp: its fields, their order and what stands between them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from synthtab.core.cells import Bools, Floats, Ints
from synthtab.core.records import stored
from synthtab.schema.clocks import Parts, is_padded
from synthtab.schema.texts import Texts, digits, join, lengths, look_up, tally, texts_of, to_floats

Days = NDArray[np.datetime64]

_FULL_MONTHS = [
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
]
_MONTHS = [
    names
    for full in map(str.split, _FULL_MONTHS)
    for names in ([name[:3] for name in full], full)
    if len(set(names)) == 12
]
_MONTHS.append([name.replace("sep", "sept") for name in _MONTHS[0]])
_MONTH_NUMBERS = {name: number for names in _MONTHS for number, name in enumerate(names, 1)}
_DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_WEEKDAYS = [[name[:3] for name in _DAYS], _DAYS]
_ORDINALS = [{1: "st", 2: "nd", 3: "rd"}.get(day % 30 % 20, "th") for day in range(32)]

# Each field's group and pattern in a regular expression, and its picture for a user.
_FIELDS = {
    "%Y": ("year", r"\d{4}", "YYYY"),
    "%y": ("year", r"\d\d", "YY"),
    "%m": ("month", r"\d\d?", "MM"),
    "%-m": ("month", r"\d\d?", "M"),
    "%b": ("month", r"\pL{3,10}", "Month"),
    "%d": ("day", r"\d\d?", "DD"),
    "%-d": ("day", r"\d\d?", "D"),
    "%o": ("ordinal", "st|nd|rd|th", "th"),
    "%a": ("weekday", r"\pL{3,9}", "Weekday"),
}
_PICTURES = {field: picture for field, (_, _, picture) in _FIELDS.items()}
_PICTURES |= {"%H": "hh", "%M": "mm", "%S": "ss", "%f": "fff", "%p": "PM", "%z": "+00:00"}
# From the fields that a text shows (Year, number, month name) to what they may be.
_ORDERS = {
    "Ynn": ["Ymd"],
    "nnY": ["mdY", "dmY"],
    "nnn": ["mdy", "dmy", "ymd"],
    "nbY": ["dbY"],
    "nbn": ["dby"],
    "bnY": ["bdY"],
    "bnn": ["bdy"],
    "Ybn": ["Ybd"],
    "Yn": ["Ym"],
    "nY": ["mY"],
    "bY": ["bY"],
    "Yb": ["Yb"],
    "bn": ["by"],
}
_BETWEEN = re.compile(r"[-/., ]{1,3}|[年月日년월일] ?|de|of")
_SHAPES = 3
_CENTURIES = (1950, 1970, 1930, 1910)
_BUDDHIST_ERA = 543  # years that Thailand's count is ahead
_BUDDHIST_YEARS = (2400, 2700)


@stored("Calendar")
class Calendar:
    layout: str = "%Y-%m-%d"
    months: tuple[str, ...] = ()
    weekdays: tuple[str, ...] = ()
    first_year: int = _CENTURIES[0]  # of the hundred that two digits can mean
    buddhist: bool = False  # 2567 is 2024, and so has a 29 February

    @property
    def pattern(self) -> str:
        def group(piece: str) -> str:
            name, pattern, _ = _FIELDS[piece]
            return f"(?P<{name}>{pattern.rstrip('?') if self.compact else pattern})"

        pieces = self._pieces()
        return "".join(group(p) if p in _FIELDS else re.escape(p) for p in pieces)

    @property
    def compact(self) -> bool:
        return bool(re.search("%[Yymd]%[Yymd]", self.layout))

    @property
    def order(self) -> str:
        """Of its numbers, such as "dmY"."""
        return "".join(re.findall(r"%-?([Yymd])", self.layout))

    @property
    def day_first(self) -> bool | None:
        """None where the layout leaves no room for doubt."""
        return {"dm": True, "md": False}.get(self.order[:2])

    def learn(self, parts: Parts, counts: Ints) -> Self:
        """Fill in the padding, the names and the century from the groups of `pattern`."""
        layout = self.layout
        numeric = {f: parts[_FIELDS[f][0]] for f in ("%m", "%d") if f in layout}
        default = all(is_padded(part, counts, default=True) for part in numeric.values())
        for field, part in numeric.items():
            if not is_padded(part, counts, default=default):
                layout = layout.replace(field, f"%-{field[1]}")
        learned = replace(self, layout=layout)
        if "%b" in layout:
            learned = replace(learned, months=_names(parts["month"], counts, _MONTHS))
        if "%a" in layout:
            learned = replace(learned, weekdays=_names(parts["weekday"], counts, _WEEKDAYS))
        if "%y" in layout and counts.any():
            years = to_floats(parts["year"])[counts > 0]
            first_year = min(_CENTURIES, key=lambda first: np.ptp((years - first) % 100))
            learned = replace(learned, first_year=first_year)
        return learned

    def read(self, parts: Parts) -> Days:
        year = to_floats(parts["year"])
        if "%y" in self.layout:
            year = self.first_year + (year - self.first_year) % 100
        if self.buddhist:
            year = year - _BUDDHIST_ERA * is_buddhist(year)
        month: Floats = look_up(parts["month"], _month_number)
        day = to_floats(parts["day"]) if "day" in parts else np.ones(len(year))
        valid = (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1)
        months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(int).astype("M8[M]")
        days = months.astype("M8[D]") + np.where(valid, day - 1, 0).astype(int)
        return np.where(valid & (days.astype("M8[M]") == months), days, np.datetime64("NaT", "D"))

    def spell(self, days: Days) -> Texts:
        days, codes = np.unique(days, return_inverse=True)
        months = days.astype("M8[M]")
        year, month = np.divmod(months.astype(np.int64) + 1970 * 12, 12)
        day = (days - months).astype(np.int64) + 1
        if self.buddhist:
            year = year + _BUDDHIST_ERA * is_buddhist(year + _BUDDHIST_ERA)
        fields = {
            "%Y": lambda: digits(year, 4),
            "%y": lambda: digits(year % 100, 2),
            "%m": lambda: digits(month + 1, 2),
            "%-m": lambda: digits(month + 1),
            "%b": lambda: texts_of(self.months).take(month),
            "%d": lambda: digits(day, 2),
            "%-d": lambda: digits(day),
            "%o": lambda: texts_of(_ORDINALS).take(day),
            "%a": lambda: texts_of(self.weekdays).take((days.astype(np.int64) + 3) % 7),
        }
        return join(*(fields[p]() if p in fields else p for p in self._pieces())).take(codes)

    def describe(self) -> str:
        return "".join(_PICTURES.get(piece, piece) for piece in self._pieces())

    def _pieces(self) -> list[str]:
        return re.split(r"(%-?\w)", self.layout)


def is_buddhist(years: Floats | Ints) -> Bools:
    """Which years, as written, are recent ones in the Thai calendar."""
    return (years >= _BUDDHIST_YEARS[0]) & (years < _BUDDHIST_YEARS[1])


def candidates(dates: Iterable[str]) -> list[tuple[Calendar, ...]]:
    """The ways to read some written dates: a calendar for each shape, the commonest first."""
    shapes = Counter(layouts for date in dates if (layouts := _layouts(date)))
    usual, *others = [[*map(Calendar, shape)] for shape, _ in shapes.most_common(_SHAPES)] or [[]]
    others = [shape for shape in others if "d" in shape[0].layout and not shape[0].compact]
    readings = [
        (first, *(next(c for c in shape if c.day_first in (None, order)) for shape in others))
        for first in usual
        for order in (False, True)
        if first.day_first in (None, order)
    ]
    return list(dict.fromkeys(readings))


@lru_cache(4096)
def _layouts(date: str) -> tuple[str, ...]:
    if re.fullmatch(r"[0-9]{8}", date):
        return ("%Y%m%d",)
    shape, skeleton = "", ""
    for piece in re.findall(r"[0-9]+|[年月日년월일] ?|[^\W\d]+|[\W_]+", date):
        if piece.isdecimal() and len(piece) in (1, 2, 4):
            shape, skeleton = shape + ("Y" if len(piece) == 4 else "n"), skeleton + "%{}"
        elif piece.lower() in _MONTH_NUMBERS:
            shape, skeleton = shape + "b", skeleton + "%{}"
        elif any(piece.lower() in names for names in _WEEKDAYS) and "%a" not in skeleton:
            skeleton += "%a"
        elif piece in _ORDINALS and "%o" not in skeleton:
            skeleton += "%o"
        elif _BETWEEN.fullmatch(piece) and skeleton:
            skeleton += piece
        else:
            return ()
    if _is_something_else(date, shape):
        return ()
    return tuple(skeleton.format(*order) for order in _ORDERS.get(shape, ()))


def _is_something_else(date: str, shape: str) -> bool:
    """Whether it is more likely a decimal (2020.5), a version (1.2.10) or a day (May 12)."""
    if shape in ("Yn", "nY"):
        return not re.fullmatch(r"\d+[-/]\d+|\d+[年년] ?\d+[月월]", date)
    if shape == "nnn":
        return not re.fullmatch(r"\d\d?([-/])\d\d?\1\d\d|\d\d\.\d\d\.\d\d", date)
    return shape == "bn" and "-" not in date


def _month_number(text: str) -> float:
    return int(text) if text.isdecimal() else _MONTH_NUMBERS.get(text.lower(), np.nan)


def _names(written: Texts, counts: Ints, choices: list[list[str]]) -> tuple[str, ...]:
    seen = tally(written, counts * (lengths(written) > 0))
    cases = str.title, str.upper, str.lower
    cased = [[*map(case, names)] for names in choices for case in cases]
    return tuple(max(cased, key=lambda names: sum(seen.get(name, 0) for name in names)))
