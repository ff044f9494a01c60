"""Turning drawn cells and pointers back into the user's tables, block after block."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Ints, take
from synthtab.core.errors import SynthtabError
from synthtab.database.form import BorrowedColumn, raw_texts
from synthtab.database.inventing import TableWriter, keyed
from synthtab.database.linked import Linked, fill_implied, follow, nesting_of
from synthtab.database.ordering import key_ranks
from synthtab.database.schema import DatabaseSchema
from synthtab.relational import Histories, Nesting
from synthtab.schema import Column, dtypes, recast
from synthtab.schema.texts import Texts, among, choose
from synthtab.schema.values import MISSING_WORDS, Values


class DatabaseWriter:
    """`totals` has about as many rows as each table will have, in all blocks together.

    With `typed`, columns that came as text get their natural dtypes instead.
    """

    def __init__(
        self,
        schema: DatabaseSchema,
        totals: Mapping[str, int],
        rng: np.random.Generator,
        typed: bool = False,
    ) -> None:
        self._schema, self._layout, self._rng, self._typed = schema, schema.layout, rng, typed
        self._linked = schema.copied()  # each table as the last block with it had it
        self._columns = {name: self._copied(name) for name in self._linked}  # in history order
        self._places = {name: np.arange(table.size) for name, table in self._linked.items()}
        self._writers = {
            name: TableWriter(
                own, keyed(own, self._layout, name), totals.get(name, 0), seed, typed=typed
            )
            for (name, own), seed in zip(
                schema.schemas.items(),
                rng.integers(2**63, size=len(schema.schemas)).tolist(),
                strict=True,
            )
            if name not in self._linked
        }
        self._written = dict.fromkeys(self._writers, 0)

    def render(self, linked: Linked) -> dict[str, pd.DataFrame]:
        """The user's tables of this block. A pointer to one that it lacks means its last block."""
        drawn = [name for name in self._writers if name in linked]
        self._linked |= {n: replace(linked[n], pointers=dict(linked[n].pointers)) for n in drawn}
        fill_implied(self._linked, self._layout)
        self._owed = {(name, each) for name in drawn for each in self._schema.form(name).borrowed}
        orders = {name: self._render_own(name) for name in drawn}
        for name in drawn:
            for each in self._schema.form(name).borrowed:
                self._column(name, each)
        frames = {}
        for name in (name for name in self._schema.source.tables if name in linked):
            columns = self._columns[name]
            if name in orders:
                columns = {n: recast.take(cells, orders[name]) for n, cells in columns.items()}
            frames[name] = self._schema.framed(name, columns)
        return frames

    def _copied(self, name: str) -> dict[str, pd.Series]:
        columns = {n: each.to_series() for n, each in self._schema.form(name).copied.items()}
        if not self._typed:
            return columns
        schema = self._schema.schemas[name]
        columns = dict(schema.typed(pd.DataFrame(columns)).items())
        for each in (c for c in schema.columns if c.natural_dtype == "Int64" and c.identifier):
            texts = raw_texts(Values.of(each.texts(columns[each.name]).replace("", None)))
            columns[each.name] = (
                each.to_series(texts, typed=True) if each.storage.is_text else columns[each.name]
            )
        return columns

    def _render_own(self, name: str) -> Ints:
        """Keys are invented in the order in which the rows are listed, which this gives."""
        table, nesting = self._linked[name], nesting_of(self._linked, self._layout, name)
        hierarchy = self._schema.schemas[name].hierarchy
        assert hierarchy
        if len(hierarchy.levels) == 1:
            nesting = Nesting(nesting.source, np.zeros(table.size, np.int64))
        order = self._order(name, nesting) if table.size else nesting.source
        self._places[name] = places = np.argsort(order)
        units = [nesting.units(depth)[order] for depth in range(len(hierarchy.levels))]
        columns = self._writers[name].render(take(table.rows, order), table.size, units)
        numbers = self._written[name] + np.arange(table.size)
        self._written[name] += table.size
        for each, stand_in in self._schema.form(name).stand_ins.items():
            columns[each] = stand_in.draw(numbers, self._rng, typed=self._typed)
        self._columns[name] = {each: recast.take(cells, places) for each, cells in columns.items()}
        return order

    def _order(self, name: str, nesting: Nesting) -> Ints:
        table, form = self._linked[name], self._schema.form(name)
        hierarchy = self._schema.schemas[name].hierarchy
        assert hierarchy
        order = Histories(table.rows, nesting).arranged(hierarchy, self._rng)
        if not form.listed_by or hierarchy.arrangement.sorted_by:
            return order
        link = self._layout.link(form.listed_by)
        ranks = self._places[link.parent].astype(float)
        if form.is_listed_by_key:
            ranks = key_ranks(Values.of(self._column(link.parent, link.keys[0])).stripped())
        ranks = np.append(ranks, np.inf)[table.pointers[link.name]]
        return order[np.argsort(ranks[order], kind="stable")]

    def _column(self, table: str, name: str) -> pd.Series:
        if (table, name) in self._owed:
            self._owed.remove((table, name))
            self._columns[table][name] = self._borrow(
                table, self._schema.form(table).borrowed[name]
            )
        return self._columns[table][name]

    def _borrow(self, table: str, borrowed: BorrowedColumn) -> pd.Series:
        column, size = borrowed.column, self._linked[table].size
        own = self._columns[table].get(column.name)
        texts = pa.nulls(size, pa.string()) if own is None else raw_texts(Values.of(own))
        for source in reversed(borrowed.sources):
            way = [self._layout.link(name) for name in source.via]
            if all(
                k.table in self._linked and k.name in self._linked[k.table].pointers for k in way
            ):
                targets = follow(self._linked, table, way)
                if way[-1].parent in self._columns:
                    theirs = self._column(way[-1].parent, source.column)
                    found = raw_texts(Values.of(theirs)).take(pa.array(targets, mask=targets < 0))
                    texts = choose(targets >= 0, found, texts)
                    if self._typed and theirs.dtype != object:
                        column = replace(column, natural_dtype=dtypes.name_of(theirs.dtype))
        return column.to_series(self._fitting(table, column, texts), typed=self._typed)

    def _fitting(self, table: str, column: Column, texts: Texts) -> Texts:
        if column.storage.is_text:
            return texts
        texts = choose(among(texts, ["", *MISSING_WORDS]), None, texts)
        texts = pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
        if dtypes.out_of_range(texts, dtypes.by_name(column.storage.dtype)).any():
            raise SynthtabError(
                f"Column {column.name!r} of table {table!r} has too small a dtype for this many "
                "invented keys. Give it a wider one before fitting, or ask for a smaller scale."
            )
        return texts
