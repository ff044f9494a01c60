"""Deciding the steps by which a database is drawn.

A table is born, draws what its references want, picks their rows, and draws its own columns. Those
that a formula binds to a total of its children wait for that total, and get a stage of their own.
So does a number of children that follows the total of others, as payments follow an order's lines.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from synthtab.core.cells import Measure
from synthtab.core.errors import SynthtabError
from synthtab.database.layout import Link
from synthtab.database.planning.briefing import measures_of, readable
from synthtab.database.planning.findings import Findings
from synthtab.database.planning.sources import Source, offers
from synthtab.database.planning.steps import Birth, Plan, Sifting, Stage, Step, add_counts
from synthtab.database.planning.uniqueness import uniques_of
from synthtab.database.ties import AnyTie, Balance, Total
from synthtab.rules import AnyRule, Formula, parse_rules
from synthtab.rules.order import Order
from synthtab.rules.syntax import TRY
from synthtab.rules.terms import applied, previous_of

Measures = dict[str, Measure]


class Planner:
    def __init__(self, findings: Findings) -> None:
        self._found, self._layout = findings, findings.layout
        self._schema, layout = findings.schema, findings.layout
        self._measures = {name: self._schema.measures(name) for name in layout.tables}
        links = (link for link in layout.links if link.role in ("reference", "late"))
        self._references = {link.name: findings.reference(link) for link in links}
        self._ties = list(findings.ties())  # that still wait
        self._steps: list[Step] = []
        self._offers: list[Stage] = []  # each stage, with all that it might have been given
        self._drawn: dict[str, Measures] = {}  # the columns that others may be told
        self._filled = {k.name for k in layout.links if layout.tables[k.table].copied}
        self._late_columns: dict[str, Measures] = {}
        self._causes: dict[str, list[Total | Balance]] = {}  # that a table's number of rows follows

    def plan(self) -> Plan:
        layout = self._layout
        births = [self._found.birth(n) for n, table in layout.tables.items() if not table.copied]
        self._add_counts(births)
        self._find_causes(births)
        for name in (name for name, table in layout.tables.items() if table.copied):
            self._drawn[name] = dict(self._measures[name])
            links = layout.links_from(name, "reference", "late")
            self._steps += [self._references[link.name] for link in links]
        while waiting := [birth for birth in births if birth.table not in self._drawn]:
            ready = [birth for birth in waiting if self._has_parents(birth.table)]
            self._plan_table(max(ready, key=self._readiness))
        late = (link for birth in births for link in layout.links_from(birth.table, "late"))
        for link in sorted(late, key=lambda link: bool(self._references[link.name].meetings)):
            self._pick(link)
            self._follow_up()
        self._check_rules()
        labelled = {n: r.link.column for n, r in self._references.items() if r.is_label}
        uniques = {b.table: tuple(uniques_of(self._schema, b.table, labelled)) for b in births}
        return Plan(tuple(self._steps), uniques)

    def _add_counts(self, births: list[Birth]) -> None:
        linked = self._found.linked
        add_counts(linked, self._layout, births, list(self._references.values()))
        for name, measures in self._measures.items():
            labels = {link.column for link in self._layout.links_from(name)}
            added = [column for column in linked[name].rows if column not in measures]
            measures |= {n: "category" if n in labels else "number" for n in added}

    def _find_causes(self, births: list[Birth]) -> None:
        """No table waits for itself or for one that waits. Those that must add up choose first."""
        layout, balanced = self._layout, {t.table for t in self._ties if isinstance(t, Balance)}
        for birth in sorted(births, key=lambda birth: birth.table not in balanced):
            if birth.mean is not None or not (owner := layout.owner(birth.table)):
                continue
            causes = []
            for tie in (tie for tie in self._ties if isinstance(tie, Total | Balance)):
                total = tie.aggregate if isinstance(tie, Total) else tie.amount
                if isinstance(total, str) or total.route.parent != owner.parent:
                    continue
                is_drawn = total.function == "count" and len(total.route.links) == 1
                way = {link.table for link in map(layout.link, total.route.links)}
                if total.route.is_owned(layout) and not is_drawn:
                    causes += [tie] * way.isdisjoint([birth.table, *self._causes])
            if causes := [tie for tie in causes if self._found.follows(birth, tie)]:
                self._causes[birth.table] = causes

    def _plan_table(self, birth: Birth) -> None:
        table, layout = birth.table, self._layout
        if causes := self._causes.get(table):
            parent, count = causes[0].route.parent, dict[str, Measure]({birth.count: "number"})
            self._plan_stage(parent, count, [t for t in causes if isinstance(t, Balance)])
            self._drawn[parent] |= count
        references = layout.links_from(table, "reference")
        unlearned = {*self._awaited(table), *(link.column for link in layout.links_from(table))}
        unlearned.update(applied("count", child) for child in self._causes)
        own = {n: measure for n, measure in self._measures[table].items() if n not in unlearned}
        self._steps.append(birth)
        self._drawn[table] = {}
        self._filled.update(link.name for link in layout.links_from(table, "owner"))

        early = [link for link in references if self._needs_stage(link)]
        self._plan_stage(table, self._stand_ins(early))
        for link in early:
            self._pick(link)
        self._follow_up()

        others = [link for link in references if link not in early]
        late = {name: own.pop(name) for name in self._bound_to_totals(table, list(own))}
        self._plan_stage(table, own | self._stand_ins([*others, *layout.links_from(table, "late")]))
        self._drawn[table] |= own
        self._late_columns[table] = late
        for link in others:
            self._pick(link)
        self._steps.append(Sifting(table))
        self._follow_up()

    def _plan_stage(self, table: str, own: Measures, balances: Sequence[Balance] = ()) -> None:
        """It is also given the amounts that the `balances` of its children must add up to."""
        hierarchy = self._schema.schemas[table].hierarchy
        if not (own and hierarchy and self._found.linked[table].size):
            return
        *upper, last = hierarchy.levels
        order, clock = last.order, self._schema.form(table).clock
        if clock:
            order = f"{self._layout.link(clock.via[0]).column}.{clock.column}"
        last = replace(last, order=order if order in own else None)
        stage = self._offered(Stage(table, replace(hierarchy, levels=(*upper, last)), own))
        for tie in filter(self._has_amount, balances):
            stage.given[str(tie.amount)], stage.known[str(tie.amount)] = tie, "number"
        self._offers.append(stage)
        stage = self._found.briefed(stage)
        rules = tuple(rule for rule in stage.rules if self._can_last(table, rule))
        self._steps.append(replace(stage, rules=rules))

    def _can_last(self, table: str, rule: AnyRule) -> bool:
        """A column may be made to add up afterwards, and a picked row only comes near a wish."""
        adjusted = {tie.column for tie in self._ties if tie.table == table and tie.is_learned}
        wishes = (r.wishes for r in self._references.values() if r.link.name not in self._filled)
        loose = adjusted if isinstance(rule, Order) else adjusted.union(*wishes)
        return loose.union(map(previous_of, loose)).isdisjoint(rule.columns)

    def _offered(self, stage: Stage) -> Stage:
        table, layout, found = stage.table, self._layout, self._found
        given = dict[str, Source | Balance | None].fromkeys(self._drawn[table])
        known, links = dict(self._drawn[table]), layout.links_from(table, "reference")
        picked = [link for link in links if link.name in self._filled and found.is_told(link)]
        crowded = set(filter(found.is_crowded, self._drawn))
        weights = {reference.popularity for reference in self._references.values()}
        for name, source, measure in offers(self._schema, table, self._drawn, picked, crowded):
            if name not in known and name not in stage.own and source.column not in weights:
                given[name], known[name] = source, measure
        for tie in (tie for tie in self._ties if tie.table == table and self._has_inputs(tie)):
            if isinstance(tie, Balance) and tie.column in stage.own:
                given[str(tie.aggregate)], known[str(tie.aggregate)] = tie, "number"
        quasi = (name for name in (*stage.own, *given) if self._is_quasi(table, name, given))
        return replace(stage, given=given, known=known, quasi=tuple(quasi))

    def _stand_ins(self, links: Iterable[Link]) -> Measures:
        """Choose the cells that these links want, and give the real table their stand-ins."""
        measures: Measures = {}
        for link in links:
            reference, owner = self._references[link.name], self._layout.owner(link.table)
            theirs = (self._measures if link.role == "late" else self._drawn)[link.parent]
            if self._found.is_told(link) and not reference.is_label:
                above = self._drawn[owner.parent] if owner else {}
                reference = replace(
                    reference, wanted=(*self._found.wanted(reference, theirs, above),)
                )
            self._references[link.name] = reference
            columns = reference.stand_ins(self._found.linked, self._layout)
            self._found.linked[link.table].rows |= columns
            measures |= {n: "number" if n == reference.depth else "category" for n in columns}
            measures |= {name: theirs.get(x, "category") for name, x in reference.wishes.items()}
        return measures

    def _pick(self, link: Link) -> None:
        reference, drawn = self._references[link.name], self._drawn[link.parent]
        waiting = [name for name, x in reference.wishes.items() if x not in drawn]
        for stage in (s for s in self._steps if isinstance(s, Stage) and s.table == link.table):
            if stage.own.keys() & reference.wishes.keys():
                others = (r.wishes for r in self._references.values() if r is not reference)
                present = {*stage.own, *stage.known}.difference(*others, waiting)
                reference = reference.keeping(stage.rules, present)
        self._steps.append(reference)
        self._filled.add(link.name)
        told = [link.column] * bool(reference.keys) + [reference.flag] * reference.has_flag
        self._drawn[link.table] |= dict[str, Measure].fromkeys(told, "category")

    def _follow_up(self) -> None:
        """Take every step that waited for what now exists."""
        for link in (link for link in self._layout.links if link.role == "implied"):
            self._filled.update([link.name] * self._filled.issuperset(link.via))
        while self._take_a_tie() or self._take_late_columns():
            pass

    def _take_a_tie(self) -> bool:
        for tie in filter(self._has_inputs, self._ties):
            if not tie.is_learned or tie.column in self._drawn[tie.table]:
                self._ties.remove(tie)
                self._steps.append(tie)
                self._drawn[tie.table][tie.column] = self._measures[tie.table][tie.column]
                return True
        return False

    def _take_late_columns(self) -> bool:
        for table, columns in self._late_columns.items():
            if columns and not self._awaited(table):
                self._plan_stage(table, self._late_columns.pop(table))
                self._drawn[table] |= columns
                return True
        return False

    def _bound_to_totals(self, table: str, own: Sequence[str]) -> list[str]:
        """None that a total or a key needs."""
        if not (awaited := self._awaited(table)):
            return []
        inputs = (each for t in self._ties if not t.is_learned for each in t.inputs(self._layout))
        needed, keys = (
            [name for owner, name in inputs if owner == table],
            self._layout.tables[table],
        )
        bound = bound_to(awaited, self._found.arithmetic(table))
        return [name for name in own if name in bound.difference(needed, keys.key, *keys.unique)]

    def _check_rules(self) -> None:
        """Each of the user's rules must suit one of its table's stages."""
        for table in self._found.asked:
            offered = [measures_of(stage) for stage in self._offers if stage.table == table]
            for text in (text for texts in self._found.rules_for(table) for text in texts):
                is_firm = offered and not text.startswith(TRY)
                if is_firm and not any(readable([text], measures) for measures in offered):
                    try:
                        parse_rules(text, offered[-1])
                    except SynthtabError as error:
                        raise SynthtabError(f"Table {table!r}: {error}") from error

    def _awaited(self, table: str) -> set[str]:
        return {tie.column for tie in self._ties if tie.table == table and not tie.is_learned}

    def _has_inputs(self, tie: AnyTie, but: Iterable[tuple[str, str]] = ()) -> bool:
        inputs = tie.inputs(self._layout).difference(but)
        return all(name in self._filled or name in self._drawn.get(t, ()) for t, name in inputs)

    def _has_parents(self, table: str) -> bool:
        links = self._layout.links_from(table, "owner", "reference")
        return all(link.parent in self._drawn for link in links)

    def _readiness(self, birth: Birth) -> tuple[bool, bool]:
        """Whether all exists that it or the rows below it add up to, and that its size follows."""
        table, balances = birth.table, (tie for tie in self._ties if isinstance(tie, Balance))
        own = (tie for tie in balances if table in dict(tie.route.inputs(self._layout)))
        causes = self._causes.get(table, ())
        return all(map(self._has_amount, own)), all(map(self._has_amount, causes))

    def _has_amount(self, tie: Total | Balance) -> bool:
        own = tie.route.inputs(self._layout) if isinstance(tie, Balance) else ()
        return self._has_inputs(tie, but=own)

    def _needs_stage(self, link: Link) -> bool:
        """Whether later columns are to be told the target's. A label says all but its numbers."""
        has_numbers = any(m != "category" for m in self._measures[link.parent].values())
        is_label = self._references[link.name].is_label
        return self._found.is_told(link) and (has_numbers or not is_label)

    def _is_quasi(self, table: str, name: str, given: dict[str, Source | Balance | None]) -> bool:
        if isinstance(source := given.get(name), Source):
            table, name = source.table, source.column
        for reference in self._references.values():
            if reference.link.table == table and name in reference.wishes:
                table, name = reference.link.parent, reference.wishes[name]
        return any(c.quasi and c.name == name for c in self._schema.schemas[table].columns)


def bound_to(columns: set[str], rules: Sequence[AnyRule]) -> set[str]:
    """These, all that a chain of formulas binds to them, and all that an order binds to those."""
    bound, formulas = set(columns), [rule for rule in rules if isinstance(rule, Formula)]
    for formula in formulas * len(formulas):
        bound.update(formula.columns if bound.intersection(formula.columns) else ())
    return bound.union(*(rule.columns for rule in rules if bound.intersection(rule.columns)))
