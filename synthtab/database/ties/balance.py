"""A child's column adds up to an amount that its parent already has."""

from typing import ClassVar

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Floats, Ints
from synthtab.core.records import stored
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked
from synthtab.database.ties.aggregate import Aggregate, decimals_of, part_of, reduced, rounded
from synthtab.database.ties.routes import Route
from synthtab.database.ties.tie import Input
from synthtab.rules.terms import spell_name


@stored("Balance")
class Balance:
    """`sum(payments.column) = amount`. It says nothing of a parent whose amount is blank."""

    column: str
    route: Route
    amount: str | Aggregate  # a column of the parent, or a sum over other children
    decimals: int | None = None  # the column's. With None, those that its cells have
    is_learned: ClassVar[bool] = True

    @property
    def table(self) -> str:
        return self.route.child

    @property
    def aggregate(self) -> Aggregate:
        return Aggregate("sum", self.route, (part_of(f"{self.table}.{self.column}"),))

    def inputs(self, layout: Layout) -> set[Input]:
        if isinstance(self.amount, str):
            return {(self.route.parent, self.amount), *self.route.inputs(layout)}
        return self.amount.inputs(layout) | self.route.inputs(layout)

    def amounts(self, linked: Linked, layout: Layout) -> Cells:
        """For each parent."""
        return Cells.of_numbers(rounded(self._amounts(linked, layout), self.decimals))

    def target(self, linked: Linked, layout: Layout) -> Cells:
        """For each row, its parent's amount."""
        return self.amounts(linked, layout).at(self.route.pointers(linked, layout))

    def cells(self, linked: Linked, layout: Layout) -> Cells:
        """The column as it was drawn, but made to add up."""
        drawn, targets = linked[self.table].rows[self.column], self.target(linked, layout).numbers
        parents, numbers = self.route.pointers(linked, layout), drawn.numbers.copy()
        is_bound = ~np.isnan(targets)
        is_unpaid = is_bound & (targets != 0) & ~np.isin(parents, parents[~np.isnan(numbers)])
        numbers[is_unpaid & _is_last(parents)] = 0
        rows = is_bound & ~np.isnan(numbers)
        decimals = self._decimals(np.append(numbers, targets))
        numbers[rows] = _settled(numbers[rows], targets[rows], parents[rows], decimals)
        return Cells.of_numbers(numbers).where(rows, drawn)

    def broken(self, linked: Linked, layout: Layout) -> Bools:
        """All the rows of each parent in which they do not add up."""
        decimals = self._decimals(linked[self.table].rows[self.column].numbers)
        slack = self.aggregate.slack(linked, layout, decimals)
        if isinstance(self.amount, Aggregate) and self.amount.decimals is not None:
            slack += self.amount.slack(linked, layout, self.amount.decimals)
        sums = np.nan_to_num(self.aggregate.value(linked, layout))
        is_off = abs(sums - self._amounts(linked, layout)) > slack
        return np.append(is_off, False)[self.route.pointers(linked, layout)]

    def _decimals(self, numbers: Floats) -> int | None:
        return decimals_of(numbers) if self.decimals is None else self.decimals

    def _amounts(self, linked: Linked, layout: Layout) -> Floats:
        if isinstance(self.amount, str):
            return linked[self.route.parent].rows[self.amount].numbers
        return self.amount.value(linked, layout)

    def __str__(self) -> str:
        if isinstance(self.amount, str):
            return f"{self.aggregate} = {spell_name(f'{self.route.parent}.{self.amount}')}"
        return f"{self.aggregate} = {self.amount}{self.amount.route}"


def _settled(numbers: Floats, targets: Floats, parents: Ints, decimals: int | None) -> Floats:
    """The last row takes the rest. Where nothing would be left for it, all rows shrink alike."""

    def sums(amounts: Floats) -> Floats:
        return reduced("sum", amounts, parents, parents.max(initial=0) + 1)[parents]

    numbers, is_last, signs = rounded(numbers, decimals), _is_last(parents), np.sign(targets)
    signs = np.where(signs == 0, np.sign(sums(numbers)), signs)
    is_mixed = sums((numbers * signs < 0).astype(float)) > 0  # as with a refund
    is_spent = rounded(targets - sums(numbers * ~is_last), decimals) * signs <= 0
    shrinks = is_spent & ~is_mixed & (sums(numbers) != 0)
    # Running totals are rounded, and not the rows, so that no error piles up in the last.
    running = pd.Series(numbers).groupby(parents).cumsum().to_numpy()
    running = rounded(running * targets / np.where(shrinks, sums(numbers), np.inf), decimals)
    shrunk = running - pd.Series(running).groupby(parents).shift(fill_value=0).to_numpy()
    numbers = np.where(shrinks, shrunk, numbers)
    return rounded(np.where(is_last, targets - sums(numbers * ~is_last), numbers), decimals)


def _is_last(parents: Ints) -> Bools:
    return np.asarray(~pd.Index(parents).duplicated(keep="last"))
