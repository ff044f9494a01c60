"""Choosing what one stage is given, and finding its rules."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from synthtab.core.cells import Cells, Ints, Measure, Rows
from synthtab.core.errors import SynthtabError
from synthtab.database.layout import Layout
from synthtab.database.linked import Linked
from synthtab.database.planning.relevance import gains
from synthtab.database.planning.sources import Source
from synthtab.database.planning.steps import Stage
from synthtab.relational import context_measures, known_at
from synthtab.relational.rules import order_rules, worth_keeping
from synthtab.rules import AnyRule, Lookup, find_rules, parse_rules
from synthtab.rules.search.declared import Witness, declared_rules
from synthtab.rules.search.orders import proven_order
from synthtab.rules.search.rulebook import distinct, facing
from synthtab.rules.terms import Term, previous_of

MOST_CUES, MOST_KNOWN = 40, 16
MOST_LABELS = 200
SEQUEL_EVIDENCE = 4.0  # nats
YEARS = 1800, 2200


@dataclass(frozen=True, eq=False)
class Briefer:
    """`people` are those of the stage's table, and the texts are the user's rules for it."""

    linked: Linked
    layout: Layout
    people: Ints
    min_count: int
    declared: Sequence[str]
    off: Sequence[str]
    wished: Collection[str]  # the stage's columns that the table itself does not have

    def briefed(self, offered: Stage) -> Stage:
        """`offered` is given, and knows, all that it might."""
        offered = self._with_years(offered)
        cells, measures = offered.all_cells(self.linked, self.layout), measures_of(offered)
        declared = self._declared(offered, cells)
        own = {name: cells[name] for name in offered.own}
        found = gains({name: cells[name] for name in offered.given}, own, self.people[:, 0])
        ranked = sorted(found, key=lambda name: -found[name])
        cues = {name: min(found[name], 1.0) for name in ranked[:MOST_CUES] if found[name]}
        known = [
            n
            for n in ranked
            if _suits_rules(offered.given[n], cells[n]) and (n in cues or measures[n] == "time")
        ]
        known = [*known[:MOST_KNOWN], *(n for r in declared for n in r.columns if n in found)]
        stage = replace(
            offered,
            given={n: each for n, each in offered.given.items() if n in cues or n in known},
            gains=cues,
            known={name: measures[name] for name in known},
        )
        return replace(stage, rules=distinct([*declared, *self._found(stage, cells, measures)]))

    def _with_years(self, stage: Stage) -> Stage:
        """Where a stage draws a year, it is also given the year of each time."""
        rows = self.linked[stage.table].rows
        if not any(m == "number" and _are_years(rows[name]) for name, m in stage.own.items()):
            return stage
        years = {
            f"{name}.year": replace(source, in_years=True)
            for name, source in stage.given.items()
            if isinstance(source, Source) and stage.known[name] == "time" and not source.digest
        }
        known: dict[str, Measure] = {**stage.known, **dict.fromkeys(years, "number")}
        return replace(stage, given=stage.given | years, known=known)

    def _declared(self, stage: Stage, cells: Rows) -> list[AnyRule]:
        witness = Witness(cells, self.people, self.min_count, stage.quasi)
        return declared_for(stage, self.declared, self.off, witness)

    def _found(self, stage: Stage, cells: Rows, measures: Mapping[str, Measure]) -> list[AnyRule]:
        known, depth = known_to(stage), len(stage.hierarchy.levels) - 1
        units = {name: cells[name] for name in (*known, *stage.own)}
        quasi = {*stage.quasi, *map(previous_of, stage.quasi)}
        found = find_rules(
            units, measures, self.people, min_count=self.min_count, quasi=quasi, known=known
        )
        found = tuple(rule for rule in found if not _guesses_count(rule, measures))
        found += tuple(self._sequels(stage, units))
        orders = list(order_rules(stage.hierarchy, depth, stage.own))
        plain, off = {*stage.own, *stage.known}, readable(self.off, measures)
        return worth_keeping(found, orders, units, measures, plain, known, off)

    def _sequels(self, stage: Stage, rows: Rows) -> Iterator[AnyRule]:
        """A row is expected to follow what it points to, so that takes less evidence."""
        sources = {n: s for n, s in stage.given.items() if isinstance(s, Source) and not s.digest}
        times = [name for name, measure in (stage.known | stage.own).items() if measure == "time"]
        earlier = [name for name in times if name in sources or name in self.wished]
        later = [name for name in times if name in stage.own and name not in self.wished]
        for low, high in product(earlier, later):
            pair = Term(low, is_time=True), Term(high, is_time=True), rows, self.people
            # The usual search has those with the usual evidence.
            if (order := proven_order(*pair, SEQUEL_EVIDENCE)) and not proven_order(*pair):
                yield replace(order, strict=False)


def known_to(stage: Stage) -> list[str]:
    """The columns that its rules and codecs see before it draws any."""
    return [*stage.known, *known_at(stage.hierarchy, len(stage.hierarchy.levels) - 1, stage.own)]


def measures_of(stage: Stage) -> dict[str, Measure]:
    return stage.known | context_measures(stage.hierarchy, stage.own)


def declared_for(
    stage: Stage, texts: Sequence[str], off: Sequence[str] = (), witness: Witness | None = None
) -> list[AnyRule]:
    """Of these rules, the ones that narrow the stage's own columns."""
    measures, known = measures_of(stage), known_to(stage)

    def narrows(rule: AnyRule) -> bool:
        return not stage.own.keys().isdisjoint(rule.columns)

    own = [t for t in readable(texts, measures) if any(map(narrows, parse_rules(t, measures)))]
    rules = declared_rules(own, measures, readable(off, measures), witness)
    return [facing(rule, known) for rule in rules if narrows(rule)]


def readable(texts: Collection[str], measures: Mapping[str, Measure]) -> list[str]:
    """The rules that name no other columns than these."""

    def is_readable(text: str) -> bool:
        try:
            return bool(parse_rules(text, measures))
        except SynthtabError:
            return False

    return list(filter(is_readable, texts))


def _guesses_count(rule: AnyRule, measures: Mapping[str, Measure]) -> bool:
    """An amount that only one subject's rows repeat seems to say how many those rows are."""
    if not isinstance(rule, Lookup):
        return False
    key, value = rule.columns
    return "count(" in value and "count(" not in key and measures[key] != "category"


def _suits_rules(source: object, cells: Cells) -> bool:
    """Among very many labels, some would seem to have a rule by accident."""
    is_summary = isinstance(source, Source) and source.digest in ("mean", "place", "left")
    return not is_summary and len(np.unique(cells.labels.codes)) <= MOST_LABELS


def _are_years(cells: Cells) -> bool:
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    return bool(len(numbers) and np.isin(numbers, np.arange(*YEARS)).all())
