"""Deciding what each column of a table is."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from synthtab import identifiers
from synthtab.core.cells import Ints
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.identifiers import Identifier
from synthtab.relational.finding.declared import check_names
from synthtab.schema import kinds
from synthtab.schema.column import Column
from synthtab.schema.headers import ColumnHeader, named_columns
from synthtab.schema.inference.aligning import aligned
from synthtab.schema.inference.identifying import as_numbers, identify
from synthtab.schema.inference.inventing import (
    embedded,
    listing_notices,
    own_valued,
    with_own_values,
)
from synthtab.schema.inference.levels import LevelSearch
from synthtab.schema.inference.notices import column_notices, redaction_notice
from synthtab.schema.inference.settings import check_settings, with_layout
from synthtab.schema.inference.thresholds import with_threshold
from synthtab.schema.kinds import AnyFormat
from synthtab.schema.kinds.category import Category
from synthtab.schema.kinds.format import Decision, Format, Hints
from synthtab.schema.overrides import Overrides
from synthtab.schema.redaction import find_details, personal
from synthtab.schema.storage import Storage
from synthtab.schema.table import Schema
from synthtab.schema.texts import matches
from synthtab.schema.values import RarityThreshold, Values

FEWEST_ROWS = 20
DECLARED = "it was declared so"
_IN_DIGITS = ("key", "phone", "card", "national_id")
_NO_OVERRIDES = Overrides()


def infer_schema(
    frame: pd.DataFrame,
    overrides: Overrides = _NO_OVERRIDES,
    *,
    subject: str | None = None,
    min_count: int = 5,
    locale: str = "en_US",
    independent_rows: bool = False,
    owners: Ints | None = None,
) -> Schema:
    """Decide each column's kind, spelling and level. The flags take precedence over overrides.

    A table of a database has `owners` [rows, ways] for its people, and may be of any length.
    """
    identifiers.check_locale(locale)
    given = named_columns(frame)
    asked = overrides.with_flags(subject, independent_rows)
    storages, search = _detect(frame, asked, min_count, owners)
    values, decisions, found = dict(search.values), search.decisions, search.found
    learned = identifiers.learn_identifiers(found, locale)
    rarity = RarityThreshold(found.people, min_count)

    details = {
        name: find_details(name, values[name], decisions[name], rarity)
        for name in given
        if name not in (*learned, *found.cleared)
        and overrides.columns.get(name, {}).get("identifier") is not False
    }
    # Once the personal details are out, the rest may be of another kind, such as numbers.
    left = {
        name: values[name].without(personal(values[name], decisions[name].format, details[name]))
        for name in details
        if details[name]
    }
    if left:
        keys = {name: decisions[name] for name in search.key}
        decisions = _decide_all(values | left, storages, overrides) | keys
        search = replace(search, values=values | left, decisions=decisions)

    columns, notices = [], list[str]()
    for name, label in zip(given, frame.columns, strict=True):
        decision = decisions[name]
        fmt = cast(AnyFormat, decision.format)
        column = Column(name, ColumnHeader.of(label), decision.reason, fmt, storages[name])
        settings, identifier = overrides.columns.get(name, {}), learned.get(name)
        column = with_threshold(column, settings, identifier.kind if identifier else None)
        own = replace(rarity, min_count=column.min_count or min_count)
        if identifier:
            column = as_identifier(column, values[name], identifier, rarity)
            column = with_own_values(column, settings, storages[name], locale)
            notices += listing_notices(column, found.columns[name])
        else:
            column = replace(column, redacts=details.get(name, ()))
            if name in left:
                values[name] = column.redacted(values[name]) if column.stand_in else left[name]
            column = as_modelled(column, values[name], decision, own)
        if quasi := found.quasi.get(name):
            reason = f"{column.reason}; a {quasi} is a quasi-identifier"
            column = replace(column, reason=reason, quasi=True)
        if settings.get("drop"):
            column = Column(name, column.header, DECLARED, Category(), Storage(), dropped=True)
            column = replace(column, identifier=identifier)
        columns.append(column)
        notices += [redaction_notice(column, settings)] if column.redacts else []
        notices += column_notices(column, values[name], decision, given[name], own)
    notices += identifiers.locale_notices(locale, [column.kind for column in columns])
    levels = tuple(None if level is None else str(level) for level in frame.columns.names)
    unreplaced = [*own_valued(columns), *(column.name for column in columns if column.dropped)]
    return Schema(
        aligned(embedded(columns, given, found.columns), values),
        (*notices, *found.notices(unreplaced), *search.notices()),
        found.subject,
        locale,
        levels,
        overrides.rules,
        overrides.rules_off,
        found.fallbacks,
        found.person_keys,
        search.hierarchy,
    )


def find_subject(
    frame: pd.DataFrame, overrides: Overrides, subject: str | None, min_count: int
) -> tuple[tuple[str, ...], Ints]:
    """The subject's or the series' key, and each row's number by it, as `infer_schema` has them."""
    _, search = _detect(frame, overrides.with_flags(subject), min_count)
    return search.key, search.subjects


