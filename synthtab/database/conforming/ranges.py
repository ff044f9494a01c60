"""PostgreSQL's ranges, and the exclusion constraints that keep them from overlapping."""

import datetime as dt
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf

import numpy as np

from synthtab.core.cells import Bools

End = tuple[float, bool]
"""A place, and whether the end lies just after it."""

Span = tuple[End, End]

_FIRST, _DAYS, _MOST_NUMBER = dt.datetime(2020, 1, 1), 2000, 1_000_000


def span_of(low: float | None, high: float | None, brackets: str) -> Span:
    """An end that is None is endless."""
    return (
        (-inf if low is None else low, brackets[0] == "("),
        (inf if high is None else high, brackets[-1] == "]"),
    )


@dataclass(frozen=True)
class RangeType:
    read: Callable[[str], float]
    ends: Callable[[np.random.Generator], tuple[object, object]]  # of one that is made up

    def span(self, text: str) -> Span:
        """Raises a ValueError if the text is no such range, or is `empty`."""
        if not (found := re.fullmatch(r'[\[(]"?([^,"]*)"?,"?([^,"]*)"?[\])]', text)):
            raise ValueError("no range")
        low, high = (self.read(e) if e and "infinity" not in e else None for e in found.groups())
        if (span := span_of(low, high, text))[0][0] > span[1][0]:
            raise ValueError("the range ends before it begins")
        return span

    def made_up(self, rng: np.random.Generator) -> str:
        return "[{},{})".format(*self.ends(rng))


def _seconds(text: str) -> float:
    moment = dt.datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or dt.UTC).timestamp()


def _numbers(rng: np.random.Generator) -> tuple[int, int]:
    return (low := int(rng.integers(_MOST_NUMBER))), low + int(rng.integers(1, 10))


def _days(rng: np.random.Generator) -> tuple[dt.date, dt.date]:
    first = _FIRST.date() + dt.timedelta(int(rng.integers(_DAYS)))
    return first, first + dt.timedelta(int(rng.integers(1, 8)))


def _hours(rng: np.random.Generator) -> tuple[dt.datetime, dt.datetime]:
    start = _FIRST + dt.timedelta(int(rng.integers(_DAYS)), hours=int(rng.integers(8, 18)))
    return start, start + dt.timedelta(hours=int(rng.integers(1, 3)))


RANGES = {
    "int4range": RangeType(lambda end: int(np.int32(int(end))), _numbers),
    "int8range": RangeType(lambda end: int(np.int64(int(end))), _numbers),
    "numrange": RangeType(float, _numbers),
    "daterange": RangeType(lambda end: dt.date.fromisoformat(end).toordinal(), _days),
    "tsrange": RangeType(_seconds, _hours),
    "tstzrange": RangeType(_seconds, _hours),
}


class Timetable:
    """For each group, such as a room, spans that do not overlap, in order."""

    def __init__(self, earlier: "Timetable | None" = None) -> None:
        self._spans, self._earlier = defaultdict[int, list[Span]](list), earlier

    def book(self, wanted: Iterable[tuple[int, Span | None]]) -> Bools:
        """One after the other. Returns which were free, as one that is None or empty is."""
        return np.array(
            [not span or span[0] >= span[1] or self._book(group, span) for group, span in wanted],
            bool,
        )

    def _book(self, group: int, span: Span) -> bool:
        if is_free := self._is_free(group, span):
            self._spans[group].insert(bisect_left(self._spans[group], span), span)
        return is_free

    def _is_free(self, group: int, span: Span) -> bool:
        spans = self._spans.get(group, [])
        before = bisect_left(spans, (span[1],))  # those that begin before it ends
        if before and spans[before - 1][1] > span[0]:
            return False
        return self._earlier is None or self._earlier._is_free(group, span)
