"""A pool is one state of the model that stands for several invented labels."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Ints, Rows
from synthtab.core.counter_rng import CounterRNG
from synthtab.core.listing import Listing
from synthtab.core.records import stored


@stored("Pool")
class Pool:
    """Each column's labels, of which the network knows only the first.

    The n-th label of the longest list goes with the n-th of each other, round and round.
    """

    labels: dict[str, tuple[str, ...]]


class _Column(NamedTuple):
    """All but `dtype` have an entry for each pool that has labels in the column."""

    firsts: Listing
    pools: Ints
    longest: Ints
    counts: Ints
    dtype: pd.CategoricalDtype


@stored("Pools")
class Pools:
    pools: tuple[Pool, ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    @property
    def labels(self) -> frozenset[str]:
        return frozenset().union(*(each for pool in self.pools for each in pool.labels.values()))

    def spread(
        self, rows: Rows, owners: Ints, rng: np.random.Generator, fixed: Collection[str] = ()
    ) -> Rows:
        """Each of the `owners` gets one of a pool's labels, at random and for all their rows.

        A pool that has labels in a `fixed` column keeps to its first.
        """
        if not self.pools:
            return rows
        luck, rows = CounterRNG(int(rng.integers(2**63))), dict(rows)
        is_free = np.array([pool.labels.keys().isdisjoint(fixed) for pool in self.pools])
        for name, (firsts, pools, longest, counts, dtype) in self._columns.items():
            places = firsts.find(rows[name])
            is_pooled = np.append(is_free[pools], False)[places]
            own, codes = places[is_pooled], np.full(len(places), -1)
            picks = luck.below(owners[is_pooled] * len(self.pools) + pools[own], 2**31)
            codes[is_pooled] = (counts.cumsum() - counts)[own] + picks % longest[own] % counts[own]
            spread = Cells(rows[name].numbers, pd.Categorical.from_codes(codes, dtype=dtype))
            rows[name] = rows[name].where(~is_pooled, spread)
        return rows

    @cached_property
    def _columns(self) -> dict[str, _Column]:
        return {name: self._column(name) for name in {n: 0 for p in self.pools for n in p.labels}}

    def _column(self, name: str) -> _Column:
        own = {place: pool.labels for place, pool in enumerate(self.pools) if name in pool.labels}
        lists = [labels[name] for labels in own.values()]
        return _Column(
            Listing(each[0] for each in lists),
            np.array(list(own)),
            np.array([max(map(len, labels.values())) for labels in own.values()]),
            np.array(list(map(len, lists))),
            pd.CategoricalDtype([label for each in lists for label in each]),
        )
