"""The kinds of column. A new one is a `Format` in a file here, and its place in `AnyFormat`."""

from dataclasses import replace
from typing import get_args

from synthtab.schema.kinds.boolean import Boolean
from synthtab.schema.kinds.category import Category
from synthtab.schema.kinds.code import Code
from synthtab.schema.kinds.format import Decision, Format, Hints
from synthtab.schema.kinds.hhmm import Hhmm
from synthtab.schema.kinds.number import Number
from synthtab.schema.kinds.numbering import Numbering
from synthtab.schema.kinds.patterned import Patterned
from synthtab.schema.kinds.seconds import Duration, TimeOfDay
from synthtab.schema.kinds.time import Time
from synthtab.schema.values import Values

# In the order in which they are tried.
AnyFormat = (
    Boolean | Patterned | Time | TimeOfDay | Duration | Hhmm | Numbering | Code | Number | Category
)

_FORMATS: tuple[type[Format], ...] = get_args(AnyFormat)
KINDS = tuple(dict.fromkeys(kind for fmt in _FORMATS for kind in fmt.kinds))
_SAMPLE = 20_000


def decide(values: Values, hints: Hints) -> Decision[Format] | None:
    """The first format that takes the column. None only if it cannot be the declared kind."""
    formats = [fmt for fmt in _FORMATS if hints.kind in (None, *fmt.kinds)]
    # A sample rules out the wrong formats and settings cheaply.
    if len(values) > 2 * _SAMPLE and (rough := _first(formats, values.sample(_SAMPLE), hints)):
        formats = formats[formats.index(type(rough.format)) :]
        hints = replace(hints, chosen=rough.proven | hints.chosen)
    return _first(formats, values, hints)


def _first(formats: list[type[Format]], values: Values, hints: Hints) -> Decision[Format] | None:
    return next(filter(None, (fmt.attempt(values, hints) for fmt in formats)), None)
