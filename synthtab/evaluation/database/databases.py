"""The three databases as one, from which each check derives a `Study` of its own."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Ints, Measure, count_subjects, take
from synthtab.database.layout import Link
from synthtab.database.linked import Linked, LinkedTable, follow, subjects_of
from synthtab.database.profile import DatabaseProfile
from synthtab.database.tables import Frames, key_texts
from synthtab.evaluation.database.intake import (
    check_holdout,
    look_up,
    other_side,
    real_side,
    unseen_rows,
)
from synthtab.evaluation.database.verbatim import is_verbatim
from synthtab.evaluation.relational.histories import HOLDOUT, REAL, SYNTHETIC, Histories
from synthtab.evaluation.relational.results import Figures
from synthtab.evaluation.study import MIN_COUNT, Sample, Study, pick
from synthtab.relational import Hierarchy, Level, Nesting
from synthtab.rules.terms import applied

NAMED_REFERENCES = 20
OTHER_REFERENCE = "(less used)"


class Seen(NamedTuple):
    """A column of a view: one of `table`'s own, or a digest of one."""

    cells: Cells
    table: str
    measure: Measure = "number"
    is_quasi: bool = False


View = dict[str, Seen]


class Databases:
    """Each table has its real rows, then the synthetic and the held-out ones, in history order.

    A key of a copied table means the same on all sides, so it is compared as one more column.
    """

    def __init__(self, profile: DatabaseProfile, synthetic: Frames, holdout: Frames, seed: int):
        real = real_side(profile)
        made, held = other_side(real, synthetic), other_side(real, holdout)
        check_holdout(held)
        self.profile, self.sides, self.seed = profile, (real, made, held), seed
        self.schema, self.layout = profile.schema, profile.schema.layout
        self.min_count = max(MIN_COUNT, profile.options.min_count)
        self.verbatim = {n for n in self.schema.source.tables if is_verbatim(real, made, n)}
        self.unseen = unseen_rows(real, held)
        self.side: dict[str, Ints] = {}
        self.linked: Linked = {}
        self.studies: dict[str, Study] = {}
        self.samples: dict[str, Sample] = {}
        for name in self.layout.tables:
            self.side[name] = np.repeat(np.arange(3), self.sizes(name))
            pointers = {link.name: self._pointers(link) for link in self.layout.links_from(name)}
            self.linked[name] = LinkedTable(len(self.side[name]), {}, pointers)
            self.studies[name] = study = self._study(name)
            self.samples[name] = study.real.joined(study.synthetic, study.holdout)

    def sizes(self, table: str) -> list[int]:
        return [
            *(side.linked[table].size for side in self.sides[:2]),
            int(self.unseen[table].sum()),
        ]

    def figures(self, table: str) -> Figures:
        real, synthetic, holdout = self.sizes(table)
        return Figures(real, synthetic, holdout or None)

    def is_copied(self, table: str) -> bool:
        """Whether it is a reference table, and the synthetic database has the real one."""
        return self.layout.tables[table].copied and table in self.verbatim

    def pointers(self, link: Link) -> Ints:
        return self.linked[link.table].pointers[link.name]

    def copied_links(self, table: str) -> list[Link]:
        return [link for link in self.layout.links_from(table) if self.is_copied(link.parent)]

    def descendants(self, table: str) -> list[str]:
        layout = self.layout
        return [n for n in layout.tables if any(k.parent == table for k in layout.lineage(n))]

    def ancestors(self, table: str, above: str) -> Ints:
        """Each row's row in a table above it, or -1."""
        lineage = list(self.layout.lineage(table))
        depth = [table, *(link.parent for link in lineage)].index(above)
        return follow(self.linked, table, lineage[:depth])

    def at_most(self, table: str, count: int, among: Bools | None = None) -> Ints:
        """A sample of the table's rows, with no more than `count` from any side."""
        rng = self.studies[table].rng(table)
        sides = np.where(True if among is None else among, self.side[table], -1)
        rows = (np.flatnonzero(sides == side) for side in range(3))
        return np.concatenate([each[pick(len(each), count, rng)] for each in rows])

    def study(self, table: str, rows: Ints, view: View, others: Ints | None = None) -> Study:
        """Of a view of these rows. `others` are more people whom each row tells of."""
        sample, sides = self.samples[table], [self.side[table][rows] == s for s in range(3)]
        people = sample.people[rows]
        return Study.of(
            {name: seen.measure for name, seen in view.items()},
            [{name: seen.cells[side] for name, seen in view.items()} for side in sides],
            [pd.factorize(sample.subjects[rows][side])[0] for side in sides],
            people=people if others is None else np.hstack([people, others]),
            quasi=[name for name, seen in view.items() if seen.is_quasi],
            min_count=self.min_count,
            seed=self.seed,
        )

    def histories(self, table: str, rows: Ints, units: Ints) -> Histories:
        """Of these rows, where all of one unit make a history."""
        hierarchy = self.schema.schemas[table].hierarchy
        order = hierarchy.levels[-1].order if hierarchy else None
        levels = Level((applied("parent", table),)), Level(order=order)
        nesting = Nesting(rows, (np.diff(units, prepend=-1) == 0).astype(np.int64))
        parts = self.samples[table][rows], nesting, self.side[table][rows]
        return Histories(Hierarchy(levels), self.studies[table], *parts)

    def families(self, table: str, most: int) -> Histories | None:
        """The rows of some whole parents, about `most` a side. None if they have no siblings."""
        if not (owner := self.layout.owner(table)):
            return None
        pointers, sides = self.pointers(owner), self.side[owner.parent]
        counts = np.bincount(pointers[pointers >= 0], minlength=len(sides))
        if counts[sides == REAL].max(initial=0) < 2:
            return None
        chosen, rng = np.zeros(len(sides) + 1, dtype=bool), self.studies[table].rng("families")
        for side in range(3):
            order = rng.permutation(np.flatnonzero((sides == side) & (counts > 0)))
            fitting = int(np.searchsorted(np.cumsum(counts[order]), most))
            chosen[order[: max(fitting + 1, 20 * MIN_COUNT)]] = True
        rows = np.flatnonzero(chosen[pointers])
        return self.histories(table, rows, pointers[rows])

    def _pointers(self, link: Link) -> Ints:
        """A held-out row may point to a training row, and all point to the real copied rows."""
        real, made, held = (side.linked[link.table].pointers[link.name] for side in self.sides)
        sizes, unseen = self.sizes(link.parent), self.unseen[link.parent]
        made = np.where(made < 0, -1, made + sizes[REAL])
        places = np.where(unseen, sizes[REAL] + sizes[SYNTHETIC] + np.cumsum(unseen) - 1, -1)
        held = np.append(places, -1)[held]
        if link.role != "owner":
            parent = self.sides[REAL].frame(link.parent, link.keys)

            def in_real(side: int) -> Ints:
                own = self.sides[side].frame(link.table, link.columns)
                return look_up(own, link.columns, parent, link.keys)

            held = np.where(held < 0, in_real(HOLDOUT), held)
            made = in_real(SYNTHETIC) if self.is_copied(link.parent) else made
        return np.concatenate([real, made, held[self.unseen[link.table]]])

    def _study(self, name: str) -> Study:
        schema, absent = self.schema.schemas[name], self.sides[SYNTHETIC].lacks(name)
        kept = [*(np.full(size, True) for size in self.sizes(name)[:HOLDOUT]), self.unseen[name]]
        tables, subjects = [], []
        for side, rows in zip(self.sides, kept, strict=True):
            cells = {column: side.linked[name].rows[column] for column in schema.measures}
            tables.append(take(cells, rows))
            subjects.append(pd.factorize(subjects_of(side.linked, self.layout, name)[rows])[0])
        tables[SYNTHETIC] = {n: cells for n, cells in tables[SYNTHETIC].items() if n not in absent}
        people, measures = self.profile.people[name], dict(schema.measures)
        for link in self.copied_links(name):
            label, keys = "+".join(link.columns), self._references(link)
            measures[label] = "category"
            for place, table in enumerate(tables):
                table[label] = keys[self.side[name] == place]
        others = np.concatenate([subjects[SYNTHETIC], subjects[HOLDOUT] + len(subjects[SYNTHETIC])])
        others = np.repeat(others[:, None] + people.max(initial=0) + 1, people.shape[1], axis=1)
        return Study.of(
            measures,
            tables,
            subjects,
            people=np.concatenate([people, others]),
            quasi=[column.name for column in schema.columns if column.quasi],
            min_count=self.min_count,
            seed=self.seed,
        )

    def _references(self, link: Link) -> Cells:
        """The commonest keys. A generator may well pick a row that few real ones point to."""
        keys = key_texts(self.sides[REAL].frame(link.parent, link.keys), link.keys)
        pointers, people = self.pointers(link), self.profile.people[link.table]
        holders = count_subjects(pointers[: len(people)], people, len(keys))
        named = np.argsort(-holders, kind="stable")[:NAMED_REFERENCES]
        named = named[holders[named] >= self.min_count]
        labels = np.full(len(keys), OTHER_REFERENCE, dtype=object)
        labels[named] = keys.iloc[named].str.replace("\x1f", ", ")
        return Cells.of_labels(labels).at(pointers)
