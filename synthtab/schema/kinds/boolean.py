"""Yes or no, in the table's own words."""

from typing import Self

import pyarrow.compute as pc

from synthtab.core.records import stored
from synthtab.schema.kinds.format import Decision, Format, Hints
from synthtab.schema.texts import Texts, among, choose
from synthtab.schema.values import Values

_PAIRS = "true/false yes/no t/f y/n on/off ja/nein ja/nee oui/non sí/no si/no sim/não wahr/falsch"


@stored("Boolean")
class Boolean(Format):
    true: str = "True"
    false: str = "False"

    kinds = ("boolean",)

    @classmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self] | None:
        seen = values.filled > 0
        if not 0 < seen.sum() <= 2:
            return None
        words = {word.lower(): word for word in pc.filter(values.texts, seen).to_pylist()}
        for pair in [*_PAIRS.split(), *(["1/0"] if hints.kind else [])]:
            true, false = pair.split("/")
            # One short word alone, such as F or No, is as likely a category.
            if len(words) == seen.sum() and set(words) <= {true, false}:
                if len(words) == 2:
                    return Decision(cls(words[true], words[false]), "its two words mean yes and no")
                if true == "true" or hints.kind:
                    (word,) = words.values()
                    case = str.upper if word.isupper() else str.lower
                    case = str.title if word.istitle() else case
                    return Decision(cls(case(true), case(false)), "its one word means yes or no")
        return None

    def describe(self) -> str:
        return f"{self.true} or {self.false}"

    @property
    def natural_dtype(self) -> str:
        return "boolean" if self.true.lower() == "true" else "string"

    def label(self, values: Values) -> Texts:
        lower, labels = pc.utf8_lower(values.texts), values.raw
        for word, others in ((self.true, ("true", "1")), (self.false, ("false", "0"))):
            respelled = among(lower, (word.lower(), *others)) & ~among(values.texts, [word])
            labels = choose(respelled, word, labels)
        return labels
