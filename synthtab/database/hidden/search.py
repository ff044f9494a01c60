"""Finding the hidden tables: of subjects first, then of what siblings share, then of groups."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from itertools import count

from synthtab.database.columns import keys_of
from synthtab.database.hidden.candidates import Candidates
from synthtab.database.hidden.siblings import find_shared
from synthtab.database.hidden.table import HiddenTable, with_hidden
from synthtab.database.joined import Joined, foreign_columns
from synthtab.database.linked import follow
from synthtab.database.options import DatabaseOptions, DeclaredKeys
from synthtab.database.ordering import key_trait
from synthtab.identifiers.detection.headers import header_words
from synthtab.relational import Level
from synthtab.relational.finding.declared import DeclaredLevel
from synthtab.relational.finding.evidence import Units, whole
from synthtab.relational.finding.ordering import tells_time
from synthtab.relational.finding.search import find_hierarchy, has_histories
from synthtab.rules.terms import applied
from synthtab.schema import FEWEST_ROWS, Overrides, infer_schema
from synthtab.schema.values import Values

_KEY_WORDS = r"( (id|key|no|nr|num|number|code|ref|#))+$"
_SAME_PEOPLE = 0.1  # of a column's values, the share that another table must have too


def find_hidden(joined: Joined, options: DatabaseOptions) -> tuple[HiddenTable, ...]:
    return tuple(_Search(joined, options).found)


class _Search:
    def __init__(self, joined: Joined, options: DatabaseOptions) -> None:
        self._source, self._joined, self._options = joined, joined, options
        self._candidates = cache(partial(Candidates, joined, options=options))
        self.found: list[HiddenTable] = []
        layout = joined.layout
        tables = [t for t in layout.tables if joined.linked[t].size >= FEWEST_ROWS]
        tables = [t for t in tables if not layout.tables[t].copied]
        self._add_subjects([table for table in layout.roots if table in tables])
        tables = [table for table in tables if options.keys.get(table, DeclaredKeys()).find_groups]
        families = defaultdict(list)
        for table in tables:
            if owner := self._joined.layout.owner(table):
                families[owner.parent, owner.keys].append(table)
        for siblings in families.values():
            for hidden in list(find_shared(self._joined, siblings, self._left)):
                self._add(hidden)
        for table in tables:
            self._add_groups(table)

    def _add(self, hidden: HiddenTable) -> None:
        self.found.append(replace(hidden, name=self._name(hidden)))
        self._joined = with_hidden(self._joined, self.found[-1:])

    def _name(self, hidden: HiddenTable) -> str:
        name, owner = Level(hidden.key).name, self._joined.layout.owner(hidden.members[0])
        if hidden.is_invented:
            name = re.sub(_KEY_WORDS, "", header_words(name)) or name
        elif owner and not hidden.key:
            name = f"{hidden.members[0]} per {owner.parent}"
        others = (f"{name} of {hidden.members[0]}{f' {n}' * (n > 1)}" for n in count(1))
        taken = self._joined.layout.tables
        return next(each for each in others if each not in taken) if name in taken else name

    def _left(self, table: str) -> Candidates:
        """Without the columns that have moved."""
        candidates = self._candidates(table)
        for name in self._joined.moved.get(table, ()):
            candidates.traits.pop(name, None)
        return candidates

    def _add_subjects(self, roots: list[str]) -> None:
        for table in roots:
            if not self._joined.layout.owner(table) and (found := self._subject_of(table)):
                key, *fallbacks = found
                members = tuple(t for t in roots if t == table or self._has_too(t, table, key))
                shared = (
                    n for n in fallbacks if all(n in self._source.columns[t] for t in members)
                )
                self._add(HiddenTable("", members, (key,), (), True, tuple(shared)))

    def _subject_of(self, table: str) -> tuple[str, ...]:
        """A column that recurs and says whose row it is, with those that do where it is blank."""
        layout, asked = self._source.layout, self._asked(table)
        names = [n for n in self._source.columns[table] if n not in foreign_columns(layout, table)]
        subject = asked.subject
        is_own = layout.tables[table].people and len(layout.tables[table].key) == 1
        if not names or (subject is None and is_own) or subject not in (None, *names):
            return ()
        columns = {name: said for name, said in asked.columns.items() if name in names}
        frame, overrides = self._source.frame(table, names), Overrides(columns, subject)
        schema = infer_schema(frame, overrides, min_count=self._options.min_count)
        if not schema.subject or (schema.subject,) in keys_of(layout, table):
            return ()
        recurs = Units(schema.subjects(frame)).recurrences
        # By a fallback, one subject's row could settle whose another row is.
        fallbacks = () if self._options.is_private else schema.subject_fallbacks
        return (schema.subject, *fallbacks) if recurs else ()

    def _has_too(self, other: str, table: str, name: str) -> bool:
        layout, columns = self._joined.layout, self._source.columns
        is_free = name in columns[other] and name not in foreign_columns(layout, other)
        if not is_free or layout.owner(other) or self._asked(other).subject not in (None, name):
            return False
        one, two = (
            Values.of(columns[t][name]).stripped().drop_duplicates() for t in (other, table)
        )
        return bool(one.isin(two).sum() >= _SAME_PEOPLE * min(len(one), len(two)))

    def _add_groups(self, table: str) -> None:
        if not (owner := self._joined.layout.owner(table)):
            return
        pointers = follow(self._joined.linked, table, [owner])
        parents = whole(len(pointers)).split(pointers)
        if not has_histories(parents.of_row, self._options.min_count):
            return
        above = key_trait(applied("row", table), parents.of_row)
        traits, declared = [above, *self._left(table).traits.values()], DeclaredLevel((above.name,))
        top, *groups, _ = find_hierarchy(traits, parents.of_row, [declared]).levels
        self._add_constants(table, top, parents, owner.parent)
        candidates = self._left(table)
        for level in groups:
            key = candidates.traits[level.key[0]]
            # Lines that repeat a price or a product are no group, and must still add up as lines.
            is_ware = key.name in candidates.references or (key.is_numeric and not tells_time(key))
            if is_ware and level.constants:
                return
            columns = candidates.columns(level.key), candidates.columns(level.constants)
            self._add(HiddenTable("", (table,), *columns, is_invented=key.is_key))

    def _add_constants(self, table: str, level: Level, parents: Units, parent: str) -> None:
        """They join the parent if that is a hidden table of this one alone."""
        candidates, everyone = self._left(table), whole(len(parents.of_row))
        codes = {name: candidates.traits[name].codes for name in level.constants}
        names = [n for n in codes if parents.beats_chance(parents.strays, codes[n], everyone)]
        for place, hidden in enumerate(self.found):
            if (hidden.name, hidden.members) == (parent, (table,)):
                self.found[place] = replace(hidden, constants=candidates.columns(names))
                self._joined = with_hidden(self._source, self.found)
                return
        if exact := [name for name in names if not parents.strays(codes[name])]:
            self._add(HiddenTable("", (table,), (), candidates.columns(exact)))

    def _asked(self, table: str) -> Overrides:
        return self._options.tables.get(table, Overrides())
