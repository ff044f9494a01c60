"""Keys that look like ordinary numbers or codes, recognised by the columns that go with them."""

from collections.abc import Collection, Mapping

import pandas as pd

from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.keys import could_number_people
from synthtab.identifiers.detection.links import determines, goes_with, one_to_one
from synthtab.identifiers.detection.subject import PERSONAL_KINDS

_PERSONAL_AMOUNT = (
    "salary|wage|wages|pay|income|earnings|compensation|pension|balance|savings|credit|hire|hired"
    "|joined|gehalt|lohn|einkommen|salaire|salario|sueldo|stipendio|зарплата"
)
_LIST_AMOUNT = (
    "price|cost|msrp|rrp|fare|fee|rate|unit|list|median|mean|average|avg|per|population|pop"
    "|preis|prix|precio|prezzo|preco|цена"
)


def find_disguised_keys(
    columns: Mapping[str, ColumnEvidence], kinds: Mapping[str, str], birth_dates: Collection[str]
) -> dict[str, str]:
    """The reason for each. A key stands before the name or the birth date that it goes with."""
    found = {}
    earlier: list[ColumnEvidence] = []
    for name, column in columns.items():
        if kinds.get(name) in (*PERSONAL_KINDS, "last_name") or name in birth_dates:
            for key in (key for key in earlier if one_to_one(key, column)):
                found[key.name] = "each of its numbers goes with one person"
        elif name not in kinds and not column.topic and could_number_people(column):
            earlier.append(column)
    for name, column in columns.items():
        known = {*kinds, *found}
        if name not in known and (fact := _personal_fact(column, columns, known)):
            found[name] = f"it recurs in step with {fact!r}, as one person's key would"
    return found


def _personal_fact(
    key: ColumnEvidence, columns: Mapping[str, ColumnEvidence], identifiers: Collection[str]
) -> str | None:
    """A column such as a salary that goes one to one with the key. A price list is none."""
    if not _could_be_key(key):
        return None
    others = [column for column in columns.values() if column is not key]
    as_many = (c for c in others if key.distinct / 2 <= c.distinct <= 2 * key.distinct)
    paired = [column for column in as_many if goes_with(key, column)]
    is_list = any(c.topic == "thing" or c.header_has(_LIST_AMOUNT) for c in paired)
    if is_list or any(column.name in identifiers for column in paired):
        return None
    facts = [c.name for c in paired if _is_personal(c, key) and not _is_monotonic(key, c)]
    # Where whole rows repeat, every column goes with every other.
    modelled = (c for c in others if c.name not in identifiers)
    return facts[0] if facts and not all(determines(key.codes, c.codes) for c in modelled) else None


def _could_be_key(column: ColumnEvidence) -> bool:
    is_amount = column.header_has(f"{_PERSONAL_AMOUNT}|{_LIST_AMOUNT}")
    if is_amount or column.topic in ("thing", "quantity"):
        return False
    many = column.distinct >= 20 and column.uniqueness <= 0.6
    coded = many and column.share(r"(?=.*\d)[\w#-]+|\d+\.0") > 0.95
    return coded and column.measure in ("number", "category") and column.share(r".*00") <= 0.3


def _is_personal(fact: ColumnEvidence, key: ColumnEvidence) -> bool:
    """Whether the header says so or, where it says nothing, the numbers could be incomes."""
    if fact.header_has(_PERSONAL_AMOUNT):
        return fact.measure in ("number", "time")
    if fact.topic or fact.measure != "number" or key.share(r"(19|20)\d\d") > 0.95:
        return False
    return could_number_people(key) and fact.share(r"\D*\d(,?\d){3,}(\.0+)?") > 0.9


def _is_monotonic(key: ColumnEvidence, fact: ColumnEvidence) -> bool:
    """Whether one rises or falls with the other, as pay does with a grade. A key is arbitrary."""
    firsts = (column.texts.iloc[key.first_rows] for column in (key, fact))
    bare = (texts.str.replace(r"[^\d.]", "", regex=True) for texts in firsts)
    numbers = pd.DataFrame({at: pd.to_numeric(t, errors="coerce") for at, t in enumerate(bare)})
    return fact.measure == "number" and abs(numbers.corr("spearman").to_numpy()[0, 1]) > 0.95
