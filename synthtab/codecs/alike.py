"""The earlier columns that a column's numbers may be copied or carried on from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache

import numpy as np

from synthtab.core.cells import Measure, Rows
from synthtab.rules.search.partners import MANY_COLUMNS, glance, likeliest
from synthtab.rules.terms import Expression, Sum, names, previous_of


class Alike:
    """All those of its measure. In a wide table, they are the few that it equals most often,
    and those that it is added to in one of the `predictors`.
    """

    def __init__(
        self,
        rows: Rows,
        measures: Mapping[str, Measure],
        order: Collection[str],
        predictors: Iterable[Expression],
    ) -> None:
        self._measures = measures
        self._groups: dict[Measure, list[str]] = {}
        self._places: dict[str, int] = {}
        for name in order:
            group = self._groups.setdefault(measures[name], [])
            self._places[name] = len(group)
            group.append(name)
        self._fellows = defaultdict[str, list[str]](list)
        for parts in (names(each) for each in predictors if isinstance(each, Sum)):
            for part in parts:
                self._fellows[part] += parts
        self._glance = cache(lambda measure: glance(rows, self._groups[measure]))

    def before(self, name: str) -> list[str]:
        measure, place = self._measures[name], self._places[name]
        if measure == "category":
            return []
        if len(group := self._groups[measure]) <= MANY_COLUMNS:
            return group[:place]
        own, earlier = self._glance(measure)[place], self._glance(measure)[:place]
        hits, chance = ((earlier == each).sum(1) for each in (own, np.roll(own, 1)))
        copied = [group[other] for other in likeliest(hits - 2 * chance - 2)]
        wanted = {*copied, *self._fellows[name], previous_of(name)}
        return [other for other in group[:place] if other in wanted]
