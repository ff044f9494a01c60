"""The options of a fit, with all that the database declares."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from synthtab.database.declared.checks import Checks
from synthtab.database.declared.keys import (
    Definitions,
    declared_keys,
    tableless_scopes,
    unique_keys,
    without_broken_keys,
)
from synthtab.database.declared.kinds import column_settings
from synthtab.database.options import DatabaseOptions
from synthtab.database.standins import ENOUGH
from synthtab.database.tables import Frames
from synthtab.identifiers.detection.headers import header_words, topic_of
from synthtab.io.definition import TableDefinition
from synthtab.rules.distinct import Distinct
from synthtab.rules.syntax import TRY
from synthtab.schema import Overrides
from synthtab.schema.overrides import OWN_KEYS
from synthtab.schema.profile import SchemaOptions

_DECISIVE = {"kind", "identifier", "drop", "categories", "examples", *OWN_KEYS}


def with_declarations(
    options: DatabaseOptions, frames: Frames, definitions: Definitions
) -> tuple[DatabaseOptions, list[str]]:
    """The user's own `options` overrule the database. Notices come back beside them."""
    read = {title: definitions[title] for title in frames if title in definitions}
    sound, notices = without_broken_keys(read, frames)
    options, tables, unmet = declared_keys(options, sound), dict(options.tables), {}
    for title, table in read.items():
        foreign = {frozenset(link.columns) for link in table.foreign_keys}
        cut = (k for k in options.keys[title].links if not k.parent and {*k.columns} in foreign)
        loose = {name for link in cut for name in link.columns}
        asked = tables.get(title, Overrides())
        tables[title], unmet[title] = _merged(
            asked, table, frames[title], loose, options.is_private
        )
    for title, column in sorted(tableless_scopes(sound)):
        is_few = frames[title][column].nunique() < ENOUGH * options.min_count
        tables[title] = _scoped(tables[title], column, options.tables.get(title), is_few)
    return replace(options, tables=tables), notices + _unmet_notices(unmet)


def with_table_declarations(
    options: SchemaOptions,
    frame: pd.DataFrame,
    definition: TableDefinition,
    is_private: bool = False,
) -> tuple[SchemaOptions, list[str]]:
    """For a table that is read alone, so that none of its foreign keys is a link."""
    keys = {name for link in definition.foreign_keys for name in link.columns}
    if definition.key and len(primary := definition.key.columns) == 1:
        keys |= {name for name in primary if topic_of(header_words(name)) != "quantity"}
    overrides, unmet = _merged(options.overrides, definition, frame, keys, is_private)
    unique = (TRY + str(Distinct(key)) for key in unique_keys(definition) if not keys >= set(key))
    overrides = replace(overrides, rules=tuple(dict.fromkeys([*overrides.rules, *unique])))
    return replace(options, overrides=overrides), _unmet_notices({definition.title: unmet})


def _merged(
    asked: Overrides,
    table: TableDefinition,
    frame: pd.DataFrame,
    keys: Collection[str],
    is_private: bool,
) -> tuple[Overrides, list[str]]:
    """With the checks that became no rules."""
    checks, columns = Checks(table, frame), dict(asked.columns)
    for name, settings in column_settings(table, frame, checks.lists, keys, is_private).items():
        own = columns.get(name, {})
        if all(own[key] == settings.get(key) for key in _DECISIVE.intersection(own)):
            columns[name] = settings | own
    rules = dict.fromkeys([*asked.rules, *(TRY + text for text in checks.rules)])
    return replace(asked, columns=columns, rules=tuple(rules)), checks.unmet


def _scoped(merged: Overrides, column: str, asked: Overrides | None, is_few: bool) -> Overrides:
    """Tables must agree on tenants that have no table. Many are subjects, and a few are labels."""
    if asked and _DECISIVE.intersection(asked.columns.get(column, ())):
        return merged
    if is_few:
        return replace(merged, columns=merged.columns | {column: {"kind": "category"}})
    return replace(merged, subject=column)


def _unmet_notices(unmet: Mapping[str, Sequence[str]]) -> list[str]:
    named = [f"{', '.join(names)} of {title!r}" for title, names in unmet.items() if names]
    notice = (
        f"These declarations cannot be learned as rules: {'; '.join(named)}. Rows that break one "
        "are mended after they are drawn."
    )
    return [notice] * bool(named)
