"""Deciding what each column of one table of a database is."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from synthtab.core.cells import Ints, countable
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.wording import listed
from synthtab.database.borrowing import copied_identifiers, foreign_keys, spelling
from synthtab.database.finding.naming import column_names, table_names
from synthtab.database.form import TableForm
from synthtab.database.joined import Joined, foreign_columns
from synthtab.database.layout import Layout
from synthtab.database.linked import follow
from synthtab.database.options import DatabaseOptions
from synthtab.database.standins import in_turn, stand_in_for
from synthtab.identifiers.detection.headers import header_words, topic_of
from synthtab.identifiers.detection.names import NAME_HEADER
from synthtab.schema import Column, Overrides, Schema, infer_schema
from synthtab.schema.documents.columns import is_field_of
from synthtab.schema.inference.infer import decide_column
from synthtab.schema.inference.inventing import own_valued
from synthtab.schema.kinds.format import Hints
from synthtab.schema.overrides import OWN_KEYS
from synthtab.schema.storage import Storage
from synthtab.schema.texts import matches
from synthtab.schema.values import Values


def keys_of(layout: Layout, table: str) -> list[tuple[str, ...]]:
    """Its primary key, and the other sets of columns that links point to."""
    keys = [layout.tables[table].key, *(link.keys for link in layout.links_to(table))]
    return list(dict.fromkeys(filter(None, [*keys, _scoped_key(layout, table)])))


def _scoped_key(layout: Layout, table: str) -> tuple[str, ...]:
    """The `order_id` that each tenant counts for itself. It is invented as a key of its own.

    A `line_id` that counts the rows of its owner is learned instead.
    """
    key, owner = layout.tables[table].key, layout.owner(table)
    own = tuple(name for name in key if name not in foreign_columns(layout, table))
    if len(own) != 1 or (owner and set(owner.columns) <= set(key)):
        return ()
    name, title = column_names(own)[own[0]], table_names(list(layout.tables))[table]
    return own if name.is_key and (name.is_named_for(title) or not name.stem) else ()


def check_columns(table: str, names: list[str], layout: Layout, asked: Overrides) -> None:
    keys = [*keys_of(layout, table), *(link.columns for link in layout.links_from(table))]
    for name, settings in asked.columns.items():
        if name not in names and not is_field_of(name, names):
            raise SynthtabError(
                f"The schema file names a column {name!r}, which table {table!r} does not have. "
                f"{nearest_name(name, names)}"
            )
        if settings.get("kind") == "prose" and not settings.get("drop"):
            raise SynthtabError(
                f"Column {name!r} of table {table!r} is declared as prose, which is learned only "
                'in a table on its own. Set kind = "text" for filler, or fit that table alone.'
            )
        if settings.get("drop") and any(name in key for key in keys):
            raise SynthtabError(
                f"Column {name!r} of table {table!r} is dropped, but it is a key. Keep it, or "
                "take it out of the keys and links too."
            )


class TableColumns:
    """`owners` has each row's people, and `schemas` the tables that come before this one."""

    def __init__(
        self,
        joined: Joined,
        table: str,
        asked: Overrides,
        options: DatabaseOptions,
        owners: Ints,
        schemas: Mapping[str, Schema],
    ) -> None:
        self._joined, self._table, self._asked = joined, table, asked
        self._is_copied = joined.layout.tables[table].copied
        self._min_count = 1 if self._is_copied else options.min_count
        self._keys = keys_of(joined.layout, table)
        self.form = TableForm(borrowed=foreign_keys(joined, table))
        self._frame = joined.frame(table, self._own_names(schemas))
        self.schema, self.people = self._infer(owners, options.locale), owners
        if self.schema.person_keys:
            people = np.hstack([owners, self.schema.people(self._frame)[:, 1:]])
            self.people = countable(people, self._min_count)
        if not (self._is_copied or options.is_private):
            self._add_stand_ins()

    def _own_names(self, schemas: Mapping[str, Schema]) -> list[str]:
        joined, table = self._joined, self._table
        names = [name for name in joined.columns[table] if name not in self.form.borrowed]
        for name in (n for n, said in self._asked.columns.items() if said.keys() & OWN_KEYS):
            if self._is_copied or name in self.form.borrowed:
                way_out = (
                    "Name the table with --synthesise"
                    if self._is_copied
                    else "Give them to its target"
                )
                raise SynthtabError(
                    f"The schema file gives values to {name!r} of table {table!r}, but that is "
                    f"{'copied' if self._is_copied else 'a foreign key'}. {way_out}."
                )
        if self._is_copied:
            return names
        free = [n for n in names if not self._is_key(n) and not self._settings(n).get("drop")]
        free = [name for name in free if self._settings(name).keys().isdisjoint(OWN_KEYS)]
        copies = copied_identifiers(joined, table, free, schemas)
        self.form.borrowed.update(copies)
        for name, copy in copies.items():
            way = [joined.layout.link(each) for each in copy.sources[0].via]
            unlinked = Values.of(joined.columns[table][name][follow(joined.linked, table, way) < 0])
            if unlinked.filled.sum() < self._min_count:
                names.remove(name)
        return names

    def _infer(self, owners: Ints, locale: str) -> Schema:
        frame, asked = self._frame, self._asked
        if frame.empty:
            reason = "the table is empty"
            columns = tuple(spelling(self._joined, self._table, name, reason) for name in frame)
            columns = tuple(
                replace(c, dropped=self._settings(c.name).get("drop", False)) for c in columns
            )
            return Schema(columns, locale=locale)
        implied = {name: found for name in frame if (found := self._implied_settings(name))}
        settings = {name: implied.get(name, {}) | self._settings(name) for name in frame}
        try:
            schema = infer_schema(
                frame,
                Overrides(settings, None, asked.rules, asked.rules_off),
                min_count=self._min_count,
                locale=locale,
                independent_rows=True,
                owners=owners,
            )
        except SynthtabError as error:
            raise SynthtabError(f"In table {self._table!r}: {error}") from error
        columns = tuple(self._as_key(c) if c.name in implied else c for c in schema.columns)
        return replace(schema, columns=columns, notices=() if self._is_copied else schema.notices)

    def _implied_settings(self, name: str) -> dict[str, Any]:
        """What the table's keys and its kind say of a column, unless the user has said more."""
        if self._settings(name).keys() & {"kind", "identifier"}:
            return {}
        cells, words = self._frame[name], header_words(name)
        if name in self.form.borrowed:
            return {"identifier": True}
        if (name,) in self._keys:
            measure = decide_column(Values.of(cells), Storage.of(cells), Hints(name)).format.measure
            is_period = topic_of(words) == "quantity" and " " not in words
            return {"identifier": not (measure in ("time", "seconds") or is_period)}
        if self._is_key(name):
            values = Values.of(cells)
            is_counter = matches(values.texts, r"\d{1,3}")[values.filled > 0].all()
            return {"identifier": False} if is_counter and topic_of(words) != "person" else {}
        is_person = self._joined.layout.tables[self._table].people and not self._is_copied
        if is_person and re.fullmatch(rf"(full |display )?({NAME_HEADER})", words):
            values = Values.of(cells)
            is_one_word = matches(values.texts, r"\S+")[values.filled > 0].all()
            return {"identifier": True} if is_one_word else {"kind": "name"}
        return {}

    def _as_key(self, column: Column) -> Column:
        """A key of integers stays one, though a few were negative."""
        if not column.identifier or column.dropped or (column.name,) not in self._keys:
            return column
        if own_valued([column]):
            return column
        storage = Storage.of(self._frame[column.name])
        if column.kind == "key" and storage.types == ("int",) and storage.categories is None:
            column = replace(column, storage=storage)
        return replace(column, reason="it is a key of the table")

    def _add_stand_ins(self) -> None:
        for column in self.schema.columns:
            given, is_key = self._frame[column.name], self._is_key(column.name)
            if found := stand_in_for(column, given, self.people, self._min_count, is_key=is_key):
                self.form.stand_ins[column.name] = found
        self.form.stand_ins.update(in_turn(self.form.stand_ins, self._frame))
        if names := list(self.form.stand_ins):
            columns = tuple(column for column in self.schema.columns if column.name not in names)
            notices = tuple(self._notices(names))
            self.schema = replace(self.schema, columns=columns, notices=notices, person_keys=())

    def _notices(self, stand_ins: list[str]) -> Iterator[str]:
        starts = tuple(start for n in stand_ins for start in (f"Column {n!r}", repr(n)))
        yield from (notice for notice in self.schema.notices if not notice.startswith(starts))
        yield (
            f"It has too few subjects to learn {listed(stand_ins)} from, so their cells are made "
            "up. If its rows point to nobody, name it with --copy."
        )

    def _settings(self, name: str) -> dict[str, Any]:
        return self._asked.columns.get(name, {})

    def _is_key(self, name: str) -> bool:
        return any(name in key for key in self._keys)
