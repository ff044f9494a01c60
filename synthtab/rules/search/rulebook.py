"""All of a table's rules: those found, less those switched off, plus those declared."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from synthtab.core.cells import Ints, Measure, Rows
from synthtab.rules.formula import Formula
from synthtab.rules.lookup import Lookup
from synthtab.rules.search.balances import find_balances
from synthtab.rules.search.clock_sums import find_clock_sums
from synthtab.rules.search.cutoffs import with_cutoffs
from synthtab.rules.search.declared import Witness, declared_rules, switched_on
from synthtab.rules.search.factors import find_factors
from synthtab.rules.search.formulas import find_formulas
from synthtab.rules.search.guesses import facing_drawn
from synthtab.rules.search.one_hot import find_one_hot
from synthtab.rules.search.orders import find_orders
from synthtab.rules.search.pairings import coded_columns, find_pairings
from synthtab.rules.search.transitions import find_transitions
from synthtab.rules.syntax import AnyRule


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
    witness = Witness(rows, subjects, min_count, quasi)
    stated = declared_rules(declared, measures, off, witness)
    rules = [facing(rule, known) for rule in stated if not set(rule.columns) <= set(known)]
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
        *find_clock_sums(rows, measures, subjects, formulas, known),
        *find_factors(rows, measures, subjects, min_count, formulas, known),
        *find_orders(rows, measures, subjects),
        *find_transitions(columns, subjects, known),
        # That a total happens to give its parts away is nobody's rule.
        *(p for p in pairings if not (isinstance(p, Lookup) and p.key.column in totals)),
    ]
    # A group says all that the smaller rules within it do, unless a formula already says as much.
    summed = [set(formula.columns) for formula in formulas]
    groups = [g for g in find_one_hot(rows, subjects, known) if set(g.columns) not in summed]
    covered = [set(known), *(set(group.columns) for group in groups)]
    found = [r for r in found if not any(each.issuperset(r.columns) for each in covered)] + groups
    keys = [n for n in rows if measures[n] == "number" and n not in quasi]
    return with_cutoffs(found, rows, keys, columns, subjects, min_count, known)


def distinct(rules: Iterable[AnyRule]) -> tuple[AnyRule, ...]:
    """The first of those that read alike."""
    by_text: dict[str, AnyRule] = {}
    for rule in rules:
        by_text.setdefault(str(rule), rule)
    return tuple(by_text.values())


def facing(rule: AnyRule, known: Collection[str]) -> AnyRule:
    """A declared formula whose target is known is turned round, where it can be."""
    return next(iter(facing_drawn(rule, known)), rule) if isinstance(rule, Formula) else rule
