"""What in a table points to a person."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from synthtab import identifiers
from synthtab.core.cells import Measure
from synthtab.database.finding.evidence import Column, Table, pairs_alike
from synthtab.database.finding.naming import Name
from synthtab.identifiers.detection.details import UNMISTAKABLE, holds_details
from synthtab.identifiers.detection.detect import DETECTORS
from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.quasi import find_quasi
from synthtab.identifiers.detection.secrets import holds_credential, is_secret, names_secret
from synthtab.schema.documents.real import scalars_in

Sign = Literal["person", "trait", "private", "place"]
"""Of a column: it names the row's person, describes one, is someone's own, or gives a place."""

_SIGNS: dict[str, Sign] = {
    **dict.fromkeys((*identifiers.NAMELIKE_KINDS, "national_id", "birth date"), "person"),
    **dict.fromkeys(("email", "ip", "iban", "card"), "private"),
    **dict.fromkeys(("phone", "address", "coordinate"), "place"),
}
_TRAITS = r"gender|sex|age$|birth\w*|dob|ethnicity|marital|geschlecht|sexe|sexo"
_NAMES = r"(contact|nick|user|screen) ?name|contact( person)?$|password"
_FILES = r"(detail|info|information|demographic)$"
_NAME_PARTS = r"first|given|last|family|full"
_CREDITS = r"composer|artist|director|writer|author|performer|cast"
_WORKS = r"(track|song|album|film|movie|book)$"
_ROWS_READ = 5000
_LABELS_READ = 300


def signs_of(table: Table, declared: Mapping[str, Mapping[str, Any]]) -> dict[str, Sign]:
    """The columns that point to a person, or may. `declared` has the user's settings for each."""
    signs: dict[str, Sign] = {}
    for header, column in table.columns.items():
        settings = declared.get(header, {})
        if settings.get("drop") or settings.get("identifier") is False:
            continue
        if sign := _SIGNS.get(settings.get("kind", "")) or next(_signs(table, column), None):
            # A nurse's name, or one that recurs in row after row, is not the row's own.
            recurs = column.distinct < 0.02 * column.filled
            is_another = sign == "person" and (column.name.topic == "staff" or recurs)
            signs[header] = "private" if is_another else sign
    return signs


def holds_people(table: Table, signs: Mapping[str, Sign]) -> bool:
    """Whether each row is a person. An order with a name on it is not, nor is `film_actor`."""
    keys = [
        column
        for column in table.columns.values()
        if column.name.is_key and not column.name.is_idle
    ]
    own = [column for column in keys if column.tells_rows_apart or _is_scoped(column, table)]
    others = [column.name for column in keys if not (column.is_unique or column in own)]
    if table.first in keys and not own:
        return False
    if table.name.topic in ("person", "staff") and _is_headed_by_person(table.name):
        stems = {("user",), *zip(table.name.words)}
        return not any(name.stem in stems for name in others)
    topics = {table.name.topic, *(name.topic for name in others)}
    if "person" in signs.values():
        return not topics & {"record", "person"}
    return "trait" in signs.values() and not topics & {"record", "person", "staff"}


def unlinked_owner(table: Table, foreign: Collection[str]) -> str | None:
    """A key of people or their records that have no table, as `user_id` is among ratings."""
    for header, column in table.columns.items():
        name = column.name
        if header in foreign or not column.filled or name.is_idle or _is_credit(table, column):
            continue
        is_person = name.topic in ("person", "staff")
        if is_person and (name.is_key or name.has("by$") or len(name.words) == 1):
            return header
        if name.is_id and name.topic != "thing" and not column.is_unique and column.distinct > 20:
            return header
        if name.is_key and name.topic == "record" and not name.has("phone"):
            return header
    return None


def _is_scoped(column: Column, table: Table) -> bool:
    """Whether it is the table's own key within its first column, as each tenant's customers are."""
    first, is_named = table.first, column.name.is_named_for(table.name) or not column.name.stem
    if not (first and first.name.is_key and is_named):
        return False
    return not pairs_alike(table.codes([first.header, column.header]))


def _is_headed_by_person(name: Name) -> bool:
    """As `sales_reps` and `customer_details` are, but not `driver_standings`."""
    is_person = Name(name.words[-1:]).topic in ("person", "staff") or name.has(_FILES)
    return is_person and not name.has("(account|acct|household|loyalty)$")


def _signs(table: Table, column: Column) -> Iterator[Sign]:
    if _is_credit(table, column):
        return
    is_thing = table.name.topic == "thing"
    if column.name.has(_NAMES) or (column.name.text == "display name" and not is_thing):
        yield "person"
    if fields := scalars_in(column.header, column.cells):
        yield from _signs_in_json(table, column, fields)
    elif column.filled:
        yield from _signs_in_values(_evidence(column, _header(table, column)))
    if _holds_credentials(table, column):
        yield "private"
    if column.name.has(_TRAITS) and not is_thing:  # clothes have a gender, and games an age
        yield "trait"


def _signs_in_json(table: Table, column: Column, fields: dict[str, pd.Series]) -> Iterator[Sign]:
    """A field may be about anyone, so it does not make the rows people. A key may be a detail."""
    found = set(signs_of(Table(table.title, table.name, pd.DataFrame(fields)), {}).values())
    texts = column.texts.take(column.sample).to_pylist()
    if found - {"place"} or any(holds_details(text, UNMISTAKABLE[:1]) for text in texts):
        yield "private"
    yield from found


def _signs_in_values(column: ColumnEvidence) -> Iterator[Sign]:
    kinds = [kind for kind in _SIGNS if kind in DETECTORS and DETECTORS[kind](column)]
    yield from (_SIGNS[kind] for kind in (*kinds, *find_quasi([column]).values()))
    labels = column.sample[:_LABELS_READ] if column.measure == "category" else []
    if is_secret(column) or any(holds_details(label, UNMISTAKABLE[:1]) for label in labels):
        yield "private"


def _holds_credentials(table: Table, column: Column) -> bool:
    """In its cells, or as the values of the settings that another column names."""

    def texts(of: Column) -> list[str]:
        return [] if of.is_time or of.numbers is not None else of.texts.take(of.sample).to_pylist()

    others = table.columns.values() if column.name.has("(value|val)$") else ()
    names = (text for other in others if other is not column for text in texts(other))
    return any(map(names_secret, names)) or any(holds_credential(t[:5000]) for t in texts(column))


def _is_credit(table: Table, column: Column) -> bool:
    """Those who made a published work are named in any catalogue."""
    return table.name.has(_WORKS) and column.name.has(_CREDITS) and not column.name.is_key


def _header(table: Table, column: Column) -> str:
    """In a table of things, a `name` is a thing's, though it be Austin or Ferrari."""
    name = column.name
    is_label = name.stem[-1:] in (("name",), ("title",), table.name.words[-1:])
    is_own = name.topic in (None, "thing") and not name.has(_NAME_PARTS)
    return "product name" if table.name.topic == "thing" and is_label and is_own else column.header


def _evidence(column: Column, header: str) -> ColumnEvidence:
    places = column.codes[np.append(~column.missing, False)[column.codes]]
    texts = column.texts.take(places[:: len(places) // _ROWS_READ + 1]).to_pylist()
    is_number = column.share(r"[-+]?[\d.,]+") > 0.9
    measure: Measure = "time" if column.is_time else "number" if is_number else "category"
    return ColumnEvidence(header, pd.Series(texts, dtype=str), measure, 1, np.arange(len(texts)))
