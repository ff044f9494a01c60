"""How each foreign key is filled, and the order in which the tables are drawn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from synthtab.core.errors import SynthtabError
from synthtab.database.finding.evidence import NO_ACCIDENT, Tables, agree
from synthtab.database.finding.owners import BELONGINGS, Owners
from synthtab.database.layout import Layout, Link
from synthtab.database.meetings import meeting_in

_LONGEST_PATH = 4


def assign_roles(
    tables: Tables, layout: Layout, owners: Mapping[str, bool | None], *, by_size: bool = True
) -> Layout:
    """`owners` says, by name, which links the user wants as owners and which not."""
    roles = Roles(tables, layout, owners)
    if clash := roles.clash():
        links = tuple(link for link in layout.links if link.name != clash.name)
        return assign_roles(tables, replace(layout, links=links), owners, by_size=by_size)
    return roles.in_order({title: tables[title].size * by_size for title in tables})


class Roles:
    """Parents are settled before their children."""

    def __init__(self, tables: Tables, layout: Layout, owners: Mapping[str, bool | None]) -> None:
        self.tables, self.layout, self.owners = tables, layout, owners
        self._cut_cycles()
        for table in self._ordered(list(tables)):
            self._imply(table)
            self._choose_owner(table)
        for link in self.layout.links:
            if link.role in ("reference", "late") and (within := self._within(link)):
                self._set(replace(link, within=within))

    def clash(self) -> Link | None:
        """A link that would fill another's column, and may not agree with it on the value.

        A declared link outranks a found one.
        """
        filled: dict[tuple[str, str], Link] = {}
        for link in sorted(self.layout.links, key=lambda k: (k.role != "owner", -len(k.columns))):
            columns = [column for column in link.columns if link.role != "implied"]
            for column in (column for column in columns if (link.table, column) in filled):
                agrees = link.within or meeting_in(self.layout, link, column)
                if agrees and len(columns) > 1:
                    continue
                other = filled[link.table, column]
                return other if link.is_declared > other.is_declared else link
            filled = {(link.table, column): link for column in columns} | filled
        return None

    def in_order(self, sizes: Mapping[str, int]) -> Layout:
        """Copied tables, and then each root with all that is below it, smaller ones first."""
        layout = self.layout
        roots = sorted(layout.roots, key=sizes.__getitem__)
        copied = [name for name, table in layout.tables.items() if table.copied]
        order = self._ordered(
            [*copied, *(table for root in roots for table in self._below(root, sizes))]
        )
        links = tuple(link for table in order for link in layout.links_from(table))
        return Layout({table: layout.tables[table] for table in order}, links)

    def _set(self, link: Link) -> None:
        links = (link if other.name == link.name else other for other in self.layout.links)
        self.layout = replace(self.layout, links=tuple(links))

    def _set_implied(self, link: Link, path: Sequence[Link]) -> None:
        """No `via` passes through a link that is implied itself."""
        via = tuple(name for step in path for name in step.via or [step.name])
        self._set(replace(link, role="implied", via=via))
        for other in self.layout.links_from(link.table, "implied"):
            if other.via[0] == link.name:
                self._set(replace(other, via=via + other.via[1:]))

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
        is_single = int(self.tables.children(link).max(initial=1)) == 1
        return (
            not self.owners.get(link.name),
            link.table == link.parent,
            not link.is_declared,
            is_single + link.nullable + (self.tables.filled(link) < 0.8),
            -self.tables[link.table].size,
            len(self.tables.name_of(link).words),
        )

    def _imply(self, table: str) -> None:
        """Mark the links whose row is reached through another link as well."""
        for link in self._early(table):
            for whole in reversed(self._early(table)):
                if set(link.columns) < set(whole.columns):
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
                    self._set_implied(link, path)
                    break

    def _take_from(self, link: Link, whole: Link) -> None:
        """The columns of a composite key are filled by it alone."""
        keys = tuple(whole.keys[whole.columns.index(column)] for column in link.columns)
        for onward in self.layout.links_from(whole.parent, "owner", "reference", "implied"):
            if (onward.columns, onward.parent) == (keys, link.parent):
                self._set_implied(link, (whole, onward))

    def _is_belonging(self, link: Link) -> bool:
        """An order is its customer's, though it goes to one of that customer's addresses."""
        siblings = [k for k in self._early(link.table) if k.parent == link.parent]
        is_chosen = self.tables[link.parent].name.has(BELONGINGS) or len(siblings) > 1
        is_owned = self.layout.owner(link.parent) is not None
        return is_owned and (is_chosen or self.owners.get(link.name) is False)

    def _paths(self, path: tuple[Link, ...], end: str) -> Iterator[tuple[Link, ...]]:
        if path[-1].parent == end:
            yield path
        elif len(path) < _LONGEST_PATH:
            for link in self._early(path[-1].parent):
                yield from self._paths((*path, link), end)

    def _is_same(self, link: Link, path: Sequence[Link]) -> bool:
        (own, orphans), reached = self.tables.join(link), self.tables.follow(link.table, path)
        known = ~orphans & ~self.tables.join(path[0])[1]
        is_named = self.tables.name_of(link) == self.tables.name_of(path[-1])
        return agree(own[known], reached[known], 1 if is_named else NO_ACCIDENT)

    def _choose_owner(self, table: str) -> None:
        links = [k for k in self._early(table) if not self.layout.tables[k.parent].copied]
        chosen = next((link for link in links if self.owners.get(link.name)), None)
        free = [link for link in links if self.owners.get(link.name) is None]
        if owner := chosen or Owners(self.tables, self.layout).best(free):
            self._set(replace(owner, role="owner"))

    def _within(self, link: Link) -> str | None:
        """The nearest table in which the link's two ends have the same row."""
        own, theirs = list(self.layout.lineage(link.table)), list(self.layout.lineage(link.parent))
        above = [step.parent for step in theirs]
        for depth, table in enumerate([link.table, *(step.parent for step in own)]):
            if table in above:
                here = self.tables.follow(link.table, own[:depth])
                there = self.tables.follow(link.table, [link, *theirs[: above.index(table) + 1]])
                known = (here >= 0) & (there >= 0)
                if agree(here[known], there[known], NO_ACCIDENT):
                    return table
        return None

    def _below(self, table: str, sizes: Mapping[str, int]) -> Iterator[str]:
        yield table
        children = [link.table for link in self.layout.links_to(table, "owner")]
        for child in sorted(children, key=sizes.__getitem__):
            yield from self._below(child, sizes)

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
