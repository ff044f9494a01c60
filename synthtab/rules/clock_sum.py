"""A time of day is another plus some lengths of time, on a clock that starts again at midnight."""

from synthtab.core.arrays import Array
from synthtab.core.cells import DAY, Value
from synthtab.core.records import stored
from synthtab.rules.rule import AnyRows, Constraint
from synthtab.rules.terms import Sum, names, spell_name, spell_number

_FLOAT_SLACK = 1e-7  # of a second


@stored("ClockSum")
class ClockSum:
    """`end = 60 * minutes + start mod 1 day`"""

    target: str
    expression: Sum
    slack: float = 0.0

    @property
    def columns(self) -> tuple[str, ...]:
        return self.target, *names(self.expression)

    def broken(self, rows: AnyRows) -> Array:
        gap = (rows[self.target].numbers - self.expression.value(rows) + DAY / 2) % DAY - DAY / 2
        return abs(gap) > self.slack + _FLOAT_SLACK

    def constraint(self, column: str, known: AnyRows) -> Constraint:
        """The one number of less than a day that makes it hold."""
        others = {self.target: -1.0, **dict(self.expression.terms)}
        weight, slack = others.pop(column), self.slack + _FLOAT_SLACK
        rest = Sum(tuple(others.items()), self.expression.constant).value(known)
        high = ((-rest if weight > 0 else rest) + slack) % DAY
        return Constraint((high - 2 * slack) / abs(weight), high / abs(weight))

    def named(self, column: str) -> tuple[Value, ...]:
        return ()

    def __str__(self) -> str:
        within = f" within {spell_number(self.slack)}" if self.slack else ""
        return f"{spell_name(self.target)} = {self.expression} mod 1 day{within}"
