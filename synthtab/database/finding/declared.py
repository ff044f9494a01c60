"""Checking what the user says of tables and keys against the database."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.database.finding.evidence import NEARLY_ALL, Table, Tables
from synthtab.database.joining import repeats
from synthtab.database.layout import Layout, Link
from synthtab.database.options import DatabaseOptions
from synthtab.schema.documents.columns import is_field_of


def check_declared(tables: Tables, options: DatabaseOptions) -> None:
    parents = [link.parent for keys in options.keys.values() for link in keys.links if link.parent]
    for title in (*options.copy, *options.synthesise, *options.tables, *options.keys, *parents):
        if title not in tables:
            raise SynthtabError(
                f"The database has no table {title!r}. {nearest_name(title, tables)}"
            )
    for title in options.copy:
        if title in options.synthesise:
            raise SynthtabError(
                f"The table {title!r} cannot be both copied and synthesised. Choose one."
            )
    for title, overrides in options.tables.items():
        table = tables[title]
        _check_columns(table, (n for n in overrides.columns if not is_field_of(n, table.columns)))
    for title, declared in options.keys.items():
        for columns in filter(None, (declared.key, *(declared.unique or ()))):
            if columns not in declared.constraints:
                _check_unique(tables[title], columns)
        _check_columns(tables[title], filter(None, [declared.order]))
        for link in declared.links:
            _check_columns(tables[title], link.columns)
        if sum(bool(link.owner) for link in declared.links) > 1:
            raise SynthtabError(
                f"The table {title!r} has several owners. Keep owner = true on one link."
            )


def check_owners(layout: Layout, owners: Mapping[str, bool | None]) -> None:
    for link in layout.links:
        if owners.get(link.name) and link.role != "owner":
            is_copied = layout.tables[link.parent].copied
            cause = f"{link.parent!r} is copied" if is_copied else "a wider key fills its columns"
            way_out = f"Synthesise {link.parent!r}" if is_copied else "Remove that key"
            raise SynthtabError(
                f"{link.name} cannot be the owner, because {cause}. {way_out}, or remove "
                "owner = true from the schema file."
            )


def checked_link(tables: Tables, link: Link, key: tuple[str, ...]) -> Link:
    """A declared link that names no columns of its parent points to the primary `key`."""
    targets = link.keys or key
    link = replace(link, keys=targets)
    if len(targets) != len(link.columns):
        raise SynthtabError(
            f"{link.name} needs as many columns of {link.parent!r} to point to as it has itself: "
            f"{len(link.columns)}. Name them in the schema file, with keys = [...]."
        )
    _check_unique(tables[link.parent], targets)
    rows, orphans = tables.join(link)
    if orphans.any() and rows.max() < 0 and tables[link.parent].size:
        raise SynthtabError(
            f"{link.name} is declared to point to {link.parent!r}, but none of its values is in "
            f"{', '.join(targets)} there. Correct the link in the schema file, or remove it."
        )
    return link


def _check_columns(table: Table, headers: Iterable[str]) -> None:
    for header in headers:
        if header not in table.columns:
            raise SynthtabError(
                f"The table {table.title!r} has no column {header!r}. "
                f"{nearest_name(header, table.columns)}"
            )


def _check_unique(table: Table, headers: tuple[str, ...]) -> None:
    _check_columns(table, headers)
    if (count := repeats(table.codes(headers))) > (1 - NEARLY_ALL) * table.size:
        raise SynthtabError(
            f"{', '.join(headers)} cannot be a key of {table.title!r}: {count:,} of its rows "
            "repeat an earlier one there. Name columns that tell the rows apart."
        )
