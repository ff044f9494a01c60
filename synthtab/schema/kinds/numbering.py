"""Whole numbers that stand for the entries of a list, such as the cities 1 to 28."""

from typing import Self

import numpy as np
import pyarrow.compute as pc

from synthtab.core.records import stored
from synthtab.identifiers.detection.headers import header_words, topic_of
from synthtab.schema import texts as tx
from synthtab.schema.kinds.code import RECURRING, names_postcodes
from synthtab.schema.kinds.format import Decision, Format, Hints, float_ending
from synthtab.schema.texts import Texts
from synthtab.schema.values import Values

_WHOLE = r"(0|-?[1-9]\d{0,14})(\.0)?"
_MOSTLY = 0.6  # of the rows, whose codes must recur
_MOST = 500  # different codes. In a longer list, too many would be rare
_CODES = {"code", "cd", "cod", "codigo", "codice", "kod", "код"}
_SORTS = {"type", "typ", "tipo", "category", "subcategory", "status", "reason"}
_NUMBERS = {"id", "no", "nr", "nbr"}
_COUNTING = {"n", "num", "number", "of", "per", "by", "in", "to", "same", "lines", "days"}
# A bare header is enough only where the word cannot be a measure, as `area` and `stock` can.
_ENTRIES = """city town state province county country region district borough zone store shop branch
    site warehouse station department dept ward occupation industry browser ethnicity"""


@stored("Numbering")
class Numbering(Format):
    """Each is a label, so none comes out that the list does not have."""

    ending: str = ""

    kinds = ("code",)

    @classmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self] | None:
        filled = values.filled
        if not (hints.kind or _names_a_list(hints.name)) or hints.chosen.keys() & {"min", "max"}:
            return None
        if names_postcodes(hints.name) or hints.chosen.get("text"):
            return None
        if not filled.any() or not tx.matches(values.texts, _WHOLE)[filled > 0].all():
            return None
        if filled[filled >= RECURRING].sum() < _MOSTLY * filled.sum():
            return None
        if np.count_nonzero(filled) > _MOST and not hints.kind:
            return None
        return Decision(cls(float_ending(values)), "its name says that its numbers are codes")

    @property
    def natural_dtype(self) -> str:
        return "float64" if self.ending else "Int64"

    def describe(self) -> str:
        return f"like 12{self.ending}"

    def label(self, values: Values) -> Texts:
        bare = pc.replace_substring_regex(values.texts, r"\.0$", "")
        return tx.choose(tx.matches(values.texts, _WHOLE), tx.join(bare, self.ending), values.raw)


def _names_a_list(header: str) -> bool:
    words = header_words(header).split()
    topic = topic_of(" ".join(words))
    if not words or topic == "quantity" or not _COUNTING.isdisjoint(words):
        return False
    if not _CODES.isdisjoint(words) or words[-1] in _SORTS:
        return True
    if len(words) > 1 and words[-1] in _NUMBERS:
        return topic == "thing" or words[-2] in _ENTRIES.split()
    return len(words) == 1 and words[0] in _ENTRIES.split()
