"""Lookups that follow from others, and keep a draw out of their dead ends."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from synthtab.core.cells import Value
from synthtab.rules.lookup import Lookup
from synthtab.rules.rule import Rule


def implied_lookups(
    rules: Sequence[Rule], labels: Mapping[str, Sequence[Value] | None]
) -> Iterator[Lookup]:
    """`labels` has each column's values, or None for numbers, in the order of drawing.

    Where a postcode gives the state and the city, only pairs of those that some postcode has may
    be drawn. A row that is drawn again for want of a postcode would make small states too rare.
    """
    places, by_key = {name: place for place, name in enumerate(labels)}, defaultdict(list)
    for rule in (r for r in rules if isinstance(r, Lookup) and set(r.columns) <= places.keys()):
        key, value = rule.columns
        is_whole = (own := labels[key]) and set(own) <= dict(rule.pairs).keys()
        if is_whole and not rule.key.part and places[value] < places[key]:
            by_key[key].append(rule)
    for key, lookups in by_key.items():
        lookups.sort(key=lambda rule: places[rule.value.column])
        for first, second in combinations(lookups, 2):
            seconds, kept = defaultdict(list), set(labels[key] or ())
            for case, result in second.pairs:
                seconds[case].append(result)
            pairs = ((a, b) for case, a in first.pairs if case in kept for b in seconds[case])
            yield Lookup(first.value, second.value, tuple(dict.fromkeys(pairs)))
