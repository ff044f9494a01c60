"""Beyond a threshold of one column, another has one of some values."""

from functools import cached_property

import numpy as np

from synthtab.core.arrays import Array, integers, look_up
from synthtab.core.cells import Bools, Value
from synthtab.core.listing import Listing
from synthtab.core.records import stored
from synthtab.rules.guard import Guard
from synthtab.rules.lookup import Among
from synthtab.rules.rule import AnyRows, Choice, Constraint
from synthtab.rules.terms import Term


@stored("Cutoff")
class Cutoff:
    """`if age < 18 then credit = 0`"""

    guard: Guard
    value: Term
    then: Among
    target = None

    @cached_property
    def _listed(self) -> tuple[Listing, Bools, Bools]:
        """The values, which of them fail, and which are open where the guard fails or holds."""
        passes = self.then.passes()
        return Listing(self.then.values), ~passes, np.stack([np.ones_like(passes), passes])

    @property
    def columns(self) -> tuple[str, ...]:
        return self.guard.term.column, self.value.column

    def broken(self, rows: AnyRows) -> Array:
        return self.guard.holds(rows) & self._fails(rows)

    def constraint(self, column: str, known: AnyRows) -> Constraint:
        if column != self.value.column:
            return self.guard.failing(self._fails(known))
        values, _, table = self._listed
        return Constraint(choices=(Choice(values, table, integers(self.guard.holds(known))),))

    def named(self, column: str) -> tuple[Value, ...]:
        return self.then.values if column == self.value.column else ()

    def _fails(self, rows: AnyRows) -> Array:
        values, fails, _ = self._listed
        return look_up(fails, values.find(rows[self.value.column]))

    def __str__(self) -> str:
        return f"{self.guard}{self.then.spell(self.value)}"
