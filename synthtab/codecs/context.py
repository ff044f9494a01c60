"""What is known about a column beside its cells, when its states are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from synthtab.core.cells import Bools, Floats, Ints, Rows, Value, take
from synthtab.rules import Expression, Sum


@dataclass(frozen=True)
class FitContext:
    subjects: Ints
    min_count: int
    rng: np.random.Generator
    earlier: Rows  # the columns drawn before it that hold numbers of its kind, and the predictors'
    predictors: Sequence[Expression] = ()  # best first
    named: Sequence[Value] = ()  # by rules, which need them to be states
    quasi: bool = False  # a birth date or a coordinate: no exact number is kept
    # For each later total that it is the last part of: the other parts, and the total without it.
    subtotals: Sequence[tuple[Sum, Floats]] = ()
    formulas: Sequence[Expression] = ()  # by which rules or habits give it, in a history
    previous: str | None = None  # the name that its previous cell has, if that is in `earlier`

    def within(self, rows: Bools) -> Self:
        return replace(
            self,
            subjects=self.subjects[rows],
            earlier=take(self.earlier, rows),
            subtotals=[(parts, subtotal[rows]) for parts, subtotal in self.subtotals],
        )