def _detect(
    frame: pd.DataFrame, overrides: Overrides, min_count: int, owners: Ints | None = None
) -> tuple[dict[str, Storage], LevelSearch]:
    """Read each column, decide its kind, and then find the identifiers and the subject."""
    given = named_columns(frame)
    if owners is None:
        _check(frame, list(given), overrides)
    values = {name: Values.of(column) for name, column in given.items()}
    storages = {name: Storage.of(column) for name, column in given.items()}
    decisions = _decide_all(values, storages, overrides)
    search = identify(values, decisions, overrides, min_count, owners)
    if numbers := as_numbers(search, overrides):
        search = identify(values, decisions | numbers, overrides, min_count, owners)
    return storages, search


def _check(frame: pd.DataFrame, names: list[str], overrides: Overrides) -> None:
    if not names:
        raise SynthtabError("The table has no columns. Give a table with at least one.")
    if len(frame) < FEWEST_ROWS:
        raise SynthtabError(
            f"The table has too few rows to learn from without copying them: {len(frame)}. "
            f"Give one with at least {FEWEST_ROWS}."
        )
    for name in overrides.columns:
        if name not in names:
            raise SynthtabError(
                f"The schema file names a column {name!r}, which the table does not have. "
                f"{nearest_name(name, names)}"
            )
    check_names(overrides.levels, names)
    if (subject := overrides.subject) and subject not in names:
        raise SynthtabError(
            f"The subject {subject!r} is not a column of the table. {nearest_name(subject, names)}"
        )
    if all(overrides.columns.get(name, {}).get("drop") for name in names):
        raise SynthtabError("The schema drops every column. Keep at least one.")


def _decide_all(
    values: dict[str, Values], storages: dict[str, Storage], overrides: Overrides
) -> dict[str, Decision[Format]]:
    """Decide each column alone, then let the clear ones settle the ambiguous ones."""

    def decide(name: str, usual: dict[str, Any]) -> Decision[Format]:
        chosen = overrides.columns.get(name, {})
        return decide_column(values[name], storages[name], Hints(name, chosen=chosen, usual=usual))

    decisions = {name: decide(name, {}) for name in values}
    proven = defaultdict(set)
    for decision in decisions.values():
        for key, value in decision.proven.items():
            proven[key].add(value)
    usual = {key: seen.pop() for key, seen in proven.items() if len(seen) == 1}
    return {name: decide(name, usual) if d.doubt else d for name, d in decisions.items()}


def decide_column(values: Values, storage: Storage, hints: Hints) -> Decision[Format]:
    hints = with_layout(hints, storage)
    found = kinds.decide(values, hints)
    assert found is not None  # a category takes any column
    is_listed = storage.categories is not None and "format" not in hints.chosen
    if is_listed and found.format.measure != "category":
        found = Decision(Category(), "its dtype is categorical")
    kind = hints.chosen.get("kind")
    if kind in kinds.KINDS and kind != found.format.kind:
        if asked := kinds.decide(values, replace(hints, kind=kind)):
            found = replace(asked, reason=DECLARED)
        elif values.filled.any():  # a column may be blank throughout this time
            raise SynthtabError(
                f"It is declared that column {hints.name!r} is of kind {kind!r}, but its values "
                f"cannot be read that way. Declare no kind to keep it {found.format.kind!r}."
            )
    if not is_listed and (kind is None or found.format.measure != "category"):
        check_settings(values, hints, found)
    return found


def as_identifier(
    column: Column, values: Values, identifier: Identifier, rarity: RarityThreshold | None = None
) -> Column:
    """No threshold is needed where the values are stand-ins, and not real cells."""
    filled = values.filled > 0
    numeric = identifier.kind == "key" and filled.any()
    numeric = numeric and matches(values.texts, r"0|[1-9]\d{0,17}")[filled].all()
    in_digits = identifier.kind in _IN_DIGITS and matches(values.texts, r"\d+")[filled].all()
    storage = replace(column.storage, categories=None, ordered=False)
    if not (storage.is_text or in_digits or storage.types in (("uuid",), ("bytes",))):
        storage = Storage()  # what is invented might not fit the dtype
    return replace(
        column,
        reason=identifier.reason,
        format=Category(),
        storage=storage,
        blank=rarity.blank(values) if rarity else values.blank(),
        natural_dtype="Int64" if numeric else "string",
        identifier=identifier,
    )


def as_modelled(
    column: Column, values: Values, decision: Decision[Format], rarity: RarityThreshold
) -> Column:
    fmt, natural = column.format.with_common(values, rarity), column.format.natural_dtype
    blank = rarity.blank(values)
    if decision.numbers is None:
        has_blanks = values.counts[values.empty].any() or (values.codes < 0).any()
        spellings = values.empty if has_blanks else values.missing & rarity.is_common(values)
        blank = values.blank(spellings)
    elif column.storage.is_text:
        if (np.isnan(decision.numbers) & ~values.missing & rarity.is_common(values)).any():
            natural = "string"
        elif natural == "Int64" and (np.abs(decision.numbers) > 2.0**63).any():
            natural = "float64"
    storage = column.storage.with_common(values, rarity)
    return replace(column, format=fmt, storage=storage, blank=blank, natural_dtype=natural)
