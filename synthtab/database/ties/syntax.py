"""Reading a tie from its text."""

from collections.abc import Sequence
from typing import cast, get_args

from synthtab.core.cells import Measure
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.database.layout import Layout
from synthtab.database.ties.aggregate import Aggregate, Function, sources
from synthtab.database.ties.balance import Balance
from synthtab.database.ties.copy import Copy
from synthtab.database.ties.routes import Route, routes_down, routes_up
from synthtab.database.ties.tie import Measures
from synthtab.database.ties.total import Total, starts_at_zero
from synthtab.rules.syntax import MOST_BRACKETS, Parser
from synthtab.rules.terms import Product

AnyTie = Copy | Total | Balance
AGGREGATES: tuple[str, ...] = get_args(Function)
MOST_DECIMALS = 12


def is_tie(text: str, table: str, layout: Layout) -> bool:
    """Whether one of a table's rules is meant as a tie, though it may have mistakes."""
    parser = Parser(text, {})
    calls = {a for a, b in zip(parser.tokens, parser.tokens[1:], strict=False) if b == "("}
    if calls.intersection(AGGREGATES) - {"count"}:
        return True
    try:
        parser.name()
        parser.expect("=", "==")
        if "count" in calls and parser.accept("count"):
            parser.expect("(")
            is_named = parser.name() in layout.tables and bool(parser.accept(")"))
        else:
            is_named = parser.name().startswith(tuple(_prefixes(layout, table)))
    except SynthtabError:
        return False
    return is_named and parser.tokens[:1] in ([], ["via"], ["or"])


def parse_tie(text: str, table: str, layout: Layout, measures: Measures) -> AnyTie:
    """It comes back without its column's decimals."""
    parser = _TieParser(text, layout, measures)
    if parser.tokens.count("(") > MOST_BRACKETS:
        parser.refuse(f"it has more than {MOST_BRACKETS} brackets.")
    tie = parser.tie(table)
    if parser.tokens:
        parser.fail("the end of the rule")
    if layout.tables[tie.table].copied:
        parser.refuse(f"the table {tie.table!r} is copied as it is, so it can have no rules.")
    return tie


def _prefixes(layout: Layout, table: str) -> dict[str, list[Route]]:
    """A row above is named by its table, or by the foreign key that points to it."""
    prefixes: dict[str, list[Route]] = {}
    for route in routes_up(layout, table):
        key = [route.links[0].removeprefix(f"{table}.")] if len(route.links) == 1 else []
        for name in {route.parent, *key}:
            prefixes.setdefault(f"{name}.", []).append(route)
    return prefixes


