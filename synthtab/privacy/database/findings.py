"""What a private plan takes in place of findings: what is stated, and what follows from links."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from synthtab.core.cells import Cells
from synthtab.database.layout import Link
from synthtab.database.linked import LinkedTable
from synthtab.database.meetings import stated_meetings
from synthtab.database.planning.briefing import declared_for, known_to, measures_of, readable
from synthtab.database.planning.findings import MOST_LABELS, Findings
from synthtab.database.planning.references import Reference
from synthtab.database.planning.sources import Source
from synthtab.database.planning.steps import Birth, Stage
from synthtab.database.schema import DatabaseSchema
from synthtab.database.tables import key_texts
from synthtab.database.ties import AnyTie, Balance, Copy, Total, stated_ties
from synthtab.privacy.fields import precision_of
from synthtab.privacy.rules import LevelRules, check_keepable
from synthtab.relational.recurrence import NEW
from synthtab.relational.rules import order_rules
from synthtab.rules import AnyRule, Formula, parse_rules
from synthtab.rules.order import Order
from synthtab.rules.search.declared import switched_on
from synthtab.rules.search.rulebook import distinct
from synthtab.schema import Overrides

MOST_CUES, MOST_WANTED = 12, 2
MOST_WANTED_LABELS = 50


class StatedFindings(Findings):
    """It is given no real row. In `linked`, a drawn table has one blank row, unless it is empty."""

    def __init__(
        self,
        schema: DatabaseSchema,
        asked: dict[str, Overrides],
        births: Mapping[str, Birth],
        numberings: Mapping[str, Sequence[str]],
    ) -> None:
        self.schema, self.layout, self.asked = schema, schema.layout, asked
        self._births, self._numberings, self.linked = births, numberings, schema.copied()
        for name, birth in births.items():
            none = np.full(min(birth.size, 1), -1)
            rows = dict.fromkeys(schema.measures(name), Cells.of_numbers([]).at(none))
            pointers = {link.name: none for link in self.layout.links_from(name)}
            self.linked[name] = LinkedTable(len(none), rows, pointers)

    def birth(self, table: str) -> Birth:
        return self._births[table]

    def ties(self) -> tuple[AnyTie, ...]:
        declared = {name: each.rules for name, each in self.asked.items()}
        measures = {name: schema.measures for name, schema in self.schema.schemas.items()}
        return tuple(map(self._rounding, stated_ties(self.layout, measures, declared)))

    def follows(self, birth: Birth, tie: Total | Balance) -> bool:
        return False

    def reference(self, link: Link) -> Reference:
        flags, meetings = (NEW, *[None] * link.nullable), stated_meetings(self.layout, link)
        if not self.is_told(link):
            return Reference(link, flags=flags, is_blind=True, meetings=meetings)
        keys = key_texts(self.schema.copied_frame(link.parent), link.keys)
        found = Reference(link, tuple(keys.fillna("")), meetings=meetings)
        is_short = keys.is_unique and 0 < len(keys) <= MOST_LABELS and not meetings
        if is_short or self.layout.tables[link.table].copied:
            return replace(found, is_label=True)
        return replace(found, flags=flags)

    def wanted(
        self, reference: Reference, offered: Iterable[str], above: Iterable[str]
    ) -> list[str]:
        """The first of a copied target's columns that sort its rows into kinds or by a number."""
        target = reference.link.parent
        rows, measures = self.linked[target].rows, self.schema.schemas[target].measures
        kinds = {name: len(rows[name].factorise()[1]) for name in offered if name in measures}
        few = (n for n in kinds if measures[n] != "category" or kinds[n] <= MOST_WANTED_LABELS)
        return [name for name in few if kinds[name] > 1][:MOST_WANTED]

    def briefed(self, offered: Stage) -> Stage:
        """Its cues are the nearest cells: its own, then its parent's, and then a copied row's."""
        given = {n: each for n, each in offered.given.items() if not isinstance(each, Balance)}
        offered = replace(offered, given={**given}, known={n: offered.known[n] for n in given})
        rules = self._stated(offered)
        named = {name for rule in rules for name in rule.columns}
        plain = (name for name, source in given.items() if not (source and source.digest))
        cues = sorted(plain, key=lambda name: self._distance(given[name]))[:MOST_CUES]
        return replace(
            offered,
            given={name: each for name, each in given.items() if name in named or name in cues},
            gains=dict.fromkeys(cues, 1.0),
            known={name: measure for name, measure in offered.known.items() if name in named},
            rules=rules,
        )

    def arithmetic(self, table: str) -> list[AnyRule]:
        measures = self.schema.schemas[table].measures
        numbers = {name: measure for name, measure in measures.items() if measure == "number"}
        texts = readable(self.rules_for(table)[0], numbers)
        rules = (rule for text in texts for rule in parse_rules(text, numbers))
        return [rule for rule in rules if isinstance(rule, Formula | Order)]

    def is_told(self, link: Link) -> bool:
        return self.layout.tables[link.parent].copied

    def is_crowded(self, table: str) -> bool:
        return bool((owner := self.layout.owner(table)) and not owner.one_to_one)

    def _stated(self, stage: Stage) -> tuple[AnyRule, ...]:
        """The declared rules, and that histories run forwards and lines are numbered."""
        measures, known, own = measures_of(stage), known_to(stage), stage.own
        texts, off = self.rules_for(stage.table)
        declared = declared_for(stage, texts, off)
        numberings = declared_for(stage, self._numberings[stage.table])
        targets = {rule.target for rule in declared if isinstance(rule, Formula)}
        usual = [
            *order_rules(stage.hierarchy, len(stage.hierarchy.levels) - 1, own),
            *(rule for rule in numberings if rule.target not in targets),
        ]
        rules = distinct([*declared, *switched_on(usual, readable(off, measures), measures)])
        check_keepable(LevelRules(list(own), known, rules))
        return rules

    def _distance(self, source: Source | None) -> tuple[bool, int]:
        return (self.layout.tables[source.table].copied, len(source.via)) if source else (False, 0)

    def _rounding(self, tie: AnyTie) -> AnyTie:
        """To as many decimals as its column is spelled with."""
        column = next(c for c in self.schema.schemas[tie.table].columns if c.name == tie.column)
        precision = precision_of(column)[0]
        if isinstance(tie, Copy) or column.measure == "time" or precision.is_full:
            return tie
        return replace(tie, decimals=precision.decimals)
