"""Whether a column's cells are no longer of the kind that was declared for it.

Inference is not simply run again. It falls either way on a borderline column, and a declared kind
may overrule it on purpose. Only cells that plainly contradict the kind count.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from synthtab import identifiers
from synthtab.core.errors import SynthtabError
from synthtab.identifiers.detection.detect import DETECTORS
from synthtab.identifiers.detection.evidence import ColumnEvidence, Guess
from synthtab.schema.documents.columns import KIND
from synthtab.schema.documents.real import RealColumn
from synthtab.schema.inference.infer import decide_column
from synthtab.schema.kinds.format import Decision, Format, Hints
from synthtab.schema.overrides import OWN_KEYS
from synthtab.schema.storage import Storage
from synthtab.schema.texts import matches
from synthtab.schema.values import Values

_ROWS_READ = 5000
_MANY = 20  # different values
_VARIED, _SELDOM_REPEATED = 0.2, 0.5  # different values for each filled cell
_LETTER, _DIGIT = r"\pL", r"\d"
# What a cell of each kind holds somewhere. A key, a user name and text may hold anything.
_MARKS = {
    "email": "@",
    "url": r"\pL[.:]|/",
    "ip": r"\w[.:].*[.:]|::",
    **dict.fromkeys(("phone", "card", "iban", "national_id"), _DIGIT),
    **dict.fromkeys(("name", "first_name", "middle_name", "last_name", "address"), _LETTER),
}
_CERTAIN = "email", "url", "ip", "iban", "card", "national_id", "phone"  # by their form
_LIKELY = "address", "name", "first_name", "last_name", "text"  # by their words
_SETTLED = {"public", "categories", "examples"}


def change_in(name: str, cells: pd.Series, settings: dict[str, Any]) -> str | None:
    """What the cells hold in place of their kind, as the end of a sentence that shows no cell."""
    kind = settings.get("kind")
    if kind is None or settings.get("drop") or settings.keys() & OWN_KEYS:
        return None
    values, storage = Values.of(cells), Storage.of(cells)
    if not values.filled.any():
        return None
    some = values.sample(_ROWS_READ) if len(values) > _ROWS_READ else values
    found = decide_column(some, storage, Hints(name))
    column = _evidence(name, values.sample(_ROWS_READ), found)
    personal = _personal_kind(column)
    other = f"its cells are now of kind {personal or found.format.kind!r}"
    if kind == KIND:
        return other if 2 * RealColumn(cells, values).unread >= values.filled.sum() else None
    if kind in identifiers.KINDS:
        marked = matches(some.texts, rf"(?s).*(?:{_MARKS.get(kind, '')}).*")
        return other if some.filled[marked].sum() < 0.1 * some.filled.sum() else None
    try:
        declared = decide_column(some, storage, Hints(name, chosen=settings))
    except SynthtabError:
        return "its cells are now written in another way" if found.format.kind == kind else other
    measure, usual = declared.format.measure, found.format.measure
    if measure not in (usual, "category") and 2 * declared.unread(some) >= some.filled.sum():
        return other
    if settings.get("identifier") is False or settings.keys() & _SETTLED:
        return None
    is_code = (kind, usual) == ("code", "number")
    is_measured = measure == "category" != usual and not is_code
    is_measured &= column.distinct > _MANY and column.uniqueness > _SELDOM_REPEATED
    if personal or is_measured:
        return f"{other} (if that is as meant, set identifier = false for it)"
    return None


def _evidence(name: str, values: Values, found: Decision[Format]) -> ColumnEvidence:
    rows = np.arange(len(values.codes))
    return ColumnEvidence(name, values.stripped(), found.format.measure, 5, rows)


def _personal_kind(column: ColumnEvidence) -> str | None:
    """The cells must show it with no header too: the user saw that when declaring the kind."""
    bare = replace(column, name="")
    is_varied = column.distinct > _MANY and column.uniqueness > _VARIED
    for kind in (*_CERTAIN, *_LIKELY * is_varied) if column.filled else ():
        reasons = (DETECTORS[kind](each) for each in (column, bare))
        if all(reason and not isinstance(reason, Guess) for reason in reasons):
            return kind
    return None
