"""One column never exceeds another, or a constant."""

from dataclasses import replace

from synthtab.core.arrays import Array, just_above
from synthtab.core.cells import DAY, Value
from synthtab.core.records import stored
from synthtab.rules.guard import Guard, Threshold, named_by, tested_by
from synthtab.rules.rule import AnyRows, Constraint
from synthtab.rules.terms import Term


@stored("Order")
class Order:
    """`low <= high` or `low < high`. The terms are whole columns, or both are dates of times."""

    low: Term
    high: Term
    strict: bool
    guard: Guard | None = None
    target = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.low.column, self.high.column, *tested_by(self.guard)

    def broken(self, rows: AnyRows) -> Array:
        low, high = self.low.read(rows).numbers, self.high.read(rows).numbers
        broken = low >= high if self.strict else low > high
        return broken & self.guard.holds(rows) if self.guard else broken

    def constraint(self, column: str, known: AnyRows) -> Constraint:
        if self.guard:
            return self.guard.constraint(replace(self, guard=None), column, known)
        span = DAY if self.low.part else 0  # a date stands for all times up to the next one
        if column == self.high.column:
            low = self.low.read(known).numbers
            return Constraint(low=(low + span if span else just_above(low)) if self.strict else low)
        high = self.high.read(known).numbers
        if self.strict:
            return Constraint(high=-just_above(-high))
        return Constraint(high=-just_above(-high - span) if span else high)

    def named(self, column: str) -> tuple[Value, ...]:
        return named_by(self.guard, column)

    def __str__(self) -> str:
        return f"{self.guard or ''}{self.low} {'<' if self.strict else '<='} {self.high}"


@stored("Bound")
class Bound:
    """`column >= constant` and the like. These are only ever declared."""

    term: Term
    constant: float
    is_floor: bool
    strict: bool
    guard: Guard | None = None
    target = None

    @property
    def threshold(self) -> Threshold:
        return Threshold(self.constant, self.is_floor, self.strict)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.term.column, *tested_by(self.guard)

    def broken(self, rows: AnyRows) -> Array:
        broken = self.threshold.opposite.holds(self.term.read(rows).numbers)
        return broken & self.guard.holds(rows) if self.guard else broken

    def constraint(self, column: str, known: AnyRows) -> Constraint:
        if self.guard:
            return self.guard.constraint(replace(self, guard=None), column, known)
        return self.threshold.bounds

    def named(self, column: str) -> tuple[Value, ...]:
        return named_by(self.guard, column)

    def __str__(self) -> str:
        return f"{self.guard or ''}{self.threshold.spell(self.term)}"
