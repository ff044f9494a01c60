"""A database's tables as a tree for the terminal, each under its owner."""

import sys
from collections.abc import Iterator, Mapping

from synthtab.cli.terminal import grid, text
from synthtab.core.wording import counted
from synthtab.database.layout import Layout, Link

# Before a child and before the last one, and then before the lines under each.
_BRANCHES = "├─ ", "└─ ", "│  ", "   "
_ASCII_BRANCHES = "|- ", "`- ", "|  ", "   "

Line = tuple[str, str, str]


def show_tree(
    layout: Layout,
    rows: Mapping[str, int],
    orphans: Mapping[str, int],
    *,
    brief: bool = False,
    aside: bool = False,
) -> None:
    """`orphans` are counted by the link's name. In `brief`, each table has one line."""
    lines = tree_lines(layout, rows, orphans, brief=brief)
    grid(
        ((text(name, "bold"), text(label, "dim"), words) for name, label, words in lines),
        aside=aside,
    )


def tree_lines(
    layout: Layout, rows: Mapping[str, int], orphans: Mapping[str, int], *, brief: bool = False
) -> Iterator[Line]:
    """Each table's name beside its size, and its keys and links under that."""
    is_unicode = (sys.stdout.encoding or "utf").lower().startswith("utf")
    fork, corner, trunk, gap = _BRANCHES if is_unicode else _ASCII_BRANCHES

    def branch(table: str, first: str, rest: str) -> Iterator[Line]:
        children = [link.table for link in layout.links_to(table, "owner")]
        yield first + table, _standing(layout, table), counted(rows[table], "row")
        for label, words in () if brief else _facts(layout, table, orphans):
            yield (rest + trunk * bool(children)).rstrip(), label, words
        for child in children:
            is_last = child == children[-1]
            yield from branch(
                child, rest + (corner if is_last else fork), rest + (gap if is_last else trunk)
            )

    for table in (*layout.roots, *(name for name in layout.tables if layout.tables[name].copied)):
        yield from branch(table, "", "")


def _standing(layout: Layout, table: str) -> str:
    if layout.tables[table].copied:
        return "copied"
    return "synthesised" if layout.owner(table) else "subjects"


def _facts(layout: Layout, name: str, orphans: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    table = layout.tables[name]
    if not layout.owner(name):
        yield "why", table.reason
    yield "key", " + ".join(table.key) or "none"
    yield from (("unique", " + ".join(columns)) for columns in table.unique)
    for link in layout.links_from(name):
        label = "owner" if link.role == "owner" else "refers"
        traits = ", ".join(_traits(layout, link, orphans.get(link.name, 0)))
        ends = f"{' + '.join(link.columns)} -> {link.parent}.{' + '.join(link.keys)}"
        yield label, f"{ends}{f' ({traits})' * bool(traits)}: {link.reason}"


def _traits(layout: Layout, link: Link, orphans: int) -> Iterator[str]:
    through = layout.link(link.via[0]).parent if link.via else ""
    traits = {
        "one to one": link.one_to_one,
        "may be blank": link.nullable,
        "filled last": link.role == "late" and not layout.tables[link.table].copied,
        f"as in its row of {through}": through,
        f"within one row of {link.within}": link.within,
        counted(orphans, "orphan"): orphans,
    }
    return (words for words, holds in traits.items() if holds)
