"""A sample of a large database: some of its subjects, each with its rows in every table.

The keys are found first, from a few rows of each table. Then the tables are read again from the
roots down, and a row is kept if its owner was.
"""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from synthtab.api.reading import NOBODY
from synthtab.core.cells import Bools
from synthtab.core.wording import counted, percent
from synthtab.database.finding import find_layout
from synthtab.database.finding.links import BEYOND_CHANCE
from synthtab.database.joining import KeyColumn, join
from synthtab.database.layout import Layout, Link
from synthtab.database.options import DatabaseOptions, DeclaredKeys, ForeignKey
from synthtab.database.tables import RelatedTables, key_texts
from synthtab.io import SubjectKey, Table
from synthtab.io.limits import Room, RowFilter
from synthtab.schema import FEWEST_ROWS, Overrides
from synthtab.schema.inference.thinned import ThinnedSearch

Read = Callable[..., Table]
"""Takes a table's name, and the limits of `read_table`."""

_GLIMPSE = 0.05  # of the room's rows, that each table keeps while the keys are found
_SLACK = 2  # by which a table may outgrow the room, as some subjects have more rows than others
_KEY = r"[^\s.]{1,64}"
_SEED = 1_000_033
_ALL = Room(sys.maxsize, sys.maxsize, sys.maxsize)


def first_reading(
    names: Sequence[str], read: Read, room: Room
) -> tuple[dict[str, Table], dict[str, float]]:
    """The whole tables if they fit together, or else a few rows of each, and each one's load."""
    tables, loads = {}, {}
    for name in names:
        tables[name] = read(name, **vars(room))
        loads[name] = room.load(tables[name])
        if sum(loads.values()) > 1:
            tables = {n: _glimpse(t, round(_GLIMPSE * room.most_rows)) for n, t in tables.items()}
    return tables, loads


def _glimpse(table: Table, rows: int) -> Table:
    frame = table.frame
    if len(frame) > rows:
        frame = frame.sample(rows, random_state=_SEED).sort_index().reset_index(drop=True)
    notices = tuple(notice for notice in table.notices if notice != table.sampling)
    return replace(table, frame=frame, notices=notices)


class SubjectSample:
    def __init__(self, glimpses: Mapping[str, Table], read: Read, options: DatabaseOptions) -> None:
        self._rng = np.random.default_rng(_SEED)
        glimpses = _with_composite_keys(glimpses, read, options)
        wanted = pd.Index(_loosely(pd.concat(_possible_keys(glimpses))).unique())
        frames = {
            name: self._with_keys(table, partial(read, name), wanted)
            for name, table in glimpses.items()
        }
        self.layout = _layout_of(frames, options)
        self._subjects = {
            root: self._subject_in(root, glimpses[root], options) for root in self.layout.roots
        }

    def draw(
        self, rows: Mapping[str, int], loads: Mapping[str, float], read: Read, room: Room
    ) -> tuple[dict[str, Table], list[str]]:
        """The tables, and notices. Copied tables are whole, and so are a light root's."""
        layout, shares, tables = self.layout, self._shares(loads), dict[str, Table]()
        for name in layout.tables:
            share, owner = shares.get(layout.root_of(name), 1), layout.owner(name)
            limits: dict[str, Any] = vars(_ALL if share == 1 else room.times(_SLACK))
            if share < 1 and owner:
                limits = limits | {"keep": self._owned(owner, tables[owner.parent].frame, share)}
            elif share < 1:
                key = SubjectKey(self._subjects[name], NOBODY) if self._subjects[name] else None
                limits = limits | {"key": key, "most_rows": math.ceil(share * rows[name])}
            tables[name] = read(name, **limits)
        notices = [_notice(root, tables[root]) for root, share in shares.items() if share < 1]
        thinned = [name for name in tables if tables[name].sampling and layout.owner(name)]
        notices += [f"Table {name!r}: {tables[name].sampling}" for name in thinned]
        for link in layout.links:
            if tables[link.parent].is_sample and self._may_change(link):
                notices += self._redirect(link, tables)
        return tables, notices

    def _with_keys(self, table: Table, read: Read, wanted: pd.Index) -> pd.DataFrame:
        """A glimpse, with a row for each of the table's keys that another glimpse may point to.

        Such a row's other cells are borrowed, or they would point to yet more rows.
        """
        frame = table.frame
        texts = {name: key_texts(frame, [name]) for name in frame} if table.is_sample else {}
        unique = [name for name, each in texts.items() if each.is_unique and _is_key(each)]
        if not unique:
            return frame

        def is_wanted(columns: Sequence[pd.Series]) -> Bools:
            return wanted.get_indexer(_loosely(key_texts(columns[0].to_frame("key"), ["key"]))) >= 0

        found = read(keep=RowFilter((unique[0],), is_wanted), **vars(_ALL)).frame[unique]
        others = frame.sample(len(found), replace=True, random_state=self._rng)
        added = others.reset_index(drop=True).assign(**dict(found.items()))
        return pd.concat([frame, added]).drop_duplicates(unique[0]).reset_index(drop=True)

    def _subject_in(self, root: str, table: Table, options: DatabaseOptions) -> tuple[str, ...]:
        """The key of subjects who have no table, such as the customers in a table of orders."""
        foreign = [column for link in self.layout.links_from(root) for column in link.columns]
        frame = table.frame.drop(columns=foreign)
        if frame.empty or len(frame) < FEWEST_ROWS or not table.is_sample:
            return ()
        asked = Overrides(subject=options.tables.get(root, Overrides()).subject)
        return ThinnedSearch(frame, len(frame) / table.rows, asked, options.min_count).key()

    def _shares(self, loads: Mapping[str, float]) -> dict[str, float]:
        """Each root has an equal part of the room, and what a light one leaves goes to the rest."""
        trees = dict.fromkeys(self.layout.roots, 0.0)
        for name, load in loads.items():
            if (root := self.layout.root_of(name)) in trees:
                trees[root] += load
        shares, left = {}, 1.0
        for place, root in enumerate(sorted(trees, key=trees.__getitem__)):
            part = min(trees[root], left / (len(trees) - place))
            shares[root], left = part / trees[root] if trees[root] else 1, left - part
        return shares

    def _owned(self, owner: Link, parents: pd.DataFrame, share: float) -> RowFilter:
        """A row with no owner is a subject itself."""
        keys = [KeyColumn(parents[name]) for name in owner.keys]

        def is_owned(columns: Sequence[pd.Series]) -> Bools:
            rows, others = join([KeyColumn(column) for column in columns], keys)
            is_own = ~others & owner.nullable  # or else a key of 0 is a parent's
            return (rows >= 0) | (is_own & (self._rng.random(len(rows)) < share))

        return RowFilter(owner.columns, is_owned)

    def _may_change(self, link: Link) -> bool:
        """Not if its columns name the row's owner, or the row itself."""
        layout, table = self.layout, link.table
        owning = {column for owner in layout.links_from(table, "owner") for column in owner.columns}
        keys = [layout.tables[table].key, *(other.keys for other in layout.links_to(table))]
        return owning.isdisjoint(link.columns) and link.columns not in keys

    def _redirect(self, link: Link, tables: dict[str, Table]) -> Iterator[str]:
        """A reference to a row outside the sample takes the value of another row's reference."""
        frames = {name: table.frame for name, table in tables.items()}
        related = RelatedTables(frames, self.layout)
        is_inside = related.pointers(link) >= 0
        outside = related.orphans(link) if link.nullable else ~is_inside
        inside = np.flatnonzero(is_inside)
        if not (outside.any() and len(inside)):
            return
        rows = np.where(outside, self._rng.choice(inside, len(outside)), np.arange(len(outside)))
        frame = frames[link.table]
        cells = {name: frame[name].take(rows).set_axis(frame.index) for name in link.columns}
        tables[link.table] = replace(tables[link.table], frame=frame.assign(**cells))
        yield (
            f"In {percent(outside.mean())} of its rows, {link.name} points outside that sample. "
            "Those point to rows inside it instead, so ties along this key come out weaker."
        )


