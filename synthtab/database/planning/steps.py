"""The steps by which a database is drawn, as a model file keeps them."""

from dataclasses import field, replace

import numpy as np

from synthtab.core.cells import Cells, Ints, Measure
from synthtab.core.records import stored
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked, LinkedTable, nesting_of
from synthtab.database.planning.references import Reference
from synthtab.database.planning.sources import Source
from synthtab.database.planning.uniqueness import Unique
from synthtab.database.ties import AnyTie, Balance
from synthtab.relational import Hierarchy, Nesting, with_context
from synthtab.rules import AnyRule
from synthtab.rules.terms import applied, previous_of


@stored("Birth")
class Birth:
    """A table gets its rows: as many as each parent's count says, or its share of a root's."""

    table: str
    size: int  # of the real table
    ownerless: int = 0  # of those rows
    mean: float | None = None  # rows of a parent, where too few subjects show how many each has
    least: int = 0  # of those

    @property
    def count(self) -> str:
        """The name of the parent's column."""
        return applied("count", self.table)

    def counts(self, parent: LinkedTable, is_single: bool, rng: np.random.Generator) -> Ints:
        """How many rows each parent gets."""
        if not parent.size:
            return np.zeros(0, np.int64)
        if self.mean is None:
            return np.nan_to_num(parent.rows[self.count].numbers).astype(np.int64) * bool(self.size)
        spare = round((self.mean - self.least) * parent.size)
        takers = rng.choice(parent.size, spare, replace=not is_single)
        return self.least + np.bincount(takers, minlength=parent.size)


@stored("Stage")
class Stage:
    """Some of a table's columns are drawn by a network of their own.

    Each `given` column has a source, or is one of the table's own from an earlier step.
    """

    table: str
    hierarchy: Hierarchy
    own: dict[str, Measure]
    given: dict[str, Source | Balance | None] = field(default_factory=dict)
    gains: dict[str, float] = field(default_factory=dict)  # of those that the network is told
    known: dict[str, Measure] = field(default_factory=dict)  # those that rules and codecs see
    rules: tuple[AnyRule, ...] = ()
    quasi: tuple[str, ...] = ()

    def nesting(self, linked: Linked, layout: Layout) -> Nesting:
        if len(self.hierarchy.levels) > 1:
            return nesting_of(linked, layout, self.table)
        rows = np.arange(linked[self.table].size)
        return Nesting(rows, 0 * rows)

    def given_cells(self, linked: Linked, layout: Layout) -> dict[str, Cells]:
        """With the counts and places of the levels."""
        cells = with_context(self.hierarchy, self.nesting(linked, layout), {})
        for name, source in self.given.items():
            if isinstance(source, Source):
                cells[name] = source.cells(linked, layout, self.table)
            elif source:
                read = source.target if source.table == self.table else source.amounts
                cells[name] = read(linked, layout)
            else:
                cells[name] = linked[self.table].rows[name]
        return cells

    def all_cells(self, linked: Linked, layout: Layout) -> dict[str, Cells]:
        """All that its rules may name."""
        own = {name: linked[self.table].rows[name] for name in self.own}
        told = with_context(self.hierarchy, self.nesting(linked, layout), own)
        return self.given_cells(linked, layout) | told


@stored("Sifting")
class Sifting:
    """A table loses the rows that could not be made unique, before any other builds on them."""

    table: str


Step = Birth | Stage | Reference | Sifting | AnyTie


@stored("DatabasePlan")
class Plan:
    steps: tuple[Step, ...]
    uniques: dict[str, tuple[Unique, ...]]

    @property
    def stages(self) -> list[Stage]:
        return [step for step in self.steps if isinstance(step, Stage)]

    def columns(self, table: str) -> list[str]:
        """All that its stages draw."""
        return [name for stage in self.stages if stage.table == table for name in stage.own]

    def scaffolding(self, stage: Stage) -> set[str]:
        """Its columns that only serve to pick rows, and that the picks need not bear out."""
        references = (step for step in self.steps if isinstance(step, Reference))
        names = {n for r in references for n in (r.flag, r.depth, r.popularity, *r.wishes)}
        own = names.intersection(stage.own)
        return own.union(map(previous_of, own))

    def completed(self, linked: Linked, layout: Layout) -> Linked:
        """Whole tables with the columns that drawing adds: counts, and stand-ins for links."""
        linked = {name: replace(table, rows=dict(table.rows)) for name, table in linked.items()}
        references = [step for step in self.steps if isinstance(step, Reference)]
        births = [step for step in self.steps if isinstance(step, Birth)]
        add_counts(linked, layout, births, references)
        for each in references:
            if not layout.tables[each.link.table].copied:
                linked[each.link.table].rows |= each.stand_ins(linked, layout)
        return linked


def add_counts(
    linked: Linked, layout: Layout, births: list[Birth], references: list[Reference]
) -> None:
    """How many rows point to each, and the keys of copied tables as labels."""
    for birth in births:
        if owner := layout.owner(birth.table):
            parent, pointers = linked[owner.parent], linked[birth.table].pointers[owner.name]
            parent.rows[birth.count] = tally(pointers, parent.size)
    for each in references:
        link, target = each.link, linked[each.link.parent]
        pointers = linked[link.table].pointers[link.name]
        if layout.tables[link.parent].copied:
            linked[link.table].rows[link.column] = each.labels(pointers)
        elif not each.is_blind:
            target.rows[each.popularity] = tally(pointers, target.size)


def tally(pointers: Ints, size: int) -> Cells:
    return Cells.of_numbers(np.bincount(pointers[pointers >= 0], minlength=size))
