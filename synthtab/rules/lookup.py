"""One column's value fixes another's: for all of its values, or only for some."""

from functools import cached_property

import numpy as np

from synthtab.core.arrays import Array, constant
from synthtab.core.cells import Bools, Value
from synthtab.core.listing import Listing
from synthtab.core.records import stored
from synthtab.rules.rule import AnyRows, Choice, Constraint
from synthtab.rules.terms import Term


class _Pairing:
    """A table of which keys go with which values. It can narrow either side, given the other."""

    key: Term
    value: Term

    def _table(self) -> tuple[tuple[Value, ...], tuple[Value, ...], Bools]:
        """The keys, the values, and [keys + 1, values + 1], each ending with all the others."""
        raise NotImplementedError

    @cached_property
    def _listed(self) -> tuple[Listing, Listing, Bools, Bools]:
        keys, values, table = self._table()
        return Listing(keys), Listing(values), table, table.T

    @property
    def columns(self) -> tuple[str, ...]:
        return self.key.column, self.value.column

    @property
    def target(self) -> str | None:
        return self.value.column if self.key.part else None

    def broken(self, rows: AnyRows) -> Array:
        keys, values, table, _ = self._listed
        key, value = keys.find(self.key.read(rows)), values.find(self.value.read(rows))
        return ~constant(table, key)[key, value]

    def constraint(self, column: str, known: AnyRows) -> Constraint:
        keys, values, table, transposed = self._listed
        if column == self.value.column:
            return Constraint(choices=(Choice(values, table, keys.find(self.key.read(known))),))
        if self.key.part:
            return Constraint()
        return Constraint(choices=(Choice(keys, transposed, values.find(self.value.read(known))),))

    def named(self, column: str) -> tuple[Value, ...]:
        keys, values, _ = self._table()
        if column == self.value.column:
            return values
        return () if self.key.part else keys


@stored("Lookup")
class Lookup(_Pairing):
    """`key -> value`. A key may be listed twice, as two states each have a Portland."""

    key: Term
    value: Term
    pairs: tuple[tuple[Value, Value], ...]

    def _table(self) -> tuple[tuple[Value, ...], tuple[Value, ...], Bools]:
        keys: dict[Value, int] = {}
        values: dict[Value, int] = {}
        rows = [keys.setdefault(key, len(keys)) for key, _ in self.pairs]
        columns = [values.setdefault(value, len(values)) for _, value in self.pairs]
        table = np.zeros((len(keys) + 1, len(values) + 1), dtype=bool)
        table[rows, columns] = table[-1] = True
        return tuple(keys), tuple(values), table

    def __str__(self) -> str:
        return f"{self.key} -> {self.value}"


@stored("Among")
class Among:
    """A test that a cell is one of some values, or that it is none of them."""

    values: tuple[Value, ...]
    negated: bool = False

    def passes(self) -> Bools:
        """For each of the values, and then for all others."""
        return np.array([True] * len(self.values) + [False]) ^ self.negated

    def spell(self, term: Term) -> str:
        if self.values == (None,):
            return f"{term} is {'not ' * self.negated}blank"
        listed = ", ".join(map(term.spell, self.values))
        if len(self.values) == 1:
            return f"{term} {'!=' if self.negated else '='} {listed}"
        return f"{term} {'not ' * self.negated}in [{listed}]"


@stored("Conditional")
class Conditional(_Pairing):
    """`if key in [...] then value = ...`"""

    key: Term
    value: Term
    when: Among
    then: Among

    def _table(self) -> tuple[tuple[Value, ...], tuple[Value, ...], Bools]:
        table = ~self.when.passes()[:, None] | self.then.passes()
        return self.when.values, self.then.values, table

    def __str__(self) -> str:
        return f"if {self.when.spell(self.key)} then {self.then.spell(self.value)}"
