"""A written number taken apart: its signs and unit, its marks and its digits."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow.compute as pc

from synthtab.cells import Floats, Ints
from synthtab.schema.texts import Texts, extract, join, lengths, tally, to_floats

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
        parts = extract(
            texts,
            rf"(?P<before>[^\d#]{{0,8}}?)"
            rf"(?P<whole>[1-9]\d{{0,2}}(?:{group}\d\d\d?)*{group}\d\d\d|\d*)"
            rf"(?:[{decimal}](?P<fraction>\d*))?"
            r"(?:(?P<letter>[eE])(?P<exponent>[-+]?\d{1,3}))?(?P<after>[^\d#]{0,14})",
        )
        has_digits = lengths(parts["whole"]) + lengths(parts["fraction"]) > 0
        template = join(parts.pop("before"), "#", parts.pop("after"))
        return cls(pc.if_else(has_digits, template, None), **parts)

    @cached_property
    def sizes(self) -> Floats:
        whole = pc.replace_substring_regex(self.whole, r"\D", "")
        return to_floats(join("0", whole, ".", self.fraction, "0", self.letter, self.exponent))

    def templates(self, counts: Ints) -> list[str]:
        """The templates that a number can have, commonest first."""
        distinct = tally(self.template, counts > 0)
        return [
            template
            for template in tally(self.template, counts)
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
    written, needed = lengths(fraction)[seen], lengths(pc.utf8_rtrim(fraction, "0"))[seen]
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
