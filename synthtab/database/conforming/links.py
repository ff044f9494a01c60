"""Foreign keys: which rows point to nothing, and how rows follow a key that changes or goes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.core.cells import Bools, Ints
from synthtab.database.conforming.draft import Draft, Edits
from synthtab.database.conforming.marks import Marks, MarkSet, caseless, marks_of
from synthtab.database.conforming.values import TEXT, Array, converted, differs
from synthtab.database.joining import NO_ROW
from synthtab.database.layout import Link


@dataclass(frozen=True)
class Move:
    """Rows of a parent that are not as they were."""

    marks: pd.Index  # of their old keys
    old: Edits
    new: Edits
    is_gone: Bools


@dataclass(eq=False)
class Reference:
    """The condition that a link's cells are blank, or are the key of one of the parent's rows."""

    link: Link
    is_declared: bool  # if not, a row that points to nothing may stay as it is
    is_settled: bool = False  # whether other links or cells rely on where it points
    repeats: Mapping[str, str] = field(default_factory=dict)  # other cells of the parent's row
    parent: Draft | None = None  # in this block, or in the last that had rows of it
    _earlier: MarkSet = field(default_factory=MarkSet)
    _moves: list[Move] = field(default_factory=list)  # in earlier blocks

    @property
    def title(self) -> str:
        return f"the foreign key to {self.link.parent!r}"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.link.columns

    def fails(self, rows: Draft) -> Bools:
        marks, is_blank = self._marks(rows, self.columns)
        is_found = is_blank | self._keys().has(marks)
        is_found[~is_found] = self._earlier.has(marks[~is_found])
        return ~is_found

    def blank(self, rows: Draft, fixed: Iterable[str]) -> Edits:
        """One null is enough for a key of several columns."""
        free = [n for n in self.columns if rows.columns[n].nullable and n not in fixed]
        return {name: pa.nulls(len(rows), rows.columns[name].type) for name in free}

    def unpointed(self, rows: Draft, fixed: Iterable[str]) -> Edits:
        """Null, for a key such as 0 that stands for no row."""
        blank = self.blank(rows, fixed)
        is_none = {name: pc.is_in(converted(rows[name], TEXT), pa.array(NO_ROW)) for name in blank}
        return {name: pc.if_else(is_none[name], blank[name], rows[name]) for name in blank}

    def alike(self, rows: Draft) -> Edits:
        """The parent's own spelling, where a key differs from it only in case or in spaces."""
        if not (parent := self.parent):
            return {}
        keys = parent.pick(self.link.keys)
        own = (converted(rows[n], k.type) for n, k in zip(self.columns, keys.values(), strict=True))
        theirs, wanted = (marks_of(map(_loosely, parts))[0] for parts in (keys.values(), own))
        order = np.argsort(theirs)
        places = order.take(theirs[order].searchsorted(wanted), mode="clip")
        pairs = zip(self.columns, keys.values(), strict=True)
        is_found = theirs[places] == wanted
        return {
            n: pc.if_else(is_found, converted(k.take(places), rows[n].type), rows[n])
            for n, k in pairs
        }

    def others(self, rows: Draft, fixed: Iterable[str], rng: np.random.Generator) -> Edits:
        """The keys of random rows of the parent that agree in the fixed columns."""
        parent, pairs = self.parent, dict(zip(self.columns, self.link.keys, strict=True))
        if not parent:
            return {}
        first, last, order = np.zeros(len(rows), int), np.full(len(rows), len(parent)), None
        if shared := [name for name in pairs if name in fixed]:
            theirs, _ = marks_of(parent[pairs[name]] for name in shared)
            own, _ = marks_of(converted(rows[n], parent.columns[pairs[n]].type) for n in shared)
            order = np.argsort(theirs, kind="stable")
            first, last = (theirs[order].searchsorted(own, side) for side in ("left", "right"))
        if self.link.parent == self.link.table:  # an earlier row, so that no loop arises
            last = np.minimum(last, parent.rows.searchsorted(rows.rows)) if order is None else last
        places = (first + rng.random(len(rows)) * (last - first)).astype(int) % len(parent)
        picked = parent.take(places if order is None else order[places])
        return {own: picked[key] for own, key in pairs.items() if own not in shared}

    def move(self, before: Draft, after: Draft) -> Move | None:
        names = list(dict.fromkeys([*self.link.keys, *self.repeats.values()]))
        names = [name for name in names if name in after.columns]
        edited = [name for name in names if after.is_edited(name)]
        if len(before) == len(after) and not edited:
            return None
        is_gone = ~np.isin(before.rows, after.rows)
        is_moved, stayed = is_gone.copy(), before.take(np.flatnonzero(~is_gone))
        for name in edited:
            is_moved[~is_gone] |= differs(stayed[name], after[name])
        if not is_moved.any():
            return None
        # Of rows with one key, children follow the first that is unchanged, or else is still there.
        marks, is_blank = self._marks(before, self.link.keys)
        order = np.argsort(is_moved.astype(int) + is_gone, kind="stable")
        order = order[~pd.Index(marks[order]).duplicated()]
        moved = order[is_moved[order] & ~is_blank[order]]
        old = before.take(moved).pick(names)
        places = after.rows.searchsorted(before.rows[moved]).clip(max=len(after) - 1)
        new = after.take(places).pick(names) if len(after) else old
        return Move(pd.Index(marks[moved]), old, new, is_gone[moved])

    def followed(
        self, rows: Draft, move: Move, fixed: Iterable[str], among: Bools | None = None
    ) -> Draft:
        """A row whose parent is gone loses its link, if it can do without, or else goes too."""
        marks, is_blank = self._marks(rows, self.columns)
        found = np.where(
            is_blank if among is None else is_blank | ~among, -1, move.marks.get_indexer(marks)
        )
        is_lost = np.append(move.is_gone, False)[found]
        if len(places := np.flatnonzero((found >= 0) & ~is_lost)):
            rows = rows.edited(self._moved(rows.take(places), move, found[places]), places)
        if not len(lost := np.flatnonzero(is_lost)):
            return rows
        if self.link.role != "owner" and (blank := self.blank(rows.take(lost), fixed)):
            return rows.edited(blank, lost)
        return rows.take(np.flatnonzero(~is_lost))

    def caught_up(self, rows: Draft, fixed: Iterable[str], has_parent: bool) -> Draft:
        """With what became of the rows of earlier blocks that these point to."""
        if not self._moves:
            return rows
        marks = self._marks(rows, self.columns)[0]
        waiting = rows.rows[~self._keys().has(marks)] if has_parent else rows.rows
        for move in reversed(self._moves):
            if not len(waiting):
                break
            among = np.isin(rows.rows, waiting)
            is_found = move.marks.get_indexer(self._marks(rows, self.columns)[0]) >= 0
            waiting = rows.rows[among & ~is_found]
            rows = self.followed(rows, move, fixed, among)
        return rows

    def without_parents_of(self, rows: Draft) -> Draft:
        assert self.parent is not None
        marks, is_blank = self._marks(rows, self.columns)
        is_theirs = MarkSet(marks[~is_blank]).has(self._marks(self.parent, self.link.keys)[0])
        return self.parent.take(np.flatnonzero(~is_theirs)) if is_theirs.any() else self.parent

    def remember(self, drawn: Draft, mended: Draft) -> None:
        """The parent's rows of a block that is done."""
        marks, is_blank = self._marks(mended, self.link.keys)
        self._earlier.add(marks[~is_blank])
        if move := self.move(drawn, mended):
            self._moves.append(move)

    def _moved(self, rows: Draft, move: Move, found: Ints) -> Edits:
        pairs = zip(self.columns, self.link.keys, strict=True)
        edits = {own: move.new[key].take(found) for own, key in pairs}
        for own, theirs in self.repeats.items():
            if own not in edits and own in rows.columns and theirs in move.new:
                old, new = (
                    converted(c[theirs].take(found), rows[own].type) for c in (move.old, move.new)
                )
                edits[own] = pc.if_else(differs(old, rows[own]), rows[own], new)
        return edits

    def _keys(self) -> MarkSet:
        if (parent := self.parent) is None:
            return MarkSet()
        keys = self.link.keys
        return parent.recalled(("set", keys), keys, lambda: MarkSet(self._marks(parent, keys)[0]))

    def _marks(self, rows: Draft, names: tuple[str, ...]) -> tuple[Marks, Bools]:
        types = [
            self.parent.columns[k].type if self.parent is not None else TEXT for k in self.link.keys
        ]
        parts = (converted(rows[name], kind) for name, kind in zip(names, types, strict=True))
        return rows.recalled((*names, *types), names, lambda: marks_of(parts))


def _loosely(values: Array) -> Array:
    return caseless(pc.utf8_rtrim(values, " "), accents=True) if values.type == TEXT else values
