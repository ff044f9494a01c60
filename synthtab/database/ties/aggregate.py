"""The sum, count, least, greatest or mean of each parent's children."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np

from synthtab.core.cells import Cells, Floats, Ints, Rows
from synthtab.core.precision import FULL_DIGITS, Precision
from synthtab.core.records import stored
from synthtab.database.layout import Layout, Link
from synthtab.database.linked import Linked
from synthtab.database.ties.routes import Route
from synthtab.database.ties.tie import Input
from synthtab.rules.formula import FLOAT_SLACK
from synthtab.rules.search.formulas import SINGLE_FLOAT_SLACK
from synthtab.rules.terms import Product, names, spell_name

Function = Literal["count", "sum", "min", "max", "mean"]
FINE_DECIMALS = 4  # from here on, a column may have been a single-precision float


@stored("Aggregate")
class Aggregate:
    """A function of each child's `parts`, added up. Blanks are passed over.

    A part names the child's columns as `lines.quantity`, and those of a row that the child refers
    to as `lines.product_id.price`.
    """

    function: Function
    route: Route
    parts: tuple[Product, ...] = ()
    decimals: int | None = None  # to which each child's amount is rounded

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.parts for name in names(part)))

    @property
    def column(self) -> str | None:
        """The child's own column, if the parts are no more than that."""
        if self.decimals is None and self.names and self.parts == (part_of(self.names[0]),):
            return self.names[0].removeprefix(f"{self.route.child}.")
        return None

    def inputs(self, layout: Layout) -> set[Input]:
        child, needs = self.route.child, self.route.inputs(layout)
        for link, column in (_source(layout, child, name) for name in self.names):
            needs |= {(child, link.name), (link.parent, column)} if link else {(child, column)}
        return needs

    def value(self, linked: Linked, layout: Layout) -> Floats:
        """For each parent. NaN if there is nothing to count or add."""
        return self._reduced(linked, layout, rounded(self._amounts(linked, layout), self.decimals))

    def slack(self, linked: Linked, layout: Layout, decimals: int | None) -> Floats:
        """How far off each parent's value may be, in a column with these decimals."""
        amounts = self._amounts(linked, layout)
        is_fine = self.function in ("sum", "mean") and (
            decimals is None or decimals > FINE_DECIMALS
        )
        errors = abs(amounts) * (SINGLE_FLOAT_SLACK if is_fine else FLOAT_SLACK)
        if self.decimals is not None:  # a half may have been rounded either way
            is_half = abs(amounts * 10.0**self.decimals % 1 - 0.5) < 1e-6
            errors += is_half * step_of(self.decimals)
        return np.nan_to_num(self._reduced(linked, layout, errors)) + step_of(decimals) / 2

    def _amounts(self, linked: Linked, layout: Layout) -> Floats:
        if not self.parts:
            return np.ones(linked[self.route.child].size)
        return added(self.parts, named_cells(linked, layout, self.route.child, self.names))

    def _reduced(self, linked: Linked, layout: Layout, amounts: Floats) -> Floats:
        parents = self.route.pointers(linked, layout)
        return reduced(self.function, amounts, parents, linked[self.route.parent].size)

    def __str__(self) -> str:
        signed = (
            f"{'-' if part.constant < 0 else '+'} {replace(part, constant=abs(part.constant))}"
            for part in self.parts
        )
        text = " ".join(signed).removeprefix("+ ") or spell_name(self.route.child)
        if self.decimals is not None:
            text = f"round({text}, {self.decimals})"
        return f"{self.function}({text})"


def part_of(*columns: str, sign: float = 1.0) -> Product:
    return Product(tuple((name, 1.0) for name in sorted(columns)), sign)


def added(parts: Iterable[Product], rows: Rows) -> Floats:
    values = np.stack([part.value(rows) for part in parts])
    return np.where(np.isnan(values).all(0), np.nan, np.nansum(values, axis=0))


def sources(layout: Layout, child: str) -> list[tuple[str, str, Link | None]]:
    """The tables whose columns a part may name, each with its prefix and its link."""
    links = layout.links_from(child, "reference")
    return [*((f"{link.name}.", link.parent, link) for link in links), (f"{child}.", child, None)]


def named_cells(
    linked: Linked, layout: Layout, child: str, wanted: Iterable[str]
) -> dict[str, Cells]:
    own, cells = linked[child], {}
    for name in wanted:
        link, column = _source(layout, child, name)
        table = linked[link.parent] if link else own
        cells[name] = table.rows[column].at(own.pointers[link.name]) if link else own.rows[column]
    return cells


def _source(layout: Layout, child: str, name: str) -> tuple[Link | None, str]:
    prefix, _, link = next(each for each in sources(layout, child) if name.startswith(each[0]))
    return link, name.removeprefix(prefix)


def reduced(function: Function, amounts: Floats, parents: Ints, size: int) -> Floats:
    kept = (parents >= 0) & ~np.isnan(amounts)
    amounts, parents = amounts[kept], parents[kept]
    if function in ("min", "max"):
        extremes = np.full(size, np.nan)
        (np.fmin if function == "min" else np.fmax).at(extremes, parents, amounts)
        return extremes
    counts = np.bincount(parents, minlength=size)
    sums = np.where(counts > 0, np.bincount(parents, amounts, size), np.nan)
    return sums / counts if function == "mean" else sums


def decimals_of(numbers: Floats) -> int | None:
    """None for floats that nobody rounded."""
    precision = Precision.of(numbers)
    return None if precision.is_full else precision.decimals


def step_of(decimals: int | None) -> float:
    return 0.0 if decimals is None else 10.0**-decimals


def rounded(numbers: Floats, decimals: int | None) -> Floats:
    if decimals is None:
        return numbers
    return np.asarray(Precision(decimals, FULL_DIGITS - 1).round_as_money(numbers))
