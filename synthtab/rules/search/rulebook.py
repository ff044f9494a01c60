"""All of a table's rules: those found, less those switched off, plus those declared."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

import numpy as np

from synthtab.core.cells import Bools, Ints, Measure, Rows, count_subjects
from synthtab.core.errors import SynthtabError
from synthtab.rules.formula import Formula
from synthtab.rules.lookup import Conditional, Lookup
from synthtab.rules.search.balances import find_balances
from synthtab.rules.search.formulas import find_formulas
from synthtab.rules.search.guesses import facing_drawn
from synthtab.rules.search.orders import find_orders
from synthtab.rules.search.pairings import coded_columns, find_pairings, learn_lookup
from synthtab.rules.search.transitions import find_transitions
from synthtab.rules.syntax import AnyRule, parse_rules

MOST_DIRT = 0.01


def find_rules(
    rows: Rows,
    measures: Mapping[str, Measure],
    subjects: Ints,
    *,
    min_count: int = 5,
    quasi: Collection[str] = (),
    declared: Sequence[str] = (),
    off: Sequence[str] = (),
    known: Collection[str] = (),
) -> tuple[AnyRule, ...]:
    """No rule names a value held by under `min_count` subjects, or a number of a `quasi` column.

    The `known` columns are given before the others are drawn, so each rule narrows another.
    """
    parsed = (rule for text in declared for rule in parse_rules(text, measures))
    rules = [
        facing(confirmed(rule, rows, subjects, min_count, quasi), known)
        for rule in parsed
        if not set(rule.columns) <= set(known)
    ]
    found = _search(rows, measures, subjects, min_count, quasi, known) if rows else []
    return distinct([*rules, *switched_on(found, off, measures)])


@np.errstate(over="ignore", invalid="ignore")  # the largest float is some tables' sentinel
def _search(
    rows: Rows,
    measures: Mapping[str, Measure],
    subjects: Ints,
    min_count: int,
    quasi: Collection[str],
    known: Collection[str],
) -> list[AnyRule]:
    formulas = find_formulas(rows, measures, subjects, known)
    columns = coded_columns(rows, measures, subjects, min_count, quasi)
    pairings = find_pairings(rows, measures, subjects, columns, min_count, known)
    formulas += find_balances(rows, measures, subjects, columns, formulas, known)
    totals = {each.target for each in formulas if not set(each.columns[1:]) <= set(known)}
    found: list[AnyRule] = [
        *formulas,
        *find_orders(rows, measures, subjects),
        *find_transitions(columns, subjects, known),
        # That a total happens to give its parts away is nobody's rule.
        *(p for p in pairings if not (isinstance(p, Lookup) and p.key.column in totals)),
    ]
    return [rule for rule in found if not set(rule.columns) <= set(known)]


def distinct(rules: Iterable[AnyRule]) -> tuple[AnyRule, ...]:
    """The first of those that read alike."""
    by_text: dict[str, AnyRule] = {}
    for rule in rules:
        by_text.setdefault(str(rule), rule)
    return tuple(by_text.values())


def switched_on(
    rules: Iterable[AnyRule], off: Sequence[str], measures: Mapping[str, Measure]
) -> list[AnyRule]:
    unwanted = {_gist(rule) for text in off for rule in parse_rules(text, measures)}
    return [rule for rule in rules if _gist(rule) not in unwanted]


def facing(rule: AnyRule, known: Collection[str]) -> AnyRule:
    """A declared formula whose target is known is turned round, where it can be."""
    return next(iter(facing_drawn(rule, known)), rule) if isinstance(rule, Formula) else rule


@np.errstate(over="ignore", invalid="ignore")
def confirmed(
    rule: AnyRule, rows: Rows, subjects: Ints, min_count: int, quasi: Collection[str]
) -> AnyRule:
    """A declared rule that the rows bear out, with its pairs if it is a lookup."""
    if isinstance(rule, Lookup):
        rule = learn_lookup(rule.key, rule.value, rows, subjects, min_count, quasi)
    _check_declared(rule, rows, subjects, min_count)
    return rule


def check_exceptions(rule: str, broken: Bools) -> None:
    if broken.sum() > MOST_DIRT * len(broken):
        raise SynthtabError(
            f"The table contradicts the declared rule {rule!r}: {broken.sum():,} of "
            f"{len(broken):,} rows break it, and at most {MOST_DIRT:.0%} may. "
            "Correct the rule or the rows, or take it out of the schema file."
        )


def _check_declared(rule: AnyRule, rows: Rows, subjects: Ints, min_count: int) -> None:
    check_exceptions(str(rule), rule.broken(rows))
    for column in () if isinstance(rule, Lookup) else rule.columns:
        if not (values := rule.named(column)):
            continue
        holders = count_subjects(rows[column].find(values), subjects, len(values) + 1)
        for value, count in zip(values, holders, strict=False):
            if isinstance(value, str) and not count:
                raise SynthtabError(
                    f"The declared rule {str(rule)!r} names {value!r}, which the column "
                    f"{column!r} never holds. Spell it as the table does."
                )
            if value is not None and 0 < count < min_count:
                raise SynthtabError(
                    f"The declared rule {str(rule)!r} names {value!r}, which fewer than "
                    f"{min_count} subjects hold. It would show in the report: take it out."
                )


def _gist(rule: AnyRule) -> Hashable:
    """What stays the same when a rule is found again in other rows of the table."""
    if isinstance(rule, Formula):
        adds = sum(weight > 0 for _, weight in rule.expression.terms)
        return frozenset(rule.columns), adds if rule.guard else None
    return type(rule).__name__, rule.columns, rule.then if isinstance(rule, Conditional) else None
