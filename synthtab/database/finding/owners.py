"""Which of a table's parents owns its rows: the one that leads to the subject."""

from collections.abc import Sequence
from enum import IntEnum

from synthtab.database.finding.evidence import Tables
from synthtab.database.layout import Layout, Link

BELONGINGS = r"(address|location|card|method|device|phone|contact|vehicle|coupon)$"

_DEPENDANTS = r"(dependent|dependant|child|children|relative|beneficiary|contact)$"
_FEW_CHILDREN = 5
_MANY_PARENTS = 20


class Rank(IntEnum):
    """What a table leads up to. The highest has the best claim to be the subject."""

    THING, OTHER, STAFF, RECORD, PERSON = range(5)


class Owners:
    """In the layout, the parents of the tables that are asked about have their own owners."""

    def __init__(self, tables: Tables, layout: Layout) -> None:
        self.tables, self.layout = tables, layout

    def best(self, links: Sequence[Link]) -> Link | None:
        able = [link for link in links if self._can_own(link)]
        return max(able, key=lambda link: self._claim(link, able), default=None)

    def _can_own(self, link: Link) -> bool:
        """Two shops are too few to be the subjects of all that they stock."""
        if self.layout.tables[link.table].people:
            return self._is_dependant(link)
        are_many = len(self.tables.children(link)) >= _MANY_PARENTS
        is_someone = self._rank(link.parent) > Rank.THING and not self._is_crowd(link.parent)
        rows, orphans = self.tables.join(link)
        is_kept = orphans.sum() <= (rows >= 0).sum()  # which a database need not see to
        return self.tables.filled(link) >= 0.5 and is_kept and (are_many or is_someone)

    def _is_crowd(self, table: str) -> bool:
        """Whether each row has many people, as a school has, or the tenant of a service."""
        tables, links = self.layout.tables, self.layout.links_to(table)
        has_members = any(tables[k.table].people and not self._has_few(k) for k in links)
        return has_members and (self.tables[table].name.has("tenant$") or not tables[table].people)

    def _is_dependant(self, link: Link) -> bool:
        """A person is a subject, unless one of a small party, or the parent in another capacity."""
        if self._is_key(link):
            return True
        if self.tables[link.table].name.has(_DEPENDANTS):
            return not link.nullable and self._rank(link.parent) >= Rank.STAFF
        is_party = len(self.tables.children(link)) >= _MANY_PARENTS and self._has_few(link)
        return is_party and not link.nullable and self._rank(link.parent) >= Rank.RECORD

    def _claim(self, link: Link, rivals: Sequence[Link]) -> tuple[int, ...]:
        rank, names_staff = self._rank(link.parent), self.tables.name_of(link).topic == "staff"
        return (
            min(rank, Rank.STAFF) if names_staff else rank,
            self.tables.filled(link) >= 0.9,
            not any(self._is_member(link, rival) for rival in rivals),
            not self.tables[link.parent].name.has(BELONGINGS),
            self._is_named_after(link),
            self._is_key(link),
            self.layout.tables[link.parent].people,
            -list(self.tables[link.table].columns).index(link.columns[0]),
        )

    def _is_member(self, link: Link, group: Link) -> bool:
        """If each client has one row and each account a few, the account keeps them together."""
        is_root = link.parent in self.layout.roots
        is_apart = self.layout.root_of(group.parent) != link.parent
        return link.one_to_one > group.one_to_one and is_root and is_apart and self._has_few(group)

    def _rank(self, table: str) -> Rank:
        name, is_people = self.tables[table].name, self.layout.tables[table].people
        if owner := self.layout.owner(table):
            is_ware = name.topic == "thing" and self._rank(owner.parent) < Rank.RECORD
            return Rank.OTHER if is_ware else self._rank(owner.parent)
        if name.topic == "thing" or name.has("address$"):
            return Rank.OTHER if is_people else Rank.THING
        if name.topic == "staff":
            return Rank.STAFF
        if name.topic == "person" or is_people:
            return Rank.PERSON
        return Rank.RECORD if name.topic == "record" else Rank.OTHER

    def _has_few(self, link: Link) -> bool:
        children = self.tables.children(link)
        return int(children.sum()) <= _FEW_CHILDREN * len(children)

    def _is_key(self, link: Link) -> bool:
        return set(link.columns) == set(self.layout.tables[link.table].key)

    def _is_named_after(self, link: Link) -> bool:
        """As `order_lines` is after `orders`."""
        return self.tables[link.table].name.text.startswith(self.tables[link.parent].name.text)
