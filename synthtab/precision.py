"""How finely a column's numbers are written."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from synthtab.cells import Bools, Floats

FULL_DIGITS = 15
FLOAT_NOISE = 1e-15  # relative: 0.30000000000000004 is 0.3
SAMPLE = 20_000
_POWERS = 10.0 ** np.arange(309)


@dataclass(frozen=True)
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
        size = np.fmin(np.abs(numbers), 1e300)
        if self.is_full:
            return size * 1e-11 + 1e-300
        return np.maximum(10.0 ** -self._places(numbers), size * 1e-14)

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
        return np.where(rounded < numbers, self.round(rounded + self.step(rounded)), rounded)

    def round_down(self, numbers: Floats) -> Floats:
        return 0.0 - self.round_up(-numbers)

    def _places(self, numbers: Floats) -> Floats:
        if self.digits >= FULL_DIGITS:
            return np.full(numbers.shape, float(self.decimals))
        return np.minimum(self.decimals, self.digits - 1 - _magnitude(numbers))


def _magnitude(numbers: Floats) -> Floats:
    return np.floor(np.log10(np.fmin(np.fmax(np.abs(numbers), 1e-290), 1e300)))


def _round(numbers: Floats, places: Floats) -> Floats:
    # Powers of ten are exact floats and their inverses are not, so multiply and divide by them.
    power = _POWERS.take(np.abs(places).astype(np.intp), mode="clip")
    up, down = np.where(places > 0, power, 1), np.where(places > 0, 1, power)
    with np.errstate(over="ignore"):
        rounded = np.rint(numbers * up / down) * down / up + 0.0
    return np.where(np.isinf(rounded), numbers, rounded)
