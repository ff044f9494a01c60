"""Moving the columns that several rows share into a table of their own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints
from synthtab.core.records import stored
from synthtab.database.form import RemoteColumn
from synthtab.database.joined import Joined
from synthtab.database.layout import Layout, Link, TableLayout
from synthtab.database.linked import LinkedTable, follow
from synthtab.identifiers import number_subjects
from synthtab.relational.finding.evidence import Units, numbered
from synthtab.schema import recast
from synthtab.schema.values import Values

Key = tuple[str, ...]


@stored("HiddenTable")
class HiddenTable:
    """It comes between its `members` and the owner that they had, if they had one.

    It has a row for each value of `key` in each row of that owner, and with no key just one.
    """

    name: str
    members: tuple[str, ...]
    key: Key = ()
    constants: tuple[str, ...] = ()
    is_invented: bool = False  # whether the key is one identifier, which needs no owner beside it
    fallbacks: tuple[str, ...] = ()  # what tells the rows apart where that one is blank

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.key, *self.constants)


def with_hidden(joined: Joined, tables: Iterable[HiddenTable]) -> Joined:
    for hidden in tables:
        joined = _Move(joined, hidden).joined()
    return joined


def stacked(joined: Joined, columns: Iterable[tuple[str, str]]) -> pd.Series:
    """These columns of these tables, one under another."""
    return pd.concat([joined.columns[table][name] for table, name in columns], ignore_index=True)


def shared_codes(joined: Joined, tables: Iterable[str], name: str) -> Ints:
    """For the rows of all these tables, which value each has. A blank is one too."""
    texts = Values.of(stacked(joined, ((table, name) for table in tables))).stripped()
    return pd.factorize(texts)[0]


def shared_parents(joined: Joined, tables: Iterable[str]) -> Ints:
    """For the rows of all these tables, the owner's row, or -1. Roots all have 0."""
    owners = {table: joined.layout.owner(table) for table in tables}
    return np.concatenate(
        [
            joined.linked[table].pointers[k.name] if k else np.zeros(joined.linked[table].size, int)
            for table, k in owners.items()
        ]
    )


