"""Turning drawn cells and pointers back into the user's tables, block after block."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Cells, Ints, take
from synthtab.core.position import OutOfKeysError, Position
from synthtab.database.form import BorrowedColumn, raw_texts
from synthtab.database.inventing import TableWriter, keyed
from synthtab.database.linked import Linked, LinkedTable, fill_implied, follow, is_drawn, nesting_of
from synthtab.database.ordering import key_ranks
from synthtab.database.schema import DatabaseSchema
from synthtab.relational import Hierarchy, Histories, Nesting
from synthtab.schema import Column, dtypes, recast
from synthtab.schema.inference.inventing import own_valued
from synthtab.schema.storage import Storage
from synthtab.schema.texts import Texts, among, choose, matches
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
        position: Position | None = None,
    ) -> None:
        position = position or Position()
        self._schema, self._layout, self._rng, self._typed = schema, schema.layout, rng, typed
        self._linked = schema.copied()  # each table as the last block with it had it
        self._columns = {n: copied_columns(schema, n, typed) for n in self._linked}  # history order
        self._places = {name: np.arange(table.size) for name, table in self._linked.items()}
        self._owed: set[tuple[str, str]] = set()  # the borrowed columns that are yet to be written
        self._writers: dict[str, TableWriter] = {}
        for name in (name for name in self._layout.tables if name not in self._linked):
            own, seed = schema.schemas[name], int(rng.integers(2**63))
            own = replace(own, hierarchy=keyed(own, self._layout, name))
            stand_ins, total = schema.form(name).stand_ins, totals.get(name, 0)
            self._writers[name] = TableWriter(
                own, stand_ins, total, seed, position[name], typed=typed
            )

    def render(self, linked: Linked) -> dict[str, pd.DataFrame]:
        """The user's tables of this block. A pointer to one that it lacks means its last block."""
        drawn = [name for name in self._writers if name in linked]
        self._linked |= {name: self._taken(name, linked[name]) for name in drawn}
        fill_implied(self._linked, self._layout)
        owed = [(name, each) for name in drawn for each in self._schema.form(name).borrowed]
        self._owed = set(owed)
        orders = {name: self._render_own(name) for name in drawn}
        for name, each in owed:
            self._column(name, each)
        frames = {}
        for name in (name for name in self._schema.source.tables if name in linked):
            order = orders.get(name, self._places[name])
            headers = self._schema.form(name).headers
            columns = {n: recast.take(self._column(name, n), order) for n in headers}
            frames[name] = self._schema.framed(name, columns)
        return frames

    def _taken(self, name: str, table: LinkedTable) -> LinkedTable:
        """A table of no rows needs no cells or pointers."""
        if table.size:
            return replace(table, pointers=dict(table.pointers))
        rows = dict.fromkeys(self._schema.measures(name), Cells.of_numbers([]))
        return LinkedTable(0, rows, {k.name: np.arange(0) for k in self._layout.links_from(name)})

    def _render_own(self, name: str) -> Ints:
        """Keys are invented in the order in which the rows are listed, which this gives."""
        table, hierarchy = self._linked[name], self._schema.schemas[name].hierarchy
        assert hierarchy
        nesting = nesting_of(self._linked, self._layout, name, hierarchy)
        order = self._order(name, hierarchy, nesting) if table.size else nesting.source
        self._places[name] = places = np.argsort(order)
        units = [nesting.units(depth)[order] for depth in range(len(hierarchy.levels))]
        columns = self._writers[name].render(take(table.rows, order), table.size, units)
        self._columns[name] = {each: recast.take(cells, places) for each, cells in columns.items()}
        return order

    def _order(self, name: str, hierarchy: Hierarchy, nesting: Nesting) -> Ints:
        table, form = self._linked[name], self._schema.form(name)
        order = Histories(table.rows, nesting).arranged(hierarchy, self._rng)
        if hierarchy.arrangement.sorted_by or form.listed_by not in table.pointers:
            return order
        link = self._layout.link(str(form.listed_by))
        if link.parent not in self._columns:
            return order
        ranks = self._places[link.parent].astype(float)
        if form.is_listed_by_key:
            ranks = key_ranks(Values.of(self._column(link.parent, link.keys[0])).stripped())
        ranks = np.append(ranks, np.inf)[table.pointers[link.name]]
        return order[np.argsort(ranks[order], kind="stable")]

    def _column(self, table: str, name: str) -> pd.Series:
        if (table, name) in self._owed:
            self._owed.remove((table, name))
            borrowed = self._schema.form(table).borrowed[name]
            self._columns[table][name] = self._borrow(table, borrowed)
        if name not in (own := self._columns[table]):
            whole, size = self._schema.schemas[table].json.columns[name], self._linked[table].size
            drawn = (n for n in whole.fields if n in own or (table, n) in self._owed)
            own[name] = whole.put_together(
                {n: self._column(table, n) for n in drawn}, size, self._typed
            )
        return own[name]

    def _borrow(self, table: str, borrowed: BorrowedColumn) -> pd.Series:
        column, size = borrowed.column, self._linked[table].size
        own = self._columns[table].get(column.name)
        texts = pa.nulls(size, pa.string()) if own is None else raw_texts(Values.of(own))
        for source in reversed(borrowed.sources):
            way = [self._layout.link(name) for name in source.via]
            if is_drawn(self._linked, way) and way[-1].parent in self._columns:
                theirs = self._column(way[-1].parent, source.column)
                targets = follow(self._linked, table, way)
                found = raw_texts(Values.of(theirs)).take(pa.array(targets, mask=targets < 0))
                texts, column = choose(targets >= 0, found, texts), self._like(borrowed, theirs)
                if source.column in own_valued(self._schema.schemas[way[-1].parent].columns):
                    column = replace(column, storage=Storage.of(theirs))
        return column.to_series(_fitting(table, column, texts))

    def _like(self, borrowed: BorrowedColumn, theirs: pd.Series) -> Column:
        """Text that is to be typed, and a list of categories, go by the column that is repeated."""
        column, storage = borrowed.column, Storage.of(theirs)
        if column.storage.categories is not None and storage.categories is not None:
            labels = tuple(Values.of(theirs).raw.to_pylist())
            return replace(column, storage=replace(storage, categories=labels))
        if self._typed and column.storage.is_text and column.storage.categories is None:
            return replace(column, storage=replace(storage, categories=None), blank=None)
        return column


