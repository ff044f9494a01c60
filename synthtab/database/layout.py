"""How a database's tables hang together, as a model file keeps it."""

from collections.abc import Iterator
from typing import Literal

from synthtab.core.records import stored

Role = Literal["owner", "reference", "late", "implied"]
"""How a foreign key is filled.

The `owner` leads to the subject, and its parent says how many rows there are. A `reference` picks
a row of an earlier table. A `late` one picks when all tables are drawn: it points to its own table,
or closes a cycle. An `implied` one follows from other links.
"""

DECLARED = "it was declared so"


@stored("Link")
class Link:
    """A foreign key: `columns` of `table` hold the `keys` of a row of `parent`."""

    table: str
    columns: tuple[str, ...]
    parent: str
    keys: tuple[str, ...]
    role: Role = "reference"
    nullable: bool = False
    one_to_one: bool = False  # no two rows point to the same one
    within: str | None = None  # a table above both, in which a row and its target share their row
    via: tuple[str, ...] = ()  # the names of the links that an implied one follows
    reason: str = ""

    @property
    def name(self) -> str:
        return f"{self.table}.{self.column}"

    @property
    def is_declared(self) -> bool:
        return self.reason == DECLARED

    @property
    def column(self) -> str:
        return "+".join(self.columns)


@stored("TableLayout")
class TableLayout:
    key: tuple[str, ...] = ()  # the primary key, if there is one
    unique: tuple[tuple[str, ...], ...] = ()  # other sets of columns in which no two rows agree
    copied: bool = False  # a reference table, which is written as it was read
    people: bool = False  # whether its rows are persons
    reason: str = ""  # why it is copied, or is not


@stored("Layout")
class Layout:
    """The tables are in the order of drawing: each after all that it points to, unless late.

    A copied table has no owner and owns nothing, and points to copied tables alone. Each other
    table has at most one owner. One that has none is a root, and its rows are subjects.
    """

    tables: dict[str, TableLayout]
    links: tuple[Link, ...] = ()

    @property
    def roots(self) -> list[str]:
        return [n for n, table in self.tables.items() if not (table.copied or self.owner(n))]

    def link(self, name: str) -> Link:
        return next(link for link in self.links if link.name == name)

    def links_from(self, table: str, *roles: Role) -> list[Link]:
        """With no role, all of them."""
        return [k for k in self.links if k.table == table and (not roles or k.role in roles)]

    def links_to(self, table: str, *roles: Role) -> list[Link]:
        return [k for k in self.links if k.parent == table and (not roles or k.role in roles)]

    def owner(self, table: str) -> Link | None:
        return next(iter(self.links_from(table, "owner")), None)

    def lineage(self, table: str) -> Iterator[Link]:
        """The owner links from this table up to its root."""
        while link := self.owner(table):
            yield link
            table = link.parent

    def root_of(self, table: str) -> str:
        return [table, *(link.parent for link in self.lineage(table))][-1]
