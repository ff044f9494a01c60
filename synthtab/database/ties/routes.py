"""The ways from one table up to another."""

from collections.abc import Iterator

from synthtab.core.cells import Ints
from synthtab.core.records import stored
from synthtab.database.layout import Layout, Link
from synthtab.database.linked import Linked, follow
from synthtab.database.ties.tie import Input
from synthtab.rules.terms import spell_name

MOST_REFERENCES = 2


@stored("Route")
class Route:
    """Links that lead from each row of `child` to a row of `parent`."""

    child: str
    parent: str
    links: tuple[str, ...]
    is_usual: bool = True  # if so, the two tables are enough to name it

    def pointers(self, linked: Linked, layout: Layout) -> Ints:
        return follow(linked, self.child, map(layout.link, self.links))

    def inputs(self, layout: Layout) -> set[Input]:
        return {(layout.link(name).table, name) for name in self.links}

    def roles(self, layout: Layout) -> list[str]:
        return [layout.link(name).role for name in self.links]

    def is_owned(self, layout: Layout) -> bool:
        return set(self.roles(layout)) == {"owner"}

    def __str__(self) -> str:
        return "" if self.is_usual else f" via {', '.join(map(spell_name, self.links))}"


def routes_from(layout: Layout, table: str) -> list[Route]:
    """Shortest first. Of those to one table, the usual one is by owners, or is the only one."""
    chains = sorted(_chains(layout, table, MOST_REFERENCES), key=len)
    chains += [(link,) for link in layout.links_from(table, "late")]
    routes = []
    for chain in chains:
        rivals = [other for other in chains if other[-1].parent == chain[-1].parent]
        is_usual = len(rivals) == 1 or all(link.role == "owner" for link in chain)
        routes.append(Route(table, chain[-1].parent, tuple(k.name for k in chain), is_usual))
    return routes


def routes_up(layout: Layout, table: str) -> list[Route]:
    """To the rows that exist before this table's own are drawn."""
    return [route for route in routes_from(layout, table) if "late" not in route.roles(layout)]


def routes_down(layout: Layout, table: str) -> list[Route]:
    """From the tables whose rows this one may count or add up."""
    routes = [r for child in layout.tables for r in routes_from(layout, child) if r.parent == table]
    return sorted(routes, key=lambda route: len(route.links))


def _chains(layout: Layout, table: str, references: int) -> Iterator[tuple[Link, ...]]:
    for link in layout.links_from(table, "owner", "reference"):
        if (left := references - (link.role == "reference")) >= 0:
            yield (link,)
            yield from ((link, *rest) for rest in _chains(layout, link.parent, left))
