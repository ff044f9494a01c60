"""All that is decided about a database before any training: its columns, people and order."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints, countable
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.wording import listed
from synthtab.database.borrowing import foreign_keys
from synthtab.database.columns import TableColumns, check_columns, keys_of
from synthtab.database.drift import drift_of
from synthtab.database.finding import find_layout, layout_notices
from synthtab.database.form import CopiedColumn, TableForm
from synthtab.database.hidden.asked import after_moving
from synthtab.database.hidden.search import find_hidden
from synthtab.database.hidden.table import with_hidden
from synthtab.database.inventing import keyed
from synthtab.database.joined import Joined
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked, nesting_of, subjects_of
from synthtab.database.options import DatabaseOptions, DeclaredKeys
from synthtab.database.ordering import TableOrder
from synthtab.database.schema import DatabaseSchema
from synthtab.database.tables import Frames, RelatedTables, key_texts
from synthtab.relational.finding.declared import DeclaredLevel
from synthtab.relational.recurrence import AGAIN, Recurrence
from synthtab.schema import Overrides, Schema
from synthtab.schema.drift import Drift
from synthtab.schema.headers import ColumnHeader, named_columns
from synthtab.schema.inference.documents import JsonSearch
from synthtab.schema.profile import check_frame


class Structure:
    """What is found on the whole database, and holds for any part of it."""

    def __init__(self, frames: Frames, options: DatabaseOptions, layout: Layout | None = None):
        check_database(frames, options)
        self.drift = drift_of(frames, options)
        _check_tables(frames, options)
        layout = layout or find_layout(frames, options)
        for name, frame in frames.items():
            check_columns(
                name, list(named_columns(frame)), layout, options.tables.get(name, Overrides())
            )
        self.tables = RelatedTables(frames, layout)
        joined = Joined.of(self.tables)
        self.hidden = find_hidden(joined, options)
        self.joined = with_hidden(joined, self.hidden)

    def notices(self) -> Iterator[str]:
        yield from layout_notices(self.tables)
        for hidden in (each for each in self.hidden if each.name in self.joined.layout.roots):
            yield (
                f"{hidden.key[0]!r} of {listed(hidden.members)} is the subject, though it has no "
                "table. Thresholds count its values, not rows."
            )


class DatabaseProfile:
    """`tables` has the user's DataFrames. All else goes by `schema.layout`, in history order."""

    def __init__(
        self, frames: Frames, options: DatabaseOptions, layout: Layout | Structure | None = None
    ) -> None:
        whole = layout if isinstance(layout, Structure) else Structure(frames, options, layout)
        self.options, self.tables, self._hidden = options, whole.tables, whole.hidden
        joined, self._whole = whole.joined, whole.tables.frames
        if frames is not whole.tables.frames:
            self.tables = RelatedTables(frames, whole.tables.layout)
            joined = with_hidden(Joined.of(self.tables), whole.hidden)
        self._joined = joined = replace(
            joined, layout=whole.joined.layout, columns={**joined.columns}
        )
        self.asked = after_moving(joined, options.tables)
        self._schemas: dict[str, Schema] = {}
        self._forms: dict[str, TableForm] = {}
        self.people: dict[str, Ints] = {}  # [rows, ways], for thresholds
        for name in joined.layout.tables:
            self._describe(name)
        self.schema = DatabaseSchema(
            self.tables.layout, joined.layout, self._schemas, (), self._forms, whole.hidden
        )
        drift = sum(map(self._drift_of_fields, self._schemas), whole.drift)
        if options.strict_schema:
            drift.refuse()
        self.drift = drift.notices if options.named else ()
        notices = (*self.drift, *whole.notices(), *self._notices())
        self.schema = replace(self.schema, notices=notices)
        self.linked = self.schema.in_history_order(joined.linked)
        self.texts: dict[str, dict[str, pd.Series]] = {}
        self.orphans: dict[str, Bools] = {}
        for name, table in self.linked.items():
            schema, source = self._schemas[name], table.source
            self.people[name] = self.people[name][source]
            self.people[name][:, 0] = subjects_of(self.linked, joined.layout, name)
            self.texts[name] = schema.texts(joined.frame(name, schema.identifiers, source))
            table.orphans = {link: joined.orphans[link][source] for link in table.pointers}
            self.orphans |= table.orphans
            if schema.hierarchy and table.size:
                self._learn_recurrence(name)

    def uncut(self) -> Linked:
        """With the held-out subjects, where their rows count in the others' totals.

        A post's number of comments includes those of users who were set aside.
        """
        layout = self.schema.layout
        across = (k for k in layout.links if k.role in ("reference", "late") and not k.within)
        is_cut = self._whole is not self.tables.frames and any(
            self._is_split(link.table) and not layout.tables[link.parent].copied for link in across
        )
        return self.schema.parse(self._whole) if is_cut else self.linked

    def _is_split(self, table: str) -> bool:
        table = self.schema.shown_as(table)
        return len(self.tables.frames[table]) < len(self._whole[table])

    def _describe(self, name: str) -> None:
        joined, found = self._joined, self._columns_of(name)
        schema, form = found.schema, self._with_headers(name, found.form)
        self._schemas[name], self.people[name] = schema, found.people
        joined.linked[name].rows = schema.parse(joined.frame(name))
        if joined.layout.tables[name].copied:
            cells = {each: CopiedColumn.of(joined.columns[name][each]) for each in form.headers}
            self._forms[name] = replace(form, copied=cells)
            return
        order = TableOrder(joined, name, self._schemas)
        hierarchy = order.hierarchy(DeclaredLevel(order=self._declared_order(name)))
        subject = next(iter(hierarchy.levels[0].key), None)
        is_open = not hierarchy.levels[-1].order and self._declared_order(name) is None
        self._schemas[name] = replace(schema, hierarchy=hierarchy, subject=subject)
        self._forms[name] = replace(
            order.listed(form), clock=order.clock(None) if is_open else None
        )

    def _columns_of(self, name: str) -> TableColumns:
        """From here on, the table has fields in place of its JSON, unless it is copied."""
        joined, options, owners = self._joined, self.options, self._owners(name)
        tried: list[TableColumns] = []

        def infer(flat: pd.DataFrame, asked: Overrides) -> Schema:
            joined.columns[name] = named_columns(flat)
            tried.append(TableColumns(joined, name, asked, options, owners, self._schemas))
            return tried[-1].schema

        whole = chain(*keys_of(joined.layout, name), foreign_keys(joined, name))
        whole = chain(whole, joined.columns[name] if joined.layout.tables[name].copied else ())
        search = JsonSearch(joined.frame(name), self.asked[name], options.min_count, whole, owners)
        schema, _, self.asked[name] = search.settle(infer, is_private=options.is_private)
        tried[-1].schema = schema
        return tried[-1]

    def _drift_of_fields(self, name: str) -> Drift:
        table = self.schema.shown_as(name)
        asked, json = self.options.tables.get(table, Overrides()), self._schemas[name].json
        return Drift.of_fields(self._joined.columns[name], json, asked).within(table)

    def _declared_order(self, name: str) -> str | None:
        """It goes with its column to a hidden table."""
        members = next((each.members for each in self._hidden if each.name == name), (name,))
        orders = (self.options.keys.get(member, DeclaredKeys()).order for member in members)
        own = {"", *(column.name for column in self._schemas[name].columns)}
        return next((order for order in orders if order in own), None)

    def _owners(self, name: str) -> Ints:
        """Each row's subject, and its parent's people by the other ways to count them."""
        layout, linked = self._joined.layout, self._joined.linked
        ways = [subjects_of(linked, layout, name)]
        if owner := layout.owner(name):
            pointers = linked[name].pointers[owner.name]
            for way in self.people[owner.parent].T[1:]:
                own = way.max(initial=-1) + np.cumsum(pointers < 0)
                ways.append(np.where(pointers < 0, own, np.append(way, -1)[pointers]))
            if (orphans := self._joined.unmatched(owner)).any():  # one lost key is one person
                lost = pd.factorize(key_texts(self._joined.frame(name), owner.columns))[0]
                ways.append(np.where(orphans, ways[0].max() + 1 + lost, ways[0]))
        return countable(np.stack(ways, axis=1), self.options.min_count)

    def _with_headers(self, name: str, form: TableForm) -> TableForm:
        if name not in self.tables.layout.tables:
            return form
        frame, settings = self.tables.frames[name], self.asked[name].columns
        labels = zip(named_columns(frame), frame.columns, strict=True)
        kept = {n: ColumnHeader.of(h) for n, h in labels if not settings.get(n, {}).get("drop")}
        levels = tuple(None if level is None else str(level) for level in frame.columns.names)
        return replace(form, headers=kept, levels=levels)

    def _learn_recurrence(self, name: str) -> None:
        schema, layout = self._schemas[name], self.schema.layout
        recurrence = Recurrence(
            keyed(schema, layout, name),
            schema.identifiers,
            self.texts[name],
            nesting_of(self.linked, layout, name),
            self.people[name],
            self.options.min_count,
        )
        self._schemas[name] = schema.with_identifiers(recurrence.by_level())
        self.linked[name].rows |= recurrence.flags
        flags = {each: AGAIN in cells.labels.categories for each, cells in recurrence.flags.items()}
        self._forms[name] = replace(self._forms[name], flags=flags)

    def _notices(self) -> Iterator[str]:
        for name, schema in self._schemas.items():
            flag = f"--column {shlex.quote(f'{self.schema.shown_as(name)}.')}"
            for notice in schema.notices:
                yield f"Table {name!r}: {notice.replace('--column ', flag)}"


def check_database(frames: Frames, options: DatabaseOptions) -> None:
    if not frames:
        raise SynthtabError("The database has no tables. Give at least one.")
    for name, frame in frames.items():
        check_frame(frame, f"Table {name!r}")
    if options.min_count < 1:
        raise SynthtabError(f"The minimum count must be 1 or more, but is {options.min_count}.")


def _check_tables(frames: Frames, options: DatabaseOptions) -> None:
    if unknown := [name for name in options.tables if name not in frames]:
        raise SynthtabError(
            f"The schema file names a table {unknown[0]!r}, which the database does not have. "
            f"{nearest_name(unknown[0], list(frames))}"
        )
