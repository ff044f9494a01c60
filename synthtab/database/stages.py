"""A profiled database's plan, and its rules."""

from weakref import WeakKeyDictionary

from synthtab.database.linked import Linked
from synthtab.database.planning.findings import Findings
from synthtab.database.planning.planner import Planner
from synthtab.database.planning.steps import Plan, Stage
from synthtab.database.profile import DatabaseProfile
from synthtab.database.ties import AnyTie

_PLANS = WeakKeyDictionary[DatabaseProfile, Plan]()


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
    plan, layout = plan_of(profile), profile.schema.layout
    linked, found = plan.completed(linked, layout), []
    for step in plan.steps:
        if isinstance(step, AnyTie):
            found.append((step.table, str(step), step.broken(linked, layout)))
        elif isinstance(step, Stage) and step.rules:
            cells, hidden = step.all_cells(linked, layout), plan.scaffolding(step)
            shown = (rule for rule in step.rules if hidden.isdisjoint(rule.columns))
            found += [(step.table, str(rule), rule.broken(cells)) for rule in shown]
    return [(table, text, float(rows.sum() / max(len(rows), 1))) for table, text, rows in found]
