"""The rules that are declared or switched off, and whether the rows bear them out."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from synthtab.core.cells import Bools, Ints, Measure, Rows, count_subjects
from synthtab.core.errors import SynthtabError
from synthtab.rules.clock_sum import ClockSum
from synthtab.rules.cutoff import Cutoff
from synthtab.rules.factored import Factored
from synthtab.rules.formula import Formula
from synthtab.rules.lookup import Conditional, Lookup
from synthtab.rules.one_hot import OneHot
from synthtab.rules.order import Bound
from synthtab.rules.precedence import Precedence
from synthtab.rules.search.factors import confirmed_factors
from synthtab.rules.search.pairings import learn_lookup
from synthtab.rules.syntax import TRY, AnyRule, parse_rules

MOST_DIRT = 0.01


@dataclass(frozen=True, eq=False)
class Witness:
    """The real rows, which a declared rule must suit."""

    rows: Rows
    subjects: Ints
    min_count: int
    quasi: Collection[str]

    @np.errstate(over="ignore", invalid="ignore")
    def confirmed(self, rule: AnyRule, *, has_public_labels: bool = False) -> AnyRule:
        """With its pairs, if it is a lookup."""
        if isinstance(rule, Factored):
            return confirmed_factors(rule, self.rows, self.subjects, self.min_count)
        if isinstance(rule, Lookup):
            real = self.rows, self.subjects, self.min_count, self.quasi
            rule = learn_lookup(rule.key, rule.value, *real)
        if isinstance(rule, Formula) and rule.broken(self.rows).mean() > MOST_DIRT:
            rule = replace(rule, is_single=True)
        check_exceptions(str(rule), rule.broken(self.rows))
        for column in () if isinstance(rule, Lookup) else rule.columns:
            self._check_values(rule, column, has_public_labels)
        return rule

    def _check_values(self, rule: AnyRule, column: str, has_public_labels: bool) -> None:
        """A rare label is never drawn, but a number that a rule names is learned as a state."""
        values = [v for v in rule.named(column) if not (has_public_labels and isinstance(v, str))]
        holders = count_subjects(self.rows[column].find(values), self.subjects, len(values) + 1)
        least = self.rows[column].threshold(self.min_count)
        for value, count in zip(values, holders, strict=False):
            if isinstance(value, str) and not count:
                raise SynthtabError(
                    f"The declared rule {str(rule)!r} names {value!r}, which the column "
                    f"{column!r} never holds. Spell it as the table does."
                )
            if value is not None and 0 < count < least:
                raise SynthtabError(
                    f"The declared rule {str(rule)!r} names {value!r}, which fewer than "
                    f"{least} subjects hold. It would show in the report: take it out."
                )


def declared_rules(
    texts: Sequence[str],
    measures: Mapping[str, Measure],
    off: Sequence[str] = (),
    witness: Witness | None = None,
) -> list[AnyRule]:
    """One that is only to be tried yields to the others, to the rows, and to `off`."""
    firm = (r for text in texts if not text.startswith(TRY) for r in parse_rules(text, measures))
    rules = [witness.confirmed(rule) if witness else rule for rule in firm]
    precedence = Precedence(rules)
    for rule in switched_on(tried_rules(texts, measures), off, measures):
        with suppress(SynthtabError):
            kept = witness.confirmed(rule, has_public_labels=True) if witness else rule
            is_unlearned = isinstance(rule, Lookup) and not witness
            if not is_unlearned and (not rule.target or precedence.add(rule.target, rule.columns)):
                rules.append(kept)
    return rules


def tried_rules(texts: Iterable[str], measures: Mapping[str, Measure]) -> list[AnyRule]:
    """Of those that are only to be tried, the ones that these columns can keep."""
    rules = []
    for text in (text for text in texts if text.startswith(TRY)):
        with suppress(SynthtabError):
            rules += parse_rules(text, measures)
    return rules


def switched_on(
    rules: Iterable[AnyRule], off: Sequence[str], measures: Mapping[str, Measure]
) -> list[AnyRule]:
    unwanted = {_gist(rule) for text in off for rule in parse_rules(text, measures)}
    return [rule for rule in rules if _gist(rule) not in unwanted]


def check_exceptions(rule: str, broken: Bools) -> None:
    if broken.sum() > MOST_DIRT * len(broken):
        raise SynthtabError(
            f"The table contradicts the declared rule {rule!r}: {broken.sum():,} of "
            f"{len(broken):,} rows break it, and at most {MOST_DIRT:.0%} may. "
            "Correct the rule or the rows, or take it out of the schema file."
        )


def _gist(rule: AnyRule) -> Hashable:
    """What stays the same when a rule is found again in other rows of the table."""
    if isinstance(rule, Formula):
        adds = sum(weight > 0 for _, weight in rule.expression.terms)
        return frozenset(rule.columns), adds if rule.guard else None
    if isinstance(rule, OneHot | ClockSum):
        return type(rule).__name__, frozenset(rule.columns)
    if isinstance(rule, Bound):
        return rule.columns, rule.is_floor
    then = rule.then if isinstance(rule, Conditional | Cutoff) else None
    return type(rule).__name__, rule.columns, then
