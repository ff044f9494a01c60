"""The states that one slot of the network can take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from synthtab.cells import Bools, Floats, Ints
from synthtab.codecs.grids import Grid, Negative
from synthtab.codecs.scale import Scale
from synthtab.models import Slot
from synthtab.precision import Precision
from synthtab.rules import Expression, Listing, names

Point = float | Expression
"""A spike, which is a frequent exact number, or an echo, which follows from earlier columns."""


@dataclass(frozen=True)
class LeftOver:
    """Free numbers may be drawn as what is left after `anchor`, wherever that is defined."""

    anchor: Expression
    scale: Scale


@dataclass(frozen=True)
class Field:
    """The states are the labels, then the points, then a free number on each grid.

    A number takes the first state that can give it, so each cell has exactly one.
    """

    labels: tuple[str | None, ...] = ()  # None is blank
    points: tuple[Point, ...] = ()
    grids: tuple[Grid, ...] = ()
    precision: Precision = Precision(0, 15)
    span: tuple[float, float] | None = None  # of echoes and free numbers
    scale: Scale | None = None
    left_overs: tuple[LeftOver, ...] = ()  # best first

    @cached_property
    def spikes(self) -> Floats:
        """For each point its number, or NaN for an echo."""
        return np.array([p if isinstance(p, int | float) else np.nan for p in self.points], float)

    @cached_property
    def echoes(self) -> dict[int, Expression]:
        return {i: p for i, p in enumerate(self.points) if not isinstance(p, int | float)}

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The earlier columns that the states read."""
        expressions = [*self.echoes.values(), *(each.anchor for each in self.left_overs)]
        return tuple(dict.fromkeys(name for each in expressions for name in names(each)))

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.labels)

    @cached_property
    def dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype([label for label in self.labels if label is not None])

    @cached_property
    def codes(self) -> Ints:
        """Each label's code in `dtype`, and then the code of a number."""
        return np.append(self.dtype.categories.get_indexer(self.labels), -1)

    @cached_property
    def reach(self) -> Floats:
        """[2, grids]: the least and the greatest number of each free state."""
        low, high = self.span or (-np.inf, np.inf)
        reach = np.tile([[low], [high]], len(self.grids)).astype(float)
        if self.grids and isinstance(self.grids[0], Negative):
            reach[1, 0], reach[0, 1:] = min(high, -1e-290), max(low, 0)
        return reach

    @property
    def has_numbers(self) -> bool:
        return bool(self.points or self.grids)

    @property
    def slot(self) -> Slot:
        scores = zip(self.spikes, self.score(self.spikes).tolist(), strict=True)
        of_points = [None if np.isnan(spike) else score for spike, score in scores]
        states = [None] * len(self.labels) + of_points + [None] * len(self.grids)
        return Slot(tuple(states), free=len(self.grids))

    def candidates(self, numbers: Floats) -> Ints:
        """[rows, few]: the points that may give each number: the nearest spike, and the echoes."""
        places = np.tile(np.array(list(self.echoes), dtype=np.int64), (len(numbers), 1))
        rising = np.argsort(self.spikes)[: len(self.points) - len(self.echoes)]
        if not len(rising):
            return places
        middles = self.spikes[rising[:-1]] / 2 + self.spikes[rising[1:]] / 2
        return np.column_stack([rising[np.searchsorted(middles, numbers)], places])

    def withheld(self, numbers: Floats) -> Bools:
        """The numbers that the model never sees as they are: too extreme, or with no state."""
        hidden = ~np.isnan(numbers) & ~np.isin(numbers, self.spikes)
        if self.scale:
            scores, (low, high) = self.scale.score(numbers), self.scale.seen
            hidden &= (scores < low) | (scores > high)
        return hidden

    def score(self, numbers: Floats) -> Floats:
        """Where numbers stand in the column, as the network is told. Zero for NaN."""
        spikes = np.sort(self.spikes[~np.isnan(self.spikes)])
        if self.scale and len(self.scale.numbers) > len(spikes) / 2 + 8 * bool(len(spikes)):
            return np.nan_to_num(self.scale.score(numbers).clip(*self.scale.seen))
        if not len(spikes):
            return np.zeros(len(numbers))
        ranks = ndtri((np.arange(len(spikes)) + 0.5) / len(spikes))
        return np.nan_to_num(np.interp(numbers, spikes, ranks))
