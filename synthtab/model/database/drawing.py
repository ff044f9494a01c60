"""Drawing a database block by block, by the steps of its plan."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from synthtab.codecs import TableCodec
from synthtab.core.cells import Bools, Cells, Rows, take
from synthtab.core.position import Position
from synthtab.database.linked import Linked, LinkedTable, fill_implied
from synthtab.database.planning.references import Reference
from synthtab.database.planning.steps import Birth, Plan, Sifting, Stage, Step, tally
from synthtab.database.planning.uniqueness import Taken, Unique
from synthtab.database.schema import DatabaseSchema
from synthtab.nn import Network
from synthtab.relational import Nesting, known_at
from synthtab.rules import Formula
from synthtab.runtime.pool import worker_pool
from synthtab.sampling.children import Apart, ChildSampler


class DatabaseSampler:
    """A row refers to rows of its own block or, if that has none of a table, of the last that had.

    A row that finds no way to keep its rules, no row to refer to or no unique value that is
    still free, is left out.
    """

    def __init__(
        self,
        schema: DatabaseSchema,
        plan: Plan,
        codecs: Sequence[TableCodec],
        networks: Sequence[Network],
        rng: np.random.Generator,
        position: Position | None = None,
    ) -> None:
        self._schema, self._layout, self._plan, self._rng = schema, schema.layout, plan, rng
        self._models = list(zip(networks, codecs, strict=True))
        self._births = {step.table: step for step in plan.steps if isinstance(step, Birth)}
        self._linked = schema.copied()
        # What unique sets have taken: in all batches or, if they link to drawn rows, in this one.
        self._used, self._used_here = position or Position(), Position()
        self._earlier, self._is_first = self._used.copy(), True
        self.left_out = Counter[str]()  # rows of each table
        self.repeated = Counter[str]()  # of those, the ones whose values earlier batches had

    def draw(self, subjects: Mapping[str, int]) -> Linked:
        """So many rows of each of these roots, with all that they own."""
        layout, models = self._layout, iter(self._models)
        tables = [name for name in self._births if layout.root_of(name) in subjects]
        self._linked = {name: table for name, table in self._linked.items() if name not in tables}
        tables += list(self._linked) * self._is_first
        self._lost: dict[str, Bools] = {}  # of the tables that are still to be sifted
        self._given: dict[str, Rows] = {}
        self._taken = {
            name: [Taken(each, self._part(name, each).marks) for each in uniques]
            for name, uniques in self._plan.uniques.items()
            if name in tables
        }
        for step in self._plan.steps:
            model = next(models) if isinstance(step, Stage) else None
            if (step.link.table if isinstance(step, Reference) else step.table) in tables:
                self._take(step, model, subjects)
                fill_implied(self._linked, layout)
        self._is_first = False
        return {name: self._finished(name) for name in tables}

    def _take(
        self, step: Step, model: tuple[Network, TableCodec] | None, subjects: Mapping[str, int]
    ) -> None:
        if isinstance(step, Birth):
            self._bear(step, subjects)
        elif isinstance(step, Stage):
            assert model
            self._draw(step, *model)
        elif isinstance(step, Reference):
            self._refer(step)
        elif isinstance(step, Sifting):
            self._sift(step.table, subjects)
        elif self._linked[step.table].size:
            self._linked[step.table].rows[step.column] = step.cells(self._linked, self._layout)

    def _bear(self, birth: Birth, subjects: Mapping[str, int]) -> None:
        table = LinkedTable(subjects.get(birth.table, 0))
        if owner := self._layout.owner(birth.table):
            parent, root = self._linked[owner.parent], self._layout.root_of(birth.table)
            counts = birth.counts(parent, owner.one_to_one, self._rng)
            share = subjects[root] / self._births[root].size if self._births[root].size else 1
            ownerless = np.full(round(birth.ownerless * share), -1)
            pointers = np.append(np.arange(parent.size).repeat(counts), ownerless)
            table = LinkedTable(len(pointers), {}, {owner.name: pointers})
        if not table.size:  # no step will give it its columns
            names = [*self._schema.measures(birth.table), *self._plan.columns(birth.table)]
            table.rows = dict.fromkeys(names, Cells.of_numbers([]))
        self._linked[birth.table], self._lost[birth.table] = table, np.zeros(table.size, bool)

    def _draw(self, stage: Stage, network: Network, codec: TableCodec) -> None:
        table, layout = self._linked[stage.table], self._layout
        if not table.size:
            return
        given = stage.given_cells(self._linked, layout)
        self._given[stage.table] = {**self._given.get(stage.table, {}), **given}
        apart = [
            Apart(
                scopes,
                [part for part in taken.unique.parts if part in stage.own],
                partial(taken.allows, table),
            )
            for taken in self._taken[stage.table]
            if (scopes := taken.unique.scopes(table, stage.own)) is not None
        ]
        nesting = stage.nesting(self._linked, layout)
        with worker_pool(network.device) as pool:
            sampler = ChildSampler(network, codec, nesting, given, apart, self._rng, pool)
            rows, is_stuck = sampler.draw()
        table.rows |= codec.pools.spread(rows, nesting.units(0), self._rng)
        if stage.table in self._lost:
            self._lost[stage.table] |= _with_sequels(is_stuck, stage, nesting)

    def _refer(self, reference: Reference) -> None:
        link, table = reference.link, self._linked[reference.link.table]
        if link.name not in table.pointers:  # as a copied table's are
            uniques, given = self._taken[link.table], self._given.get(link.table, {})
            table.pointers[link.name], is_lost = reference.pointers(
                self._linked, self._layout, uniques, given, self._rng
            )
            if link.table in self._lost:
                self._lost[link.table] |= is_lost
        if reference.keys:
            table.rows[link.column] = reference.labels(table.pointers[link.name])

    def _sift(self, name: str, subjects: Mapping[str, int]) -> None:
        table, layout, kept = self._linked[name], self._layout, ~self._lost.pop(name)
        refused = set[int]()
        for taken in (each for each in self._taken[name] if table.has(each.unique.parts)):
            unique, rows = taken.unique, np.flatnonzero(kept)
            marks, is_blank = unique.marks(table)
            is_first = is_blank[rows] | ~pd.Index(marks[rows]).duplicated()
            kept[rows] = is_first & taken.allows(table, rows, {})
            if len(self._earlier[name][repr(unique.parts)].marks):
                refused |= taken.refused
            if all(layout.root_of(each) not in subjects for each in self._targets(name, unique)):
                self._part(name, unique).mark(marks[kept])
        self.repeated[name] += int((~kept[list(refused)]).sum())
        self.left_out[name] += table.size - int(kept.sum())
        table.size, table.rows = int(kept.sum()), take(table.rows, kept)
        table.pointers = {link: pointers[kept] for link, pointers in table.pointers.items()}
        self._given[name] = take(self._given.get(name, {}), kept)
        if owner := layout.owner(name):
            parent = self._linked[owner.parent]
            parent.rows[self._births[name].count] = tally(table.pointers[owner.name], parent.size)

    def _targets(self, name: str, unique: Unique) -> list[str]:
        return [link.parent for link in self._layout.links_from(name) if link.name in unique.parts]

    def _part(self, name: str, unique: Unique) -> Position:
        """Where the values that this set has taken are marked."""
        is_lasting = all(self._layout.tables[each].copied for each in self._targets(name, unique))
        return (self._used if is_lasting else self._used_here)[name][repr(unique.parts)]

    def _finished(self, name: str) -> LinkedTable:
        table = self._linked[name]
        return replace(table, rows={each: table.rows[each] for each in self._schema.measures(name)})


def _with_sequels(is_stuck: Bools, stage: Stage, nesting: Nesting) -> Bools:
    """Where a formula counts or adds up along a parent's rows, those after a lost one go too."""
    depth = len(stage.hierarchy.levels) - 1
    past = set(known_at(stage.hierarchy, depth, stage.own))
    if not any(isinstance(r, Formula) and past.intersection(r.columns) for r in stage.rules):
        return is_stuck
    return np.asarray(pd.Series(is_stuck).groupby(nesting.units(depth - 1)).cummax())
