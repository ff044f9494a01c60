"""One column is a sum or a product of others, exactly or up to rounding."""

from dataclasses import replace

import numpy as np

from synthtab.core.arrays import Array, namespace
from synthtab.core.cells import Value
from synthtab.core.listing import with_numbers
from synthtab.core.records import stored
from synthtab.rules.guard import Guard, named_by, tested_by
from synthtab.rules.rule import AnyRows, Constraint
from synthtab.rules.terms import Expression, Product, Sum, names, spell_name, spell_number

FLOAT_SLACK = 1e-12
SINGLE_SLACK = 1e-7  # about one step of a 32-bit float
SINGLE_STEPS = 5  # by which it may be off once all of its columns are rounded to those
SOLVING_SLACK = 1e-9


@stored("Formula")
class Formula:
    """`target = expression within slack`, in the rows that pass the guard."""

    target: str
    expression: Expression
    slack: float = 0.0
    guard: Guard | None = None
    is_single: bool = False  # it was worked out in 32-bit floats

    @property
    def columns(self) -> tuple[str, ...]:
        return self.target, *names(self.expression), *tested_by(self.guard)

    def broken(self, rows: AnyRows) -> Array:
        constraint, numbers = self.constraint(self.target, rows), rows[self.target].numbers
        low, high = constraint.low, constraint.high
        if self.is_single:
            more = (SINGLE_STEPS - 1) * ((high - low) / 2 - self.slack)
            low, high = low - more, high + more
        return (numbers < low) | (numbers > high)

    def constraint(self, column: str, known: AnyRows) -> Constraint:
        if self.guard:
            return self.guard.constraint(replace(self, guard=None), column, known)
        if column != self.target:
            return self._solved(column, known)
        value = self.expression.value(known)
        size = abs(value)
        if isinstance(self.expression, Sum):  # large terms may cancel, but their error stays
            size += sum(abs(w * known[name].numbers) for name, w in self.expression.terms)
        slack = self.slack + (SINGLE_SLACK if self.is_single else FLOAT_SLACK) * size
        return Constraint(value - slack, value + slack)

    def _solved(self, column: str, known: AnyRows) -> Constraint:
        """For a part, given the total. The total is linear in the part, or in its inverse."""
        total, power = known[self.target].numbers, 1.0
        if isinstance(self.expression, Product):
            power = dict(self.expression.terms).get(column, 1.0)
        if abs(power) != 1:
            return Constraint()
        xp = namespace(total)
        at_one, at_two = (
            self.expression.value(
                {**known, column: with_numbers(known[self.target], xp.full_like(total, part))}
            )
            for part in (1.0, 2.0**power)
        )
        slack = self.slack + (SINGLE_SLACK if self.is_single else SOLVING_SLACK) * (
            abs(total) + abs(at_one)
        )
        with np.errstate(all="ignore"):
            ends = 1 + (xp.stack([total - slack, total + slack]) - at_one) / (at_two - at_one)
            is_defined = xp.isfinite(ends) & ((ends.prod(0) > 0) | (power > 0))
            first, second = xp.where(is_defined, ends, np.nan) ** power
            return Constraint(xp.minimum(first, second), xp.maximum(first, second))

    def turned(self, part: str) -> "Formula | None":
        """The same relation with a part on the left, if its weight or power is 1 or -1."""
        old, terms = self.expression, dict(self.expression.terms)
        sign = terms.pop(part, 0)
        if abs(sign) != 1:
            return None
        moved = sorted([(self.target, sign), *((name, -sign * w) for name, w in terms.items())])
        if isinstance(old, Sum):
            return replace(self, target=part, expression=Sum(tuple(moved), 0 - sign * old.constant))
        if self.slack or old.rates or not old.constant:
            return None
        return replace(self, target=part, expression=Product(tuple(moved), old.constant**-sign))

    def named(self, column: str) -> tuple[Value, ...]:
        return named_by(self.guard, column)

    def __str__(self) -> str:
        within = f" within {spell_number(self.slack)}" if self.slack else ""
        return f"{self.guard or ''}{spell_name(self.target)} = {self.expression}{within}"
