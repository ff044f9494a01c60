"""One sum of columns never exceeds another."""

from dataclasses import replace

from synthtab.core.arrays import Array, constant, just_above
from synthtab.core.cells import Value
from synthtab.core.records import stored
from synthtab.rules.formula import FLOAT_SLACK
from synthtab.rules.guard import Guard, named_by, tested_by
from synthtab.rules.rule import AnyRows, Constraint
from synthtab.rules.terms import Sum, names, spell_number, spell_span


@stored("Inequality")
class Inequality:
    """`shipped <= ordered + 7 days`, as `excess <= 0`. These are only ever declared."""

    excess: Sum  # the left side less the right
    strict: bool
    is_timed: bool = False  # whether the constant is a length of time
    guard: Guard | None = None
    target = None

    @property
    def columns(self) -> tuple[str, ...]:
        return *names(self.excess), *tested_by(self.guard)

    def broken(self, rows: AnyRows) -> Array:
        column = names(self.excess)[0]
        bounds, numbers = self.constraint(column, rows), rows[column].numbers
        return (numbers < bounds.low) | (numbers > bounds.high)

    def constraint(self, column: str, known: AnyRows) -> Constraint:
        if self.guard:
            return self.guard.constraint(replace(self, guard=None), column, known)
        others = dict(self.excess.terms)
        weight = others.pop(column)
        parts = [each * known[name].numbers for name, each in others.items()]
        # In floats, 0.7 + 0.1 is below 0.8. Times are so large that this slack would show in them.
        size = sum(map(abs, parts), abs(self.excess.constant))
        slack = 0 if self.is_timed else FLOAT_SLACK * size
        rest = sum(parts) + self.excess.constant + (slack if self.strict else -slack)
        edge = rest / constant(abs(weight), rest)
        edge = just_above(edge) if self.strict else edge
        return Constraint(high=-edge) if weight > 0 else Constraint(low=edge)

    def named(self, column: str) -> tuple[Value, ...]:
        return named_by(self.guard, column)

    def __str__(self) -> str:
        left = Sum(tuple((n, weight) for n, weight in self.excess.terms if weight > 0))
        right = Sum(tuple((n, -weight) for n, weight in self.excess.terms if weight < 0))
        offset = self.excess.constant
        is_left = not left.terms or (offset > 0 and right.terms)
        sides = self._side(left, offset * bool(is_left)), self._side(right, -offset * (not is_left))
        return f"{self.guard or ''}{sides[0]} {'<' if self.strict else '<='} {sides[1]}"

    def _side(self, columns: Sum, offset: float) -> str:
        spelled = (spell_span if self.is_timed else spell_number)(offset + 0.0)
        return " + ".join([str(columns)] * bool(columns.terms) + [spelled] * bool(offset)) or "0"
