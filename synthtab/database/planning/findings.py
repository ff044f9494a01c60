"""All that a plan takes from the real rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from synthtab.core.cells import Bools, Ints, count_subjects, headcount
from synthtab.database.finding.evidence import NO_ACCIDENT, agree
from synthtab.database.layout import Link
from synthtab.database.linked import follow, subjects_of
from synthtab.database.meetings import Meeting, possible_meetings, stated_meetings
from synthtab.database.picking import choose_wanted, depths, popularity
from synthtab.database.planning.briefing import Briefer
from synthtab.database.planning.references import KEY, SAME, Reference, is_again, is_same
from synthtab.database.planning.relevance import gains
from synthtab.database.planning.steps import Birth, Stage, tally
from synthtab.database.profile import DatabaseProfile
from synthtab.database.standins import ENOUGH
from synthtab.database.tables import key_texts
from synthtab.database.ties import AnyTie, Balance, Total, find_ties, is_tie
from synthtab.relational.recurrence import AGAIN, NEW
from synthtab.rules import AnyRule, Formula, find_rules
from synthtab.rules.order import Order
from synthtab.rules.search.rulebook import distinct
from synthtab.schema.domains import limits_of

MOST_LABELS = 300  # rows of a copied table, for its key to be drawn as a label
LABELLED_SHARE = 0.97  # of the rows, which must point to one that enough subjects share
COMMON_SHARE = 0.5  # of the rows, for common keys to be wanted as such
CROWD = 10  # times the minimum count: the subjects that a table needs for its cells to be told
MOST_LATE_WANTED, MOST_TIMES = 3, 2
NEARLY_ALL = 0.9
FEW_SIBLINGS = 0.02


class Findings:
    """`linked` has the real tables. The planner adds the columns that drawing does."""

    def __init__(self, profile: DatabaseProfile) -> None:
        self.profile, self.layout = profile, profile.schema.layout
        self.schema, self.asked = profile.schema, profile.asked
        self.min_count = profile.options.min_count
        self.linked = {n: replace(t, rows=dict(t.rows)) for n, t in profile.linked.items()}

    def birth(self, table: str) -> Birth:
        owner = self.layout.owner(table)
        ownerless = int(self._blanks(owner).sum()) if owner and owner.nullable else 0
        birth = Birth(table, self.linked[table].size, ownerless)
        if owner and self._is_tiny(owner.parent):
            counts = tally(self._pointers(owner), self.linked[owner.parent].size).numbers
            if len(counts):
                return replace(birth, mean=float(counts.mean()), least=int(counts.all()))
        return birth

    def ties(self) -> tuple[AnyTie, ...]:
        asked, schemas = self.profile.asked, self.profile.schema.schemas
        declared = {name: each.rules for name, each in asked.items()}
        off = {name: each.rules_off for name, each in asked.items()}
        measures = {name: schema.measures for name, schema in schemas.items()}
        return find_ties(self.profile.uncut(), self.layout, measures, self.min_count, declared, off)

    def follows(self, birth: Birth, tie: Total | Balance) -> bool:
        """Whether the number of a parent's rows depends on the parent's amount in this tie."""
        rows, people = self.linked[tie.route.parent].rows, self.profile.people[tie.route.parent]
        amounts = (
            rows[tie.column] if isinstance(tie, Total) else tie.amounts(self.linked, self.layout)
        )
        return bool(gains({"": amounts}, {"": rows[birth.count]}, people[:, 0])[""])

    def reference(self, link: Link) -> Reference:
        """As yet with no wanted cells."""
        pointers, people = self._pointers(link), self.profile.people[link.table]
        meetings = stated_meetings(self.layout, link) or tuple(self._meetings(link))
        found = Reference(link, meetings=meetings, unlike=tuple(self._unlike(link)))
        size = self.linked[link.parent].size
        if self.layout.tables[link.parent].copied:
            keys = key_texts(self.profile.tables.frames[link.parent], link.keys).fillna("")
            found = replace(found, keys=tuple(keys))
            if self.layout.tables[link.table].copied or (
                keys.is_unique and self._suits_label(link) and not (meetings or found.unlike)
            ):
                return replace(found, is_label=True)
            weights = popularity(pointers, people, size, self.min_count).round(2)
            holders = count_subjects(pointers, people, size)
            common = np.argsort(-holders, kind="stable")[:MOST_LABELS]
            common = common[holders[common] >= self.min_count]
            if np.isin(pointers, common).sum() < COMMON_SHARE * (pointers >= 0).sum():
                common = common[:0]
            found = replace(found, weights=(*weights.tolist(),), common=(*sorted(keys[common]),))
        elif self._is_tiny(link.parent) and not self.layout.tables[link.parent].people:
            # Too few shops to learn their sizes from, but each has its many customers.
            weights = popularity(pointers, people, size, self.min_count).round(2)
            found = replace(found, weights=(*sorted(weights.tolist(), reverse=True),))
        same = is_same(pointers, people[:, 0])
        habits = {SAME: same, AGAIN: is_again(pointers, people[:, 0]) & ~same}
        shared = [n for n, rows in habits.items() if headcount(people[rows]) >= self.min_count]
        blank = link.nullable and bool(self._blanks(link).any())
        flags = NEW, *shared, *[None] * blank
        is_tree = link.parent == link.table and all(each.ours for each in meetings)
        has_depth = is_tree and depths(pointers) is not None
        return replace(found, flags=flags, has_depth=has_depth)

    def wanted(
        self, reference: Reference, offered: Iterable[str], above: Iterable[str]
    ) -> list[str]:
        """Of the target's `offered` columns. `above` are those that the row's owner has by now."""
        link = reference.link
        table, target = self.linked[link.table], self.linked[link.parent]
        rows = {name: table.rows[name] for name in self.profile.schema.measures(link.table)}
        if owner := self.layout.owner(link.table):
            parent = self.linked[owner.parent].rows
            rows |= {f"{owner.parent}.{n}": parent[n].at(self._pointers(owner)) for n in above}
        theirs = {name: target.rows[name] for name in offered}
        subjects = self.profile.people[link.table][:, 0]
        chosen = choose_wanted(rows, theirs, self._pointers(link), subjects)
        # A time may bound the row's own, or order the rows, however little else it tells.
        form, schemas = self.profile.schema.form(link.table), self.profile.schema.schemas
        times = [name for name in theirs if schemas[link.parent].measures.get(name) == "time"]
        first = times[:MOST_TIMES] * ("time" in schemas[link.table].measures.values())
        if form.clock and form.clock.via == (link.name,) and form.clock.column in theirs:
            first.insert(0, form.clock.column)
            if len(theirs[form.clock.column].factorise()[1]) > NEARLY_ALL * target.size:
                return first[:1]  # it says which row is meant
        chosen = list(dict.fromkeys([*first, *[KEY] * bool(reference.common), *chosen]))
        return chosen[: MOST_LATE_WANTED if link.role == "late" else None]

    def briefed(self, offered: Stage) -> Stage:
        people, rules = self.people(offered.table), self.rules_for(offered.table)
        wished = offered.own.keys() - self.profile.schema.measures(offered.table).keys()
        briefer = Briefer(self.linked, self.layout, people, self.min_count, *rules, wished)
        stage, columns = briefer.briefed(offered), self.schema.schemas[offered.table].columns
        own = (column for column in columns if column.name in stage.own)
        limits = limits_of(own, self.asked[stage.table].columns)
        return replace(stage, rules=distinct([*limits, *stage.rules]))

    def arithmetic(self, table: str) -> list[AnyRule]:
        """The formulas and orders among the table's own numbers."""
        measures = self.profile.schema.schemas[table].measures
        numbers = {n: self.linked[table].rows[n] for n, m in measures.items() if m == "number"}
        if not self.linked[table].size:
            return []
        rules = find_rules(numbers, measures, self.people(table), min_count=self.min_count)
        return [rule for rule in rules if isinstance(rule, Formula | Order)]

    def is_told(self, link: Link) -> bool:
        """Whether rows are told the cells of their targets. A few people's would give them away."""
        pointers = self._pointers(link)
        targets = self.profile.people[link.parent][pointers[pointers >= 0]]
        is_copied = self.layout.tables[link.parent].copied
        return is_copied or headcount(targets) >= CROWD * self.min_count

    def is_crowded(self, table: str) -> bool:
        """Whether more than a few of its rows share their owner."""
        owner = self.layout.owner(table)
        pointers = self._pointers(owner) if owner else np.zeros(0, np.int64)
        pointers = pointers[pointers >= 0]
        return len(np.unique(pointers)) < (1 - FEW_SIBLINGS) * len(pointers)

    def people(self, table: str) -> Ints:
        """[rows, ways]. A row that is told of a subject whom it refers to is about that one too."""
        ways = [*self.profile.people[table].T]
        for link in self.layout.links_from(table, "reference", "late"):
            if self.is_told(link) and not self.layout.tables[link.parent].copied:
                theirs = subjects_of(self.linked, self.layout, link.parent)
                pointers = self._pointers(link)
                alone = theirs.max() + np.cumsum(pointers < 0)
                ways.append(np.where(pointers < 0, alone, theirs[pointers]))
        return np.stack(ways, axis=1)

    def rules_for(self, table: str) -> tuple[list[str], list[str]]:
        """The user's rules that are no ties: those declared, and those switched off."""
        asked = self.asked[table]
        declared, off = (
            [text for text in texts if not is_tie(text, table, self.layout)]
            for texts in (asked.rules, asked.rules_off)
        )
        return declared, off

    def _meetings(self, link: Link) -> Iterator[Meeting]:
        """As a pupil's classes are all at their own school."""
        for meeting in () if link.within else possible_meetings(self.layout, link):
            ways = meeting.ours, (link.name, *meeting.theirs)
            ours, theirs = (follow(self.linked, link.table, map(self.layout.link, w)) for w in ways)
            known = (ours >= 0) & (theirs >= 0)
            if self._are_many(link, known) and agree(ours[known], theirs[known], NO_ACCIDENT):
                yield meeting

    def _unlike(self, link: Link) -> Iterator[str]:
        """As no flight lands where it took off, and nobody follows themselves."""
        own = self._pointers(link)
        for other in self.layout.links_from(link.table):
            known = (own >= 0) & (self._pointers(other) >= 0)
            is_apart = other.parent == link.parent and (own != self._pointers(other))[known].all()
            if is_apart and self._are_many(link, known):
                yield other.name

    def _is_tiny(self, table: str) -> bool:
        return headcount(self.profile.people[table]) < ENOUGH * self.min_count

    def _are_many(self, link: Link, rows: Bools) -> bool:
        return headcount(self.profile.people[link.table][rows]) >= self.min_count

    def _suits_label(self, link: Link) -> bool:
        pointers, size = self._pointers(link), self.linked[link.parent].size
        holders = count_subjects(pointers, self.profile.people[link.table], size)
        is_common = holders[pointers[pointers >= 0]] >= self.min_count
        has_orphans = self.profile.orphans[link.name].any()
        is_shared = is_common.any() and is_common.mean() >= LABELLED_SHARE
        return bool(size <= MOST_LABELS and is_shared and not has_orphans)

    def _blanks(self, link: Link) -> Bools:
        return (self._pointers(link) < 0) & ~self.profile.orphans[link.name]

    def _pointers(self, link: Link) -> Ints:
        return self.linked[link.table].pointers[link.name]
