"""All of a database's ties: those declared, and those found that are not switched off."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from synthtab.core.errors import SynthtabError
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked
from synthtab.database.ties.aggregate import decimals_of
from synthtab.database.ties.balance import Balance
from synthtab.database.ties.copy import Copy
from synthtab.database.ties.search import Search
from synthtab.database.ties.syntax import AnyTie, is_tie, parse_tie
from synthtab.database.ties.tie import Input, Measures
from synthtab.rules import Precedence
from synthtab.rules.search.declared import check_exceptions

Texts = Mapping[str, Sequence[str]]
"""The rules of each table. Those that are no ties are passed over."""


@np.errstate(over="ignore", invalid="ignore")
def find_ties(
    linked: Linked,
    layout: Layout,
    measures: Measures,
    min_count: int = 5,
    declared: Texts | None = None,
    off: Texts | None = None,
) -> tuple[AnyTie, ...]:
    """At most one for a column, and each after those that it needs."""
    stated = stated_ties(layout, measures, declared)
    plan = _Plan(layout, (_confirmed(tie, linked, layout, measures) for tie in stated))
    unwanted = _parsed(off, layout, measures)
    for tie in Search(linked, layout, measures, min_count).ties():
        if not any(_are_alike(tie, each, layout) for each in unwanted):
            plan.add(tie)
    return plan.ordered()


def stated_ties(layout: Layout, measures: Measures, declared: Texts | None) -> tuple[AnyTie, ...]:
    """The declared ones, with no look at any row."""
    return _Plan(layout, dict.fromkeys(_parsed(declared, layout, measures))).ordered()


class _Plan:
    """Ties that can all be kept."""

    def __init__(self, layout: Layout, declared: Iterable[AnyTie]) -> None:
        self.layout = layout
        self.tables = Precedence()  # a balance may have to be drawn after a later sibling
        self.ties: dict[Input, AnyTie] = {}
        for link in layout.links:
            self.tables.add(link.table, [link.parent] * (link.role in ("owner", "reference")))
        for tie in sorted(declared, key=lambda tie: tie.is_learned):
            if obstacle := self.add(tie):
                raise SynthtabError(
                    f"The declared rule {str(tie)!r} cannot be kept: {obstacle}. "
                    "Take it out of the schema file."
                )

    def add(self, tie: AnyTie) -> str | None:
        """Or say why not."""
        own, needs = (tie.table, tie.column), self._needs(tie)
        if own in self.ties:
            return f"{str(self.ties[own])!r} already gives its column"
        if own in needs:
            return "its column would be computed from itself"
        if isinstance(tie, Balance):
            late = {(link.table, link.name) for link in self.layout.links if link.role == "late"}
            earlier = sorted({table for table, _ in needs - tie.route.inputs(self.layout)})
            if needs & late or tie.table in earlier or not self.tables.add(tie.table, earlier):
                return f"its amount cannot be known before {tie.table!r} is drawn"
        self.ties[own] = tie
        return None

    def ordered(self) -> tuple[AnyTie, ...]:
        depths = {tie: len(self.ties.keys() & self._needs(tie)) for tie in self.ties.values()}
        return tuple(sorted(depths, key=depths.__getitem__))

    def _needs(self, tie: AnyTie) -> set[Input]:
        """Its inputs, and theirs in turn."""
        inputs = tie.inputs(self.layout)
        return inputs.union(*(self._needs(self.ties[each]) for each in inputs & self.ties.keys()))


def _parsed(texts: Texts | None, layout: Layout, measures: Measures) -> list[AnyTie]:
    return [
        parse_tie(text, table, layout, measures)
        for table, rules in (texts or {}).items()
        for text in rules
        if is_tie(text, table, layout)
    ]


def _confirmed(tie: AnyTie, linked: Linked, layout: Layout, measures: Measures) -> AnyTie:
    """A declared tie that the rows bear out, with its column's decimals."""
    if not isinstance(tie, Copy) and measures[tie.table][tie.column] != "time":
        tie = replace(tie, decimals=decimals_of(linked[tie.table].rows[tie.column].numbers))
    check_exceptions(str(tie), tie.broken(linked, layout))
    return tie


def _are_alike(first: AnyTie, second: AnyTie, layout: Layout) -> bool:
    """Whether they give the same column, or one is the other turned round."""
    links = {(link.table, link.name) for link in layout.links}
    ours, theirs = ({(tie.table, tie.column), *tie.inputs(layout)} for tie in (first, second))
    return (first.table, first.column) == (second.table, second.column) or ours ^ theirs <= links
