"""One stage's real rows, and its codec from private releases."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from synthtab.codecs import TableCodec
from synthtab.codecs.columns import Codec
from synthtab.codecs.field import Field
from synthtab.codecs.given import Given
from synthtab.codecs.pace import Pace
from synthtab.core.cells import DAY, Cells
from synthtab.database.linked import Linked, subjects_of
from synthtab.database.planning.briefing import known_to
from synthtab.database.planning.references import Reference
from synthtab.database.planning.sources import Source
from synthtab.database.planning.steps import Plan, Stage
from synthtab.privacy.accounting import Accountant
from synthtab.privacy.codec import find_codec, named_by
from synthtab.privacy.database.fields import ThriftyFinder
from synthtab.privacy.database.findings import MOST_WANTED_LABELS
from synthtab.privacy.database.tables import Flags, PrivateDatabase
from synthtab.privacy.rules import LevelRules
from synthtab.privacy.table import PrivateRows, count_column, lower_levels
from synthtab.rules.terms import applied, previous_of
from synthtab.schema import Column
from synthtab.schema.domains import Domain
from synthtab.schema.kinds.category import Category

Codecs = Mapping[tuple[str, str], Codec]
"""Those that are released by now, by their table and column."""

FEW_LABELS = 10  # beyond which a cue's gain is turned down
MADE_UP_KEYS, YEAR_2000 = 200, 10_957 * DAY


class PrivateStage(PrivateRows):
    """`linked` has the real tables with the columns that the plan adds."""

    finder = ThriftyFinder

    def __init__(
        self, stage: Stage, plan: Plan, real: PrivateDatabase, linked: Linked, flags: Flags
    ) -> None:
        self.stage, self._real, self._linked, layout = stage, real, linked, real.layout
        self.hierarchy, self.rules = stage.hierarchy, stage.rules
        self.nesting, self.rows = stage.nesting(linked, layout), stage.all_cells(linked, layout)
        self.owners, self.units = subjects_of(linked, layout, stage.table), real.units(stage.table)
        self.levels = [LevelRules(list(stage.own), known_to(stage), stage.rules)]
        described = [each for each in self._columns(plan, flags) if each[0].name in stage.own]
        self.columns = {column.name: column for column, _ in described}
        self.domains = {column.name: domain for column, domain in described if domain}
        *above, last = stage.hierarchy.levels
        if len(above) == 1 and last.order and stage.own[last.order] == "time":
            self.pace = Pace(previous_of(last.order), last.place, last.count)

    def codec(self, accountant: Accountant, share: float, released: Codecs) -> TableCodec:
        """A given column has the field that its source was released with."""
        table, counts = self.stage.table, {}
        if (owner := self._real.layout.owner(table)) and (levels := lower_levels(self.hierarchy)):
            count = released.get((owner.parent, applied("count", table)))
            counts = {levels[-1].count: count} if count else {}
        codec = find_codec(accountant, self, share, counts)
        columns = {name: self._filled(name, c, accountant) for name, c in codec.columns.items()}
        given = dict.fromkeys(codec.counts, Given(Field()))
        given |= {name: self._given(name, released) for name in self.stage.given}
        return replace(codec, columns=columns, given=given)

    def _columns(self, plan: Plan, flags: Flags) -> Iterator[tuple[Column, Domain | None]]:
        """All that the table's stages may draw. A count that may be of any size has no domain."""
        real, table = self._real, self.stage.table
        public = real.public[table]
        for column in public.schema.columns:
            if column.measure:
                yield column, public.domains[column.name]
            elif column.name in flags[table]:
                yield _label_column(column.name), Domain(values=flags[table][column.name])
        for link in real.layout.links_to(table, "owner"):
            values = (0.0,) if link.table in real.empty else (0.0, 1.0) if link.one_to_one else None
            yield count_column(applied("count", link.table)), values and Domain(values=values)
        for step in plan.steps:
            if isinstance(step, Reference) and step.link.table == table:
                yield from self._stand_ins(step)

    def _stand_ins(self, reference: Reference) -> Iterator[tuple[Column, Domain]]:
        """A copied target's keys and cells are public."""
        link, keys = reference.link, filter(None, reference.keys)
        yield _label_column(link.column), Domain(values=(*keys, *[None] * link.nullable))
        yield _label_column(reference.flag), Domain(values=reference.flags)
        theirs = {each.name: each for each in self._real.schema.schemas[link.parent].columns}
        for name, column in reference.wishes.items():
            cells = self._linked[link.parent].rows[column]
            yield replace(theirs[column], name=name), _domain_of(cells)

    def _filled(self, name: str, codec: Codec, accountant: Accountant) -> Codec:
        """A key cannot be blank, so where nothing of one was released, its values are made up."""
        keys, column = self._real.layout.tables[self.stage.table], self.columns[name]
        is_key = any(name in key for key in (keys.key, *keys.unique))
        if not is_key or codec.span or any(codec.fields[0].labels) or column.kind == "boolean":
            return codec
        numbers = np.arange(MADE_UP_KEYS) + 1.0
        numbers = YEAR_2000 + DAY * numbers if column.measure == "time" else numbers
        word = f"{name} " * (column.kind == "category" and column.storage.is_text)
        values = [f"{word}{n:.0f}" if column.measure == "category" else n for n in numbers.tolist()]
        finder = self.finder(accountant, column, 0)  # which spends nothing on a closed domain
        return finder.codec(Cells.of_numbers([]), Domain(values=tuple(values)))

    def _given(self, name: str, released: Codecs) -> Given:
        source, real = self.stage.given[name], self._real
        origin = (source.table, source.column) if isinstance(source, Source) else None
        table, column = origin or (self.stage.table, name)
        if real.layout.tables[table].copied:
            cells = self._linked[table].rows[column]
            people, rng = np.arange(len(cells))[:, None], np.random.default_rng(0)
            field = (
                Given.fit(cells, 1, people, 1, rng, quasi=False).field if len(cells) else Field()
            )
        else:
            field = released[table, column].fields[0] if (table, column) in released else Field()
        named = (value for value in named_by(self.rules, name) if not isinstance(value, float))
        labels = tuple(dict.fromkeys((*field.labels, *named)))
        is_telling = field.slot.states > 1 or bool(field.grids)
        gain = self.stage.gains.get(name, 0) * is_telling / max(len(labels) / FEW_LABELS, 1) ** 0.5
        points = tuple(point for point in field.points if isinstance(point, float))
        return Given(replace(field, labels=labels, points=points, residuals=()), gain)


def _label_column(name: str) -> Column:
    return replace(count_column(name), format=Category())


def _domain_of(cells: Cells) -> Domain:
    values = cells.factorise()[1]
    numbers = [value for value in values if isinstance(value, float)]
    if len(values) <= MOST_WANTED_LABELS or not numbers:
        return Domain(values=tuple(values))
    return Domain(min(numbers), max(numbers))
