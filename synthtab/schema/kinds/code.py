"""Labels written in digits, whose size means nothing: 00501, V27."""

import re
from typing import Self

import numpy as np
import pyarrow.compute as pc

from synthtab.core.records import stored
from synthtab.schema.kinds.format import Decision, Format, Hints
from synthtab.schema.texts import Texts, choose, lengths, matches
from synthtab.schema.values import Values

_POSTCODE = re.compile(r"\b(zip|zip ?code|post(al)? ?code|postal|plz|cep|pin ?code|fips) ?\d?$")
_NUMERAL = r"\d+(\.\d+)?"
_LETTERED = r"[A-Za-z][A-Za-z./ -]*\d[\w./ -]*|\d+-?[A-Z]+\d*"
_FEWEST_LETTERED = 3
RECURRING = 5  # rows. Rarer codes would be hidden, so they are better learned as numbers


@stored("Code")
class Code(Format):
    width: int = 0  # of the codes with leading zeros, which a typed copy of the table has lost

    kinds = ("code",)

    @classmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self] | None:
        filled, total = values.filled, values.filled.sum()
        numeral = matches(values.texts, _NUMERAL) & (filled > 0)
        if not numeral.any() and not hints.kind:
            return None
        sizes = lengths(values.texts)
        zeros = matches(values.texts, r"0\d+") & (filled > 0)
        lettered = matches(values.texts, _LETTERED) & ~matches(values.texts, r"\d+E\d+")
        lettered &= filled > 0
        padded = zeros.any() and (sizes[numeral] >= sizes[zeros].max()).all()
        fmt = cls(int(sizes[zeros].max()) if padded else 0)
        if hints.kind or names_postcodes(hints.name):
            return Decision(fmt, "its name says that it is a postcode")
        if filled[numeral | lettered].sum() < total / 2:
            return None
        if hints.chosen.get("text") and filled[filled >= RECURRING].sum() >= 0.9 * total:
            return Decision(fmt, "it is declared as text, and its values recur")
        if (padded and np.ptp(sizes[numeral]) == 0) or filled[zeros].sum() >= 0.01 * total:
            return Decision(fmt, "its digits have leading zeros")
        if lettered.sum() >= _FEWEST_LETTERED and filled[lettered].sum() >= 0.005 * total:
            return Decision(fmt, "it mixes digits and letters")
        return None

    def describe(self) -> str:
        return f"{self.width} digits, with leading zeros" if self.width else "as written"

    def label(self, values: Values) -> Texts:
        stripped_of_zeros = matches(values.raw, r"\d+") & values.typed
        return choose(stripped_of_zeros, pc.utf8_lpad(values.raw, self.width, "0"), values.raw)


def names_postcodes(header: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", header).lower().strip()
    return bool(_POSTCODE.search(words))
