"""Finding the ties that the rows bear out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from synthtab.core.cells import Bools, Floats, Ints, headcount
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked, subjects_of
from synthtab.database.ties.aggregate import Aggregate, decimals_of, named_cells, rounded
from synthtab.database.ties.balance import Balance
from synthtab.database.ties.copy import Copy
from synthtab.database.ties.guesses import Families, guess_copies, quantities
from synthtab.database.ties.routes import Route, routes_down, routes_up
from synthtab.database.ties.syntax import AnyTie
from synthtab.database.ties.tie import Input, Measures
from synthtab.database.ties.total import Total, starts_at_zero
from synthtab.rules import Formula
from synthtab.rules.rule import EVIDENCE, stands
from synthtab.rules.search.formulas import find_formulas
from synthtab.rules.terms import PARTS

MOST_DIRT_IN_FAMILIES = 0.1
RARE_FAMILIES = 0.01  # of the rows

T = TypeVar("T", Copy, Total, Balance)


class Search:
    def __init__(self, linked: Linked, layout: Layout, measures: Measures, min_count: int) -> None:
        self.linked, self.layout, self.measures = linked, layout, measures
        self.min_count = min_count
        self.tables = [n for n, t in layout.tables.items() if n in measures and not t.copied]
        self._found: dict[str, list[Formula]] = {}

    def ties(self) -> list[AnyTie]:
        """Likeliest first. Several may have the same column, or be each other turned round.

        Of two children that add up alike, the later gives the balance, unless its column is bound.
        """
        copies = self._best(
            copy
            for table in self.tables
            for route in routes_up(self.layout, table)
            for copy in guess_copies(self.linked, self.layout, self.measures, route)
        )
        totals: list[Total] = []
        balances: list[Balance] = []
        for route in (route for name in self.tables for route in routes_down(self.layout, name)):
            if route.roles(self.layout).count("reference") <= 1:
                families = Families(self.linked, self.layout, self.measures, route)
                guessed = list(self._totals(families))
                totals += self._best(guessed)
                balances += self._best(self._balances(families, guessed))
        copied = {(copy.table, copy.column) for copy in copies}
        balances = [b for b in balances if (b.table, b.column) not in copied and self._is_free(b)]
        balances.sort(key=lambda balance: -self.tables.index(balance.table))
        balances.sort(key=lambda b: (len(b.route.links), isinstance(b.amount, Aggregate)))
        free = [balance.aggregate for balance in balances]
        totals = [t for t in totals if t.aggregate not in free or not self._is_result(t)]
        totals.sort(key=lambda total: (len(total.route.links), total.aggregate in free))
        return [*copies, *totals, *balances]

    def _is_free(self, balance: Balance) -> bool:
        """Whether its column can be adjusted, as one that is a price times a quantity cannot."""
        name = f"{balance.table}.{balance.column}"
        return all(name not in formula.columns for formula in self._formulas(balance.table))

    def _is_result(self, total: Total) -> bool:
        """Whether its column follows from others of its row, as from a subtotal and a tax."""
        name = f"{total.table}.{total.column}"
        return any(formula.target == name for formula in self._formulas(total.table))

    def _formulas(self, table: str) -> list[Formula]:
        if table not in self._found:
            measures = quantities(self.layout, self.measures, table)
            rows = named_cells(self.linked, self.layout, table, measures)
            subjects = subjects_of(self.linked, self.layout, table)
            self._found[table] = find_formulas(rows, measures, subjects)
        return self._found[table]

    def _totals(self, families: Families) -> Iterator[Total]:
        table = families.route.parent
        for column, measure in self.measures[table].items():
            numbers = self.linked[table].rows[column].numbers
            if measure == "category":
                continue
            decimals = None if measure == "time" else decimals_of(numbers)
            for guess in families.guesses(numbers, measure):
                value = guess.value(self.linked, self.layout)
                empty = numbers[np.isnan(value)]
                zeros, blanks = (empty == 0).sum(), np.isnan(empty).sum()
                has_zeros = starts_at_zero(guess.function) if zeros == blanks else zeros > blanks
                is_date = measure == "time" and _are_days(numbers) and not _are_days(value)
                for aggregate in _roundings(guess, decimals):
                    yield Total(column, aggregate, bool(has_zeros), decimals, is_date)

    def _balances(self, families: Families, totals: Iterable[Total]) -> Iterator[Balance]:
        """These children against their parent's columns, and then their siblings against them."""
        route, layout = families.route, self.layout
        if not route.is_owned(layout):
            return
        for total in (total for total in totals if total.aggregate.function == "sum"):
            if (column := total.aggregate.column) in self.measures.get(route.child, {}):
                yield self._balance(str(column), route, total.column)
        for other in routes_down(layout, route.parent):
            if other.is_owned(layout) and other.links[-1] != route.links[-1]:
                for column, measure in self.measures.get(other.child, {}).items():
                    if measure in ("number", "seconds"):
                        yield from self._against(families, self._balance(column, other, ""))

    def _against(self, siblings: Families, balance: Balance) -> Iterator[Balance]:
        sums = rounded(balance.aggregate.value(self.linked, self.layout), balance.decimals)
        for guess in siblings.guesses(sums, "number"):
            if guess.function == "sum":
                yield from (replace(balance, amount=a) for a in _roundings(guess, balance.decimals))

    def _balance(self, column: str, route: Route, amount: str) -> Balance:
        decimals = decimals_of(self.linked[route.child].rows[column].numbers)
        return Balance(column, route, amount, decimals)

    def _best(self, ties: Iterable[T]) -> list[T]:
        """For each column, the first proven one of those with the fewest exceptions."""
        dirt: dict[T, float] = {}
        for tie in ties:
            if self._is_proven(tie, broken := tie.broken(self.linked, self.layout)):
                dirt[tie] = broken.mean()
        best: dict[Input, T] = {}
        for tie in sorted(dirt, key=dirt.__getitem__):
            best.setdefault((tie.table, tie.column), tie)
        return list(best.values())

    def _is_proven(self, tie: AnyTie, broken: Bools) -> bool:
        """It must hold in families too, where a copy, a sum and a mean are not the same thing."""
        pointers = tie.route.pointers(self.linked, self.layout)
        sizes = np.bincount(pointers[pointers >= 0], minlength=self.linked[tie.route.parent].size)
        sizes = sizes if isinstance(tie, Total) else np.append(sizes, 0)[pointers]
        is_count = isinstance(tie, Total) and tie.aggregate.function == "count"
        rows = np.flatnonzero(sizes >= (0 if is_count else 1))
        in_families = broken[sizes > 1]
        is_time = self.measures[tie.table][tie.column] == "time"
        if isinstance(tie, Copy) and is_time and len(in_families) <= RARE_FAMILIES * len(broken):
            in_families = in_families[:0]  # or the parent would wait for its only child's time
        if (
            broken.sum() > 0.01 * len(broken)
            or in_families.sum() > MOST_DIRT_IN_FAMILIES * len(in_families)
            or not len(rows)
        ):
            return False
        chance = tie.broken(self._shuffled(tie, rows), self.layout)[rows].mean()
        subjects = headcount(subjects_of(self.linked, self.layout, tie.table)[rows])
        witnesses = max(subjects, len(np.unique(pointers)))  # one parent's rows are much alike
        if subjects < self.min_count or -witnesses * np.log1p(-min(chance, 0.99)) < EVIDENCE:
            return False
        dirty, count = broken.sum(), len(broken)
        return bool(stands(dirty, count, chance * len(rows)) or dirty <= count * chance**8 / 100)

    def _shuffled(self, tie: AnyTie, rows: Ints) -> Linked:
        """The database with these cells of the tie's column dealt out again."""
        table = self.linked[tie.table]
        order = np.arange(table.size)
        order[rows] = np.random.default_rng(0).permutation(rows)
        cells = table.rows[tie.column][order]
        return self.linked | {tie.table: replace(table, rows=table.rows | {tie.column: cells})}


def _roundings(aggregate: Aggregate, decimals: int | None) -> list[Aggregate]:
    """Rounded at the end, or row by row."""
    may_round = aggregate.function == "sum" and decimals is not None and not aggregate.column
    return [aggregate, *[replace(aggregate, decimals=decimals)] * may_round]


def _are_days(times: Floats) -> bool:
    return bool(np.array_equal(PARTS["date"](times), times, equal_nan=True))
