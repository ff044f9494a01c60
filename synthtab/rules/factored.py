"""A label fixes a factor of a product, as an article fixes the list price behind a line's total."""

from functools import cached_property

import numpy as np

from synthtab.core.arrays import Array, look_up
from synthtab.core.cells import Floats, Rows, Value
from synthtab.core.listing import Listing
from synthtab.core.precision import FULL_DIGITS, Precision
from synthtab.core.records import stored
from synthtab.rules.rule import AnyRows, Constraint
from synthtab.rules.terms import Product, Term, names, spell_name


@stored("Factored")
class Factored:
    """`key -> (target - base) / product`. It says nothing of a label that has no factor."""

    key: Term
    target: str
    product: Product
    base: str | None = None
    factors: tuple[tuple[Value, float], ...] = ()
    precision: Precision = Precision(0, FULL_DIGITS)  # of the target

    @property
    def columns(self) -> tuple[str, ...]:
        base = [self.base] if self.base else []
        return self.key.column, self.target, *base, *sorted(names(self.product))

    def threshold(self, rows: Rows, min_count: int) -> int:
        """How many subjects must hold a factor. A public label does not make its numbers public."""
        return max(rows[name].threshold(min_count) for name in (self.key.column, self.target))

    def factors_in(self, rows: Rows) -> Floats:
        """Each row's own, or NaN."""
        left = rows[self.target].numbers - (rows[self.base].numbers if self.base else 0)
        with np.errstate(all="ignore"):
            factors = left / self.product.value(rows)
        return np.where(np.isfinite(factors), factors, np.nan)

    def misses(self, rows: AnyRows, factors: Array) -> Array:
        """The rows that these factors do not give. A base may have been rounded too."""
        value = self._value(rows, factors)
        slack = (1.01 if self.base else 0.51) * self.precision.step(value)
        return abs(rows[self.target].numbers - value) > slack

    def broken(self, rows: AnyRows) -> Array:
        return self.misses(rows, self._listed_for(rows))

    def constraint(self, column: str, known: AnyRows) -> Constraint:
        if column != self.target:
            return Constraint()
        value = self._value(known, self._listed_for(known))
        slack = 0.505 * self.precision.step(value)
        return Constraint(value - slack, value + slack)

    def named(self, column: str) -> tuple[Value, ...]:
        return self._table[0].values if column == self.key.column else ()

    def _value(self, rows: AnyRows, factors: Array) -> Array:
        return factors * self.product.value(rows) + (rows[self.base].numbers if self.base else 0)

    def _listed_for(self, rows: AnyRows) -> Array:
        labels, factors = self._table
        return look_up(factors, labels.find(rows[self.key.column]))

    @cached_property
    def _table(self) -> tuple[Listing, Floats]:
        factors = dict(self.factors)
        return Listing(factors), np.array([*factors.values(), np.nan])

    def __str__(self) -> str:
        left = spell_name(self.target)
        left = f"({left} - {spell_name(self.base)})" if self.base else left
        parts = [Product((term,)) for term in sorted(self.product.terms)]
        parts += [Product((), rates=(rate,)) for rate in sorted(self.product.rates)]
        return " / ".join([f"{self.key} -> {left}", *map(str, parts)])
