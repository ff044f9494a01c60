"""Keys that look like plain numbers or codes, and are known by the columns that go with them."""

from collections.abc import Collection, Mapping

import pandas as pd

from synthtab.identifiers.evidence import Evidence
from synthtab.identifiers.keys import could_number_people
from synthtab.identifiers.repeats import determines, goes_with, twins
from synthtab.identifiers.subject import PERSONAL_KINDS

_OWN = (
    "salary|wage|wages|pay|income|earnings|compensation|pension|balance|savings|credit|hire|hired"
    "|joined|gehalt|lohn|einkommen|salaire|salario|sueldo|stipendio|зарплата"
)
_LISTED = (
    "price|cost|msrp|rrp|fare|fee|rate|unit|list|median|mean|average|avg|per|population|pop"
    "|preis|prix|precio|prezzo|preco|цена"
)


def find_disguised_keys(
    columns: Mapping[str, Evidence], kinds: Mapping[str, str], birth_dates: Collection[str]
) -> dict[str, str]:
    """The reason for each. A key stands before the name or the birth date that it goes with."""
    found = {}
    earlier: list[Evidence] = []
    for name, column in columns.items():
        if kinds.get(name) in (*PERSONAL_KINDS, "last_name") or name in birth_dates:
            for key in (key for key in earlier if twins(key, column)):
                found[key.name] = "each of its numbers goes with one person"
        elif name not in kinds and not column.topic and could_number_people(column):
            earlier.append(column)
    for name, column in columns.items():
        known = {*kinds, *found}
        if name not in known and (fact := _personal_fact(column, columns, known)):
            found[name] = f"it recurs in step with {fact!r}, as one person's key would"
    return found


def _personal_fact(
    key: Evidence, columns: Mapping[str, Evidence], identifiers: Collection[str]
) -> str | None:
    """A column such as a salary that this one fixes and is fixed by, unless they are a list."""
    if not _could_be_key(key):
        return None
    others = [column for column in columns.values() if column is not key]
    paired = [
        column
        for column in others
        if key.distinct / 2 <= column.distinct <= 2 * key.distinct and goes_with(key, column)
    ]
    if any(c.name in identifiers or c.topic == "thing" or c.says(_LISTED) for c in paired):
        return None
    facts = [c.name for c in paired if _is_personal(c, key) and not _is_scale(key, c)]
    # Where whole rows repeat, every column goes with every other.
    modelled = (c for c in others if c.name not in identifiers)
    return facts[0] if facts and not all(determines(key.codes, c.codes) for c in modelled) else None


def _could_be_key(column: Evidence) -> bool:
    if column.topic in ("thing", "quantity") or column.says(f"{_OWN}|{_LISTED}"):
        return False
    many = column.distinct >= 20 and column.variety <= 0.6
    coded = many and column.share(r"(?=.*\d)[\w#-]+|\d+\.0") > 0.95
    return coded and column.measure in ("number", "category") and column.share(r".*00") <= 0.3


def _is_personal(fact: Evidence, key: Evidence) -> bool:
    """Whether the header says so or, where it says nothing, the numbers could be incomes."""
    if fact.says(_OWN):
        return fact.measure in ("number", "time")
    if fact.topic or fact.measure != "number" or key.share(r"(19|20)\d\d") > 0.95:
        return False
    return could_number_people(key) and fact.share(r"\D*\d(,?\d){3,}(\.0+)?") > 0.9


def _is_scale(key: Evidence, fact: Evidence) -> bool:
    """Whether one rises or falls with the other, as pay does with a grade. A key is arbitrary."""
    ranks = pd.DataFrame(
        {
            place: pd.to_numeric(
                column.texts.iloc[key.first_rows].str.replace(r"[^\d.]", "", regex=True),
                errors="coerce",
            )
            for place, column in enumerate((key, fact))
        }
    )
    return fact.measure == "number" and abs(ranks.corr("spearman").to_numpy()[0, 1]) > 0.95
