"""All that is known of a database but its models, and reading tables by it."""

from collections.abc import Iterator, Mapping
from dataclasses import field, replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Ints, Measure, take
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.records import stored
from synthtab.database.form import TableForm
from synthtab.database.hidden.table import HiddenTable, with_hidden
from synthtab.database.joined import Joined
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked, LinkedTable, follow, nesting_of
from synthtab.database.tables import Frames, RelatedTables
from synthtab.relational import Hierarchy, Level, nest
from synthtab.relational.recurrence import blank_or_new, flags_of
from synthtab.schema import Column, Schema
from synthtab.schema.headers import index_of, named_columns


@stored("DatabaseSchema")
class DatabaseSchema:
    """`layout`, `schemas` and `forms` have the tables that are drawn, hidden ones among them.

    A schema's measures and identifiers leave out the table's foreign keys. Its hierarchy has the
    levels (rows), (subject, rows) or (subject, parent, rows), and only the last has columns.
    """

    source: Layout  # of the user's own tables
    layout: Layout
    schemas: dict[str, Schema]
    notices: tuple[str, ...] = ()
    forms: dict[str, TableForm] = field(default_factory=dict)
    hidden: tuple[HiddenTable, ...] = ()

    def form(self, table: str) -> TableForm:
        return self.forms.get(table, TableForm())

    def shown_as(self, table: str) -> str:
        """Where the user would look for its columns: a hidden table's are in its first member."""
        return next((self.shown_as(h.members[0]) for h in self.hidden if h.name == table), table)

    def shown_in(self, table: str) -> list[Schema]:
        """The schemas that have the columns of one of the user's tables."""
        return [schema for name, schema in self.schemas.items() if self.shown_as(name) == table]

    def origins(self, table: str) -> Iterator[Column]:
        """Its columns. One that repeats the cells of another table is as that table has it."""
        for name in self.form(table).headers:
            home, there, passed = table, name, set[tuple[str, str]]()
            while there in self.form(home).borrowed and (home, there) not in passed:
                passed.add((home, there))
                source = self.form(home).borrowed[there].sources[0]
                home, there = self.layout.link(source.via[-1]).parent, source.column
            stand_ins = (each.column for each in self.form(home).stand_ins.values())
            own = (*self.schemas[home].columns, *stand_ins)
            yield from (replace(each, name=name) for each in own if each.name == there)

    def measures(self, table: str) -> dict[str, Measure]:
        """Of all the table's cells: its modelled columns, and the flags of its identifiers."""
        return self.schemas[table].measures | dict.fromkeys(self.form(table).flags, "category")

    def parse(self, frames: Frames) -> Linked:
        """A copy or a holdout, in history order. It may lack the copied tables."""
        return self._read(self.joined(frames))

    def joined(self, frames: Frames) -> Joined:
        lacking = [name for name in self.source.tables if name not in frames]
        frames = {**frames, **{name: self.copied_frame(name, list(frames)) for name in lacking}}
        for table in self.source.tables:
            given = named_columns(frames[table])
            if absent := [name for name in self.form(table).headers if name not in given]:
                raise SynthtabError(f"Table {table!r} lacks its column {absent[0]!r}. Add it.")
        joined = with_hidden(Joined.of(RelatedTables(frames, self.source)), self.hidden)
        flat = {n: self.schemas[n].json.take_apart(each) for n, each in joined.columns.items()}
        for hidden in self.hidden:  # its members repeat its cells whole
            flat[hidden.name] |= joined.columns[hidden.name]
        return replace(joined, columns=flat)

    def copied(self) -> Linked:
        tables = {name: each for name, each in self.layout.tables.items() if each.copied}
        layout = Layout(tables, tuple(k for k in self.layout.links if k.table in tables))
        frames = {name: self.copied_frame(name) for name in tables}
        return self._read(Joined.of(RelatedTables(frames, layout)))

    def copied_frame(self, table: str, others: list[str] | None = None) -> pd.DataFrame:
        if not self.source.tables[table].copied:
            hint = nearest_name(table, others) if others else "Add it."
            raise SynthtabError(f"The database lacks the table {table!r}. {hint}")
        cells = self.form(table).copied
        return self.framed(table, {name: each.to_series() for name, each in cells.items()})

    def framed(self, table: str, columns: Mapping[str, pd.Series]) -> pd.DataFrame:
        """These columns in the user's order, under the user's labels."""
        form = self.form(table)
        frame = pd.DataFrame(dict(enumerate(columns[name] for name in form.headers)), copy=False)
        return frame.set_axis(index_of(form.headers.values(), form.levels), axis=1)

    def in_history_order(self, linked: Linked) -> Linked:
        """Of tables whose rows are as their DataFrames have them."""
        sources: dict[str, Ints] = {}
        places: dict[str, Ints] = {}
        for name in linked:
            sources[name] = self._history_order(linked, name, places)
            places[name] = np.append(np.argsort(sources[name]), -1)
        ordered = {}
        for name, table in linked.items():
            links, source = self.layout.links_from(name), sources[name]
            pointers = {k.name: places[k.parent][table.pointers[k.name][source]] for k in links}
            ordered[name] = LinkedTable(table.size, take(table.rows, source), pointers, source)
        return ordered

    def _history_order(self, linked: Linked, name: str, places: Mapping[str, Ints]) -> Ints:
        table, owner = linked[name], self.layout.owner(name)
        hierarchy, clock = self.schemas[name].hierarchy, self.form(name).clock
        if not (owner and hierarchy and table.size):
            return np.arange(table.size)
        parents = places[owner.parent][table.pointers[owner.name]]
        parents = np.where(parents < 0, linked[owner.parent].size + np.arange(table.size), parents)
        order, rows = hierarchy.levels[-1].order, table.rows
        if clock:
            way = [self.layout.link(each) for each in clock.via]
            times = linked[way[-1].parent].rows[clock.column].at(follow(linked, name, way))
            order, rows = clock.column, {clock.column: times}
        level = Level(order=order, booking=hierarchy.levels[-1].booking)
        siblings = Hierarchy((Level(), level), hierarchy.arrangement)
        return nest(siblings, parents, {}, rows).source

    def _read(self, joined: Joined) -> Linked:
        for name, table in joined.linked.items():
            table.rows = self.schemas[name].parse(joined.frame(name))
        linked = self.in_history_order(joined.linked)
        for name, table in linked.items():
            table.rows |= self._flags(joined, linked, name)
        return linked

    def _flags(self, joined: Joined, linked: Linked, table: str) -> dict[str, Cells]:
        schema, kinds = self.schemas[table], self.form(table).flags
        if not (kinds and schema.hierarchy):
            return {}
        texts = schema.texts(joined.frame(table, kinds, linked[table].source))
        nesting = nesting_of(linked, self.layout, table, schema.hierarchy)
        depth = len(schema.hierarchy.levels) - 1
        flags = {name: flags_of(texts[name], nesting, depth) for name in kinds}
        return {name: each if kinds[name] else blank_or_new(each) for name, each in flags.items()}
