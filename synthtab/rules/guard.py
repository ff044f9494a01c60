"""A test on one column, outside which a rule says nothing."""

from functools import cached_property

import numpy as np

from synthtab.core.arrays import Array, constant, integers, look_up, namespace
from synthtab.core.cells import Bools, Value
from synthtab.core.listing import Listing
from synthtab.core.records import stored
from synthtab.rules.lookup import Among
from synthtab.rules.rule import AnyRows, Choice, Constraint, Rule
from synthtab.rules.terms import Term


@stored("Threshold")
class Threshold:
    """A test that a cell is a number above a constant, or below it."""

    constant: float
    is_floor: bool
    strict: bool

    @property
    def opposite(self) -> "Threshold":
        return Threshold(self.constant, not self.is_floor, not self.strict)

    @property
    def edge(self) -> float:
        """The outermost number that passes."""
        inward = np.inf if self.is_floor else -np.inf
        return float(np.nextafter(self.constant, inward)) if self.strict else self.constant

    @property
    def bounds(self) -> Constraint:
        return Constraint(low=self.edge) if self.is_floor else Constraint(high=self.edge)

    def holds(self, numbers: Array) -> Array:
        return numbers >= self.edge if self.is_floor else numbers <= self.edge

    def spell(self, term: Term) -> str:
        sign = (">" if self.is_floor else "<") + ("" if self.strict else "=")
        return f"{term} {sign} {term.spell(self.constant)}"


@stored("Guard")
class Guard:
    """`if term in [...] then` or `if term < 18 then`. The rest does not name the term's column."""

    term: Term
    among: Among | Threshold

    @cached_property
    def _listed(self) -> tuple[Listing, Bools, Bools]:
        """The values, which of them pass, and which are open where the rest is kept or broken."""
        assert isinstance(self.among, Among)
        passes = self.among.passes()
        return Listing(self.among.values), passes, np.stack([np.ones_like(passes), ~passes])

    def holds(self, rows: AnyRows) -> Array:
        if isinstance(self.among, Threshold):
            return self.among.holds(rows[self.term.column].numbers)
        values, passes, _ = self._listed
        return look_up(passes, values.find(rows[self.term.column]))

    def constraint(self, rest: Rule, column: str, known: AnyRows) -> Constraint:
        """What is open to `column`, where `rest` is the rule without this guard."""
        if column == self.term.column:
            return self.failing(rest.broken(known))
        return _only(self.holds(known), rest.constraint(column, known))

    def failing(self, rows: Array) -> Constraint:
        """What is open to the term, if the test must fail in these rows."""
        if isinstance(self.among, Threshold):
            return _only(rows, self.among.opposite.bounds)
        values, _, table = self._listed
        return Constraint(choices=(Choice(values, table, integers(rows)),))

    def __str__(self) -> str:
        return f"if {self.among.spell(self.term)} then "


def tested_by(guard: Guard | None) -> tuple[str, ...]:
    return (guard.term.column,) if guard else ()


def named_by(guard: Guard | None, column: str) -> tuple[Value, ...]:
    among = guard.among if guard and column == guard.term.column else None
    return among.values if isinstance(among, Among) else ()


def _only(rows: Array, bounds: Constraint) -> Constraint:
    low, high = (
        namespace(rows).where(rows, constant(end, rows), np.nan)
        for end in (bounds.low, bounds.high)
    )
    return Constraint(low, high)
