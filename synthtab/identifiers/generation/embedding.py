"""Keys that hold pieces of other columns, as `CA-2016-152156` holds the year of its order.

A key's format is learned and written with a mark in the place of each piece.
"""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Ints, Value
from synthtab.core.counter_rng import CounterRNG
from synthtab.core.position import Position
from synthtab.core.records import stored
from synthtab.identifiers.generation.keys import Serial

MARKS = "".join(map(chr, range(1, 9)))  # control characters, which no key holds
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")


def _of_time(spell: Callable[[datetime], str], seconds: float) -> str:
    return spell(datetime(1970, 1, 1) + timedelta(seconds=min(max(seconds, -3e10), 2e11)))


def _formatted(code: str, value: datetime) -> str:
    return format(value, code)


def _padded(width: int, number: float) -> str:
    return f"{abs(number):0{width}.0f}"


def _start(length: int, label: str) -> str:
    return "".join(filter(str.isalnum, label))[:length].upper()


_TIMES: dict[str, Callable[[datetime], str]] = {
    **{f"%{letter}": partial(_formatted, f"%{letter}") for letter in "YymdjHMS"},
    "month": lambda time: _MONTHS[time.month - 1],
    "quarter": lambda time: f"Q{(time.month + 2) // 3}",
}
WAYS: dict[str, dict[str, Callable[[Any], str]]] = {
    "time": {name: partial(_of_time, spell) for name, spell in _TIMES.items()},
    "number": {
        **{f"{width} digits": partial(_padded, width) for width in range(1, 7)},
        "last 2 digits": lambda number: _padded(2, number % 100),
    },
    "category": {
        "whole": str,
        "upper": str.upper,
        "lower": str.lower,
        **{f"first {length}": partial(_start, length) for length in range(1, 5)},
        "initials": lambda label: "".join(word[0] for word in label.split()).upper(),
    },
}
"""The ways to spell a piece, by the measure of its column. Model files hold their names."""
_SPELLINGS = {name: spell for ways in WAYS.values() for name, spell in ways.items()}


@stored("Piece")
class Piece:
    column: str
    way: str | None  # one of `WAYS`, or None where `codes` has a code for each common value
    codes: tuple[tuple[str | float, str], ...] = ()
    usual: str = ""  # for a cell that gives none

    def texts(self, cells: Cells) -> list[str]:
        places, values = cells.factorise()
        codes: dict[Value, str] = dict(self.codes)
        spelled = [codes.get(value) or self._spelled(value) or self.usual for value in values]
        return [spelled[place] for place in places.tolist()]

    def _spelled(self, value: Value) -> str:
        fits = isinstance(value, str if self.way in WAYS["category"] else float)
        return _SPELLINGS[self.way](value) if fits and self.way in _SPELLINGS else ""


@stored("Embedding")
class Embedding:
    pieces: tuple[Piece, ...]  # one for each of the first `MARKS`
    groups: int  # about how many different sets of pieces there are
    restarts: bool = False  # its counter starts again for each of those
    is_bare: bool = False  # it has no counter, and gets one only where a key would come twice

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(piece.column for piece in self.pieces))

    def spelled(self, sources: Mapping[str, Cells], count: int) -> list[tuple[str, ...]]:
        """Each row's pieces."""
        blank = Cells.of_numbers(np.full(count, np.nan))
        texts = (piece.texts(sources.get(piece.column, blank)) for piece in self.pieces)
        return list(zip(*texts, strict=True))

    def gathered(self, numbers: Ints, sources: Mapping[str, Cells], rng: CounterRNG) -> Ints:
        """Numbers for a key that recurs. Rows with like pieces share one, so it still does."""
        if any(name not in sources for name in self.columns):
            return numbers
        places, groups = pd.factorize(pd.Series(self.spelled(sources, len(numbers)), dtype=object))
        offsets = np.array([rng.named(repr(each)).key % self.groups for each in groups], np.int64)
        return numbers - numbers % self.groups + offsets[places]


class Embedder:
    """Puts in the pieces, chunk after chunk. A counter that restarts does so from `first`.

    That is None where the key recurs, and so keeps the numbers that it was given.
    """

    def __init__(
        self, embedding: Embedding, fmt: object, first: int | None, position: Position
    ) -> None:
        self._embedding, self._first, self._position = embedding, first, position
        self._serial = fmt if embedding.restarts and isinstance(fmt, Serial) else None
        self._counts = position.counts.copy()
        self.columns = embedding.columns

    def filled(self, marked: pd.Series, sources: Mapping[str, Cells]) -> pd.Series:
        rows = zip(marked.tolist(), self._embedding.spelled(sources, len(marked)), strict=True)
        return pd.Series([self._key(text, pieces) for text, pieces in rows], dtype=str)

    def _key(self, marked: str, pieces: tuple[str, ...]) -> str:
        table = dict(zip(map(ord, MARKS), pieces, strict=False))
        if not (self._serial and MARKS[0] in marked):
            return marked.translate(table)
        bare = (self._serial.prefix + self._serial.suffix).translate(table)
        if self._first is None:
            return bare if self._embedding.is_bare else marked.translate(table)
        count = self._first + self._counts[bare]
        self._counts[bare] += 1
        self._position.reach(bare, count + 1)
        if self._embedding.is_bare:
            return f"{bare}{'' if bare.isdigit() else '-'}{count + 1}" if count else bare
        return self._serial.spell(count + self._serial.start).translate(table)
