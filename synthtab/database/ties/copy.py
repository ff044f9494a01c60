"""A column repeats a cell of the row that it points to, or of one further up."""

from typing import ClassVar

from synthtab.core.cells import Bools, Cells, concatenate
from synthtab.core.records import stored
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked
from synthtab.database.ties.routes import Route
from synthtab.database.ties.tie import Input
from synthtab.rules.terms import spell_name


@stored("Copy")
class Copy:
    """`column = parent.source`, which is blank in a row that points to nothing."""

    column: str
    route: Route
    source: str
    is_learned: ClassVar[bool] = False

    @property
    def table(self) -> str:
        return self.route.child

    def inputs(self, layout: Layout) -> set[Input]:
        return {(self.route.parent, self.source), *self.route.inputs(layout)}

    def cells(self, linked: Linked, layout: Layout) -> Cells:
        return linked[self.route.parent].rows[self.source].at(self.route.pointers(linked, layout))

    def broken(self, linked: Linked, layout: Layout) -> Bools:
        """An orphan has no row to differ from."""
        own, theirs = linked[self.table].rows[self.column], self.cells(linked, layout)
        both = concatenate([{"": own}, {"": theirs}])[""]
        differs = both[: len(own)].differs(both[len(own) :])
        if any(layout.link(name).nullable for name in self.route.links):
            return differs
        return differs & (self.route.pointers(linked, layout) >= 0)

    def __str__(self) -> str:
        source = spell_name(f"{self.route.parent}.{self.source}")
        return f"{spell_name(self.column)} = {source}{self.route}"
