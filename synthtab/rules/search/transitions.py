"""Finding the steps that a status never takes, and what only a first row can be."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from synthtab.core.cells import Ints, Value
from synthtab.rules.lookup import Among, Conditional
from synthtab.rules.rule import EVIDENCE, stands
from synthtab.rules.search.pairings import Coded, conditionals_of, cross_tabulate
from synthtab.rules.terms import previous_of

MOST_STATES = 20


def find_transitions(
    columns: Sequence[Coded], subjects: Ints, known: Collection[str]
) -> Iterator[Conditional]:
    given = {column.term.column: column for column in columns if column.term.column in known}
    for value in columns:
        if not (key := given.get(previous_of(value.term.column))):
            continue
        counts = cross_tabulate(key, value, subjects)
        if len(value.values) > MOST_STATES:
            counts = counts[np.array([case is None for case in key.values])[counts.key]]
        fixing = [rule for rule in conditionals_of(key, value, counts) if not rule.then.negated]
        yield from fixing
        if len(value.values) <= MOST_STATES:
            yield from _never(key, value, {case for rule in fixing for case in rule.when.values})


def _never(key: Coded, value: Coded, settled: Collection[Value]) -> Iterator[Conditional]:
    """One rule for all the cases that the same values never follow."""
    cases: dict[tuple[Value, ...], list[Value]] = defaultdict(list)
    for place, case in enumerate(key.values):
        following = value.codes[key.codes == place]
        seen, rows = np.bincount(following + 1, minlength=len(value.values) + 1)[1:], len(following)
        # Each subject with the case could have gone on to the value, and the other way round.
        evidence = np.maximum(
            -key.subjects[place] * np.log1p(-value.shares),
            -value.subjects * np.log1p(-key.shares[place]),
        ) - seen * np.log(rows)
        by_chance = rows * value.shares / 3
        never = [
            each
            for each in np.flatnonzero(evidence >= EVIDENCE / 3)
            if stands(seen[each], rows, by_chance[each])
        ]
        is_proven = evidence[never].sum() >= EVIDENCE and case not in settled
        if is_proven and stands(seen[never].sum(), rows, by_chance[never].sum()):
            cases[tuple(value.values[each] for each in never)].append(case)
    for values, when in cases.items():
        yield Conditional(key.term, value.term, Among(tuple(when)), Among(values, negated=True))
