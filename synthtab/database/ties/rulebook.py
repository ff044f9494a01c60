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
from synthtab.rules.search.rulebook import check_exceptions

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
        if not any(_are_alike(tie, each, layout) for each in unwanted) and not plan.obstacle(tie):
            plan.add(tie)
    return plan.ordered()


def stated_ties(layout: Layout, measures: Measures, declared: Texts | None) -> tuple[AnyTie, ...]:
    """The declared ones, with no look at any row."""
    ties = dict.fromkeys(_parsed(declared, layout, measures))
    return _Plan(layout, sorted(ties, key=lambda tie: tie.is_learned)).ordered()


class _Plan:
    """Ties that can all be kept."""

    def __init__(self, layout: Layout, declared: Iterable[AnyTie]) -> None:
        self.layout = layout
        self.ties: dict[Input, AnyTie] = {}
        for tie in declared:
            if obstacle := self.obstacle(tie):
                raise SynthtabError(
                    f"The declared rule {str(tie)!r} cannot be kept: {obstacle}. "
                    "Take it out of the schema file."
                )
            self.add(tie)

    def add(self, tie: AnyTie) -> None:
        self.ties[tie.table, tie.column] = tie

    def obstacle(self, tie: AnyTie) -> str | None:
        own, needs, order = (tie.table, tie.column), self._needs(tie), list(self.layout.tables)
        if own in self.ties:
            return f"{str(self.ties[own])!r} already gives its column"
        if own in needs:
            return "its column would be computed from itself"
        if isinstance(tie, Balance):
            for table, _ in sorted(needs - tie.route.inputs(self.layout)):
                if order.index(table) >= order.index(tie.table):
                    return f"its amount needs {table!r}, which is not drawn before {tie.table!r}"
        return None

    def ordered(self) -> tuple[AnyTie, ...]:
        return tuple(
            sorted(self.ties.values(), key=lambda t: len(self.ties.keys() & self._needs(t)))
        )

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
