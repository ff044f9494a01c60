"""All that binds one table's rows, and what was done to them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from synthtab.database.conforming.conditions import Condition
from synthtab.database.conforming.declarations import Declarations
from synthtab.database.conforming.kept import Kept
from synthtab.database.conforming.links import Reference


@dataclass
class Table:
    declared: Declarations
    references: Sequence[Reference]
    kept: Kept
    is_copied: bool
    mended: Counter[str] = field(default_factory=Counter)  # rows, by what they failed
    left_out: Counter[str] = field(default_factory=Counter)

    @cached_property
    def conditions(self) -> list[Condition]:
        return [*self.references, *self.declared.conditions]

    @cached_property
    def linking(self) -> set[str]:
        return {name for reference in self.references for name in reference.columns}

    @cached_property
    def tied(self) -> set[str]:
        """The columns that no mend may change. A tie to a generated one binds what that names."""
        formulas = (f for name, f in self.declared.generated.items() if name in self.kept.tied)
        return self.kept.tied.union(self.declared.generated, *(f.columns for f in formulas))

    @cached_property
    def fixed(self) -> set[str]:
        """Those, and the links that are changed only if they point to nothing."""
        return self.tied.union(*(each.columns for each in self.references if each.is_settled))

    def shared(self, reference: Reference) -> set[str]:
        """The columns that other links have too."""
        return {n for other in self.references if other is not reference for n in other.columns}
