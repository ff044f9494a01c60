"""From a released codec to one that also keeps the rules that the rows bear out."""

from collections.abc import Sequence

from synthtab.codecs import TableCodec
from synthtab.privacy.search.evidence import Evidence
from synthtab.privacy.search.keeping import MOST_GAPS, Keeper
from synthtab.privacy.search.orders import likely_orders
from synthtab.privacy.search.pairings import PairingSearch
from synthtab.privacy.table import PrivateTable
from synthtab.relational import context_measures
from synthtab.rules import AnyRule, Lookup
from synthtab.rules.search.declared import switched_on
from synthtab.rules.search.rulebook import distinct
from synthtab.schema import Schema


def most_gap_thresholds(schema: Schema) -> int:
    """The values and the range of each gap between two times."""
    times = sum(measure == "time" for measure in schema.measures.values())
    return 2 * min(max(times - 1, 0), MOST_GAPS)


def with_found_rules(evidence: Evidence, table: PrivateTable) -> TableCodec:
    """A pair of columns that a declared rule ties is left to that."""
    if not evidence.is_enough:
        return evidence.codec
    schema, tied = table.public.schema, [set(rule.columns) for rule in table.rules]
    measures = schema.measures
    measures = context_measures(schema.hierarchy, measures) if schema.hierarchy else measures

    def is_wanted(rule: AnyRule) -> bool:
        is_new = not any(each.issuperset(rule.columns) for each in tied)
        return is_new and bool(switched_on([rule], schema.rules_off, measures))

    candidates = (*PairingSearch(evidence).candidates(), *likely_orders(evidence))
    found = evidence.proven([each for each in candidates if any(map(is_wanted, each.rules))])
    return Keeper(evidence, table, _without_shortcuts(distinct(filter(is_wanted, found)))).codec()


def _without_shortcuts(rules: Sequence[AnyRule]) -> list[AnyRule]:
    """Drop `city -> region` where `city -> state` and `state -> region` say as much."""
    lookups = {rule.columns: rule for rule in rules if isinstance(rule, Lookup)}
    single = [columns for columns, r in lookups.items() if len(dict(r.pairs)) == len(r.pairs)]
    implied = {(key, end) for key, middle in lookups for start, end in single if start == middle}
    return [rule for rule in rules if not (isinstance(rule, Lookup) and rule.columns in implied)]
