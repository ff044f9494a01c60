"""A test on one column, outside which a formula or an order says nothing."""

from functools import cached_property

import numpy as np

from synthtab.core.arrays import Array, constant, integers, look_up, namespace
from synthtab.core.cells import Bools, Value
from synthtab.core.listing import Listing
from synthtab.core.records import stored
from synthtab.rules.lookup import Among
from synthtab.rules.rule import AnyRows, Choice, Constraint, Rule
from synthtab.rules.terms import Term


@stored("Guard")
class Guard:
    """`if term in [...] then ...`. The term is a whole column, which the rest does not name."""

    term: Term
    among: Among

    @cached_property
    def _listed(self) -> tuple[Listing, Bools, Bools]:
        """The values, which of them pass, and which are open where the rest is kept or broken."""
        passes = self.among.passes()
        return Listing(self.among.values), passes, np.stack([np.ones_like(passes), ~passes])

    def holds(self, rows: AnyRows) -> Array:
        values, passes, _ = self._listed
        return look_up(passes, values.find(rows[self.term.column]))

    def constraint(self, rest: Rule, column: str, known: AnyRows) -> Constraint:
        """What is open to `column`, where `rest` is the rule without this guard."""
        if column == self.term.column:
            values, _, table = self._listed
            return Constraint(choices=(Choice(values, table, integers(rest.broken(known))),))
        bounds, holds = rest.constraint(column, known), self.holds(known)
        low, high = (
            namespace(holds).where(holds, constant(end, holds), np.nan)
            for end in (bounds.low, bounds.high)
        )
        return Constraint(low, high)

    def __str__(self) -> str:
        return f"if {self.among.spell(self.term)} then "


def tested_by(guard: Guard | None) -> tuple[str, ...]:
    return (guard.term.column,) if guard else ()


def named_by(guard: Guard | None, column: str) -> tuple[Value, ...]:
    return guard.among.values if guard and column == guard.term.column else ()
