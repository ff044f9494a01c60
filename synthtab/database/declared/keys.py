"""Primary, unique and foreign keys, beside those of the schema file."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from synthtab.core.wording import counted, listed
from synthtab.database.joining import KeyColumn, combined, repeats
from synthtab.database.options import DatabaseOptions, DeclaredKeys, ForeignKey
from synthtab.database.tables import Frames
from synthtab.io.definition import TableDefinition

Definitions = Mapping[str, TableDefinition]
Key = tuple[str, ...]


def declared_keys(options: DatabaseOptions, definitions: Definitions) -> DatabaseOptions:
    """`definitions` has the tables that are read. The options' own keys overrule theirs."""
    keys = {
        title: _merged(options.keys.get(title, DeclaredKeys()), table, definitions)
        for title, table in definitions.items()
    }
    return replace(options, keys=options.keys | keys)


def unique_keys(table: TableDefinition) -> list[Key]:
    """Those that hold for whole columns in all rows, with the primary key first."""
    plain = (index for index in table.unique if not (index.expressions or index.where))
    return list(dict.fromkeys(index.columns for index in plain))


def without_broken_keys(definitions: Definitions, frames: Frames) -> tuple[Definitions, list[str]]:
    """Rows that repeat a key are not told apart by it, and no link can point to them."""
    kept, notices = {}, []
    broken = {
        (title, key): count
        for title in definitions
        for key in dict.fromkeys(_all_keys(title, definitions))
        if (count := _repeats(frames[title], key))
    }
    for (title, key), count in broken.items():
        notices.append(
            f"Table {title!r}: the database has a key on {listed(key)}, but "
            f"{counted(count, 'row')} cannot be told from an earlier one by it. "
            "It is not learned as a key."
        )
    for title, table in definitions.items():
        primary = table.key if table.key and (title, table.key.columns) not in broken else None
        kept[title] = replace(
            table,
            key=primary,
            indexes=tuple(each for each in table.indexes if (title, each.columns) not in broken),
            foreign_keys=tuple(
                replace(link, parent="") if (link.parent, link.keys) in broken else link
                for link in table.foreign_keys
            ),
        )
    return kept, notices


def tableless_scopes(definitions: Definitions) -> set[tuple[str, str]]:
    """Where a column that two foreign keys share, such as `tenant_id`, has its several sources."""

    def sources(title: str, column: str, seen: frozenset[str]) -> set[tuple[str, str]]:
        found: set[tuple[str, str]] = set()
        for link in definitions[title].foreign_keys:
            key = dict(zip(link.columns, link.keys, strict=False)).get(column)
            parent = None if link.parent in seen else definitions.get(link.parent)
            if key and _can_point_to(link.keys, parent):
                found |= sources(link.parent, key, seen | {link.parent})
        return found or {(title, column)}

    shared = (
        sources(title, column, frozenset([title]))
        for title, table in definitions.items()
        for column in {name for k in table.foreign_keys if len(k.columns) > 1 for name in k.columns}
    )
    return {source for each in shared if len(each) > 1 for source in each}


def _all_keys(title: str, definitions: Definitions) -> Iterator[Key]:
    """MySQL and SQLite let a foreign key point to columns that are not declared unique."""
    yield from unique_keys(definitions[title])
    for table in definitions.values():
        yield from (link.keys for link in table.foreign_keys if link.parent == title)


def _repeats(frame: pd.DataFrame, key: Key) -> int:
    if not key or not set(key) <= set(frame.columns):
        return 0
    return repeats(combined([KeyColumn(frame[name]).codes for name in key]))


def _merged(asked: DeclaredKeys, table: TableDefinition, definitions: Definitions) -> DeclaredKeys:
    links = {frozenset(link.columns): link for link in asked.links}
    # Of two links from the same columns, one that leads to a table that is read comes first.
    for each in sorted(table.foreign_keys, key=lambda link: link.parent not in definitions):
        link = ForeignKey(each.columns, "")
        if _can_point_to(each.keys, definitions.get(each.parent)):
            link = replace(link, parent=each.parent, keys=each.keys)
        link = links.setdefault(frozenset(link.columns), link)
        if link.parent == each.parent and link.keys in ((), each.keys):
            links[frozenset(link.columns)] = replace(link, keys=each.keys, is_constraint=True)
    key = table.key.columns if asked.key is None and table.key else asked.key
    keyed = {name for each in (*links, *unique_keys(table)) for name in each}
    return replace(
        asked,
        key=key,
        links=tuple(links.values()),
        constraints=tuple(unique_keys(table)),
        is_binary=any(c.type.kind == "binary" for c in table.columns if c.name in keyed),
    )


def _can_point_to(keys: Key, parent: TableDefinition | None) -> bool:
    """SQLite lets a foreign key name columns that its parent lacks."""
    return bool(parent and keys and set(keys) <= {column.name for column in parent.columns})
