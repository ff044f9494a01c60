"""Of several columns, one is marked in each row, or at most one."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from synthtab.core.arrays import Array, integers
from synthtab.core.cells import Bools, Value
from synthtab.core.listing import Listing
from synthtab.core.records import stored
from synthtab.rules.rule import AnyRows, Choice, Constraint
from synthtab.rules.terms import Term, spell_name

ONE, AT_MOST_ONE = "one", "at_most_one"


@stored("OneHot")
class OneHot:
    """`one(red, green, blue) = 1`"""

    columns: tuple[str, ...]
    mark: str | float
    is_exact: bool
    target = None

    @cached_property
    def _listed(self) -> tuple[Listing, Bools]:
        """The mark, and whether it and any other value are open after no marks, one, and more."""
        table = np.array([[True, not self.is_exact], [False, True], [False, False]])
        return Listing((self.mark,)), table

    def broken(self, rows: AnyRows) -> Array:
        marks = self._marks(self.columns, rows)
        return marks != 1 if self.is_exact else marks > 1

    def constraint(self, column: str, known: AnyRows) -> Constraint:
        marks = self._marks([name for name in self.columns if name != column], known)
        return Constraint(choices=(Choice(*self._listed, marks.clip(max=2)),))

    def among(self, columns: Collection[str]) -> "OneHot":
        """What it says of only these columns."""
        kept = tuple(name for name in self.columns if name in columns)
        return replace(self, columns=kept, is_exact=False)

    def named(self, column: str) -> tuple[Value, ...]:
        return ()  # a column in which the mark is rare is never given it

    def _marks(self, names: Collection[str], rows: AnyRows) -> Array:
        return sum(integers(self._listed[0].find(rows[name]) == 0) for name in names)

    def __str__(self) -> str:
        names = ", ".join(map(spell_name, self.columns))
        return f"{ONE if self.is_exact else AT_MOST_ONE}({names}) = {Term('').spell(self.mark)}"
