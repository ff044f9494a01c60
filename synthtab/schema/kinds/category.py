"""Columns of labels: the last resort, which takes any column."""

from typing import Self

import numpy as np

from synthtab.core.records import stored
from synthtab.schema.kinds.format import Decision, Format, Hints
from synthtab.schema.values import Values


@stored("Category")
class Category(Format):
    kinds = ("category",)

    @classmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self]:
        distinct = np.count_nonzero(values.counts * ~values.empty)
        reasons = {0: "every cell is empty", 1: "it has one value throughout"}
        return Decision(cls(), reasons.get(int(distinct), f"it has {distinct:,} different labels"))

    def describe(self) -> str:
        return "as written"
