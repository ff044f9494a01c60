"""A written number taken apart: its signs and unit, its marks, its digits and its exponent."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Bools, Floats, Ints
from synthtab.core.records import stored
from synthtab.schema import texts as tx
from synthtab.schema.texts import Texts, choose, commonest, digits, matches

SPACES = " \u00a0\u202f\u2009"
INFINITY = r"[-+]?(?i:inf|infinity|∞)"

_CURRENCY = (
    r"[A-Z]{0,3}[$¢£¥֏৳฿\u20a0-\u20c0]|kr\.?|zł|Kč|Ft|Rs\.?|Rp|円|元|USD|EUR|GBP|JPY|CNY|CHF|CAD"
    r"|AUD|NZD|SEK|NOK|DKK|PLN|CZK|INR|BRL|MXN|ZAR|SGD|HKD"
)
_UNIT = r"[%‰]|°[CF]?|[mk]?g|[mck]?m|ml|lbs?|ms|[kKMGT]B"
_KNOWN = re.compile(rf"({_CURRENCY})?#({_CURRENCY}|{_UNIT})?")
_WORDED = re.compile(r"-?#\s[^\W\d][\w/²³]{0,11}")
_SIGNED = re.compile(r"[^-−+()]*(\+?|[-−]|\([^-−+()]*#[^-−+()]*\))[^-−+()]*")
_FEWEST_WORDED = 10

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


@dataclass(frozen=True, eq=False)
class Numerals:
    """Each part is null where the text is no number."""

    template: Texts  # what surrounds the digits, which are a #: -$#, (#), # %
    whole: Texts
    fraction: Texts
    letter: Texts
    exponent: Texts

    @classmethod
    def split(cls, texts: Texts, decimal: str) -> Self:
        group = f"[{',' if decimal == '.' else '.'}'’{SPACES}]"
        parts = tx.extract(
            texts,
            rf"(?P<before>[^\d#]{{0,8}}?)"
            rf"(?P<whole>[1-9]\d{{0,2}}(?:{group}\d\d\d?)*{group}\d\d\d|\d*)"
            rf"(?:[{decimal}](?P<fraction>\d*))?"
            r"(?:(?P<letter>[eE])(?P<exponent>[-+]?\d{1,3}))?(?P<after>[^\d#]{0,14})",
        )
        has_digits = tx.lengths(parts["whole"]) + tx.lengths(parts["fraction"]) > 0
        template = tx.join(parts.pop("before"), "#", parts.pop("after"))
        return cls(pc.if_else(has_digits, template, None), **parts)

    @cached_property
    def sizes(self) -> Floats:
        whole = pc.replace_substring_regex(self.whole, r"\D", "")
        numerals = tx.join("0", whole, ".", self.fraction, "0", self.letter, self.exponent)
        return tx.to_floats(numerals)

    def templates(self, counts: Ints) -> list[str]:
        """The templates that a number can have, commonest first."""
        distinct = tx.tally(self.template, counts > 0)
        return [
            template
            for template in tx.tally(self.template, counts)
            if (_KNOWN.fullmatch(unit_of(template)) and _SIGNED.fullmatch(template))
            or (_WORDED.fullmatch(template) and distinct[template] >= _FEWEST_WORDED)
        ]


def unit_of(template: str) -> str:
    return re.sub(r"[-−+()\s]", "", template)


def is_negative(template: str) -> bool:
    return any(sign in template for sign in "-−(")


def decimal_widths(fraction: Texts, counts: Ints) -> tuple[int, ...]:
    """The widths in use: (2,) for 7.50, (1, 2) for 7.0 and 2.15, (0, 2) for 7 and 7.50."""
    seen = counts > 0
    if not seen.any():
        return (0,)
    written, needed = tx.lengths(fraction)[seen], tx.lengths(pc.utf8_rtrim(fraction, "0"))[seen]
    widths: set[int] = set()
    for need in range(needed.max() + 1):
        if (needed == need).any():
            votes = np.bincount(written[needed == need], counts[seen][needed == need])
            widths.add(int(votes.argmax()))
        elif widths and need > max(widths):
            widths.add(need)
    if len(widths) > 1 and np.array_equal(written, needed):  # nothing is padded, so 0.5 is not
        widths.update(range(1, min(widths)))
    return tuple(sorted(widths))


@stored("Exponent")
class Exponent:
    habit: str = "python"
    letter: str = "e"
    plus: str = "+"
    width: int = 2
    decimals: tuple[int, ...] = (0,)  # the widths to which the mantissa is padded

    @classmethod
    def learn(cls, parts: Numerals, counts: Ints) -> Self | None:
        has_one = tx.lengths(parts.letter) > 0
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
            width=int(tx.lengths(pc.utf8_ltrim(parts.exponent, "+-"))[written > 0].min()),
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
        return tx.join(self.letter, sign, digits(np.abs(powers), self.width))


def _is_shorter(sizes: Floats) -> Bools:
    """Whether 1e+05 takes fewer characters than 100000."""
    shortest = pc.replace_substring_regex(pa.array(sizes).cast(pa.string()), r"e.*|\.", "")
    significant = tx.lengths(pc.utf8_trim(shortest, "0"))
    power = np.floor(np.log10(np.where(sizes > 0, sizes, 1)))
    return np.maximum(power + 1, significant + 1 - power) > significant + (significant > 1) + 4
