"""Writing a table's own columns block after block, with keys that never repeat or run out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import digits

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints, Rows
from synthtab.core.position import Position
from synthtab.database.columns import keys_of
from synthtab.database.layout import Layout
from synthtab.database.standins import StandIn
from synthtab.identifiers import Identifier
from synthtab.identifiers.generation.generator import note_patterns
from synthtab.identifiers.generation.phones import Phones
from synthtab.identifiers.generation.shapes import Shape, Shapes
from synthtab.relational import Hierarchy
from synthtab.schema import Schema, Writer


def keyed(schema: Schema, layout: Layout, table: str) -> Hierarchy:
    """The table's hierarchy, in which its rows have their invented keys."""
    assert schema.hierarchy
    *above, last = schema.hierarchy.levels
    single = (key[0] for key in keys_of(layout, table) if len(key) == 1)
    key = tuple(name for name in single if name in schema.identifiers)
    # A key of several columns that links point to is kept apart by its last invented one.
    for link in layout.links_to(table):
        if set(key).isdisjoint(link.keys):
            key += tuple(name for name in link.keys if name in schema.identifiers)[-1:]
    return replace(schema.hierarchy, levels=(*above, replace(last, key=key)))


class TableWriter:
    """`total` is a guess. Past it, another lap of keys begins, which has none of the earlier."""

    def __init__(
        self,
        schema: Schema,
        stand_ins: Mapping[str, StandIn],
        total: int,
        seed: int,
        position: Position,
        *,
        typed: bool,
    ) -> None:
        assert schema.hierarchy
        self._schema, self._hierarchy, self._stand_ins = schema, schema.hierarchy, stand_ins
        self._total, self._seed, self._typed = total, seed, typed
        self._writer: Writer | None = None
        self._position, self._room = position, 0
        keys, kinds = self._hierarchy.levels[-1].key, schema.identifiers
        self._seen = {
            name: position["names"][name].counts for name in keys if kinds[name].may_repeat
        }
        note_patterns(kinds, position)

    def render(self, rows: Rows, count: int, units: Sequence[Ints]) -> dict[str, pd.Series]:
        first = self._position.counts["rows"]
        if self._writer is None or count > self._room:
            self._writer = self._next_lap(count)
        numbers, rng = first + np.arange(count), np.random.default_rng([self._seed, first])
        self._position.counts["rows"] += count
        self._room -= count
        columns = {
            n: each.draw(numbers, rng, typed=self._typed) for n, each in self._stand_ins.items()
        }
        if not all(column.dropped for column in self._schema.columns):
            columns |= self._writer.render_flat(rows, count, units).items()
        return columns | {name: self._numbered(name, columns[name]) for name in self._seen}

    def _next_lap(self, count: int) -> Writer:
        schema, levels, counts = self._schema, self._hierarchy.levels, self._position.counts
        self._total = self._room = max(
            2 * (self._total + count) if self._writer else self._total, count, 1
        )
        counts["room"] += self._room
        keys = {
            name: _widened(each, counts["room"])
            for name, each in schema.identifiers.items()
            if name in levels[-1].key or not (each.repeats.sizes or each.repeats.follows)
        }
        totals, firsts = [self._room] * len(levels), [0] * len(levels)
        rng = np.random.default_rng(self._seed)
        return schema.with_identifiers(keys).levelled_writer(
            totals, firsts, rng, self._position, typed=self._typed
        )

    def _numbered(self, name: str, cells: pd.Series) -> pd.Series:
        """A name that is a key gets a number when it comes again."""
        seen, texts = self._seen[name], cells.tolist()
        for row, text in enumerate(texts):
            if isinstance(text, str) and text:
                seen[text] += 1
                texts[row] = text if seen[text] == 1 else f"{text} ({seen[text]})"
        return pd.Series(texts, dtype=cells.dtype)


def _widened(identifier: Identifier, room: int) -> Identifier:
    """With ever longer shapes, for the keys that its own cannot hold."""
    fmt = identifier.format
    if type(fmt) is not Shapes and not isinstance(fmt, Phones):
        return identifier
    while fmt.capacity < room:
        longer = Shape((*max((shape.slots for shape in fmt.shapes), key=len), digits), 0.0)
        fmt = replace(fmt, shapes=(*fmt.shapes, longer))
    return replace(identifier, format=fmt)
