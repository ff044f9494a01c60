"""Foreign keys other than the owner's: the columns that stand for one, and filling it from them.

No real link is stored. A row draws either the key itself as a label, or a few cells that it wants
its target to have.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Floats, Ints, Rows, concatenate, take
from synthtab.core.records import stored
from synthtab.database.joining import combined
from synthtab.database.layout import Layout, Link
from synthtab.database.linked import Linked, follow, is_drawn, subjects_of
from synthtab.database.meetings import Meeting
from synthtab.database.picking import Veto, depths, in_demand, pick, pick_above
from synthtab.database.planning.uniqueness import Taken
from synthtab.relational.recurrence import AGAIN, NEW
from synthtab.rules.order import Order
from synthtab.rules.terms import applied

SAME = "same"  # as in the subject's last row
MOST_RAISED = 1.3  # by demand, of a drawn target's popularity, which is part of what was learned
KEY, OTHER = "(key)", "(other)"  # a wanted column of a copied target, and its label for a rare row


@stored("Reference")
class Reference:
    """With `is_label`, the link's column holds the key. Otherwise these stand for it:

    the `flag`, which is blank, new, one of the subject's again, or its last; the `wanted` cells;
    and in a table that points to itself without loops, the row's `depth`.
    """

    link: Link
    keys: tuple[str, ...] = ()  # of a copied target's rows
    is_label: bool = False
    flags: tuple[str | None, ...] = (NEW,)  # those that are learned
    wanted: tuple[str, ...] = ()  # of the target's columns
    common: tuple[str, ...] = ()  # the keys that can be wanted as such
    has_depth: bool = False
    weights: tuple[float, ...] = ()  # a copied or tiny target's popularity; others have a column
    orders: tuple[Order, ...] = ()  # on wanted cells, which the picked row must keep too
    is_blind: bool = False  # if so, nothing is learned of the targets, and they are picked evenly
    meetings: tuple[Meeting, ...] = ()
    unlike: tuple[str, ...] = ()  # the row's other links, which never have the same target

    @property
    def flag(self) -> str:
        return applied("flag", self.link.column)

    @property
    def has_flag(self) -> bool:
        return self.flags != (NEW,)

    @property
    def depth(self) -> str:
        return applied("depth", self.link.column)

    @property
    def popularity(self) -> str:
        return applied("count", self.link.name)

    @property
    def wishes(self) -> dict[str, str]:
        """The name of each wanted cell, with that of the target's column."""
        return {f"{self.link.column}.{name}": name for name in self.wanted}

    def labels(self, pointers: Ints) -> Cells:
        """The keys of a copied target."""
        return Cells.of_labels(self.keys).at(pointers)

    def stand_ins(self, linked: Linked, layout: Layout) -> dict[str, Cells]:
        """The columns to draw, as a table that has its pointers gives them."""
        link, target = self.link, linked[self.link.parent]
        pointers = linked[link.table].pointers[link.name]
        if self.is_label:
            return {link.column: self.labels(pointers)}
        theirs = self._offer(target.rows)
        is_orphan = linked[link.table].orphans.get(link.name, np.False_)
        columns = {name: theirs[x].at(pointers) for name, x in self.wishes.items()}
        if self.has_flag:
            subjects = subjects_of(linked, layout, link.table)
            codes = is_again(pointers, subjects) * int(AGAIN in self.flags)
            codes[is_same(pointers, subjects) & (SAME in self.flags)] = 2
            codes[(pointers < 0) & ~is_orphan & (None in self.flags)] = -1
            columns[self.flag] = Cells.of_labels([NEW, AGAIN, SAME]).at(codes)
        if self.has_depth:
            found = depths(pointers)
            found = 0 * pointers if found is None else found
            columns[self.depth] = Cells.of_numbers(np.maximum(found, is_orphan))
        return columns

    def pointers(
        self,
        linked: Linked,
        layout: Layout,
        uniques: Sequence[Taken],
        given: Rows,
        rng: np.random.Generator,
    ) -> tuple[Ints, Bools]:
        """From the drawn stand-ins: each row's target, and the rows that need one and got none."""
        link, table = self.link, linked[self.link.table]
        if self.is_label:
            places = table.rows[link.column].find(self.keys)
            pointers = np.where(places < len(self.keys), places, -1)
            return pointers, (pointers < 0) & (not link.nullable)
        flags = table.rows.get(self.flag, Cells.of_labels([NEW] * table.size))
        scopes = {each: each.unique.scopes(table, [link.name]) for each in uniques}
        closed = {each: codes for each, codes in scopes.items() if codes is not None}

        def is_free(askers: Ints, picks: Ints) -> Bools:
            tried, fits = {link.name: Cells.of_numbers(picks)}, np.full(len(picks), True)
            return np.all([fits, *(each.allows(table, askers, tried) for each in closed)], axis=0)

        apart, rows = list(closed.values()), {**given, **table.rows}
        pointers = self._picked(linked, layout, flags, apart, is_free, rows, rng)
        if link.role == "late" and not link.nullable and (pointers < 0).any():
            pointers = self._completed(linked, layout, pointers, apart, rng)
        return pointers, (pointers < 0) & (not link.nullable)

    def _picked(
        self,
        linked: Linked,
        layout: Layout,
        flags: Cells,
        apart: Sequence[Ints],
        is_free: Veto,
        rows: Rows,
        rng: np.random.Generator,
    ) -> Ints:
        link, target = self.link, linked[self.link.parent]
        if not (target.size and len(flags)):
            return np.full(len(flags), -1)
        theirs, subjects = self._offer(target.rows), subjects_of(linked, layout, link.table)
        wishes = {name: x for name, x in self.wishes.items() if x in theirs}
        wanted: Rows = {x: rows[name] for name, x in wishes.items()}
        taken = linked[link.table].pointers

        def is_allowed(askers: Ints, picks: Ints) -> Bools:
            named = {name for rule in self.orders for name in rule.columns}
            pairs = take({name: rows[name] for name in named}, askers)
            pairs |= {name: theirs[x][picks] for name, x in wishes.items()}
            fits = is_free(askers, picks) & ((askers != picks) | (link.parent != link.table))
            for others in (taken[name] for name in self.unlike if name in taken):
                fits &= others[askers] != picks
            return fits & ~np.any([rule.broken(pairs) for rule in self.orders], axis=0)

        ours, groups = self._groups(linked, layout, rng)
        weights = self._weights(target.rows, target.size)
        wanted = _with_wishes(wanted, theirs, weights, rng)
        if not link.one_to_one:
            fresh = take(wanted, np.asarray(flags.labels == NEW))
            weights = in_demand(weights, fresh, theirs, np.inf if self.keys else MOST_RAISED)
        asked = wanted, theirs, weights, rng
        if self.has_depth or (self.is_blind and link.parent == link.table):
            found = rows[self.depth].numbers if self.has_depth else _even_depths(len(flags), rng)
            tiers = np.where(flags.blank, 0, np.nan_to_num(found)).astype(int)
            pointers = pick_above(
                *asked, depths=tiers, groups=groups, apart=apart, is_allowed=is_allowed
            )
            return (
                pointers
                if link.nullable
                else np.where(pointers < 0, np.arange(len(tiers)), pointers)
            )
        again = np.asarray(flags.labels == AGAIN) if AGAIN in self.flags else None
        # A row can follow the last only where that points somewhere, and no constraint parts them.
        follows = np.asarray(flags.labels == SAME) & ~np.roll(flags.blank, 1)
        for codes in subjects, ours, *(taken[name] for name in self.unlike if name in taken):
            follows &= np.diff(codes, prepend=-1) == 0
        for codes in apart:
            follows &= np.diff(codes, prepend=-1) != 0
        if link.one_to_one:
            ours = np.where(_is_surplus(subjects, ~flags.blank, target.size, rng), -1, ours)
        pointers = pick(
            *asked,
            subjects=subjects,
            again=again,
            apart=apart,
            groups=(np.where(flags.blank | follows, -1, ours), groups),
            is_allowed=is_allowed,
        )
        return pointers[np.maximum.accumulate(np.arange(len(flags)) * ~follows)]

    def _completed(
        self,
        linked: Linked,
        layout: Layout,
        pointers: Ints,
        apart: Sequence[Ints],
        rng: np.random.Generator,
    ) -> Ints:
        """Others have built on these rows, so one with no fitting target takes any that it may."""
        groups = self._groups(linked, layout, rng) if len(self.link.columns) > 1 else None
        weights, rows = np.ones(linked[self.link.parent].size), np.arange(len(pointers))
        if not len(weights):
            return pointers
        return pick(
            {}, {}, weights, rng, subjects=rows, apart=apart, groups=groups, first_choice=pointers
        )

    def _groups(
        self, linked: Linked, layout: Layout, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        """A code for each row and each target. A row picks among those that have its own."""
        link, size, parts = self.link, linked[self.link.table].size, []
        for meeting in self.meetings:
            way, onward = ([*map(layout.link, names)] for names in (meeting.ours, meeting.theirs))
            # Otherwise the other link is picked later, and sees to it.
            if is_drawn(linked, way + onward):
                ends = follow(linked, link.table, way), follow(linked, link.parent, onward)
                if not meeting.columns:
                    parts.append(np.concatenate(ends))
                    continue
                tables = (linked[each.parent].rows for each in (way[-1], [link, *onward][-1]))
                sides = list(zip(tables, meeting.columns, ends, strict=True))
                if all(name in rows for rows, name, _ in sides):
                    cells = concatenate([{"": rows[name].at(end)} for rows, name, end in sides])
                    parts.append(cells[""].factorise()[0])
        if not parts:
            ours, theirs = (_within(linked, layout, t, link) for t in (link.table, link.parent))
            return ours, theirs
        ours, theirs = np.split(combined(parts), [size])
        # If its group has no target, a row takes another, unless its key forbids or may be blank.
        is_bound = len(link.columns) > 1 or link.nullable
        is_free = (ours < 0) | ~(is_bound | np.isin(ours, theirs))
        theirs = np.where(theirs < 0, max(ours.max(), theirs.max()) + 1, theirs)
        return np.where(is_free, rng.choice(theirs, size), ours), theirs

    def _offer(self, target: Rows) -> Rows:
        """The target's cells in the wanted columns, but for totals that wait for a late link."""
        common = set(self.common)
        keys = Cells.of_labels([key if key in common else OTHER for key in self.keys])
        offered = {**target, KEY: keys}
        return {name: offered[name] for name in self.wanted if name in offered}

    def _weights(self, target: Mapping[str, Cells], size: int) -> Floats:
        if self.popularity in target and not self.weights:
            return np.nan_to_num(target[self.popularity].numbers)
        return np.resize(self.weights or 1.0, size)

    def keeping(self, rules: Sequence[object], present: set[str]) -> "Reference":
        """With those of the rules that order a wanted cell and others that are present."""
        orders = (rule for rule in rules if isinstance(rule, Order))
        orders = (rule for rule in orders if present.issuperset(rule.columns))
        kept = tuple(rule for rule in orders if self.wishes.keys() & set(rule.columns))
        return replace(self, orders=kept)


def is_again(pointers: Ints, subjects: Ints) -> Bools:
    pairs = pd.DataFrame({"target": pointers, "subject": subjects})
    return np.asarray(pairs.duplicated()) & (pointers >= 0)


def is_same(pointers: Ints, subjects: Ints) -> Bools:
    return (np.diff(np.stack([pointers, subjects]), prepend=-1) == 0).all(0) & (pointers >= 0)


def _with_wishes(wanted: Rows, target: Rows, weights: Floats, rng: np.random.Generator) -> Rows:
    """Orphans teach rows to want only blanks. Those would crowd on a few targets, so want any."""
    is_idle, is_bare = (np.all([c.blank for c in r.values()], axis=0) for r in (wanted, target))
    if not wanted or is_bare.any() or not (is_idle.any() and weights.any()):
        return wanted
    others = rng.choice(len(weights), len(is_idle), p=weights / weights.sum())
    return {name: cells.where(~is_idle, target[name][others]) for name, cells in wanted.items()}


def _is_surplus(subjects: Ints, asks: Bools, targets: int, rng: np.random.Generator) -> Bools:
    """Where targets run short, subjects lose their later rows, and not the only one they have."""
    places = np.arange(len(subjects)) - np.searchsorted(subjects, subjects)
    turns = np.lexsort([rng.random(len(subjects)), places, ~asks])
    return np.argsort(turns) >= targets


def _even_depths(rows: int, rng: np.random.Generator) -> Floats:
    """Of a tree in which each row has about four below it."""
    return 1 + np.log2(1 + 3 * rng.permutation(rows)) // 2


def _within(linked: Linked, layout: Layout, table: str, link: Link) -> Ints:
    """Each row's row in the table that the link stays within."""
    if link.within is None:
        return np.zeros(linked[table].size, np.int64)
    lineage = list(layout.lineage(table))
    steps = [table, *(each.parent for each in lineage)].index(link.within)
    return follow(linked, table, lineage[:steps])
