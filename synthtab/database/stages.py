"""A profiled database's plan, and its rules."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from synthtab.core.cells import Bools, Rows
from synthtab.database.linked import Linked
from synthtab.database.planning.findings import Findings
from synthtab.database.planning.planner import Planner
from synthtab.database.planning.steps import Plan, Stage
from synthtab.database.profile import DatabaseProfile
from synthtab.database.ties import AnyTie
from synthtab.rules import Rule

_PLANS = WeakKeyDictionary[DatabaseProfile, Plan]()


class CheckedRule(NamedTuple):
    table: str
    rule: Rule | AnyTie
    cells: Rows  # what a rule reads; none for a tie
    broken: float


def plan_of(profile: DatabaseProfile) -> Plan:
    """Finding it is slow, and so is done once."""
    if profile not in _PLANS:
        _PLANS[profile] = Planner(Findings(profile)).plan()
    return _PLANS[profile]


def rules_of(profile: DatabaseProfile) -> dict[str, list[str]]:
    """The ties and rules of each of the user's tables, as a schema file spells them."""
    found: dict[str, list[str]] = {}
    for table, text, _ in broken_rules(profile, profile.linked):
        found.setdefault(profile.schema.shown_as(table), []).append(text)
    return found


def broken_rules(profile: DatabaseProfile, linked: Linked) -> list[tuple[str, str, float]]:
    """Each tie and rule, with its table and the share of these tables' rows that break it.

    A rule on a column that only stands in for a link is left out.
    """
    return [(table, str(rule), share) for table, rule, _, share in checked_rules(profile, linked)]


def checked_rules(profile: DatabaseProfile, linked: Linked) -> list[CheckedRule]:
    plan, layout = plan_of(profile), profile.schema.layout
    linked, found = plan.completed(linked, layout), list[CheckedRule]()
    for step in plan.steps:
        if isinstance(step, AnyTie):
            found.append(CheckedRule(step.table, step, {}, _share(step.broken(linked, layout))))
        elif isinstance(step, Stage) and step.rules:
            cells, hidden = step.all_cells(linked, layout), plan.scaffolding(step)
            shown = (rule for rule in step.rules if hidden.isdisjoint(rule.columns))
            found += [CheckedRule(step.table, r, cells, _share(r.broken(cells))) for r in shown]
    return found


def _share(rows: Bools) -> float:
    return float(rows.sum() / max(len(rows), 1))