class _TieParser(Parser):
    def __init__(self, text: str, layout: Layout, measures: Measures) -> None:
        super().__init__(text, {})
        self.layout, self.tables = layout, measures
        self.aliases: dict[str, str] = {}

    def tie(self, table: str) -> AnyTie:
        if self.tokens[:2] == ["sum", "("]:
            return self.balance()
        column, measure = self.column_of(table)
        self.expect("=", "==")
        tie: AnyTie
        if self.tokens[1:2] == ["("]:
            tie, theirs = self.total(table, column)
        else:
            tie, theirs = self.copy(table, column)
        if theirs != measure:
            self.refuse(f"its left side is a {measure}, and its right side a {theirs}.")
        return tie

    def copy(self, table: str, column: str) -> tuple[Copy, Measure]:
        named = {
            prefix + name: (routes, name)
            for prefix, routes in _prefixes(self.layout, table).items()
            for name in self.tables.get(routes[0].parent, {})
        }
        self.measures = {key: self.tables[rs[0].parent][name] for key, (rs, name) in named.items()}
        routes, source = named[key := self.column()]
        return Copy(column, self.route(routes), source), self.measures[key]

    def total(self, table: str, column: str) -> tuple[Total, Measure]:
        is_date = bool(self.accept("date") and self.expect("("))
        aggregate, measure = self.aggregate(table, AGGREGATES, is_date)
        has_zeros = starts_at_zero(aggregate.function)
        if self.accept("or"):
            has_zeros = self.expect("0", "blank") == "0"
        if is_date and measure != "time":
            self.refuse("date() needs the min or the max of a timestamp.")
        return Total(column, aggregate, has_zeros, is_date=is_date), measure

    def balance(self) -> Balance:
        self.expect("sum")
        self.expect("(")
        child = self.child([name for name in self.layout.tables if self.layout.owner(name)])
        column, _ = self.column_of(child)
        self.numeric(column)
        self.expect(")")
        self.expect("=", "==")
        routes = [route for route in routes_up(self.layout, child) if route.is_owned(self.layout)]
        if self.tokens[1:2] == ["("]:
            sibling = self.child(list(self.layout.tables))
            above = {link.parent for link in self.layout.lineage(sibling)}
            route = next((route for route in routes if route.parent in above), routes[0])
            return Balance(column, route, self.aggregate(route.parent, ["sum"])[0])
        typed = self.names_ahead()[:1]
        route = next((r for r in routes if self.spellings(r.parent).keys() & typed), routes[0])
        return Balance(column, route, self.numeric(self.column_of(route.parent)[0]))

    def aggregate(
        self, parent: str, functions: Sequence[str], is_date: bool = False
    ) -> tuple[Aggregate, Measure]:
        function = cast(Function, self.expect(*functions))
        self.expect("(")
        routes = routes_down(self.layout, parent)
        child = self.child([route.child for route in routes])
        parts: tuple[Product, ...] = ()
        decimals = None
        if function == "count":
            if self.name() != child:
                self.refuse(f"count() takes a table, such as {child!r}.")
        elif self.tokens[:2] == ["round", "("]:
            del self.tokens[:2]
            parts = self.parts(child)
            self.expect(",")
            decimals = int(self.expect(*map(str, range(MOST_DECIMALS + 1))))
            self.expect(")")
        else:
            parts = self.parts(child)
        for _ in range(1 + is_date):
            self.expect(")")
        route = self.route([route for route in routes if route.child == child])
        aggregate = Aggregate(function, route, parts, decimals)
        kinds = {self.measures[name] for name in aggregate.names}
        if "time" in kinds and (len(aggregate.names) > 1 or function not in ("min", "max")):
            self.refuse("times have only a min and a max.")
        return aggregate, kinds.pop() if len(kinds) == 1 else "number"

    def parts(self, child: str) -> tuple[Product, ...]:
        self.measures, self.aliases = {}, {}
        reached = sources(self.layout, child)
        for prefix, table, _ in reached:
            own = self.tables.get(table, {})
            self.measures |= {prefix + name: measure for name, measure in own.items()}
            if [each[1] for each in reached].count(table) == 1:
                self.aliases |= {f"{table}.{name}": prefix + name for name in own}
        parts, sign = [], self.accept("-") or "+"
        while sign:
            parts.append(self.product(-1.0 if sign == "-" else 1.0))
            sign = self.accept("+", "-") or ""
        if not all(part.terms for part in parts):
            self.refuse("each part of a sum needs a column.")
        return tuple(parts)

    def child(self, tables: Sequence[str]) -> str:
        """The first of these tables that the rest of the text names."""
        named = self.names_ahead()
        for name in named:
            if fitting := [table for table in tables if f"{name}.".startswith(f"{table}.")]:
                return max(fitting, key=len)
        typed = next(iter(named), "").partition(".")[0]
        return self.refuse(
            "it names no table that points to this one. Write a column as table.column. "
            + nearest_name(typed, tables)
        )

    def names_ahead(self) -> list[str]:
        ahead, names = Parser(self.text, {}), []
        ahead.tokens = self.tokens.copy()
        while ahead.tokens:
            try:
                names.append(ahead.name())
            except SynthtabError:
                del ahead.tokens[:1]
        return names

    def route(self, routes: Sequence[Route]) -> Route:
        links: list[str] = []
        while self.accept("," if links else "via"):
            links.append(self.name())
        for route in routes:
            if route.links == tuple(links) or (not links and (route.is_usual or len(routes) == 1)):
                return route
        ways = " or ".join(repr(f"via {', '.join(route.links)}") for route in routes)
        return self.refuse(
            f"say how {routes[0].child!r} leads to {routes[0].parent!r}: end with {ways}."
        )

    def spellings(self, table: str) -> dict[str, str]:
        """Its columns, with or without the table's name."""
        columns = self.tables.get(table, {})
        return {prefix + name: name for prefix in (f"{table}.", "") for name in columns}

    def column_of(self, table: str) -> tuple[str, Measure]:
        self.measures, self.aliases = self.tables.get(table, {}), self.spellings(table)
        name, self.aliases = self.column(), {}
        return name, self.measures[name]

    def name(self) -> str:
        name = super().name()
        return name if name in self.measures else self.aliases.get(name, name)
