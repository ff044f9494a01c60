"""What the drawn rows of a table keep already, and a mend should not undo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from synthtab.core.cells import Bools
from synthtab.database.conforming.draft import Draft
from synthtab.database.planning.steps import Plan, Stage
from synthtab.database.schema import DatabaseSchema
from synthtab.database.ties import Balance, Copy, Total
from synthtab.database.ties.aggregate import Aggregate
from synthtab.rules.rule import Rule
from synthtab.schema import Schema


@dataclass
class Kept:
    """For a single table, the first three are enough."""

    schema: Schema | None = None
    rules: Sequence[Rule] = ()
    new_labels: frozenset[str] = frozenset()  # that stand in for rare ones
    made_up: set[str] = field(default_factory=set)  # columns, beside the schema's identifiers
    tied: set[str] = field(default_factory=set)  # the columns that ties name
    totalled_in: set[str] = field(default_factory=set)  # tables that add up its rows, or lead there
    repeats: dict[str, dict[str, str]] = field(default_factory=dict)  # link, own column, parent's

    @property
    def ruled(self) -> set[str]:
        return {name for rule in self.rules for name in rule.columns}

    def is_invented(self, name: str) -> bool:
        return name in self.made_up or bool(self.schema and name in self.schema.identifiers)

    def broken(self, rows: Draft) -> Bools:
        """Which rows break a rule that names only their own cells."""
        names = [name for name in rows.columns if name in self.ruled]
        cells = self.schema.parse(rows.frame(names)) if self.schema and names else {}
        each = (rule.broken(cells) for rule in self.rules if cells.keys() >= set(rule.columns))
        return np.any([np.zeros(len(rows), bool), *each], axis=0)


def kept_in(
    schema: DatabaseSchema, plan: Plan | None = None, new_labels: frozenset[str] = frozenset()
) -> dict[str, Kept]:
    """For each of the user's tables."""
    kept, layout = defaultdict[str, Kept](Kept), schema.layout
    steps = plan.steps if plan else ()
    for name in schema.source.tables:
        stages = (step for step in steps if isinstance(step, Stage) and step.table == name)
        rules, form = [rule for stage in stages for rule in stage.rules], schema.form(name)
        kept[name] = Kept(schema.schemas.get(name), rules, new_labels)
        for column, borrowed in form.borrowed.items():
            for remote in (each for each in borrowed.sources if len(each.via) == 1):
                kept[name].repeats.setdefault(remote.via[0], {})[column] = remote.column
    for name in (name for name, table in layout.tables.items() if not table.copied):
        made_up = [*schema.form(name).stand_ins, *schema.schemas[name].identifiers]
        kept[schema.shown_as(name)].made_up.update(made_up)
    links = {link.name: link for link in layout.links}
    sums = [step for step in steps if isinstance(step, Balance | Total)]
    tied = {each for tie in sums for each in {(tie.table, tie.column), *tie.inputs(layout)}}
    for copy in (step for step in reversed(steps) if isinstance(step, Copy)):
        own, source = (copy.table, copy.column), (copy.route.parent, copy.source)
        can_follow = len(copy.route.links) == 1 and own not in tied
        tied |= {own, *copy.inputs(layout)} - ({source} if can_follow else set())
        if can_follow:
            kept[copy.table].repeats.setdefault(copy.route.links[0], {})[copy.column] = copy.source
    for table, name in tied:
        kept[schema.shown_as(table)].tied.update(links[name].columns if name in links else [name])
    for tie in sums:
        amount = tie.amount if isinstance(tie, Balance) else None
        names = tie.route.links + (amount.route.links if isinstance(amount, Aggregate) else ())
        for name in names:
            kept[schema.shown_as(links[name].table)].totalled_in.add(links[name].parent)
    return dict(kept)