def _layout_of(frames: Mapping[str, pd.DataFrame], options: DatabaseOptions) -> Layout:
    """All glimpses gained rows with the same numbers, so that two keys agree says nothing."""
    layout, keys = find_layout(frames, options), dict(options.keys)
    for link in (link for link in layout.links if link.reason.endswith(BEYOND_CHANCE)):
        texts = key_texts(frames[link.table], link.columns).dropna()
        if texts.is_unique and texts.str.isdecimal().all():
            own = keys.get(link.table, DeclaredKeys())
            keys[link.table] = replace(own, links=(*own.links, ForeignKey(link.columns, "")))
    return layout if keys == options.keys else _layout_of(frames, replace(options, keys=keys))


def _with_composite_keys(
    glimpses: Mapping[str, Table], read: Read, options: DatabaseOptions
) -> dict[str, Table]:
    """With the rows that they point to by the declared keys of several columns."""
    tables = dict(glimpses)
    links = [(t, k) for t in tables for k in options.keys.get(t, DeclaredKeys()).links]
    links = [(t, k) for t, k in links if len(k.keys) > 1 and k.parent in tables.keys() - {t}]
    while links:
        parents = {link.parent for _, link in links}  # which wait for the rows that they will gain
        name, link = links.pop(next((at for at, (t, _) in enumerate(links) if t not in parents), 0))
        if (parent := tables[link.parent]).is_sample:
            keep = _pointed_to(link.keys, tables[name].frame[list(link.columns)])
            both = pd.concat([parent.frame, read(link.parent, keep=keep, **vars(_ALL)).frame])
            frame = both.drop_duplicates(list(link.keys)).reset_index(drop=True)
            tables[link.parent] = replace(parent, frame=frame)
    return tables


def _pointed_to(keys: tuple[str, ...], pointers: pd.DataFrame) -> RowFilter:
    wanted = [KeyColumn(cells) for _, cells in pointers.items()]
    return RowFilter(keys, lambda columns: join(list(map(KeyColumn, columns)), wanted)[0] >= 0)


def _possible_keys(glimpses: Mapping[str, Table]) -> Iterator[pd.Series]:
    """A whole number comes with its neighbours, beside which the search for keys judges it."""
    yield pd.Series([], dtype=str)
    for frame in (table.frame for table in glimpses.values()):
        for texts in (key_texts(frame, [name]).dropna().drop_duplicates() for name in frame):
            if _is_key(texts):
                yield texts
                numbers = texts[texts.str.fullmatch(r"[0-9]{1,18}")].astype(np.int64)
                yield from ((numbers + step).astype(str) for step in (-1, 1))


def _loosely(texts: pd.Series) -> pd.Series:
    """As tables are joined: in any case, and without leading zeros."""
    return texts.str.lower().str.replace(r"^0+(\d+)$", r"\1", regex=True)


def _is_key(texts: pd.Series) -> bool:
    return bool(texts.dropna().str.fullmatch(_KEY).all())


def _notice(root: str, table: Table) -> str:
    return (
        f"The database is too large for memory, so {len(table.frame):,} of the "
        f"{counted(table.rows, 'row')} of {root!r} stand for them all, each with all that it owns."
    )
