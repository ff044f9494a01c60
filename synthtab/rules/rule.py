"""What every rule can do: be checked, and narrow down the last of its columns to be drawn."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from synthtab.core.arrays import Array, fmax, fmin
from synthtab.core.cells import Bools, Value
from synthtab.core.listing import AnyCells, Listing

AnyRows = Mapping[str, AnyCells]
"""A table on the host, where rules are found and checked, or on a device, where they are kept."""

EVIDENCE = 25.0
"""Chance must be this many nats less likely than a rule: about one in 10^11."""


@dataclass(frozen=True)
class Choice:
    """Which values each row may take."""

    values: Listing
    table: Bools  # [cases, values + 1]; the last column is for every other value
    case: Array  # for each row


@dataclass(frozen=True)
class Constraint:
    """What the earlier cells of each row leave open. Bounds bind numbers only, ends included."""

    low: Array | float = -np.inf
    high: Array | float = np.inf
    choices: tuple[Choice, ...] = ()
    is_number: Array | bool = False  # if so, labels and blanks are closed

    def __and__(self, other: "Constraint") -> "Constraint":
        low, high = fmax(self.low, other.low), fmin(self.high, other.high)
        return Constraint(low, high, self.choices + other.choices, self.is_number | other.is_number)

    def converted(self, convert: Callable[[np.ndarray], Array]) -> "Constraint":
        """With each array that has an entry for each row converted, as to a tensor."""

        def each(value: Array) -> Array:
            return convert(value) if np.ndim(value) else np.asarray(value).item()

        choices = tuple(replace(choice, case=each(choice.case)) for choice in self.choices)
        return Constraint(each(self.low), each(self.high), choices, each(self.is_number))

    def only(self, rows: Bools) -> "Constraint":
        """The same bounds and choices for these rows, and none for the others."""
        choices = tuple(
            Choice(
                choice.values,
                np.pad(choice.table, [(0, 1), (0, 0)], constant_values=True),
                np.where(rows, choice.case, len(choice.table)),
            )
            for choice in self.choices
        )
        return Constraint(
            np.where(rows, self.low, -np.inf), np.where(rows, self.high, np.inf), choices
        )


class Rule(Protocol):
    """A relation between columns. `str(rule)` is its text in the schema file."""

    @property
    def columns(self) -> tuple[str, ...]: ...

    @property
    def target(self) -> str | None:
        """The column that must be drawn after the others, if it matters."""

    def broken(self, rows: AnyRows) -> Array: ...

    def constraint(self, column: str, known: AnyRows) -> Constraint:
        """What is open to `column`, given the rule's other columns."""

    def named(self, column: str) -> tuple[Value, ...]:
        """The values of `column` that the rule singles out."""


SomeRule = TypeVar("SomeRule", bound=Rule)


def by_column(rules: Iterable[SomeRule]) -> dict[str, list[SomeRule]]:
    """The rules that name each column, if any do."""
    found: dict[str, list[SomeRule]] = {}
    for rule in rules:
        for name in dict.fromkeys(rule.columns):
            found.setdefault(name, []).append(rule)
    return found


def stands(dirty: float, rows: int, by_chance: float) -> bool:
    """Whether `dirty` exceptions are few, among `rows` and beside those that chance would give."""
    return dirty <= min(0.01 * rows, max(5, 0.002 * rows), by_chance / 30)
