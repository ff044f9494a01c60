"""What in a table points to a person."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from synthtab import identifiers
from synthtab.database.finding.evidence import Column, Table
from synthtab.identifiers.detection.details import UNMISTAKABLE, holds_details
from synthtab.identifiers.detection.detect import DETECTORS
from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.quasi import find_quasi
from synthtab.identifiers.detection.secrets import is_secret

Sign = Literal["person", "private", "place"]
"""Of a column: it describes a person, is someone's own, or says where someone or something is."""

_SIGNS: dict[str, Sign] = {
    **dict.fromkeys((*identifiers.NAMELIKE_KINDS, "national_id", "birth date"), "person"),
    **dict.fromkeys(("email", "ip", "iban", "card"), "private"),
    **dict.fromkeys(("phone", "address", "coordinate"), "place"),
}
_TRAITS = r"gender|sex|age$|birth\w*|dob|ethnicity|marital|geschlecht|sexe|sexo"
_NAMES = r"(contact|display|nick|user|screen) ?name|contact( person)?$|password"
_CREDITS = r"composer|artist|director|writer|author|performer|cast"
_WORKS = r"(track|song|album|film|movie|book)$"
_SAMPLED = 300


def signs_of(table: Table, declared: Mapping[str, Mapping[str, Any]]) -> dict[str, Sign]:
    """The columns that point to a person, or may. `declared` has the user's settings for each."""
    signs = {}
    for header, column in table.columns.items():
        settings = declared.get(header, {})
        if (kind := settings.get("kind")) and kind in _SIGNS:
            signs[header] = _SIGNS[kind]
            continue
        if settings.get("identifier") is not False and (sign := next(_signs(table, column), None)):
            signs[header] = sign
    return signs


def holds_people(table: Table, signs: Mapping[str, Sign]) -> bool:
    """Whether each row is a person. An order with a name on it is not."""
    ids = [c for c in table.columns.values() if c.name.is_id and not c.is_unique]
    if table.name.topic in ("person", "staff"):
        is_bridge = any(column.name.stem == table.name.words[-1:] for column in ids)
        return not (is_bridge or table.name.has("(account|acct|household|loyalty)$"))
    is_someones = table.name.topic == "record" or any(c.name.topic == "person" for c in ids)
    return "person" in signs.values() and not is_someones


def unlinked_person(table: Table, foreign: Collection[str]) -> str | None:
    """A column that numbers people who have no table, as `user_id` does in a table of ratings."""
    for header, column in table.columns.items():
        is_key = column.name.is_key or column.name.has("by$") or len(column.name.words) == 1
        is_person = column.name.topic in ("person", "staff") and not _is_credit(table, column)
        if is_key and is_person and column.filled and header not in foreign:
            return header
    return None


def _signs(table: Table, column: Column) -> Iterator[Sign]:
    if _is_credit(table, column):
        return
    is_thing = table.name.topic == "thing"  # clothes have a gender, and games an age
    if column.name.has(_NAMES) or (column.name.has(_TRAITS) and not is_thing):
        yield "person"
    if not column.filled:
        return
    # A bare `name` in a table of things is a thing's name, though it be Austin or Ferrari.
    is_bare = (
        is_thing
        and column.name.topic in (None, "thing")
        and column.name.stem[-1:] in (("name",), ("title",), table.name.words[-1:])
    )
    evidence = _evidence(
        column,
        "product name" if is_bare and not column.name.has("first|last|full") else column.header,
    )
    kinds = [kind for kind in _SIGNS if kind in DETECTORS and DETECTORS[kind](evidence)]
    yield from (_SIGNS[kind] for kind in (*kinds, *find_quasi([evidence]).values()))
    if is_secret(evidence):
        yield "private"
    if evidence.measure == "category" and not column.name.is_key:
        labels = evidence.sample[:_SAMPLED]
        if any(holds_details(label, UNMISTAKABLE[:1]) for label in labels):
            yield "private"


def _is_credit(table: Table, column: Column) -> bool:
    """Those who made a published work are named in any catalogue."""
    return table.name.has(_WORKS) and column.name.has(_CREDITS) and not column.name.is_key


def _evidence(column: Column, header: str) -> ColumnEvidence:
    rows = column.codes[:: len(column.codes) // 5000 + 1]
    known = np.append(~column.missing, False)[rows]
    texts = pd.Series(column.texts.take(rows[known]).to_pylist(), dtype=str)
    is_number = column.share(r"[-+]?[\d.,]+") > 0.9
    measure: Any = "time" if column.is_time else "number" if is_number else "category"
    return ColumnEvidence(header, texts, measure, 1, np.arange(len(texts)))
