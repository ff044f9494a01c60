"""Conditions that a user puts on rows. Unlike a rule, a comparison fails on a blank."""

from dataclasses import dataclass

import numpy as np

from synthtab.core.cells import DAY, Bools, Floats, Ints, Rows
from synthtab.core.listing import Listing
from synthtab.rules.lookup import Among
from synthtab.rules.order import Bound, Order
from synthtab.rules.rule import Choice, Constraint
from synthtab.rules.terms import Term

NUMBERS = Constraint(is_number=True)


@dataclass(frozen=True)
class Comparison:
    """`age >= 65`, `hour(pickup) < 6` or `paid < price`"""

    rule: Bound | Order
    options = 1

    @property
    def columns(self) -> tuple[str, ...]:
        return self.rule.columns

    def broken(self, rows: Rows) -> Bools:
        no_number = np.any([np.isnan(rows[name].numbers) for name in self.columns], axis=0)
        return self.rule.broken(rows) | no_number

    def narrowing(self, column: str, known: Rows, picks: Ints) -> Constraint:
        """A constraint on the last of its columns, within which all that meets it lies."""
        constraint = self.rule.constraint(column, known)
        if isinstance(self.rule, Bound):
            constraint = _on_whole(self.rule.term, constraint.low, constraint.high)
        return constraint & NUMBERS

    def __str__(self) -> str:
        return str(self.rule)


@dataclass(frozen=True)
class Membership:
    """`country in [DE, FR]`, `plan != Free` or `left is blank`"""

    term: Term
    among: Among

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.term.column,)

    @property
    def options(self) -> int:
        """Several numbers make no one range, so each row picks one of the values to aim for."""
        has_numbers = any(isinstance(value, float) for value in self.among.values)
        is_aimed = has_numbers and not self.among.negated and self.term.part in (None, "date")
        return len(self.among.values) if is_aimed else 1

    def broken(self, rows: Rows) -> Bools:
        return ~self.among.passes()[Listing(self.among.values).find(self.term.read(rows))]

    def narrowing(self, column: str, known: Rows, picks: Ints) -> Constraint:
        values, negated = self.among.values, self.among.negated
        labels = tuple(value for value in values if not isinstance(value, float))
        if negated or labels == values:
            listed = Among(labels if self.term.is_time else values, negated)
            return Constraint(
                choices=(Choice(Listing(listed.values), listed.passes()[None], picks),)
            )
        if self.term.part not in (None, "date"):
            return Constraint()
        numbers = np.array([v if isinstance(v, float) else np.nan for v in values])[picks]
        table = np.array([[*(v == label for label in labels), v not in labels] for v in values])
        choice = Constraint(
            choices=(Choice(Listing(labels), table, picks),), is_number=~np.isnan(numbers)
        )
        return choice & _on_whole(self.term, numbers, numbers)

    def __str__(self) -> str:
        return self.among.spell(self.term)


Condition = Comparison | Membership


def _on_whole(term: Term, low: Floats | float, high: Floats | float) -> Constraint:
    """Bounds on a term, as bounds on its column. An hour or a month recurs, and gives none."""
    if term.part == "date":
        next_day = (np.floor(np.divide(high, DAY)) + 1) * DAY
        return Constraint(np.ceil(np.divide(low, DAY)) * DAY, np.nextafter(next_day, -np.inf))
    return Constraint() if term.part else Constraint(low, high)
