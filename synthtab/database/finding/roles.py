"""How each foreign key is filled, and the order in which the tables are drawn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from synthtab.core.cells import Ints
from synthtab.core.errors import SynthtabError
from synthtab.database.finding.evidence import NEARLY_ALL, NO_ACCIDENT, Tables
from synthtab.database.layout import Layout, Link, TableLayout

_BELONGINGS = r"(address|location|card|method|device|phone|contact|vehicle|coupon)$"
_FEW_CHILDREN = 5
_MANY_PARENTS = 20
_LONGEST_PATH = 4
_THING, _OTHER, _STAFF, _RECORD, _PERSON = range(5)  # the claim of a table to be the subject


class Roles:
    """Parents are settled before their children. `owners` says which links the user chose."""

    def __init__(
        self,
        tables: Tables,
        layouts: Mapping[str, TableLayout],
        links: Sequence[Link],
        owners: Mapping[str, bool | None],
    ) -> None:
        self.tables, self.owners = tables, owners
        self.layout = Layout(dict(layouts), tuple(links))
        self._cut_cycles()
        for table in self._ordered(list(tables)):
            self._imply(table)
            self._choose_owner(table)
        for link in self.layout.links:
            if link.role in ("reference", "late") and (within := self._within(link)):
                self._set(replace(link, within=within))
        self._drop_overlaps()
        roots = sorted(self.layout.roots, key=lambda table: tables[table].size)
        copied = [table for table in tables if layouts[table].copied]
        order = self._ordered([*copied, *(t for root in roots for t in self._below(root))])
        links = [link for table in order for link in self.layout.links_from(table)]
        self.layout = Layout({table: layouts[table] for table in order}, tuple(links))

    def _set(self, link: Link) -> None:
        links = (link if other.name == link.name else other for other in self.layout.links)
        self.layout = replace(self.layout, links=tuple(links))

    def _drop(self, link: Link) -> None:
        links = (k for k in self.layout.links if link.name not in (k.name, *k.via))
        self.layout = replace(self.layout, links=tuple(links))

    def _early(self, table: str) -> list[Link]:
        return self.layout.links_from(table, "owner", "reference")

    def _cut_cycles(self) -> None:
        while cycle := [link for link in self.layout.links if self._closes_cycle(link)]:
            cut = max(cycle, key=self._ease_of_cutting)
            if self.owners.get(cut.name):
                raise SynthtabError(
                    f"{cut.name} cannot be the owner: {cut.table!r} would then own itself. "
                    "Remove owner = true from it in the schema file."
                )
            self._set(replace(cut, role="late"))

    def _closes_cycle(self, link: Link) -> bool:
        reached = [link.parent]
        for table in reached if link.role != "late" else ():
            reached += {k.parent for k in self._early(table)} - set(reached)
        return link.role != "late" and link.table in reached

    def _ease_of_cutting(self, link: Link) -> tuple[float, ...]:
        """A department's manager, or a customer's default address, is chosen last."""
        is_single = self.tables.children(link).max(initial=1) == 1
        return (
            not self.owners.get(link.name),
            link.table == link.parent,
            is_single + link.nullable + (self._filled(link) < 0.8),
            -self.tables[link.table].size,
            len(self.tables.name_of(link).words),
        )

    def _imply(self, table: str) -> None:
        """Mark the links whose row is reached through another link as well."""
        for link in self._early(table):
            wider = (k for k in self._early(table) if set(link.columns) < set(k.columns))
            if whole := next(wider, None):
                self._take_from(link, whole)
        for link in self._early(table):
            paths = (
                path
                for first in self._early(table)
                if first != link and (self.owners.get(first.name) or not self._is_belonging(first))
                for path in self._paths((first,), link.parent)
            )
            for path in () if self.owners.get(link.name) else paths:
                if len(path) > 1 and self._is_same(link, path):
                    self._set(replace(link, role="implied", via=tuple(k.name for k in path)))
                    break

    def _take_from(self, link: Link, whole: Link) -> None:
        """The columns of a composite key are filled by it alone."""
        keys = tuple(whole.keys[whole.columns.index(column)] for column in link.columns)
        for onward in self.layout.links_from(whole.parent, "owner", "reference", "implied"):
            if (onward.columns, onward.parent) == (keys, link.parent):
                via = whole.name, *(onward.via or [onward.name])
                return self._set(replace(link, role="implied", via=via))
        return self._drop(link)

    def _is_belonging(self, link: Link) -> bool:
        """An order is its customer's, though it goes to one of that customer's addresses."""
        siblings = [k for k in self._early(link.table) if k.parent == link.parent]
        is_chosen = self.tables[link.parent].name.has(_BELONGINGS) or len(siblings) > 1
        is_owned = self.layout.owner(link.parent) is not None
        return is_owned and (is_chosen or self.owners.get(link.name) is False)

    def _paths(self, path: tuple[Link, ...], end: str) -> Iterator[tuple[Link, ...]]:
        if path[-1].parent == end:
            yield path
        elif len(path) < _LONGEST_PATH:
            for link in self._early(path[-1].parent):
                yield from self._paths((*path, link), end)

    def _is_same(self, link: Link, path: Sequence[Link]) -> bool:
        (own, orphans), reached = self.tables.join(link), self.tables.follow(path)
        known = ~orphans & ~self.tables.join(path[0])[1]
        is_named = self.tables.name_of(link) == self.tables.name_of(path[-1])
        return _agree(own[known], reached[known], 1 if is_named else NO_ACCIDENT)

    def _choose_owner(self, table: str) -> None:
        links = [k for k in self._early(table) if not self.layout.tables[k.parent].copied]
        chosen = [link for link in links if self.owners.get(link.name)]
        able = [k for k in links if self.owners.get(k.name) is None and self._can_own(k)]
        if chosen or able:
            best = max(chosen or able, key=lambda link: self._claim(link, able))
            self._set(replace(best, role="owner"))

    def _can_own(self, link: Link) -> bool:
        children, rank = self.tables.children(link), self._rank(link.parent)
        if self.layout.tables[link.table].people:
            # A person is a subject, unless a dependant or the same person in another capacity.
            is_same = set(link.columns) == set(self.layout.tables[link.table].key)
            is_dependant = len(children) >= _MANY_PARENTS and children.mean() <= _FEW_CHILDREN
            is_dependant &= not link.nullable and not self._names_staff(link)
            leads_to_person = self.layout.tables[self.layout.root_of(link.parent)].people
            return is_same or (is_dependant and leads_to_person and rank > _THING)
        return self._filled(link) >= 0.5 and (rank > _THING or len(children) >= _MANY_PARENTS)

    def _claim(self, link: Link, rivals: Sequence[Link]) -> tuple[float, ...]:
        table, parent = self.tables[link.table], self.tables[link.parent]
        rank = self._rank(link.parent)
        # Where each client has one row and accounts have a few, an account's clients stay together.
        is_member = (
            link.one_to_one
            and self.layout.owner(link.parent) is None
            and any(
                not rival.one_to_one
                and self.layout.root_of(rival.parent) != link.parent
                and self.tables.children(rival).sum()
                <= _FEW_CHILDREN * len(self.tables.children(rival))
                for rival in rivals
            )
        )
        return (
            min(rank, _STAFF) if self._names_staff(link) else rank,
            self._filled(link) >= 0.9,
            not is_member,
            not self.tables[link.parent].name.has(_BELONGINGS),
            table.name.text.startswith(parent.name.text),
            set(link.columns) <= set(self.layout.tables[link.table].key) and link.one_to_one,
            self.layout.tables[link.parent].people,
            -list(table.columns).index(link.columns[0]),
        )

    def _rank(self, table: str) -> int:
        name, owner = self.tables[table].name, self.layout.owner(table)
        if owner:
            above = self._rank(owner.parent)
            is_wares = name.topic == "thing" and not self.tables[table].name.text.startswith(
                self.tables[owner.parent].name.text
            )
            return min(above, _OTHER) if is_wares else above
        if name.topic == "thing" or name.has("address$"):
            return _OTHER if self.layout.tables[table].people else _THING
        if name.topic == "staff":
            return _STAFF
        if name.topic == "person" or self.layout.tables[table].people:
            return _PERSON
        return _RECORD if name.topic == "record" else _OTHER

    def _names_staff(self, link: Link) -> bool:
        return self.tables.name_of(link).topic == "staff"

    def _filled(self, link: Link) -> float:
        rows, orphans = self.tables.join(link)
        return float(np.mean((rows >= 0) | orphans)) if len(rows) else 1.0

    def _within(self, link: Link) -> str | None:
        """The nearest table in which the link's two ends have the same row."""
        own, theirs = list(self.layout.lineage(link.table)), list(self.layout.lineage(link.parent))
        above = [step.parent for step in theirs]
        for depth, table in enumerate([link.table, *(step.parent for step in own)]):
            if table in above:
                here = (
                    self.tables.follow(own[:depth]) if depth else np.arange(self.tables[table].size)
                )
                there = self.tables.follow([link, *theirs[: above.index(table) + 1]])
                known = (here >= 0) & (there >= 0)
                if _agree(here[known], there[known], NO_ACCIDENT):
                    return table
        return None

    def _drop_overlaps(self) -> None:
        """Two links may share a column only if they stay within the row that it names."""
        filled: set[tuple[str, str]] = set()
        for link in sorted(self.layout.links, key=lambda k: (k.role != "owner", -len(k.columns))):
            columns = {(link.table, column) for column in link.columns if link.role != "implied"}
            if columns & filled and not link.within:
                self._drop(link)
            else:
                filled |= columns

    def _below(self, table: str) -> Iterator[str]:
        yield table
        children = [link.table for link in self.layout.links_to(table, "owner")]
        for child in sorted(children, key=lambda child: self.tables[child].size):
            yield from self._below(child)

    def _ordered(self, wanted: Sequence[str]) -> list[str]:
        """As wanted, but with each table after those that it points to."""
        order: dict[str, None] = {}

        def add(table: str) -> None:
            for link in () if table in order else self._early(table):
                add(link.parent)
            order.setdefault(table)

        for table in wanted:
            add(table)
        return list(order)


def _agree(one: Ints, other: Ints, least: float) -> bool:
    """Whether nearly all rows agree, where by chance at least so many would not."""
    counts = np.bincount(one + 1)
    expected = len(one) - counts @ counts / max(len(one), 1)
    return bool(expected >= least and np.sum(one != other) <= (1 - NEARLY_ALL) * expected)
