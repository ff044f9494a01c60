"""JSON text to Python values and back, with its numerals and its spacing as they were."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

from synthtab.core.records import stored

NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_ESCAPED = re.compile(r"\\u(?!00[0-7])")
_READ = 2000  # characters of a cell that show its spacing


class Numeral(str):
    """A number as it was written, so that 7.50 keeps its zero."""


ABSENT: Any = ...
"""The value of a key that an object lacks, and of a blank cell."""

SCALARS = "string", "number", "boolean"
EMPTY: dict[str, Any] = {
    "absent": ABSENT,
    "null": None,
    "empty": "",
    "string": "",
    "number": Numeral(0),
    "boolean": False,
    "object": {},
    "list": [],
}
"""The forms that a value can take, each with the value that says nothing more."""

_FORMS = {type(value): form for form, value in EMPTY.items()}
_decode = json.JSONDecoder(
    parse_int=Numeral, parse_float=Numeral, parse_constant=lambda word: None
).decode


def form_of(value: Any) -> str:
    form = _FORMS[type(value)]
    return "empty" if form == "string" and not value.strip() else form


def read_json(text: str) -> Any:
    """`ABSENT` for what is not JSON. NaN and the infinities are read as null."""
    try:
        return _decode(text)
    except (ValueError, RecursionError):
        return ABSENT


@stored("JsonSpacing")
class Spacing:
    comma: str = ", "
    colon: str = ": "
    line_end: str = ""  # if there is one, each member has a line of its own
    indent: str = ""
    is_ascii: bool = False  # if so, other letters are escaped

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        """What most of the cells do."""
        cells = [text[:_READ] for text in texts]
        bare = [_STRING.sub("0", text).partition('"')[0] for text in cells]

        def usual(pattern: str, default: str) -> str:
            found = Counter(match[1] for text in bare if (match := re.search(pattern, text)))
            return max(found, key=found.__getitem__, default=default)

        start = usual(r"^[\[{](\r?\n[ \t]{0,8}|)[^\]}\s]", "")
        escaped = sum(bool(_ESCAPED.search(text)) for text in cells)
        return cls(
            usual("( ?, ?)", cls.comma),
            usual("( ?: ?)", cls.colon),
            start.rstrip(" \t"),
            start.lstrip("\r\n"),
            escaped > sum(not text.isascii() for text in cells),
        )

    def write(self, value: Any, depth: int = 0) -> str:
        if isinstance(value, dict):
            keyed = (
                self.write(k) + self.colon + self.write(v, depth + 1) for k, v in value.items()
            )
            return f"{{{self._joined(list(keyed), depth)}}}"
        if isinstance(value, list):
            return f"[{self._joined([self.write(item, depth + 1) for item in value], depth)}]"
        return str(value) if type(value) is Numeral else _ENCODERS[self.is_ascii](value)

    def _joined(self, members: list[str], depth: int) -> str:
        if not (members and self.line_end):
            return self.comma.join(members)
        outer = self.line_end + self.indent * depth
        inner = outer + self.indent
        return inner + (self.comma + inner).join(members) + outer


_ENCODERS = [json.JSONEncoder(ensure_ascii=is_ascii).encode for is_ascii in (False, True)]
