"""From a database's frames to its layout."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from synthtab.core.wording import counted, percent
from synthtab.database.finding.copying import choose_copied
from synthtab.database.finding.declared import check_declared, check_owners, declared_links
from synthtab.database.finding.evidence import Tables
from synthtab.database.finding.links import find_links
from synthtab.database.finding.people import holds_people, signs_of
from synthtab.database.finding.roles import Roles
from synthtab.database.finding.unique import (
    Key,
    composite_links,
    is_key_part,
    is_one_to_one,
    single_key,
    unique_sets,
)
from synthtab.database.layout import Layout, Link
from synthtab.database.options import DatabaseOptions, DeclaredKeys
from synthtab.database.tables import Frames, RelatedTables
from synthtab.schema import Overrides


def find_layout(frames: Frames, options: DatabaseOptions) -> Layout:
    """Whatever the options do not declare is found from names and values."""
    tables = Tables(frames)
    check_declared(tables, options)
    declared = {title: options.keys.get(title, DeclaredKeys()) for title in tables}
    signs = {t: signs_of(tables[t], options.tables.get(t, Overrides()).columns) for t in tables}
    people = [title for title in tables if holds_people(tables[title], signs[title])]

    keys, unique, links = _find_keys(tables, declared, people, options)
    layouts = choose_copied(tables, links, signs, options)
    layouts = {title: replace(layouts[title], key=keys[title]) for title in tables}
    owners = {Link(t, k.columns, "", ()).name: k.owner for t in tables for k in declared[t].links}
    layout = Roles(tables, layouts, links, owners).layout
    check_owners(layout, owners)
    for title, table in layout.tables.items():
        kept = declared[title].unique
        if kept is None:
            kept = tuple(parts for parts in unique[title] if _matters(parts, title, layout))
        targets = (link.keys for link in layout.links_to(title))
        others = {
            frozenset(parts): parts for parts in (*targets, *kept) if set(parts) != set(table.key)
        }
        layout.tables[title] = replace(table, unique=tuple(others.values()))
    return layout


def layout_notices(tables: RelatedTables) -> Iterator[str]:
    """Which tables are copied and why, and how many rows point to nothing."""
    for title, table in tables.layout.tables.items():
        if table.copied:
            warning = " Its rows seem to be people." * table.people
            yield (
                f"The table {title!r} is copied as it is: {table.reason}.{warning} If it is "
                "private, name it with --synthesise."
            )
    for link in tables.layout.links:
        if (orphans := tables.orphans(link)).any():
            yield (
                f"{link.name} has {counted(int(orphans.sum()), 'orphan')} "
                f"({percent(orphans.mean())} of its rows), with a key that {link.parent!r} lacks."
            )


def _find_keys(
    tables: Tables,
    declared: Mapping[str, DeclaredKeys],
    people: Sequence[str],
    options: DatabaseOptions,
) -> tuple[dict[str, Key], dict[str, list[Key]], list[Link]]:
    """Each table's primary key and its other unique sets, and the links between the tables."""
    given = {title: keys.key for title, keys in declared.items() if keys.key is not None}
    settled = {(title, link.columns) for title in tables for link in declared[title].links}

    def is_open(table: str, columns: Key) -> bool:
        return declared[table].find_links and (table, columns) not in settled

    links = find_links(tables, given, people, is_open)
    named = [
        Link(t, k.columns, k.parent, k.keys) for t in tables for k in declared[t].links if k.parent
    ]
    keys, unique = {}, {}
    for title, table in tables.items():
        foreign = {c for link in (*links, *named) if link.table == title for c in link.columns}
        key = given.get(title, single_key(table, [*links, *named]))
        unique[title] = [key] * (len(key) > 1) + list(declared[title].unique or ())
        unique[title] += [k for k in unique_sets(table, key, foreign) if k not in unique[title]]
        whole = (k for k in unique[title] if all(is_key_part(table.columns[c], foreign) for c in k))
        keys[title] = given.get(title, key or next(whole, ()))
    links += declared_links(tables, options, keys)
    links += [k for k in composite_links(tables, unique, links) if is_open(k.table, k.columns)]
    described: dict[tuple[str, frozenset[str]], Link] = {}
    for link in sorted(
        links,
        key=lambda k: (list(tables[k.table].columns).index(k.columns[0]), -tables[k.parent].size),
    ):
        rows, orphans = tables.join(link)
        known = keys[link.table], *unique[link.table]
        described.setdefault(
            (link.table, frozenset(link.columns)),
            replace(
                link,
                nullable=bool(((rows < 0) & ~orphans).any()),
                one_to_one=is_one_to_one(link, tables, known),
            ),
        )
    return keys, unique, list(described.values())


def _matters(parts: Key, table: str, layout: Layout) -> bool:
    """A set that never repeats is kept if it is one of links, or holds within the row's owner."""
    owner = layout.owner(table)
    foreign = {column for link in layout.links_from(table) for column in link.columns}
    return set(parts) <= foreign or bool(owner and set(owner.columns) < set(parts))
