"""Statements about a row that are either true or false, and what several of them say together."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from math import prod

from synthtab.core.cells import Value
from synthtab.rules import Formula, names
from synthtab.rules.guard import Guard, Threshold
from synthtab.rules.inequality import Inequality
from synthtab.rules.lookup import Among
from synthtab.rules.terms import Term

MOST_CASES = 500


class InexpressibleError(Exception):
    """The rules have no words for a piece of SQL."""


@dataclass(frozen=True)
class Breaks:
    """The rule's columns are filled, and break it. With no rule, none can say how they agree."""

    rule: Inequality | Formula | None
    columns: tuple[str, ...]

    @classmethod
    def of(cls, rule: Inequality | Formula) -> "Breaks":
        return cls(rule, names(rule.excess) if isinstance(rule, Inequality) else rule.columns)


Fact = Guard | Breaks
Case = tuple[Fact, ...]
"""The rows of which all these facts are true."""

ALWAYS: Sequence[Case] = ((),)


def both(*alternatives: Sequence[Case]) -> list[Case]:
    """The rows that are in one case of each list."""
    if prod(map(len, alternatives)) > MOST_CASES:
        raise InexpressibleError
    return [sum(cases, ()) for cases in product(*alternatives)]


def plainest(cases: Iterable[Case], not_null: Collection[str]) -> list[Case]:
    """Without the cases that no row is in, and those that lie within another."""
    merged = (_merged(case, not_null) for case in cases)
    kept = _united([case for case in merged if case is not None])

    def is_within(case: Case, other: Case) -> bool:
        return other is not case and _merged(case + other, not_null) == _merged(case, not_null)

    for case in kept.copy():
        if any(is_within(case, other) for other in kept):
            kept.remove(case)
    return kept


def _united(cases: Iterable[Case]) -> list[Case]:
    """Cases that differ only in the value that they first list become one."""
    alike: dict[Hashable, Case] = {}
    for case in cases:
        listing = next((fact for fact in case if _listed(fact)), None)
        if not isinstance(listing, Guard):
            alike[frozenset(case)] = case
            continue
        rest = tuple(fact for fact in case if fact != listing)
        earlier, *_ = alike.get(key := (listing.term, frozenset(rest)), (listing,))
        values = dict.fromkeys((*_listed(earlier), *_listed(listing)))
        alike[key] = replace(listing, among=Among(tuple(values))), *rest
    return list({frozenset(case): case for case in alike.values()}.values())


def _listed(fact: Fact) -> tuple[Value, ...]:
    among = fact.among if isinstance(fact, Guard) else None
    return among.values if isinstance(among, Among) and not among.negated else ()


def _merged(case: Case, not_null: Collection[str]) -> Case | None:
    """With as few facts as will do, or None if they contradict each other."""
    breaks = [fact for fact in dict.fromkeys(case) if isinstance(fact, Breaks)]
    filled = {*not_null, *(name for fact in breaks for name in fact.columns)}
    tests = [fact for fact in case if isinstance(fact, Guard)]
    merged: list[Fact] = []
    for term in {test.term.column: test.term for test in tests}.values():
        own = [test.among for test in tests if test.term.column == term.column]
        if (found := _of_one_column(own, term.column in filled)) is None:
            return None
        merged += (Guard(term, each) for each in found)
    return *merged, *breaks


def _of_one_column(
    tests: Sequence[Among | Threshold], is_filled: bool
) -> Sequence[Among | Threshold] | None:
    limits = list(_tightest([test for test in tests if isinstance(test, Threshold)]))
    if len(limits) == 2 and limits[0].edge > limits[1].edge:
        return None
    among = reduce(_common, (t for t in tests if isinstance(t, Among)), Among((), negated=True))
    values = tuple(
        value
        for value in among.values
        if not (value is None and (is_filled or limits))
        if not isinstance(value, float) or all(limit.holds(value) for limit in limits)
    )
    if not among.negated:
        return [Among(values)] if values else None
    return [*limits, *[Among(values, negated=True)] * bool(values)]


def _tightest(limits: Sequence[Threshold]) -> Iterator[Threshold]:
    """The floor, and then the ceiling."""
    for is_floor, choose in (True, max), (False, min):
        if alike := [limit for limit in limits if limit.is_floor == is_floor]:
            yield choose(alike, key=lambda limit: limit.edge)


def _common(one: Among, other: Among) -> Among:
    """The test that a cell passes both. A blank is listed last."""
    negated = one.negated and other.negated

    def is_listed(value: object) -> bool:
        return negated or all((value in each.values) != each.negated for each in (one, other))

    values = filter(is_listed, {*one.values, *other.values})
    return Among(tuple(sorted(values, key=lambda value: (value is None, str(value)))), negated)


def is_blank(term: Term, negated: bool = False) -> Case:
    return (Guard(term, Among((None,), negated)),)
