"""Scientific notation: how an exponent is written, and which numbers get one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.cells import Bools, Floats, Ints
from synthtab.schema.kinds.numerals import Numerals, decimal_widths
from synthtab.schema.texts import Texts, choose, commonest, digits, join, lengths, matches

# The sizes that each kind of program writes in full. R takes whichever spelling is shorter.
_IN_FULL = {
    "always": (0, 0),
    "python": (1e-4, 1e16),
    "excel": (1e-4, 1e11),
    "java": (1e-3, 1e7),
    "c": (1e-4, 1e6),
    "javascript": (1e-6, 1e21),
}
_HABITS = (*_IN_FULL, "r")


@dataclass(frozen=True)
class Exponent:
    habit: str = "python"
    letter: str = "e"
    plus: str = "+"
    width: int = 2
    decimals: tuple[int, ...] = (0,)  # the widths to which the mantissa is padded

    @classmethod
    def learn(cls, parts: Numerals, counts: Ints) -> Self | None:
        has_one = lengths(parts.letter) > 0
        written = counts * has_one
        if not written.any():
            return None
        upward = written * ~matches(parts.exponent, "-.*")
        bare = upward.any() and not upward[matches(parts.exponent, r"\+.*")].any()
        sizes = np.nan_to_num(parts.sizes)

        def agreement(habit: str) -> int:
            return int(counts[(cls(habit).suits(sizes) == has_one) & (sizes > 0)].sum())

        padded = written[matches(parts.fraction, ".*0")].any()
        return cls(
            habit=max(_HABITS, key=agreement),
            letter=commonest(parts.letter, written),
            plus="" if bare else "+",
            width=int(lengths(pc.utf8_ltrim(parts.exponent, "+-"))[written > 0].min()),
            decimals=decimal_widths(parts.fraction, written) if padded else (0,),
        )

    @property
    def always(self) -> bool:
        return self.habit == "always"

    def suits(self, sizes: Floats) -> Bools:
        """Which numbers are written with an exponent."""
        if self.habit not in _IN_FULL:
            return _is_shorter(sizes)
        least, limit = _IN_FULL[self.habit]
        return ((sizes > 0) & (sizes < least)) | (sizes >= limit)

    def spell(self, powers: Floats) -> Texts:
        sign = choose(powers < 0, "-", self.plus)
        return join(self.letter, sign, digits(np.abs(powers), self.width))


def _is_shorter(sizes: Floats) -> Bools:
    """Whether 1e+05 takes fewer characters than 100000."""
    shortest = pc.replace_substring_regex(pa.array(sizes).cast(pa.string()), r"e.*|\.", "")
    significant = lengths(pc.utf8_trim(shortest, "0"))
    power = np.floor(np.log10(np.where(sizes > 0, sizes, 1)))
    return np.maximum(power + 1, significant + 1 - power) > significant + (significant > 1) + 4
