"""A table's checks and generated columns, as rules.

A row breaks a check only where it is false, and not where it is NULL. Each case of such rows that
takes one or two facts to describe is ruled out by one rule.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd
import sqlglot
from sqlglot import exp

from synthtab.core.cells import Value
from synthtab.database.declared.conditions import Conditions, decimals_of
from synthtab.database.declared.facts import Breaks, Case, Fact, InexpressibleError, plainest
from synthtab.io.definition import TableDefinition
from synthtab.rules.guard import Guard, Threshold
from synthtab.rules.lookup import Among

_DIALECTS = {"postgresql": "postgres"}
_OF_SPELLING = "json_valid", "typeof", "json_type", "json_typeof", "jsonb_typeof"
_UNREADABLE = InexpressibleError, sqlglot.errors.SqlglotError, RecursionError, ValueError


class Checks:
    """`lists` has the values that a check allows a column, and `unmet` names what is no rule."""

    def __init__(self, table: TableDefinition, frame: pd.DataFrame) -> None:
        self._table, self._conditions = table, Conditions(table, _flags(table, frame))
        self._not_null = {column.name for column in table.columns if not column.nullable}
        self._links = {name for link in table.foreign_keys for name in link.columns}
        self.rules: list[str] = []
        self.lists: dict[str, tuple[Value, ...]] = {}
        self.unmet: list[str] = []
        for check in table.checks:
            if not self._take(check.condition, self._breaking):
                self.unmet.append(check.name or " ".join(check.condition.split()))
        for column in (column for column in table.columns if column.generated):
            if not self._take(column.generated or "", partial(self._differing, column.name)):
                self.unmet.append(f"the expression of {column.name}")

    def _take(self, text: str, cases_of: Callable[[exp.Expr], Sequence[Case]]) -> bool:
        """Whether all of it holds by the rules, or without any."""
        engine = self._table.engine or "sqlite"
        try:
            node = sqlglot.parse_one(text, read=_DIALECTS.get(engine, engine)).unnest()
        except _UNREADABLE:
            return False
        is_split = isinstance(node, exp.And) and cases_of == self._breaking
        taken: list[bool] = []
        for part in node.flatten() if is_split else [node]:
            try:
                taken += map(self._rule_out, plainest(cases_of(part), self._not_null))
            except _UNREADABLE:
                taken.append(_is_of_spelling(part))
        return all(taken)

    def _breaking(self, check: exp.Expr) -> Sequence[Case]:
        return self._conditions.when(check, False)

    def _differing(self, name: str, expression: exp.Expr) -> Sequence[Case]:
        decimals = decimals_of(self._table, name)
        return self._conditions.compared(exp.column(name), "=", expression, False, decimals)

    def _rule_out(self, case: Case) -> bool:
        columns = [name for fact in case for name in _columns(fact)]
        if not 0 < len(case) <= 2 or len(set(columns)) < len(columns):
            return False
        *guards, last = sorted(case, key=_rank)
        if not guards and isinstance(last, Guard) and isinstance(among := last.among, Among):
            if among.negated and (allowed := tuple(v for v in among.values if v is not None)):
                self.lists[last.term.column] = allowed
            # Only a number can be drawn that no real row has.
            return among.negated or not any(isinstance(value, float) for value in among.values)
        if self._links.intersection(columns) or any(isinstance(each, Breaks) for each in guards):
            return False
        if denial := _denial(last):
            self.rules.append("".join(map(str, guards)) + denial)
        return bool(denial)


def _columns(fact: Fact) -> tuple[str, ...]:
    return fact.columns if isinstance(fact, Breaks) else (fact.term.column,)


def _rank(fact: Fact) -> int:
    """The fact that reads best after `if` comes first."""
    if isinstance(fact, Breaks):
        return 4
    if isinstance(fact.among, Threshold):
        return 1
    return 3 if fact.among.negated else 2 * (fact.among.values == (None,))


def _denial(fact: Fact) -> str:
    if isinstance(fact, Breaks):
        return str(fact.rule or "")
    if isinstance(fact.among, Threshold):
        return fact.among.opposite.spell(fact.term)
    return replace(fact.among, negated=not fact.among.negated).spell(fact.term)


def _flags(table: TableDefinition, frame: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """An engine with no booleans of its own may give them as 0 and 1."""
    names = (c.name for c in table.columns if c.type.kind == "boolean" and c.name in frame)
    kinds = {name: pd.api.types.infer_dtype(frame[name]) for name in names}
    return {name: ("False", "True") for name in kinds if kinds[name] in ("boolean", "empty")}


def _is_of_spelling(check: exp.Expr) -> bool:
    """Whether it only says how a column is stored, which is as the real one is."""

    def calls() -> Iterator[str]:
        for call in check.find_all(exp.Func):
            if not isinstance(call, exp.Cast | exp.Connector):
                yield (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()

    names = set(calls())
    return bool(names) and names.issubset(_OF_SPELLING)
