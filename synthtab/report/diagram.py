"""Where a database's tables and links lie in its diagram: parents left, and children right.

A link that skips a column takes a lane of its own there, so that no line runs behind a table.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from unicodedata import east_asian_width

from synthtab.evaluation.database.results import DatabaseEvidence, ForeignKey, TableResult
from synthtab.evaluation.grades import Status, worst_tested

WIDTH, HEIGHT = 160, 58  # of a table's box, if its name takes one line
LINE = 16
ACROSS = 42  # between columns
DOWN = 16  # between boxes
MARGIN = 18  # which a loop above the first box needs
LETTERS = 15.5  # of average width, in a line
MOST_LINES = 3
SWEEPS = 6
SIDE_BY_SIDE = 4  # tables that have no link


@dataclass(frozen=True)
class Box:
    table: TableResult
    label: tuple[str, ...]  # in lines
    status: Status  # the worst of all that is found about it
    x: float
    y: float
    height: float


@dataclass(frozen=True)
class Line:
    """It runs from a child to its parent, for all the links between the two."""

    links: tuple[ForeignKey, ...]
    path: str

    @property
    def is_owner(self) -> bool:
        return any(link.role == "owner" for link in self.links)


@dataclass(frozen=True)
class Diagram:
    width: float
    height: float
    boxes: tuple[Box, ...]
    lines: tuple[Line, ...]


@dataclass(eq=False)
class _Node:
    """A table, or a link's lane."""

    column: int
    height: float
    y: float = 0.0  # of its middle
    neighbours: list["_Node"] = field(default_factory=list)

    @property
    def x(self) -> float:
        return 2 + self.column * (WIDTH + ACROSS)

    @property
    def top(self) -> float:
        return self.y - self.height / 2


def diagram(evidence: DatabaseEvidence) -> Diagram:
    tables = [table for table in evidence.tables if not table.shared_by]
    bundles: dict[tuple[str, str], list[ForeignKey]] = defaultdict(list)
    for link in (link for link in evidence.links if link.role != "implied"):
        bundles[link.table, link.parent].append(link)
    pairs = [pair for pair in bundles if pair[0] != pair[1]]
    columns = _columns([table.name for table in tables], pairs)
    labels = {table.name: _wrapped(table.name) for table in tables}
    nodes = {n: _Node(at, HEIGHT + LINE * (len(labels[n]) - 1)) for n, at in columns.items()}
    routes = {pair: _route(nodes[pair[0]], nodes[pair[1]]) for pair in pairs}

    top, groups = float(MARGIN), list(_connected(list(nodes.values())))
    for group in (group for group in groups if group[1:]):
        top = _arrange(group, top) + 2 * DOWN
    lone = [group[0] for group in groups if not group[1:]]
    for place, node in enumerate(lone):
        row, node.column = divmod(place, SIDE_BY_SIDE)
        node.y = top + node.height / 2 + row * (max(each.height for each in lone) + DOWN)

    placed = [node for group in groups for node in group]
    paths = {pair: _path(route) for pair, route in routes.items()}
    return Diagram(
        width=max((node.x for node in placed), default=0) + WIDTH + 2,
        height=round(max((node.y + node.height / 2 for node in placed), default=0) + 4),
        boxes=tuple(
            Box(table, labels[table.name], _status(evidence, table), node.x, node.top, node.height)
            for table, node in zip(tables, nodes.values(), strict=True)
        ),
        lines=tuple(
            Line(tuple(bundle), paths.get(pair) or _loop(nodes[pair[0]]))
            for pair, bundle in bundles.items()
        ),
    )


def _status(evidence: DatabaseEvidence, table: TableResult) -> Status:
    """The hidden tables that its rows share count too. Sound keys alone earn no pass."""
    grades = [
        *((one.table, one.status) for one in evidence.keys if one.status != "pass"),
        *((one.link.table, one.status) for one in evidence.children),
        *((one.table, one.status) for one in evidence.ties),
        *((one.table, one.result.status) for one in evidence.rules if one.result.status != "pass"),
        *((one.table, one.result.status) for one in evidence.detectors),
        *((one.table, one.status) for one in evidence.subjects if one.status != "pass"),
    ]
    names = {table.name}
    for other in reversed(evidence.tables):
        grades += [(other.name, other.status), (other.name, other.privacy)]
        names |= {other.name} if names.intersection(other.shared_by) else set()
    status = worst_tested(grade for name, grade in grades if name in names)
    is_untested = table.status == "untested" and not table.is_bare
    return "untested" if status == "pass" and is_untested else status


