"""Where a row and its target lead to the same row, as a line and its product do to one tenant."""

from collections.abc import Iterator

from synthtab.core.records import stored
from synthtab.database.layout import Layout, Link


@stored("Meeting")
class Meeting:
    """The names of the links to follow from the row, and of those from its target."""

    ours: tuple[str, ...]
    theirs: tuple[str, ...]
    columns: tuple[str, ...] = ()  # where the two ways end in different tables, those that agree


def meeting_in(layout: Layout, link: Link, column: str) -> Meeting | None:
    """If another link fills this column of a composite one too, from the same key in the end."""
    theirs, their_key = _carriers(layout, link, column)
    for other in layout.links_from(link.table, "owner", "reference"):
        if other.name != link.name and column in other.columns:
            ours, our_key = _carriers(layout, other, column)
            if len(theirs) > 1 and ours[-1].parent == theirs[-1].parent and len(ours[-1].keys) == 1:
                return Meeting(_names(ours), _names(theirs[1:]))
            if link.is_declared and len(link.columns) > 1:
                return Meeting(_names(ours), _names(theirs[1:]), (our_key, their_key))
    return None


def stated_meetings(layout: Layout, link: Link) -> tuple[Meeting, ...]:
    """Those without which the link's columns would point to another row, or to none."""
    found = (meeting_in(layout, link, column) for column in link.columns if not link.within)
    return tuple(filter(None, found))


def possible_meetings(layout: Layout, link: Link) -> Iterator[Meeting]:
    """A late link may pick among the rows that point back, as a question does its best answer."""
    if link.role == "late":
        back = (k for k in layout.links_from(link.parent, "reference", "late") if k != link)
        yield from (Meeting((), (k.name,)) for k in back if k.parent == link.table)
        return
    for first in layout.links_from(link.table, "owner", "reference"):
        for ours in ([first, *rest] for rest in _ways(layout, first.parent) if first != link):
            for theirs in filter(None, _ways(layout, link.parent)):
                if ours[-1].parent == theirs[-1].parent:
                    yield Meeting(_names(ours), _names(theirs))


def _carriers(layout: Layout, link: Link, column: str) -> tuple[list[Link], str]:
    """The links through which the column gets its value, from this one on, and its last name."""
    key = link.keys[link.columns.index(column)]
    onward = (k for k in layout.links_from(link.parent, "owner", "reference") if key in k.columns)
    following = next(onward, None)
    rest, last = _carriers(layout, following, key) if following else ([], key)
    return [link, *rest], last


def _ways(layout: Layout, table: str) -> Iterator[list[Link]]:
    """To the row itself, and to each that it or an ancestor points to."""
    yield []
    lineage = list(layout.lineage(table))
    for depth, above in enumerate([table, *(link.parent for link in lineage)]):
        yield from ([*lineage[:depth], k] for k in layout.links_from(above, "owner", "reference"))


def _names(links: list[Link]) -> tuple[str, ...]:
    return tuple(link.name for link in links)
