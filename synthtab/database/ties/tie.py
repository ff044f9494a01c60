"""What every tie can do: say what it needs, compute its column, and be checked."""

from collections.abc import Mapping
from typing import Protocol

from synthtab.core.cells import Bools, Cells, Measure
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked

Measures = Mapping[str, Mapping[str, Measure]]
"""Those of each table's modelled columns."""

Input = tuple[str, str]
"""A table, and the name of one of its columns or links."""


class Tie(Protocol):
    """`str(tie)` is its text in the schema file."""

    @property
    def table(self) -> str: ...

    @property
    def column(self) -> str: ...

    @property
    def is_learned(self) -> bool:
        """Whether the column is drawn first, and then adjusted."""

    def inputs(self, layout: Layout) -> set[Input]:
        """What must exist before the column can."""

    def cells(self, linked: Linked, layout: Layout) -> Cells: ...

    def broken(self, linked: Linked, layout: Layout) -> Bools:
        """For each row of the table."""
