"""The real rows of a private fit of a database, and a schema that holds only what is public."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from synthtab.core.cells import Bools, Cells, Ints, Value, take
from synthtab.core.errors import SynthtabError
from synthtab.database.columns import keys_of
from synthtab.database.form import TableForm
from synthtab.database.layout import Layout, Link
from synthtab.database.linked import Linked, LinkedTable, nesting_of, subjects_of
from synthtab.database.profile import DatabaseProfile
from synthtab.database.schema import DatabaseSchema
from synthtab.database.tables import key_texts
from synthtab.privacy.levels import numberings
from synthtab.privacy.units import NestedUnits, Units
from synthtab.relational import Hierarchy, Level
from synthtab.relational.recurrence import AGAIN, NEW, flags_of
from synthtab.rules.terms import applied
from synthtab.schema.aside import texts_of
from synthtab.schema.inference.public import PublicSchema, public_storage
from synthtab.schema.values import RarityThreshold

Flags = Mapping[str, Mapping[str, tuple[str | None, ...]]]
"""For each table, what its links and identifiers can be: new, blank, or the subject's again."""


class PrivateDatabase:
    """Nothing in one subject's part of `linked` depends on another's rows.

    So a link to a drawn table that is not the owner says only whether its key is filled in. An
    orphan's subject is not there to be counted, so it is left out, with all that it owns.
    """

    def __init__(self, profile: DatabaseProfile) -> None:
        found, self.asked, self._min_count = (
            profile.schema,
            profile.asked,
            profile.options.min_count,
        )
        self._found, self._joined = found, found.joined(profile.tables.frames)
        self.layout = layout = _bare(found.layout)
        drawn = [name for name, table in layout.tables.items() if not table.copied]
        if not drawn:
            raise SynthtabError(
                "Every table is copied, so a private fit would protect nothing. Copy only those "
                "that hold nothing private."
            )
        self.empty = {name for name in drawn if not self._joined.linked[name].size}
        self.public = {name: self._public(name) for name in drawn}
        self.schema = replace(
            found,
            source=_bare(found.source),
            layout=layout,
            schemas=found.schemas | {name: each.schema for name, each in self.public.items()},
            notices=(),
            forms=found.forms | {name: self._form(name) for name in drawn},
        )
        self.linked = self._read()
        self.numberings = {name: tuple(self._numberings(name)) for name in drawn}

    def units(self, table: str) -> Units:
        subjects, depth = subjects_of(self.linked, self.layout, table), self._depth(table)
        nesting = nesting_of(self.linked, self.layout, table)
        return NestedUnits(nesting, depth) if depth and len(subjects) else Units(subjects)

    def flags(self, table: str) -> dict[str, Cells]:
        """Of the table's links and identifiers, by their names."""
        own = self.linked[table]
        links = self.layout.links_from(table, "owner", "reference", "late")
        flags = {k.name: Cells.of_labels([NEW]).at(own.pointers[k.name].clip(max=0)) for k in links}
        return flags | {name: own.rows[name] for name in self._flagged(table)}

    def schema_with(self, flags: Flags) -> DatabaseSchema:
        """With the blanks and repeats that were released."""
        blank = {name for each in flags.values() for name in each if None in each[name]}

        def released(layout: Layout) -> Layout:
            links = (replace(k, nullable=k.nullable or k.name in blank) for k in layout.links)
            return replace(layout, links=tuple(links))

        forms = dict(self.schema.forms)
        for table, each in flags.items():
            kept = {name: AGAIN in each[name] for name in self._flagged(table) if each[name][1:]}
            forms[table] = replace(forms[table], flags=kept)
        source, layout = released(self.schema.source), released(self.layout)
        return replace(self.schema, source=source, layout=layout, forms=forms)

    def holding(
        self, schema: DatabaseSchema, released: Mapping[str, Mapping[str, Sequence[Value]]]
    ) -> DatabaseSchema:
        """With dtypes that can hold each table's released labels and outermost numbers."""
        schemas = {name: self.public[name].holding(values) for name, values in released.items()}
        return replace(schema, schemas=schema.schemas | schemas)

    def _public(self, table: str) -> PublicSchema:
        hierarchy = self._hierarchy(table)
        subject = next(iter(hierarchy.levels[0].key), None)
        inferred = replace(self._found.schemas[table], hierarchy=hierarchy, subject=subject)
        return PublicSchema(
            self._joined.frame(table), inferred, self.asked[table], self._rarity(table)
        )

    def _hierarchy(self, table: str) -> Hierarchy:
        """It follows from the links and the keys, but for the column that orders the rows."""
        lineage, keys = list(self.layout.lineage(table)), self.layout.tables[table]
        if not (depth := self._depth(table)):
            return Hierarchy((Level(rises=True),))
        above = (Level((applied("row", k.parent),)) for k in (lineage[-1], lineage[0])[:depth])
        found, owner = self._found.schemas[table], set(lineage[0].columns)
        assert found.hierarchy
        rests = [set(key) - owner for key in (keys.key, *keys.unique) if owner < set(key)]
        unique = tuple(name for name in found.measures if {name} in rests)
        last = Level(order=found.hierarchy.levels[-1].order, unique=unique, rises=True)
        return Hierarchy((*above, last))

    def _depth(self, table: str) -> int:
        lineage = list(self.layout.lineage(table))
        return 0 if all(link.one_to_one for link in lineage) else min(len(lineage), 2)

    def _form(self, table: str) -> TableForm:
        found, rarity, borrowed = self._found.form(table), self._rarity(table), {}
        for name, each in found.borrowed.items():
            storage = public_storage(self._joined.columns[table][name], rarity)
            column = replace(each.column, storage=replace(storage, ordered=False), blank=None)
            borrowed[name] = replace(each, column=column)
        return TableForm(found.headers, found.levels, borrowed)

    def _rarity(self, table: str) -> RarityThreshold:
        subjects = subjects_of(self._joined.linked, self.layout, table)
        return RarityThreshold(subjects, self._min_count)

    def _flagged(self, table: str) -> list[str]:
        """The identifiers that may be blank or come again."""
        keys = {name for key in keys_of(self.layout, table) for name in key}
        taken = keys.union(self.schema.form(table).borrowed)
        return [name for name in self.schema.schemas[table].identifiers if name not in taken]

    def _read(self) -> Linked:
        copied, joined = self.schema.copied(), self._joined
        for name, table in joined.linked.items():
            table.rows = dict(copied[name].rows if name in copied else self.public[name].rows())
        linked, places = self.schema.in_history_order(joined.linked), dict[str, Ints]()
        for name in self.public:
            table, owner = linked[name], self.layout.owner(name)
            assert table.source is not None
            links = self.layout.links_from(name, "reference", "late")
            pointers = {
                k.name: self._blinded(k, table.pointers[k.name], table.source) for k in links
            }
            kept: Bools = np.full(table.size, True)
            if owner:
                pointers[owner.name] = places[owner.parent][table.pointers[owner.name]]
                is_ownerless = table.pointers[owner.name] < 0
                is_ownerless &= ~joined.unmatched(owner)[table.source]
                kept = (pointers[owner.name] >= 0) | is_ownerless
            places[name] = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
            pointers = {link: each[kept] for link, each in pointers.items()}
            source = table.source[kept]
            linked[name] = LinkedTable(len(source), take(table.rows, kept), pointers, source)
            linked[name].rows |= self._identifier_flags(linked, name)
        return linked

    def _blinded(self, link: Link, pointers: Ints, source: Ints) -> Ints:
        """Even whether a key finds its row would tell of another subject."""
        if self.layout.tables[link.parent].copied:
            return pointers
        keys = key_texts(self._joined.frame(link.table, link.columns), link.columns)
        return np.where(keys.isna(), -1, 0)[source]

    def _identifier_flags(self, linked: Linked, table: str) -> Iterator[tuple[str, Cells]]:
        nesting = nesting_of(linked, self.layout, table)
        depth = min(len(list(self.layout.lineage(table))), 2)
        for name in self._flagged(table):
            texts = texts_of(self._joined.columns[table][name]).take(linked[table].source)
            yield name, flags_of(texts, nesting, depth)

    def _numberings(self, table: str) -> Iterator[str]:
        schema, rows = self.schema.schemas[table], self.linked[table].rows
        assert schema.hierarchy
        if order := schema.hierarchy.levels[-1].order:
            nesting = nesting_of(self.linked, self.layout, table)
            yield from map(str, numberings(schema.hierarchy, nesting, {order: rows[order]}))


def _bare(layout: Layout) -> Layout:
    """With no reasons, which hold shares of the rows. Blanks wait for a private release."""
    tables = {
        name: table if table.copied else replace(table, people=False, reason="")
        for name, table in layout.tables.items()
    }
    links = (
        k if tables[k.table].copied else replace(k, nullable=False, reason="") for k in layout.links
    )
    return Layout(tables, tuple(links))