class _Move:
    """The members' rows stand one under another, and `units` has the hidden row of each."""

    def __init__(self, joined: Joined, hidden: HiddenTable) -> None:
        self._old, self._hidden, self._members = joined, hidden, hidden.members
        self._owners = {member: joined.layout.owner(member) for member in hidden.members}
        self._above = {m: link.columns if link else () for m, link in self._owners.items()}
        self._first = hidden.members[0]
        self._parents = shared_parents(joined, hidden.members)
        self._codes = {name: shared_codes(joined, hidden.members, name) for name in hidden.key}
        self._units = self._find_units()
        ends = np.cumsum([joined.linked[member].size for member in hidden.members])
        self._pointers = dict(zip(hidden.members, np.split(self._units.of_row, ends), strict=False))
        self._bridges = {member: self._bridge(member) for member in hidden.members}
        self._moving = [
            [link for member in hidden.members for link in self._links_like(first, member)]
            for first in joined.layout.links_from(self._first, "owner", "reference")
            if first.role == "owner" or set(first.columns) <= set(hidden.columns)
        ]
        self._ways = {
            link.name: (self._bridges[link.table].name, replace(alike[0], table=hidden.name).name)
            for alike in self._moving
            for link in alike
        }

    def joined(self) -> Joined:
        old, name, firsts = self._old, self._hidden.name, self._units.firsts
        linked = {t: replace(each, pointers=dict(each.pointers)) for t, each in old.linked.items()}
        linked[name], orphans = LinkedTable(len(firsts)), dict(old.orphans)
        for alike in self._moving:
            moved = self._ways[alike[0].name][1]
            pointers = np.concatenate([linked[k.table].pointers.pop(k.name) for k in alike])
            linked[name].pointers[moved] = pointers[firsts]
            orphans[moved] = np.concatenate([orphans.pop(k.name) for k in alike])[firsts]
        for member, bridge in self._bridges.items():
            linked[member].pointers[bridge.name] = self._pointers[member]
            orphans[bridge.name] = np.full(linked[member].size, False)
        places = zip(*(self._held_by(member) for member in self._members), strict=True)
        cells = {
            names[0]: recast.take(stacked(old, zip(self._members, names, strict=True)), firsts)
            for names in places
        }
        layout = self._layout(linked)
        linked = {table: linked[table] for table in layout.tables}
        return Joined(layout, old.columns | {name: cells}, linked, orphans, dict(self._moved()))

    def _find_units(self) -> Units:
        """A row that lacks what would join it to others is a unit by itself."""
        hidden, size = self._hidden, len(self._parents)
        if not hidden.is_invented:
            alone = np.where(self._parents < 0, np.arange(size), -1)
            return Units(numbered([self._parents, alone, *self._codes.values()]))
        names = (*hidden.key, *hidden.fallbacks)
        keys = (stacked(self._old, ((member, name) for member in self._members)) for name in names)
        own = number_subjects((Values.of(cells).stripped() for cells in keys), size)
        return Units(numbered([self._parents, own]))

    def _held_by(self, member: str) -> list[str]:
        """Its names for the hidden table's columns."""
        return [*self._above[member], *self._hidden.columns]

    def _key_of(self, member: str) -> Key:
        return (*(() if self._hidden.is_invented else self._above[member]), *self._hidden.key)

    def _bridge(self, member: str) -> Link:
        is_single = not Units(self._pointers[member]).recurrences
        ends = member, self._key_of(member), self._hidden.name, self._key_of(self._first)
        return Link(*ends, "owner", one_to_one=is_single, reason="its rows share these columns")

    def _links_like(self, first: Link, member: str) -> list[Link]:
        links = self._old.layout.links_from(member, first.role)
        return [link for link in links if first.role == "owner" or link.columns == first.columns]

    def _rerouted(self, via: Iterable[str]) -> tuple[str, ...]:
        return tuple(step for name in via for step in self._ways.get(name, (name,)))

    def _moved(self) -> Iterator[tuple[str, dict[str, RemoteColumn]]]:
        for table in dict.fromkeys([*self._old.moved, *self._members]):
            earlier = self._old.moved.get(table, {})
            moved = {n: replace(each, via=self._rerouted(each.via)) for n, each in earlier.items()}
            if bridge := self._bridges.get(table):
                names = zip(self._held_by(table), self._held_by(self._first), strict=True)
                moved |= {own: RemoteColumn((bridge.name,), theirs) for own, theirs in names}
            yield table, moved

    def _layout(self, linked: dict[str, LinkedTable]) -> Layout:
        old, name, tables = self._old.layout, self._hidden.name, {}
        for table, layout in old.tables.items():
            if table in self._members and name not in tables:
                tables[name] = self._own_layout()
            tables[table] = self._member_layout(table) if table in self._members else layout
        links = list(self._bridges.values())
        for alike in self._moving:
            link = replace(alike[0], table=name, nullable=any(k.nullable for k in alike))
            pointers = follow(linked, name, [link])
            is_single = not Units(pointers[pointers >= 0]).recurrences
            is_meant = link.role == "owner" or link.one_to_one
            links.append(replace(link, one_to_one=is_single and is_meant))
        links += [
            replace(k, via=self._rerouted(k.via)) for k in old.links if k.name not in self._ways
        ]
        return Layout(tables, tuple(k for table in tables for k in links if k.table == table))

    def _own_layout(self) -> TableLayout:
        """Its key, and the least of that which is unique too, as a team is without its league."""
        key, firsts = self._key_of(self._first), self._units.firsts
        in_keys = {name for member in self._members for name in self._old.layout.tables[member].key}
        least = list(self._hidden.key)
        for name in sorted(self._hidden.key, key=lambda name: name not in in_keys)[::-1]:
            rest = [self._codes[other][firsts] for other in least if other != name]
            rows = np.flatnonzero(self._parents[firsts] >= 0)
            units = Units(numbered([self._parents[firsts], *rest])[rows])
            if rest and not units.recurrences:
                least.remove(name)
        unique = [(*self._above[self._first], *least)] * (len(least) < len(self._hidden.key))
        reason = "it holds what several rows share"
        return TableLayout(key, tuple(unique), people=not self._above[self._first], reason=reason)

    def _member_layout(self, member: str) -> TableLayout:
        """In each key, the link to the hidden table stands for the columns that have moved."""
        layout, moved = self._old.layout.tables[member], set(self._held_by(member))

        def rest(key: Key) -> Key:
            own = [name for name in key if name not in moved]
            return key if len(own) == len(key) else (*self._key_of(member), *own)

        return replace(layout, key=rest(layout.key), unique=tuple(map(rest, layout.unique)))
