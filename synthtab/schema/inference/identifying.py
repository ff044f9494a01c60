"""Finding a table's identifiers and its subject, within what the user has declared."""

from dataclasses import replace

from synthtab import identifiers
from synthtab.core.cells import Ints
from synthtab.identifiers import NAMELIKE_KINDS, IdentifierSearch
from synthtab.identifiers.detection.detect import TOO_RARE
from synthtab.schema.inference.levels import LevelSearch
from synthtab.schema.kinds.format import Decision, Format, Hints
from synthtab.schema.kinds.number import Number
from synthtab.schema.kinds.numbering import Numbering
from synthtab.schema.overrides import OWN_KEYS, Overrides
from synthtab.schema.values import Values


def identify(
    values: dict[str, Values],
    decisions: dict[str, Decision[Format]],
    overrides: Overrides,
    min_count: int,
    owners: Ints | None = None,
) -> LevelSearch:
    found = _find_identifiers(values, decisions, overrides, min_count, owners)
    # In a column of names, `Null` is a surname. That can change who the subjects are.
    names = [name for name, kind in found.kinds.items() if kind in NAMELIKE_KINDS]
    values = values | {name: replace(values[name], are_names=True) for name in names}
    if any(values[name].namelike.any() for name in names):
        found = _find_identifiers(values, decisions, overrides, min_count, owners)
    search = LevelSearch(values, decisions, found, overrides, min_count)
    if subject := search.unnoticed_subject():
        return identify(values, decisions, replace(overrides, subject=subject), min_count)
    return search


def as_numbers(search: LevelSearch, overrides: Overrides) -> dict[str, Decision[Format]]:
    """The codes that tell series apart stay numbers, so that more series can take further ones."""
    keys = (name for name in search.key if name not in search.found.kinds)
    return {
        name: decision
        for name in keys
        if overrides.columns.get(name, {}).get("kind", "integer") == "integer"
        if Numbering.attempt(search.values[name], Hints(name))
        if (decision := Number.attempt(search.values[name], Hints(name)))
    }


def _find_identifiers(
    values: dict[str, Values],
    decisions: dict[str, Decision[Format]],
    overrides: Overrides,
    min_count: int,
    owners: Ints | None,
) -> IdentifierSearch:
    """Force only the kinds that detection gets wrong, so an unedited schema file is a no-op."""
    texts = {name: column.stripped() for name, column in values.items()}
    measures = {name: decision.format.measure for name, decision in decisions.items()}
    declared: dict[str, str | None] = {}
    subject, named = overrides.subject, None
    while True:
        found = IdentifierSearch(
            texts,
            measures,
            declared=declared,
            subject=named,
            min_count=min_count,
            count_people=subject != "",
            owners=owners,
        )
        wrong = {
            name: wanted
            for name, settings in overrides.columns.items()
            if name not in declared
            and (wanted := _wanted(name, settings, found)) != found.kinds.get(name)
        }
        if subject and wrong.get(subject) == "key" and subject not in found.kinds:
            del wrong[subject]  # naming it makes it one
        if not wrong and (not subject or subject in (named, found.subject)):
            return found
        declared, named = declared | wrong, subject or None


def _wanted(name: str, settings: dict[str, str | bool], search: IdentifierSearch) -> str | None:
    """The kind of identifier that a column must be, or None if it must be none."""
    found = search.kinds.get(name)
    if settings.keys() & OWN_KEYS and settings.get("kind") not in identifiers.KINDS:
        # Its values are the user's own. As text, it says nothing of who anyone is.
        is_identifier = found and not search.reasons[name].startswith(TOO_RARE)
        return found if is_identifier else "key" if settings.get("identifier") else "text"
    if kind := settings.get("kind"):
        return str(kind) if kind in identifiers.KINDS else None
    if "identifier" in settings:
        return (found or "key") if settings["identifier"] else None
    return None if "format" in settings else found
