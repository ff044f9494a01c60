"""The record that a model file keeps of an identifier, and learning it from a detected column."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

from synthtab.core.records import stored
from synthtab.identifiers.detection.detect import NAMELIKE_KINDS, IdentifierSearch
from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.links import NAME_KINDS, NAME_PARTS, same_people
from synthtab.identifiers.generation import (
    accounts,
    addresses,
    filler,
    keys,
    people,
    phones,
    shapes,
)
from synthtab.identifiers.generation.composed import composed
from synthtab.identifiers.generation.embedding import Embedding
from synthtab.identifiers.generation.own import OwnValues
from synthtab.identifiers.generation.repeats import Repeats, learn_repeats

IdentifierFormat = (
    shapes.Shapes
    | keys.Serial
    | accounts.Cards
    | accounts.Ibans
    | phones.Phones
    | people.Names
    | people.Emails
    | people.Usernames
    | addresses.Addresses
    | addresses.Towns
    | addresses.Urls
    | addresses.IpAddresses
    | filler.Filler
    | OwnValues
)
"""How values look. `write(numbers, context)` spells the values with those numbers, and
`capacity` is how many it can number."""


def _learn_text(column: ColumnEvidence) -> IdentifierFormat:
    if column.header_has("(?:city|town|village|suburb)(?: name)?$"):
        return addresses.Towns(column.case)
    return filler.learn_filler(column)


LEARNERS: dict[str, Callable[[ColumnEvidence], IdentifierFormat]] = {
    "email": people.learn_emails,
    "url": addresses.learn_urls,
    "ip": addresses.learn_ips,
    "iban": accounts.learn_ibans,
    "card": accounts.learn_cards,
    "national_id": shapes.learn_shapes,
    "phone": phones.learn_phones,
    "address": addresses.learn_addresses,
    "username": people.learn_usernames,
    "name": people.learn_full_names,
    "first_name": people.learn_first_names,
    "middle_name": people.learn_middle_names,
    "last_name": people.learn_last_names,
    "key": keys.learn_key,
    "text": _learn_text,
    "prose": filler.learn_filler,  # which a fitted model writes over
}


@stored("Identifier", format="form")
class Identifier:
    """A column that is replaced, not learned. It holds shapes and rates, and no real value."""

    kind: str
    reason: str
    format: IdentifierFormat
    repeats: Repeats
    sex_column: str | None = None  # the modelled column that its names agree with
    middle_column: str = ""  # where that is blank, a full name has no middle name
    embedding: Embedding | None = None  # the pieces of other columns that a key holds

    @property
    def may_repeat(self) -> bool:
        """Whether it can spell two numbers alike."""
        return self.kind in (*NAME_KINDS, "address", "text")

    def describe(self) -> str:
        if isinstance(self.format, OwnValues):
            return self.format.describe()
        held = self.embedding.columns if self.embedding else ()
        return f"invented, to agree with {' and '.join(held)}" if held else "invented"

    @property
    def is_name(self) -> bool:
        return self.kind in NAMELIKE_KINDS


def learn_identifiers(found: IdentifierSearch, locale: str = "en_US") -> dict[str, Identifier]:
    columns = {name: found.columns[name] for name in found.kinds}
    for column in columns.values():
        column.locale = locale
    repeats = learn_repeats(columns, found.kinds, found.likely_subject)
    sex_columns = people.find_sex_columns(found.columns, found.kinds, repeats)
    learned = {}
    for name, kind in found.kinds.items():
        reason, fmt = str(found.reasons[name]), LEARNERS[kind](columns[name])
        learned[name] = Identifier(kind, reason, fmt, repeats[name], sex_columns.get(name))
    for group in same_people(columns, found.kinds):
        parts = {found.kinds[n]: columns[n] for n in group if found.kinds[n] in NAME_PARTS}
        middle = parts["middle_name"].name if "middle_name" in parts else ""
        for name in (name for name in group if found.kinds[name] == "name" and parts):
            fmt = composed(cast(people.Names, learned[name].format), columns[name], parts)
            learned[name] = replace(learned[name], format=fmt, middle_column=middle)
    return learned
