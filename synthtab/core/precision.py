"""How finely a column's numbers are written."""

from contextlib import suppress
from typing import Self

import numpy as np

from synthtab.core.cells import Bools, Floats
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
        magnitude = _magnitude(numbers)
        digits = np.full(len(numbers), FULL_DIGITS)
        for tried in range(FULL_DIGITS - 1, 0, -1):
            error = np.abs(_round(numbers, tried - 1 - magnitude) - numbers)
            digits[error <= FLOAT_NOISE * np.abs(numbers)] = tried
        needs = np.quantile([digits - 1 - magnitude, digits], 0.999, axis=1, method="higher")
        return cls(max(int(needs[0]), 0), int(needs[1]))

    @property
    def is_full(self) -> bool:
        """Whether these are floats that nobody rounded."""
        return self.digits >= FULL_DIGITS and self.decimals > 0

    def step(self, numbers: Floats) -> Floats:
        """The distance from each number to the next that can be written and told apart from it."""
        size = np.fmin(np.abs(numbers), LARGEST)
        if self.is_full:
            return size * 1e-11 + TINIEST
        return np.maximum(10.0 ** -self._places(numbers), size * 1e-14 + TINIEST)

    def round(self, numbers: Floats) -> Floats:
        return numbers if self.is_full else _round(numbers, self._places(numbers))

    def is_finer(self, numbers: Floats) -> Bools:
        """The numbers that have more digits than can be written."""
        return np.abs(self.round(numbers) - numbers) > self.step(numbers) / 1000

    def round_as_money(self, numbers: Floats) -> Floats:
        """Halves go away from zero, as tills and spreadsheets round them."""
        return numbers if self.is_full else self.round(numbers * (1 + 4 * FLOAT_NOISE))

    def round_up(self, numbers: Floats) -> Floats:
        """The least number that can be written at or above each. Infinities stay."""
        rounded = self.round(numbers)
        # The step is the number's own: that of -10 is ten times that of the -9.7 it came from.
        with np.errstate(over="ignore"):
            return np.where(rounded < numbers, self.round(rounded + self.step(numbers)), rounded)

    def round_down(self, numbers: Floats) -> Floats:
        return 0.0 - self.round_up(-numbers)

    def _places(self, numbers: Floats) -> Floats:
        if self.digits >= FULL_DIGITS:
            return np.full(numbers.shape, float(self.decimals))
        return np.minimum(self.decimals, self.digits - 1 - _magnitude(numbers))


def _magnitude(numbers: Floats) -> Floats:
    sizes = np.fmin(np.fmax(np.abs(numbers), TINIEST), LARGEST)
    nearest = np.rint(np.log10(sizes))  # a logarithm cannot tell 999.9999999999999 from 1000
    return nearest - (sizes < _power(nearest))


def _power(exponents: Floats) -> Floats:
    return _POWERS.take(exponents.astype(np.intp) + ALL_DECIMALS, mode="clip")


def _round(numbers: Floats, places: Floats) -> Floats:
    # Powers of ten are exact floats and their inverses are not, so multiply and divide by them.
    power = _power(np.minimum(np.abs(places), _EXACT_POWERS))
    up, down = np.where(places > 0, power, 1), np.where(places > 0, 1, power)
    with np.errstate(over="ignore"):
        rounded = np.rint(numbers * up / down) * down / up + 0.0
    rounded = np.where(np.isinf(rounded), numbers, rounded)
    far = (np.abs(places) > _EXACT_POWERS) & np.isfinite(numbers) & (numbers != 0)
    rounded[far] = [*map(_round_exactly, numbers[far].tolist(), places[far].tolist())]
    return rounded


def _round_exactly(number: float, places: float) -> float:
    with suppress(OverflowError):  # the largest floats have no rounder one above them
        return round(number, int(places)) + 0.0
    return number
