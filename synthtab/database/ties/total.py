"""A parent's column sums up its children."""

from typing import ClassVar

import numpy as np

from synthtab.core.cells import Bools, Cells, Floats
from synthtab.core.records import stored
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked
from synthtab.database.ties.aggregate import Aggregate, Function, rounded
from synthtab.database.ties.routes import Route
from synthtab.database.ties.tie import Input
from synthtab.rules.terms import PARTS, spell_name


@stored("Total")
class Total:
    """`column = sum(lines.price * lines.quantity)`, or another aggregate."""

    column: str
    aggregate: Aggregate
    has_zeros: bool  # whether a childless parent has 0, and not a blank
    decimals: int | None = None  # the column's
    is_date: bool = False  # whether the time of day is cut off
    is_learned: ClassVar[bool] = False

    @property
    def route(self) -> Route:
        return self.aggregate.route

    @property
    def table(self) -> str:
        return self.route.parent

    def inputs(self, layout: Layout) -> set[Input]:
        return self.aggregate.inputs(layout)

    def cells(self, linked: Linked, layout: Layout) -> Cells:
        return Cells.of_numbers(rounded(self._value(linked, layout), self.decimals))

    def broken(self, linked: Linked, layout: Layout) -> Bools:
        own, value = linked[self.table].rows[self.column], self._value(linked, layout)
        slack = self.aggregate.slack(linked, layout, self.decimals)
        return np.where(np.isnan(value), ~own.blank, ~(abs(own.numbers - value) <= slack))

    def _value(self, linked: Linked, layout: Layout) -> Floats:
        value = self.aggregate.value(linked, layout)
        value = PARTS["date"](value) if self.is_date else value
        return np.where(np.isnan(value), 0.0, value) if self.has_zeros else value

    def __str__(self) -> str:
        text = f"date({self.aggregate})" if self.is_date else self.aggregate
        is_usual = self.has_zeros == starts_at_zero(self.aggregate.function)
        otherwise = "" if is_usual else " or 0" if self.has_zeros else " or blank"
        return f"{spell_name(self.column)} = {text}{self.route}{otherwise}"


def starts_at_zero(function: Function) -> bool:
    return function in ("count", "sum")