def _columns(names: Sequence[str], pairs: Sequence[tuple[str, str]]) -> dict[str, int]:
    """Of two linked tables, the later lies further right, which also settles a cycle."""
    ordered = [sorted(pair, key=names.index) for pair in pairs]
    columns: dict[str, int] = {}
    for name in names:
        columns[name] = max((columns[a] + 1 for a, b in ordered if b == name), default=0)
    for name in reversed(names):
        later = [columns[b] - 1 for a, b in ordered if a == name]
        if len(later) > sum(b == name for _, b in ordered):
            columns[name] = min(later)  # which shortens more lines than it lengthens
    return columns


def _route(child: _Node, parent: _Node) -> list[_Node]:
    step = 1 if parent.column > child.column else -1
    lanes = (_Node(column, 0) for column in range(child.column + step, parent.column, step))
    route = [child, *lanes, parent]
    for first, second in pairwise(route):
        first.neighbours.append(second)
        second.neighbours.append(first)
    return route


def _connected(nodes: Sequence[_Node]) -> Iterator[list[_Node]]:
    seen: set[_Node] = set()
    for start in nodes:
        group, waiting = [], [start]
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                group.append(node)
                waiting += reversed(node.neighbours)
        if group:
            yield group


def _arrange(nodes: Sequence[_Node], top: float) -> float:
    """Draw each node towards its neighbours, sweeping to and fro. Gives the lower edge."""
    columns = [[n for n in nodes if n.column == at] for at in sorted({n.column for n in nodes})]
    for column in columns:
        _stack(column, [0.0] * len(column))
    for column in (columns + columns[::-1]) * SWEEPS:
        wanted = {node: fmean(other.y for other in node.neighbours) for node in column}
        column.sort(key=wanted.__getitem__)
        _stack(column, [wanted[node] for node in column])
    shift = top - min(node.top for node in nodes)
    for node in nodes:
        node.y = round(node.y + shift)
    return max(node.y + node.height / 2 for node in nodes)


def _stack(column: Sequence[_Node], wanted: Sequence[float]) -> None:
    """The nearest places to those wanted at which none overlap, by pooling adjacent violators."""
    offsets = [0.0]
    for upper, lower in pairwise(column):
        offsets.append(offsets[-1] + (upper.height + lower.height) / 2 + DOWN)
    pools: list[list[float]] = []
    for y, offset in zip(wanted, offsets, strict=True):
        pools.append([y - offset])
        while pools[1:] and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    starts = (fmean(pool) for pool in pools for _ in pool)
    for node, start, offset in zip(column, starts, offsets, strict=True):
        node.y = start + offset


def _path(route: Sequence[_Node]) -> str:
    """A line that runs against the others keeps clear of them, a little lower."""
    is_backwards = route[0].column < route[-1].column
    leaves, enters = (WIDTH, 0) if is_backwards else (0, WIDTH)
    steps = []
    for first, second in pairwise(route):
        start, end = first.x + leaves, second.x + enters
        high, low = (node.y + is_backwards * node.height / 4 for node in (first, second))
        bend = (start + end) / 2
        steps.append(f"{start:g} {high:g}C{bend:g} {high:g} {bend:g} {low:g} {end:g} {low:g}")
    return "M" + "L".join(steps)


def _loop(node: _Node) -> str:
    return f"M{node.x + WIDTH - 16:g} {node.top:g}v-5q0-7-7-7h-14q-7 0-7 7v5"


def _wrapped(name: str) -> tuple[str, ...]:
    """It breaks after a separator where it can. A very long name loses its middle."""
    lines = [""]
    for word in re.split(r"(?<=[ _.-])", name):
        for part in [word] if _width(word) <= LETTERS else word:
            if _width(lines[-1] + part) > LETTERS:
                lines.append("")
            lines[-1] += part
    if len(lines) > MOST_LINES:
        lines = [*lines[: MOST_LINES - 1], "…" + lines[-1][1:]]
    return tuple(lines)


def _width(text: str) -> float:
    return sum(
        1.8 if east_asian_width(c) in "WF" or c in "MWmw" else 1.25 if c.isupper() else 1
        for c in text
    )
