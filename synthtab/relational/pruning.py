"""Leaving out the rules on previous cells, places and counts that say nothing of their own."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from synthtab.core.cells import Rows, take
from synthtab.rules import AnyRule, Formula, Lookup
from synthtab.rules.lookup import Conditional
from synthtab.rules.order import Order
from synthtab.rules.terms import past_among

SAMPLE = 20_000


def pruned(
    rules: Sequence[AnyRule],
    units: Rows,
    own: Collection[str],
    known: Collection[str],
    fixed: Collection[AnyRule],
) -> list[AnyRule]:
    """Formulas stay, as do the `fixed` rules and those that name only the table's `own` columns."""
    count = len(next(iter(units.values())))
    sample = take(units, np.random.default_rng(0).permutation(count)[:SAMPLE])
    sources = past_among(known, own)
    kept = [rule for rule in rules if any(name in own for name in rule.columns)]
    doubtful = [
        rule
        for rule in kept
        if not (isinstance(rule, Formula) or rule in fixed or set(rule.columns) <= set(own))
    ]
    solved = [set(rule.columns) for rule in kept if isinstance(rule, Formula) and not rule.guard]
    echoes = [
        rule
        for rule in doubtful
        if _is_roundabout(rule, solved, sources) or _echoes(rule, sample, sources)
    ]
    kept = [rule for rule in kept if rule not in echoes]

    def clarity(rule: AnyRule) -> tuple[bool, ...]:
        """Of two that say the same, the one that reads forwards in time is to stay."""
        return not isinstance(rule, Lookup), rule.columns[0] in known, rule.columns[0] in sources

    for rule in sorted((rule for rule in reversed(doubtful) if rule not in echoes), key=clarity):
        others = [other for other in kept if other is not rule]
        if _follows(rule, others, sample, own, known):
            kept = others
    return kept


def _is_roundabout(rule: AnyRule, solved: Sequence[set[str]], past: Collection[str]) -> bool:
    """Whether it lists cases of a formula, or looks the past up by the present."""
    is_solved, is_backwards = set(rule.columns) in solved, rule.columns[-1] in past
    if isinstance(rule, Lookup):
        return is_solved or is_backwards
    return isinstance(rule, Conditional) and is_solved and is_backwards


def _echoes(rule: AnyRule, sample: Rows, sources: dict[str, str]) -> bool:
    """Whether it ties x to `previous(y)` just as x is tied to y, or only marks the first rows."""
    last = next((name for name in rule.columns if name in sources), None)
    if last is None or sources[last] in rule.columns:
        return False
    if isinstance(rule, Conditional) and rule.named(last) == (None,):
        return True
    rule = replace(rule, strict=False) if isinstance(rule, Order) else rule
    current, by_chance = (
        rule.broken({**sample, last: cells}).sum()
        for cells in (sample[sources[last]], sample[last][::-1])
    )
    return bool(current <= by_chance / 30)


def _follows(
    rule: AnyRule,
    others: Sequence[AnyRule],
    sample: Rows,
    own: Collection[str],
    known: Collection[str],
) -> bool:
    """Shuffle one of its columns: do the others catch every row that then breaks it?"""
    drawn = [name for name in rule.columns if name not in known]
    column = max(drawn, key=lambda name: name in own)
    settled = {*known, *rule.columns} - {column}
    formulas = (each for each in others if isinstance(each, Formula) and not each.guard)
    settled |= {each.target for each in formulas if settled.issuperset(each.columns[1:])}
    shuffled = {**sample, column: sample[column][::-1]}
    uncaught = broken = rule.broken(shuffled)
    for other in others:
        if column in other.columns and settled.issuperset(set(other.columns) - {column}):
            uncaught = uncaught & ~other.broken(shuffled)
    return bool(broken.any() and not (uncaught & ~rule.broken(sample)).any())
