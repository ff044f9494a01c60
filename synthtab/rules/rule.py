"""What every rule can do: be checked, and narrow down the last of its columns to be drawn."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from synthtab.core.cells import Bools, Floats, Ints, Rows, Value

EVIDENCE = 25.0
"""Chance must be this many nats less likely than a rule: about one in 10^11."""


@dataclass(frozen=True)
class Choice:
    """Which values each row may take."""

    values: tuple[Value, ...]
    table: Bools  # [cases, values + 1]; the last column is for every other value
    case: Ints  # for each row


@dataclass(frozen=True)
class Constraint:
    """What the earlier cells of each row leave open. Bounds bind numbers only, ends included."""

    low: Floats | float = -np.inf
    high: Floats | float = np.inf
    choices: tuple[Choice, ...] = ()
    is_number: Bools | bool = False  # if so, labels and blanks are closed

    def __and__(self, other: "Constraint") -> "Constraint":
        low, high = np.fmax(self.low, other.low), np.fmin(self.high, other.high)
        return Constraint(low, high, self.choices + other.choices, self.is_number | other.is_number)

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

    def broken(self, rows: Rows) -> Bools: ...

    def constraint(self, column: str, known: Rows) -> Constraint:
        """What is open to `column`, given the rule's other columns."""

    def named(self, column: str) -> tuple[Value, ...]:
        """The values of `column` that the rule singles out."""


def stands(dirty: float, rows: int, by_chance: float) -> bool:
    """Whether `dirty` exceptions are few, among `rows` and beside those that chance would give."""
    return dirty <= min(0.01 * rows, max(5, 0.002 * rows), by_chance / 30)
