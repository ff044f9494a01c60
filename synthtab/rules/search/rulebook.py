"""All of a table's rules: those found, less those switched off, plus those declared."""

from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np

from synthtab.core.cells import Ints, Measure, Rows, count_subjects
from synthtab.core.errors import SynthtabError
from synthtab.rules.formula import Formula
from synthtab.rules.lookup import Conditional, Lookup
from synthtab.rules.search.formulas import find_formulas
from synthtab.rules.search.orders import find_orders
from synthtab.rules.search.pairings import find_pairings, learn_lookup
from synthtab.rules.syntax import AnyRule, parse_rules

MOST_DIRT = 0.01


@np.errstate(over="ignore", invalid="ignore")  # the largest float is some tables' sentinel
def find_rules(
    rows: Rows,
    measures: Mapping[str, Measure],
    subjects: Ints,
    *,
    min_count: int = 5,
    quasi: Collection[str] = (),
    declared: Sequence[str] = (),
    off: Sequence[str] = (),
) -> tuple[AnyRule, ...]:
    """No rule names a value held by under `min_count` subjects, or a number of a `quasi` column."""
    rules: dict[str, AnyRule] = {}
    for text in declared:
        for rule in parse_rules(text, measures):
            if isinstance(rule, Lookup):
                rule = learn_lookup(rule.key, rule.value, rows, subjects, min_count, quasi)
            _check_declared(rule, rows, subjects, min_count)
            rules[str(rule)] = rule
    if rows:
        formulas = find_formulas(rows, measures, subjects)
        pairings = find_pairings(rows, measures, subjects, min_count, quasi)
        totals = {formula.target for formula in formulas}
        found: list[AnyRule] = [
            *formulas,
            *find_orders(rows, measures, subjects),
            # That a total happens to give its parts away is nobody's rule.
            *(p for p in pairings if not (isinstance(p, Lookup) and p.key.column in totals)),
        ]
        unwanted = {_gist(rule) for text in off for rule in parse_rules(text, measures)}
        for rule in found:
            if _gist(rule) not in unwanted:
                rules.setdefault(str(rule), rule)
    return tuple(rules.values())


def _check_declared(rule: AnyRule, rows: Rows, subjects: Ints, min_count: int) -> None:
    broken = rule.broken(rows)
    if broken.mean() > MOST_DIRT:
        raise SynthtabError(
            f"The table contradicts the declared rule {str(rule)!r}: {broken.sum():,} of "
            f"{len(broken):,} rows break it, and at most {MOST_DIRT:.0%} may. "
            "Correct the rule or the rows, or take it out of the schema file."
        )
    for column in rule.columns if isinstance(rule, Conditional) else ():
        values = rule.named(column)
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
        return frozenset(rule.columns)
    return type(rule).__name__, rule.columns, rule.then if isinstance(rule, Conditional) else None
