"""Finding what orders the rows of a parent, and how a table lists them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Floats, Ints, Measure
from synthtab.database.columns import keys_of
from synthtab.database.form import RemoteColumn, TableForm
from synthtab.database.joined import Joined, foreign_columns
from synthtab.database.layout import Link, Role
from synthtab.database.linked import ancestry
from synthtab.database.tables import key_texts
from synthtab.identifiers.detection.evidence import codes_of
from synthtab.relational import Hierarchy, Level
from synthtab.relational.finding.declared import DeclaredLevel
from synthtab.relational.finding.evidence import ENOUGH, Trait, Units
from synthtab.relational.finding.ordering import is_clock, sorts_table, tells_time
from synthtab.relational.finding.search import find_hierarchy, has_histories
from synthtab.rules.terms import applied
from synthtab.schema import Schema

_ONE_WAY = 0.75  # of the steps in a referred row's time, for it to order the rows


def traits_of(schema: Schema, rows: Mapping[str, Cells], frame: pd.DataFrame) -> list[Trait]:
    """Of the modelled columns and the identifiers."""
    kinds = {name: each.kind for name, each in schema.identifiers.items()}
    return [
        *(_modelled(name, measure, rows[name]) for name, measure in schema.measures.items()),
        *(
            key_trait(n, codes_of(t), is_key=kinds[n] == "key")
            for n, t in schema.texts(frame).items()
        ),
    ]


def key_trait(name: str, codes: Ints, *, is_key: bool = False) -> Trait:
    return Trait(name, None, codes, lambda: np.full(len(codes), np.nan), is_key)


def key_ranks(texts: pd.Series) -> Floats:
    """The shorter of two keys ranks first, so that 9 comes before 10. A blank is NaN."""
    codes, distinct = pd.factorize(texts, sort=True)
    ranks = np.arange(len(distinct)) + distinct.str.len().to_numpy(float) * len(distinct)
    return np.append(ranks, np.nan)[codes]


class TableOrder:
    """`joined` has the cells of this table and of those before it, and `schemas` their columns."""

    def __init__(self, joined: Joined, table: str, schemas: Mapping[str, Schema]) -> None:
        self._joined, self._name, self._schemas = joined, table, schemas
        self._layout, self._table = joined.layout, joined.linked[table]
        above = ancestry(joined.linked, joined.layout, table)
        self._above = above if above and Units(above[0]).recurrences else []
        self._traits = traits_of(schemas[table], self._table.rows, joined.frame(table))

    def hierarchy(self, declared: DeclaredLevel) -> Hierarchy:
        """`declared` is what the user says of the level of the rows."""
        if not self._table.size:
            return Hierarchy((Level(),))
        if not self._above:
            found = find_hierarchy(self._traits, np.arange(self._table.size), [DeclaredLevel()])
            return Hierarchy((Level(rises=self._rises()),), found.arrangement)
        parents = [link.parent for link in self._layout.lineage(self._name)]
        names = [applied("row", parents[-1]), applied("row", parents[0])]
        keys = [key_trait(name, units) for name, units in zip(names, self._above, strict=False)]
        if declared.order is None and not has_histories(self._above[-1], 1):
            # A few pairs of rows go one way by chance.
            times = (each for each in self._traits if each.measure == "time" and tells_time(each))
            is_timed = Units(self._above[-1]).recurrences and any(times)
            declared = declared if is_timed else replace(declared, order="")
        levels = [*(DeclaredLevel((key.name,), ()) for key in keys), declared]
        found = find_hierarchy([*keys, *self._traits], self._above[0], levels)
        last = found.levels[-1]
        last = replace(last, unique=self._unique(last), rises=self._rises())
        if last.order and not declared.order and self.clock(last.order):
            last = replace(last, order=None)
        return replace(found, levels=(*found.levels[:-1], last))

    def clock(self, order: str | None) -> RemoteColumn | None:
        """The time of a referred row that orders the rows, unless their own `order` is a clock."""
        if not self._above:
            return None
        parents = Units(self._above[-1])
        if any(each.name == order and is_clock(each, parents) for each in self._traits):
            return None
        for link in self._layout.links_from(self._name, "reference"):
            pointers, rows = self._table.pointers[link.name], self._joined.linked[link.parent].rows
            measures = self._schemas[link.parent].measures
            for name in sorted(measures, key=lambda each: measures[each] != "time"):
                if measures[name] == "category" or not parents.recurrences:
                    continue
                times = _modelled(name, measures[name], rows[name].at(pointers))
                if tells_time(times) and _go_one_way(parents.steps(times.numbers)):
                    return RemoteColumn((link.name,), name)
        return None

    def listed(self, form: TableForm) -> TableForm:
        """With the link that the rows go by, if there is one."""
        for link in (k for role in ("owner", "reference", "implied") for k in self._links(role)):
            pointers = self._table.pointers[link.name]
            if self._sorts(np.where(pointers < 0, np.nan, pointers)):
                return replace(form, listed_by=link.name)
            if len(link.columns) == 1 and self._sorts(self._ranks(link.columns)):
                return replace(form, listed_by=link.name, is_listed_by_key=True)
            targets = Units(pointers[pointers >= 0])
            if len(targets) > 1 and targets.recurrences >= ENOUGH and targets.are_runs():
                return replace(form, listed_by=link.name)
        return form

    def _links(self, role: Role) -> list[Link]:
        return self._layout.links_from(self._name, role) if self._table.size > 1 else []

    def _unique(self, found: Level) -> tuple[str, ...]:
        """With those that make a key beside the owner's. A price differs as its product does."""
        layout, owner = self._layout.tables[self._name], self._layout.owner(self._name)
        above = set(owner.columns if owner else ())
        rests = [set(key) - above for key in (layout.key, *layout.unique) if above < set(key)]
        foreign = set(foreign_columns(self._layout, self._name))
        names = [found.order] if any(rest <= foreign for rest in rests) else found.unique
        keys = keys_of(self._layout, self._name)
        return tuple(
            name
            for name in (each.name for each in self._traits)
            if {name} in rests or (name in found.unique and name in names and (name,) not in keys)
        )

    def _rises(self) -> bool:
        key = self._layout.tables[self._name].key
        is_invented = len(key) == 1 and key[0] in self._schemas[self._name].identifiers
        return is_invented and self._sorts(self._ranks(key))

    def _ranks(self, columns: tuple[str, ...]) -> Floats:
        return key_ranks(key_texts(self._joined.frame(self._name, columns), columns))

    def _sorts(self, numbers: Floats) -> bool:
        return sorts_table(
            Trait("", "number", np.arange(len(numbers)), lambda: numbers), "forwards"
        )


def _modelled(name: str, measure: Measure, cells: Cells) -> Trait:
    codes = np.where(cells.blank, -1, cells.factorise()[0])
    return Trait(name, measure, codes, lambda: cells.numbers)


def _go_one_way(steps: Floats) -> bool:
    ups, downs = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(ups + downs >= 4 * ENOUGH and max(ups, downs) >= _ONE_WAY * (ups + downs))