def copied_columns(schema: DatabaseSchema, table: str, typed: bool) -> dict[str, pd.Series]:
    columns = {n: each.to_series() for n, each in schema.form(table).copied.items()}
    if not typed:
        return columns
    own = schema.schemas[table]
    frame = own.typed(pd.DataFrame(columns))
    return {n: frame[n] if n in own.measures else _typed_key(frame[n]) for n in columns}


def _typed_key(cells: pd.Series) -> pd.Series:
    """Text that is all whole numbers, as an invented key would be typed."""
    values = Values.of(cells)
    is_whole = matches(values.texts, r"0|[1-9]\d{0,17}") | values.missing
    if values.typed.any() or not (is_whole.all() and values.filled.any()):
        return cells
    return Storage("Int64").to_series(raw_texts(values.without(values.missing)))


def _fitting(table: str, column: Column, texts: Texts) -> Texts:
    if column.storage.is_text:
        return texts
    texts = choose(among(texts, ["", *MISSING_WORDS]), None, texts)
    texts = pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
    if dtypes.out_of_range(texts, dtypes.by_name(column.storage.dtype)).any():
        raise OutOfKeysError(
            f"Column {column.name!r} of table {table!r} has too small a dtype for this many "
            "invented keys. Give it a wider one before fitting, or ask for a smaller scale."
        )
    return texts
