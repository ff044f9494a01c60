"""What the drawn rows of a table keep already, and a mend should not undo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools
from synthtab.database.planning.steps import Plan
from synthtab.database.schema import DatabaseSchema
from synthtab.database.ties import Balance, Copy, Total
from synthtab.database.ties.aggregate import Aggregate
from synthtab.rules.rule import Rule
from synthtab.schema import Schema


@dataclass
class Kept:
    """For a single table, the first two are enough."""

    schema: Schema | None = None
    rules: Sequence[Rule] = ()
    tied: set[str] = field(default_factory=set)  # the columns that ties name
    totalled_in: set[str] = field(default_factory=set)  # tables that add up its rows, or lead there
    repeats: dict[str, dict[str, str]] = field(default_factory=dict)  # link, own column, parent's

    def broken(self, rows: pd.DataFrame) -> Bools:
        """Which rows break a rule that names only their own cells."""
        names = {name for rule in self.rules for name in rule.columns}
        cells = self.schema.parse(rows[[n for n in rows if n in names]]) if self.schema else {}
        each = (rule.broken(cells) for rule in self.rules if cells.keys() >= set(rule.columns))
        return np.any([np.zeros(len(rows), bool), *each], axis=0)


def kept_in(schema: DatabaseSchema, plan: Plan) -> dict[str, Kept]:
    """For each of the user's tables."""
    kept, layout = defaultdict[str, Kept](Kept), schema.layout
    for name in schema.source.tables:
        rules = [rule for stage in plan.stages if stage.table == name for rule in stage.rules]
        kept[name] = Kept(schema.schemas.get(name), rules)
        for column, borrowed in schema.form(name).borrowed.items():
            for source in (each for each in borrowed.sources if len(each.via) == 1):
                kept[name].repeats.setdefault(source.via[0], {})[column] = source.column
    links = {link.name: link for link in layout.links}
    for tie in (step for step in plan.steps if isinstance(step, Balance | Copy | Total)):
        for table, name in {(tie.table, tie.column), *tie.inputs(layout)}:
            kept[schema.shown_as(table)].tied.update(
                links[name].columns if name in links else [name]
            )
        routes = [] if isinstance(tie, Copy) else [tie.route]
        if isinstance(tie, Balance) and isinstance(tie.amount, Aggregate):
            routes.append(tie.amount.route)
        for link in (links[name] for route in routes for name in route.links):
            kept[schema.shown_as(link.table)].totalled_in.add(link.parent)
    return dict(kept)
