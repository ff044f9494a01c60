"""Every key of a database, declared or found, before any link has a role."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from synthtab.database.finding.declared import checked_link
from synthtab.database.finding.evidence import Table, Tables
from synthtab.database.finding.links import find_links
from synthtab.database.finding.polymorphic import targets_of
from synthtab.database.finding.unique import (
    Key,
    composite_links,
    is_key_part,
    is_one_to_one,
    single_key,
    unique_sets,
)
from synthtab.database.layout import DECLARED, Layout, Link
from synthtab.database.options import DatabaseOptions, DeclaredKeys


class Keys:
    """`unique` has each table's sets of columns that never repeat, with a composite key too."""

    def __init__(self, tables: Tables, options: DatabaseOptions, people: Collection[str]) -> None:
        self.tables = tables
        self.declared = {title: options.keys.get(title, DeclaredKeys()) for title in tables}
        asked = {
            Link(title, link.columns, link.parent, link.keys, reason=DECLARED): link
            for title in tables
            for link in self.declared[title].links
            if link.parent
        }
        self.owners = {link.name: each.owner for link, each in asked.items()}
        given = {title: keys.key for title, keys in self.declared.items() if keys.key}
        is_sought = any(keys.find_links for keys in self.declared.values())
        found = list(filter(self._is_open, find_links(tables, given, people))) if is_sought else []
        self.primary: dict[str, Key] = {}
        self.unique: dict[str, list[Key]] = {}
        for table in tables.values():
            self._add_keys(table, [*asked, *found])
        links = [
            link if each.is_constraint else checked_link(tables, link, self.primary[link.parent])
            for link, each in asked.items()
        ]
        links += found
        wide = filter(self._is_open, composite_links(tables, self.unique, links))
        links += sorted(wide, key=lambda link: -tables[link.parent].size)
        firsts = {(link.table, frozenset(link.columns)): link for link in reversed(links)}
        self.links = sorted(map(self._described, firsts.values()), key=self._place)

    def others(self, table: str, layout: Layout) -> tuple[Key, ...]:
        """The unique sets that are declared or pointed to, all links, or within the row's owner."""
        owner, kept = layout.owner(table), self.declared[table].unique
        foreign = {column for link in layout.links_from(table) for column in link.columns}
        if kept is None:
            kept = tuple(
                parts
                for parts in self.unique[table]
                if parts in self.declared[table].constraints
                or set(parts) <= foreign
                or (owner and set(owner.columns) < set(parts))
            )
        targets = (link.keys for link in layout.links_to(table))
        sets = {frozenset(parts): parts for parts in (*targets, *kept)}
        return tuple(sets[each] for each in sets if each != set(self.primary[table]))

    def _is_open(self, link: Link) -> bool:
        declared, columns = self.declared[link.table], set(link.columns)
        # Two tables that each number their rows within a tenant have many keys in common.
        is_own_key = len(columns) > 1 and columns == set(declared.key or ())
        if is_own_key and any(k.is_constraint for t in self.declared.values() for k in t.links):
            return False
        if self._is_polymorphic(link):
            return False
        return declared.find_links and all(set(k.columns) != columns for k in declared.links)

    def _is_polymorphic(self, link: Link) -> bool:
        """Whether a column beside it says that some of its rows point to another table."""
        targets = targets_of(self.tables.frames, link.table, link.columns[-1], self.tables)
        return targets is not None and bool(targets.dropna().ne(link.parent).any())

    def _add_keys(self, table: Table, links: Sequence[Link]) -> None:
        declared = self.declared[table.title]
        foreign = {column for link in links if link.table == table.title for column in link.columns}
        key = single_key(table, links) if declared.key is None else declared.key
        stated = declared.constraints if declared.unique is None else declared.unique
        known = [*[key] * (len(key) > 1), *(parts for parts in stated if parts != key)]
        sets = list(dict.fromkeys([*known, *unique_sets(table, key, foreign)]))
        if not key and declared.key is None:
            plain = (s for s in sets if all(is_key_part(table.columns[c], foreign) for c in s))
            key = next(plain, ())
        self.primary[table.title], self.unique[table.title] = key, sets

    def _described(self, link: Link) -> Link:
        keys = self.primary[link.table], *self.unique[link.table]
        is_single = is_one_to_one(link, self.tables, keys)
        return replace(link, nullable=self.tables.filled(link) < 1, one_to_one=is_single)

    def _place(self, link: Link) -> tuple[int, ...]:
        columns = list(self.tables[link.table].columns)
        return list(self.tables).index(link.table), *map(columns.index, link.columns)
