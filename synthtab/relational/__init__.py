"""Levels: how a table's rows nest in subjects and groups, and what each row is told of its past."""

from synthtab.relational.context import (
    context_measures,
    known_at,
    owned_by,
    with_context,
    witnesses,
)
from synthtab.relational.histories import Histories
from synthtab.relational.levels import Arrangement, Hierarchy, Level
from synthtab.relational.nesting import Nesting, nest
from synthtab.relational.rules import find_history_rules, rules_at, stated_rules
