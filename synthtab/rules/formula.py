"""One column is a sum or a product of others, exactly or up to rounding."""

import numpy as np

from synthtab.core.cells import Bools, Cells, Rows, Value
from synthtab.core.records import stored
from synthtab.rules.rule import Constraint
from synthtab.rules.terms import Expression, Product, Sum, names, spell_name, spell_number

FLOAT_SLACK = 1e-12
SOLVING_SLACK = 1e-9


@stored("Formula")
class Formula:
    """`target = expression within slack`"""

    target: str
    expression: Expression
    slack: float = 0.0

    @property
    def columns(self) -> tuple[str, ...]:
        return self.target, *names(self.expression)

    def broken(self, rows: Rows) -> Bools:
        constraint, numbers = self.constraint(self.target, rows), rows[self.target].numbers
        return (numbers < constraint.low) | (numbers > constraint.high)

    def constraint(self, column: str, known: Rows) -> Constraint:
        if column != self.target:
            return self._solved(column, known)
        value = self.expression.value(known)
        size = np.abs(value)
        if isinstance(self.expression, Sum):  # large terms may cancel, but their error stays
            size += sum(np.abs(w * known[name].numbers) for name, w in self.expression.terms)
        slack = self.slack + FLOAT_SLACK * size
        return Constraint(value - slack, value + slack)

    def _solved(self, column: str, known: Rows) -> Constraint:
        """For a part, given the total. The total is linear in the part, or in its inverse."""
        total, power = known[self.target].numbers, 1.0
        if isinstance(self.expression, Product):
            power = dict(self.expression.terms).get(column, 1.0)
        if abs(power) != 1:
            return Constraint()
        at_one, at_two = (
            self.expression.value({**known, column: Cells.of_numbers(np.full(len(total), part))})
            for part in (1.0, 2.0**power)
        )
        slack = self.slack + SOLVING_SLACK * (np.abs(total) + np.abs(at_one))
        with np.errstate(all="ignore"):
            ends = 1 + (total + np.array([[-1], [1]]) * slack - at_one) / (at_two - at_one)
            ends = np.where(np.isfinite(ends) & ((power > 0) | (ends.prod(0) > 0)), ends, np.nan)
            return Constraint(*np.sort(ends**power, axis=0))

    def named(self, column: str) -> tuple[Value, ...]:
        return ()

    def __str__(self) -> str:
        within = f" within {spell_number(self.slack)}" if self.slack else ""
        return f"{spell_name(self.target)} = {self.expression}{within}"
