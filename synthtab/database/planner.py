"""Deciding the steps by which a database is drawn.

A table is born, draws what its references want, picks their rows, and draws its own columns. Those
that a formula ties to a total of its children wait for that total, and get a stage of their own.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from synthtab.core.cells import Ints, Measure, count_subjects, headcount
from synthtab.core.errors import SynthtabError
from synthtab.database.briefing import Briefer, measures_of, readable
from synthtab.database.layout import Link
from synthtab.database.linked import subjects_of
from synthtab.database.picking import choose_wanted, depths, popularity
from synthtab.database.profile import DatabaseProfile
from synthtab.database.references import Reference, is_again
from synthtab.database.sources import Source, offers
from synthtab.database.steps import Birth, Plan, Sifting, Stage, Step, add_counts
from synthtab.database.tables import key_texts
from synthtab.database.ties import AnyTie, Balance, find_ties, is_tie
from synthtab.database.uniqueness import uniques_of
from synthtab.relational.recurrence import AGAIN, NEW
from synthtab.rules import Formula, find_rules, parse_rules
from synthtab.rules.order import Order
from synthtab.schema import Overrides

MOST_LABELS = 300  # rows of a copied table, for its key to be drawn as a label
LABELLED_SHARE = 0.97  # of the rows, which must point to one that enough subjects share
CROWD = 10  # times the minimum count: the subjects that a table needs for its cells to be told
MOST_LATE_WANTED = 3


class Planner:
    """`linked` has the real tables with the columns that drawing adds."""

    def __init__(self, profile: DatabaseProfile) -> None:
        self.profile, self.layout = profile, profile.schema.layout
        self.min_count, layout = profile.options.min_count, self.layout
        self.linked = {n: replace(t, rows=dict(t.rows)) for n, t in profile.linked.items()}
        self.measures = {name: profile.schema.measures(name) for name in layout.tables}
        self._waiting_ties = list(self.ties())
        self._computed = {(t.table, t.column) for t in self._waiting_ties if not t.is_learned}

        births = [self._birth(name) for name, table in layout.tables.items() if not table.copied]
        links = [link for link in layout.links if link.role in ("reference", "late")]
        self._references = {link.name: self.reference(link) for link in links}
        self._add_counts(births)
        self.people = {name: people_of(profile, name) for name in layout.tables}

        self._steps: list[Step] = []
        self._drawn: dict[str, dict[str, Measure]] = {}  # the columns that others may be told
        self._filled = {k.name for k in layout.links if layout.tables[k.table].copied}
        self._waiting_columns: dict[str, list[str]] = {}
        self._last_offered: dict[str, dict[str, Measure]] = {}
        self._read: set[tuple[str, str]] = set()  # the user's rules that some stage could read
        for name in (name for name, table in layout.tables.items() if table.copied):
            self._drawn[name] = dict(self.measures[name])
            self._steps += [self._references[link.name] for link in layout.links_from(name)]
        for birth in births:
            self._plan_table(birth)
        for link in (link for link in links if link.role == "late"):
            self._pick(link)
        self._check_rules()
        labelled = {n: r.link.column for n, r in self._references.items() if r.is_label}
        uniques = {b.table: tuple(uniques_of(profile.schema, b.table, labelled)) for b in births}
        self.plan = Plan(tuple(self._steps), uniques)

    # What is found from the rows

    def ties(self) -> tuple[AnyTie, ...]:
        asked, own = self.profile.options.tables, self.profile.schema.schemas
        declared = {name: each.rules for name, each in asked.items()}
        off = {name: each.rules_off for name, each in asked.items()}
        measures = {name: schema.measures for name, schema in own.items()}
        return find_ties(self.linked, self.layout, measures, self.min_count, declared, off)

    def reference(self, link: Link) -> Reference:
        """As yet with no wanted cells."""
        pointers, people = self._pointers(link), self.profile.people[link.table]
        size, found = self.linked[link.parent].size, Reference(link)
        if self.layout.tables[link.parent].copied:
            keys = key_texts(self.profile.tables.frames[link.parent], link.keys).fillna("")
            is_common = np.append(count_subjects(pointers, people, size) >= self.min_count, True)
            is_label = size <= MOST_LABELS and is_common[pointers].sum() >= LABELLED_SHARE * len(
                pointers
            )
            found = replace(found, keys=tuple(keys))
            if self.layout.tables[link.table].copied or (is_label and self._is_whole(link)):
                return replace(found, is_label=True)
            weights = popularity(pointers, people, size, self.min_count)
            found = replace(found, weights=tuple(weights.round(2).tolist()))
        is_blank = (pointers < 0) & ~self.profile.orphans[link.name]
        again = headcount(people[is_again(pointers, people[:, 0])]) >= self.min_count
        flags = NEW, *[AGAIN] * again, *[None] * bool(link.nullable and is_blank.any())
        has_depth = link.parent == link.table and depths(pointers) is not None
        return replace(found, flags=flags, has_depth=has_depth)

    def wanted(self, link: Link, offered: Iterable[str]) -> list[str]:
        table, target = self.linked[link.table], self.linked[link.parent]
        rows = {name: table.rows[name] for name in self.profile.schema.measures(link.table)}
        if owner := self.layout.owner(link.table):
            above = self.linked[owner.parent].rows
            rows |= {
                f"\0{n}": above[n].at(self._pointers(owner)) for n in self._drawn[owner.parent]
            }
        theirs = {name: target.rows[name] for name in offered}
        chosen = choose_wanted(rows, theirs, self._pointers(link), self.people[link.table][:, 0])
        clock = self.profile.schema.form(link.table).clock
        first = [clock.column] if clock and clock.via == (link.name,) else []
        chosen = list(dict.fromkeys([*(name for name in first if name in theirs), *chosen]))
        return chosen[: MOST_LATE_WANTED if link.role == "late" else None]

    def briefed(self, offered: Stage) -> Stage:
        people, rules = self.people[offered.table], self.rules_for(offered.table)
        return Briefer(self.linked, self.layout, people, self.min_count, *rules).briefed(offered)

    def tied_to(self, table: str, columns: set[str]) -> set[str]:
        """These columns, and the numbers that a formula or an order binds to them."""
        measures = self.profile.schema.schemas[table].measures
        numbers = {n: self.linked[table].rows[n] for n, m in measures.items() if m == "number"}
        rules = find_rules(numbers, measures, self.people[table], min_count=self.min_count)
        tied = set(columns)
        for rule in [rule for rule in rules if isinstance(rule, Formula)] * len(rules):
            tied.update(rule.columns if tied.intersection(rule.columns) else ())
        orders = (r for r in rules if isinstance(r, Order) and tied.intersection(r.columns))
        return tied.union(*(rule.columns for rule in orders))

    def rules_for(self, table: str) -> tuple[list[str], list[str]]:
        """The user's rules that are no ties: those declared, and those switched off."""
        asked = self.profile.options.tables.get(table, Overrides())
        declared, off = (
            [text for text in texts if not is_tie(text, table, self.layout)]
            for texts in (asked.rules, asked.rules_off)
        )
        return declared, off

    # The steps

    def _plan_table(self, birth: Birth) -> None:
        table, layout = birth.table, self.layout
        self._steps.append(birth)
        self._drawn[table] = {}
        self._filled.update(link.name for link in layout.links_from(table, "owner"))
        references = layout.links_from(table, "reference")
        early = [link for link in references if self._needs_stage(link)]
        self._plan_stage(table, self._stand_ins(early))
        for link in early:
            self._pick(link)
        self._follow_up()

        inline = [link for link in references if link not in early]
        stand_ins = self._stand_ins([*inline, *layout.links_from(table, "late")])
        labels = {link.column for link in references}
        own = [
            n for n in self.measures[table] if (table, n) not in self._computed and n not in labels
        ]
        waiting = self._waiting_columns[table] = self._late_columns(table, own)
        main = {name: self.measures[table][name] for name in own if name not in waiting}
        self._plan_stage(table, main | stand_ins)
        self._drawn[table] |= main
        for link in inline:
            self._pick(link)
        self._steps.append(Sifting(table))
        self._follow_up()

    def _plan_stage(self, table: str, own: dict[str, Measure]) -> None:
        hierarchy = self.profile.schema.schemas[table].hierarchy
        if not (own and hierarchy and self.linked[table].size):
            return
        *upper, last = hierarchy.levels
        last = replace(last, order=last.order if last.order in own else None)
        given, known = self._offered(table, own)
        quasi = [name for name in (*own, *given) if self._is_quasi(table, name, given.get(name))]
        hierarchy = replace(hierarchy, levels=(*upper, last))
        offered = Stage(table, hierarchy, own, given, known=known, quasi=tuple(quasi))
        texts = [text for each in self.rules_for(table) for text in each]
        self._read.update((table, text) for text in readable(texts, measures_of(offered)))
        self._last_offered[table] = measures_of(offered)
        self._steps.append(self.briefed(offered))

    def _offered(
        self, table: str, own: dict[str, Measure]
    ) -> tuple[dict[str, Source | Balance | None], dict[str, Measure]]:
        given = dict[str, Source | Balance | None].fromkeys(self._drawn[table])
        known = dict(self._drawn[table])
        links = self.layout.links_from(table, "reference")
        picked = [
            link for link in links if link.name in self._filled and is_told(self.profile, link)
        ]
        crowded = {name for name in self._drawn if self._is_crowded(name)}
        counted = f"{getattr(self.layout.owner(table), 'parent', '')}.{Birth(table, 0).count}"
        for name, source, measure in offers(self.layout, table, self._drawn, picked, crowded):
            is_counted = name == counted and table in crowded  # as the level's count
            if name not in known and name not in own and not is_counted:
                given[name], known[name] = source, measure
        for tie in self._waiting_ties:
            if (
                isinstance(tie, Balance)
                and tie.table == table
                and tie.column in own
                and self._has(tie)
            ):
                name = f"sum({table}.{tie.column})"
                given[name], known[name] = tie, "number"
        return given, known

    def _stand_ins(self, links: list[Link]) -> dict[str, Measure]:
        """Choose the cells that these links want, and give the real table their stand-ins."""
        measures: dict[str, Measure] = {}
        for link in links:
            reference = self._references[link.name]
            theirs = self.measures[link.parent] if link.role == "late" else self._drawn[link.parent]
            if is_told(self.profile, link) and not reference.is_label:
                reference = replace(reference, wanted=tuple(self.wanted(link, theirs)))
            self._references[link.name] = reference
            columns = reference.stand_ins(self.linked, self.layout)
            self.linked[link.table].rows |= columns
            measures |= {n: "number" if n == reference.depth else "category" for n in columns}
            measures |= {name: theirs[x] for name, x in reference.wishes.items()}
        return measures

    def _pick(self, link: Link) -> None:
        reference = self._references[link.name]
        for stage in (s for s in self._steps if isinstance(s, Stage) and s.table == link.table):
            if stage.own.keys() & reference.wishes.keys():
                others = (r.wishes for r in self._references.values() if r is not reference)
                present = {*stage.own, *stage.known}.difference(*others)
                reference = reference.keeping(stage.rules, present)
        self._steps.append(reference)
        self._filled.add(link.name)
        if reference.keys:
            self._drawn[link.table][link.column] = "category"
        if link.role == "late":
            self._follow_up()

    def _follow_up(self) -> None:
        """Take every step that waited for what now exists."""
        for link in (link for link in self.layout.links if link.role == "implied"):
            self._filled.update([link.name] * self._filled.issuperset(link.via))
        for tie in self._waiting_ties:
            if self._has(tie) and (not tie.is_learned or tie.column in self._drawn[tie.table]):
                self._waiting_ties.remove(tie)
                self._steps.append(tie)
                self._drawn[tie.table][tie.column] = self.measures[tie.table][tie.column]
                return self._follow_up()
        for table, columns in self._waiting_columns.items():
            if columns and not self._awaited(table):
                own, self._waiting_columns[table] = (
                    {n: self.measures[table][n] for n in columns},
                    [],
                )
                self._plan_stage(table, own)
                self._drawn[table] |= own
                return self._follow_up()
        return None

    def _late_columns(self, table: str, own: list[str]) -> list[str]:
        """None that a tie reads, since the total might then wait for itself."""
        if not (awaited := self._awaited(table)):
            return []
        ties = [tie for tie in self._waiting_ties if not tie.is_learned]
        read = {name for tie in ties for owner, name in tie.inputs(self.layout) if owner == table}
        layout, tied = self.layout.tables[table], self.tied_to(table, awaited)
        tied = tied.difference(read, layout.key, *layout.unique)
        return [name for name in own if name in tied]

    def _check_rules(self) -> None:
        for table in self.profile.options.tables:
            for text in (text for each in self.rules_for(table) for text in each):
                if (table, text) not in self._read:
                    try:
                        parse_rules(text, self._last_offered.get(table, {}))
                    except SynthtabError as error:
                        raise SynthtabError(f"Table {table!r}: {error}") from error

    # Small questions

    def _birth(self, table: str) -> Birth:
        owner, ownerless = self.layout.owner(table), 0
        if owner and owner.nullable:
            ownerless = int(((self._pointers(owner) < 0) & ~self.profile.orphans[owner.name]).sum())
        return Birth(table, self.linked[table].size, ownerless)

    def _add_counts(self, births: list[Birth]) -> None:
        before = {name: set(table.rows) for name, table in self.linked.items()}
        add_counts(self.linked, self.layout, births, list(self._references.values()))
        for name, table in self.linked.items():
            labels = {link.column for link in self.layout.links_from(name)}
            added = (column for column in table.rows if column not in before[name])
            self.measures[name] |= {n: "category" if n in labels else "number" for n in added}

    def _awaited(self, table: str) -> set[str]:
        return {t.column for t in self._waiting_ties if t.table == table and not t.is_learned}

    def _has(self, tie: AnyTie) -> bool:
        return all(
            name in self._filled or name in self._drawn.get(table, ())
            for table, name in tie.inputs(self.layout)
        )

    def _needs_stage(self, link: Link) -> bool:
        """A label says all that there is to say of a target with no numbers."""
        has_numbers = any(m != "category" for m in self.measures[link.parent].values())
        return has_numbers or not self._references[link.name].is_label

    def _is_whole(self, link: Link) -> bool:
        """Whether each of the target's rows has a key of its own, and enough subjects point."""
        keys = key_texts(self.profile.tables.frames[link.parent], link.keys)
        people = self.profile.people[link.table][self._pointers(link) >= 0]
        return (
            keys.is_unique
            and not self.profile.orphans[link.name].any()
            and headcount(people) > self.min_count
        )

    def _is_crowded(self, table: str) -> bool:
        owner = self.layout.owner(table)
        pointers = self._pointers(owner) if owner else np.zeros(0, np.int64)
        return bool(np.bincount(pointers[pointers >= 0]).max(initial=0) > 1)

    def _is_quasi(self, table: str, name: str, source: object) -> bool:
        for reference in self._references.values():
            if reference.link.table == table and name in reference.wishes:
                source = Source((), reference.link.parent, reference.wishes[name])
        if isinstance(source, Source):
            table, name = source.table, source.column
        return any(c.quasi and c.name == name for c in self.profile.schema.schemas[table].columns)

    def _pointers(self, link: Link) -> Ints:
        return self.linked[link.table].pointers[link.name]


def is_told(profile: DatabaseProfile, link: Link) -> bool:
    """Whether rows are told the cells of their targets. A few people's would give them away."""
    pointers = profile.linked[link.table].pointers[link.name]
    targets = profile.people[link.parent][pointers[pointers >= 0]]
    is_copied = profile.schema.layout.tables[link.parent].copied
    return is_copied or headcount(targets) >= CROWD * profile.options.min_count


def people_of(profile: DatabaseProfile, table: str) -> Ints:
    """[rows, ways]. A row that is told of a subject whom it refers to is about that one too."""
    ways, layout = [*profile.people[table].T], profile.schema.layout
    for link in layout.links_from(table, "reference", "late"):
        if is_told(profile, link) and not layout.tables[link.parent].copied:
            theirs = subjects_of(profile.linked, layout, link.parent)
            pointers = profile.linked[table].pointers[link.name]
            alone = theirs.max() + np.cumsum(pointers < 0)
            ways.append(np.where(pointers < 0, alone, theirs[pointers]))
    return np.stack(ways, axis=1)
