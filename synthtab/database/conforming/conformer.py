"""Making block after block meet its declarations, and passing each change on along the links."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from synthtab.core.notices import by_table
from synthtab.core.position import Position
from synthtab.core.wording import counted, joined
from synthtab.database.conforming.conditions import Fit, UniqueKey
from synthtab.database.conforming.covering import Cover
from synthtab.database.conforming.declarations import Declarations
from synthtab.database.conforming.draft import Draft
from synthtab.database.conforming.foresight import Definitions, declared_links, definitions_of
from synthtab.database.conforming.kept import Kept
from synthtab.database.conforming.links import Reference
from synthtab.database.conforming.mending import Mender
from synthtab.database.conforming.table import Table
from synthtab.database.layout import Layout, Link
from synthtab.database.tables import Frames
from synthtab.schema.headers import named_columns

_LOST_PARENT = "a row that they point to"
_NO_ROW = "There are too few rows, or none that could take such a value. Try a larger scale."


class Conformer:
    """`definitions` has the source's, which may be empty, and then the destination's."""

    def __init__(
        self,
        definitions: Definitions,
        layout: Layout | None,
        rng: np.random.Generator,
        cover_enums: bool = False,
        kept: Mapping[str, Kept] | None = None,
        position: Position | None = None,
    ) -> None:
        self._position = position or Position()
        self._definitions, self._rng, self._kept = definitions, rng, kept or {}
        self._layout, self._cover_enums = layout or Layout({}), cover_enums
        self._references = list(self._links())
        self._tables: dict[str, Table] = {}
        self._covers: dict[str, Cover] = {}
        self._rows: dict[str, Draft] = {}  # of the block in hand
        self._due: dict[str, None] = {}  # the tables that have changed since they were mended

    def blocks(self, blocks: Iterable[Frames]) -> Iterator[dict[str, pd.DataFrame]]:
        is_idle = not (any(self._definitions) or self._cover_enums)
        return (dict(block) if is_idle else self._conformed(block) for block in blocks)

    @property
    def notices(self) -> list[str]:
        return list(by_table((name, each) for name in self._tables for each in self._notices(name)))

    def _links(self) -> Iterator[Reference]:
        layout = self._layout
        declared = {_ends(link): link for link in declared_links(self._definitions)}
        relied_on = {name for link in layout.links for name in link.via}
        for ends, link in (declared | {_ends(link): link for link in layout.links}).items():
            is_settled = link.role in ("owner", "implied") or link.within or link.name in relied_on
            repeats = self._kept.get(link.table, Kept()).repeats.get(link.name, {})
            is_settled = is_settled or not repeats.keys() <= set(link.columns)
            yield Reference(link, ends in declared, bool(is_settled), repeats)

    def _conformed(self, block: Frames) -> dict[str, pd.DataFrame]:
        names = [name for name in dict.fromkeys([*self._layout.tables, *block]) if name in block]
        drawn = {name: self._draft(name, block[name]) for name in names if len(block[name])}
        self._rows, self._due = dict(drawn), dict.fromkeys(drawn)
        for each in self._references:
            each.parent = drawn.get(each.link.parent, each.parent)
        self._catch_up()
        self._settle(set())
        for name in (name for name in drawn if name in self._covers):
            if (covered := self._covers[name].covered(self._rows[name])) is not self._rows[name]:
                self._replace(name, covered)
        self._settle(set(drawn))
        for each in (each for each in self._references if each.link.parent in drawn):
            each.remember(drawn[each.link.parent], self._rows[each.link.parent])
        return {n: self._finished(n, f) if n in drawn else f for n, f in block.items()}

    def _draft(self, name: str, frame: pd.DataFrame) -> Draft:
        cells = named_columns(frame)
        if name not in self._tables:
            kept, layout = self._kept.get(name, Kept()), self._layout.tables.get(name)
            declared = Declarations(definitions_of(self._definitions, name), cells, kept)
            own = [each for each in self._references if each.link.table == name]
            own = [each for each in own if cells.keys() >= set(each.columns)]
            self._tables[name] = table = Table(declared, own, kept, bool(layout and layout.copied))
            for key in declared.keys:
                key.used.add(self._taken(name, key).marks.view(np.uint64))
            if self._cover_enums:
                self._covers[name] = Cover(table, self._rng)
        return Draft(self._tables[name].declared.columns, cells, np.arange(len(frame)))

    def _taken(self, name: str, key: UniqueKey) -> Position:
        return self._position[name][repr(key.columns)][key.title]

    def _catch_up(self) -> None:
        """Rows follow the moves of earlier blocks, and children do before their parents."""
        for name in reversed(self._rows):
            table = self._tables[name]
            for each in table.references:
                rows = self._rows[name]
                caught_up = each.caught_up(rows, table.shared(each), each.link.parent in self._rows)
                if caught_up is not rows:
                    self._replace(name, caught_up, _LOST_PARENT)

    def _settle(self, done: set[str]) -> None:
        """Whatever names a link waits until the keys of its parent are mended."""
        while self._due:
            table = self._tables[name := next(iter(self._due))]
            waiting = [r for r in table.references if r.link.parent in self._rows.keys() - done]
            mender = Mender(table, self._rows[name], self._rng, waiting=waiting)
            rows = mender.mend()
            table.mended += mender.mended
            table.left_out += mender.left_out
            done.add(name)
            del self._due[name]
            self._replace(name, rows, is_mended=not waiting)

    def _replace(self, name: str, rows: Draft, cause: str = "", is_mended: bool = False) -> None:
        """Children follow, and an owner goes with a row that its total has counted."""
        before, table = self._rows[name], self._tables[name]
        self._rows[name] = rows
        self._due |= {} if is_mended else {name: None}
        if cause and len(rows) < len(before):
            table.left_out[cause] += len(before) - len(rows)
        children = [each for each in self._references if each.link.parent == name]
        for each in children:
            each.parent = rows
        bound = (each for child in self._rows for each in self._tables[child].references)
        moves = [(each, each.move(before, rows)) for each in bound if each in children]
        for each, move in ((each, move) for each, move in moves if move):
            child = each.link.table
            followed = each.followed(self._rows[child], move, self._tables[child].shared(each))
            if followed is not self._rows[child]:
                self._replace(child, followed, _LOST_PARENT)
        if len(rows) < len(before):
            self._leave_out_owners(
                name, before.take(np.flatnonzero(~np.isin(before.rows, rows.rows)))
            )

    def _leave_out_owners(self, name: str, lost: Draft) -> None:
        table = self._tables[name]
        for each in (each for each in table.references if each.link.role == "owner"):
            if (owner := each.link.parent) in table.kept.totalled_in & self._rows.keys():
                spared = each.without_parents_of(lost)
                if spared is not self._rows[owner]:
                    self._replace(owner, spared, f"a row of {name!r} that they add up")

    def _finished(self, name: str, frame: pd.DataFrame) -> pd.DataFrame:
        rows, declared = self._rows[name], self._tables[name].declared
        rows = rows.edited(declared.computed(rows))
        for key in declared.keys:
            marks, binds = key.marks(rows)
            key.used.add(marks[binds])
            if not self._tables[name].is_copied:
                self._taken(name, key).mark(marks[binds])
        for exclusion in declared.exclusions:
            exclusion.used.book(exclusion.spans(rows))
        if name in self._covers:
            self._covers[name].note(rows)
        unreadable = {Fit(n, rows.columns[n]).title: count for n, count in rows.misread().items()}
        self._tables[name].mended += Counter(unreadable)
        if len(rows) == len(frame) and not rows.changes():
            return frame
        return rows.frame(rows.columns).set_axis(frame.columns, axis=1)

    def _notices(self, name: str) -> Iterator[str]:
        table, cover = self._tables[name], self._covers.get(name)
        for verb, counts in (("mended", +table.mended), ("left out", +table.left_out)):
            if causes := [f"{counted(n, 'row')} for {cause}" for cause, n in counts.most_common()]:
                yield f"{verb} {joined(causes)}."
        if cover and cover.added:
            yield f"{counted(cover.added, 'row')} took a value that no drawn row had."
        if cover and cover.missing:
            lists = (f"{n!r} lacks {joined(list(map(repr, v)))}" for n, v in cover.missing.items())
            why = "It is copied as it is." if table.is_copied else _NO_ROW
            yield f"{'; '.join(lists)}. {why}"


def _ends(link: Link) -> tuple[str, str, frozenset[tuple[str, str]]]:
    return link.table, link.parent, frozenset(zip(link.columns, link.keys, strict=True))
