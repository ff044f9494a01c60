"""How finely a column's numbers are written."""

from contextlib import suppress
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from synthtab.core.arrays import Array, constant, fmax, fmin, look_up, namespace
from synthtab.core.cells import Bools, Floats, Ints
from synthtab.core.records import stored

FULL_DIGITS = 15
FLOAT_NOISE = 1e-15  # relative: 0.30000000000000004 is 0.3
SAMPLE = 20_000
TINIEST, LARGEST = 5e-324, float(np.finfo(float).max)  # of the floats above zero
ALL_DECIMALS = 324  # as many as the tiniest has
_EXACT_POWERS = 22  # 1e22 is the last power of ten that a float holds exactly
_POWERS = np.array([float(f"1e{power}") for power in range(-ALL_DECIMALS, 310)])


@stored("Precision")
class Precision:
    """Numbers have at most this many decimals, and at most this many significant digits."""

    decimals: int
    digits: int

    @classmethod
    def of(cls, numbers: Floats) -> Self:
        """The precision that fits all numbers, or all but one in a thousand."""
        numbers = numbers[np.isfinite(numbers) & (numbers != 0)]
        numbers = numbers[:: len(numbers) // SAMPLE + 1]
        if not len(numbers):
            return cls(0, FULL_DIGITS)
        magnitude = np.searchsorted(_POWERS, np.abs(numbers), side="right") - 1 - ALL_DECIMALS
        digits = np.full(len(numbers), FULL_DIGITS)
        left = np.arange(len(numbers))
        for tried in range(1, FULL_DIGITS):
            these = numbers[left]
            error = np.abs(_round(these, ALL_DECIMALS + FULL_DIGITS, tried) - these)
            fits = error <= FLOAT_NOISE * np.abs(these)
            digits[left[fits]], left = tried, left[~fits]
            if not len(left):
                break
        needs = np.quantile([digits - 1 - magnitude, digits], 0.999, axis=1, method="higher")
        return cls(max(int(needs[0]), 0), int(needs[1]))

    @property
    def is_full(self) -> bool:
        """Whether these are floats that nobody rounded."""
        return self.digits >= FULL_DIGITS and self.decimals > 0

    def is_far(self, low: float, high: float) -> bool:
        """Whether numbers up to this size may be rounded past the exact powers of ten."""
        largest = max(-low, high)
        return self.decimals > _EXACT_POWERS or largest >= 10.0 ** (_EXACT_POWERS + self.digits)

    def step(self, numbers: Array) -> Array:
        """The distance from each number to the next that can be written and told apart from it."""
        size = fmin(abs(numbers), LARGEST)
        if self.is_full:
            return size * 1e-11 + TINIEST
        tables = _tables(self.decimals, self.digits)
        return fmax(look_up(tables.steps, tables.range_of(size)), size * 1e-14 + TINIEST)

    def round(self, numbers: Array) -> Array:
        return numbers if self.is_full else _round(numbers, self.decimals, self.digits)

    def is_finer(self, numbers: Floats) -> Bools:
        """The numbers that have more digits than can be written."""
        return np.abs(self.round(numbers) - numbers) > self.step(numbers) / 1000

    def round_as_money(self, numbers: Array) -> Array:
        """Halves go away from zero, as tills and spreadsheets round them."""
        return numbers if self.is_full else self.round(numbers * (1 + 4 * FLOAT_NOISE))

    @np.errstate(over="ignore")
    def round_up(self, numbers: Array) -> Array:
        """The least number that can be written at or above each. Infinities stay."""
        if self.is_full:
            return numbers
        # The step is the number's own: that of -10 is ten times that of the -9.7 it came from.
        rounded = self.round(numbers)
        above = self.round(rounded + self.step(numbers))
        return namespace(numbers).where(rounded < numbers, above, rounded)

    def round_down(self, numbers: Array) -> Array:
        return 0.0 - self.round_up(-numbers)


class _Tables(NamedTuple):
    """How a precision rounds the numbers in each range of sizes."""

    edges: Floats  # the powers of ten from which one place fewer is kept
    places: Ints
    steps: Floats
    up: Floats  # powers of ten are exact floats and their inverses are not, so a number
    down: Floats  # is multiplied by one and divided by another

    def range_of(self, sizes: Array) -> Array:
        return namespace(sizes).searchsorted(constant(self.edges, sizes), sizes, side="right")


@cache
def _tables(decimals: int, digits: int) -> _Tables:
    def power(exponents: Ints) -> Floats:
        return _POWERS.take(exponents + ALL_DECIMALS, mode="clip")

    decades = np.arange(digits - decimals, 309) if digits < FULL_DIGITS else np.arange(0)
    places = np.append(decimals, digits - 1 - decades)
    exact = places.clip(0, _EXACT_POWERS)
    return _Tables(power(decades), places, power(-places), power(exact), power(exact - places))


@np.errstate(over="ignore")
def _round(numbers: Array, decimals: int, digits: int) -> Array:
    xp, tables = namespace(numbers), _tables(decimals, digits)
    ranges = tables.range_of(abs(numbers))
    up, down = look_up(tables.up, ranges), look_up(tables.down, ranges)
    rounded = xp.round(numbers * up / down) * down / up + 0.0
    rounded = xp.where(abs(rounded) <= LARGEST, rounded, numbers)
    if xp is np and (ranges.max(initial=0) > decimals + _EXACT_POWERS or decimals > _EXACT_POWERS):
        places = tables.places[ranges]
        far = (np.abs(places) > _EXACT_POWERS) & np.isfinite(numbers) & (numbers != 0)
        rounded[far] = [*map(_round_exactly, numbers[far].tolist(), places[far].tolist())]
    return rounded


def _round_exactly(number: float, places: float) -> float:
    with suppress(OverflowError):  # the largest floats have no rounder one above them
        return round(number, int(places)) + 0.0
    return number
