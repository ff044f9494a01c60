"""The states that one slot of the network can take."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from synthtab.codecs.grids import Grid, Negative
from synthtab.codecs.quantile_map import QuantileMap
from synthtab.core.cells import Bools, Floats, Ints
from synthtab.core.precision import Precision
from synthtab.core.records import stored
from synthtab.nn import Slot
from synthtab.rules import Expression, Listing, names

Point = float | Expression
"""A point mass (a frequent exact number), or a derived value (a formula over earlier columns)."""


@stored("LeftOver", predictor="anchor", quantile_map="scale")
class Residual:
    """Free numbers may be drawn as their residual from `predictor`, wherever that is defined."""

    predictor: Expression
    quantile_map: QuantileMap


@stored("Field", quantile_map="scale", residuals="left_overs")
class Field:
    """The states are the labels, then the points, then a free number on each grid.

    A number takes the first state that can give it, so each cell has exactly one.
    """

    labels: tuple[str | None, ...] = ()  # None is blank
    points: tuple[Point, ...] = ()
    grids: tuple[Grid, ...] = ()
    precision: Precision = Precision(0, 15)
    span: tuple[float, float] | None = None  # of derived values and free numbers
    quantile_map: QuantileMap | None = None
    residuals: tuple[Residual, ...] = ()  # best first

    @cached_property
    def point_masses(self) -> Floats:
        """For each point its number, or NaN for a derived value."""
        return np.array([p if isinstance(p, int | float) else np.nan for p in self.points], float)

    @cached_property
    def derived(self) -> dict[int, Expression]:
        return {i: p for i, p in enumerate(self.points) if not isinstance(p, int | float)}

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The earlier columns that the states read."""
        expressions = [*self.derived.values(), *(each.predictor for each in self.residuals)]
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
        scores = zip(self.point_masses, self.score(self.point_masses).tolist(), strict=True)
        of_points = [None if np.isnan(mass) else score for mass, score in scores]
        states = [None] * len(self.labels) + of_points + [None] * len(self.grids)
        return Slot(tuple(states), free=len(self.grids))

    def candidates(self, numbers: Floats) -> Ints:
        """[rows, few]: for each number, its nearest point mass and all the derived values."""
        places = np.tile(np.array(list(self.derived), dtype=np.int64), (len(numbers), 1))
        rising = np.argsort(self.point_masses)[: len(self.points) - len(self.derived)]
        if not len(rising):
            return places
        middles = self.point_masses[rising[:-1]] / 2 + self.point_masses[rising[1:]] / 2
        return np.column_stack([rising[np.searchsorted(middles, numbers)], places])

    def withheld(self, numbers: Floats) -> Bools:
        """The numbers that the model never sees as they are: too extreme, or with no state."""
        hidden = ~np.isnan(numbers) & ~np.isin(numbers, self.point_masses)
        if self.quantile_map:
            scores, (low, high) = self.quantile_map.score(numbers), self.quantile_map.seen
            hidden &= (scores < low) | (scores > high)
        return hidden

    def score(self, numbers: Floats) -> Floats:
        """Where numbers stand in the column, as the network is told. Zero for NaN."""
        masses = np.sort(self.point_masses[~np.isnan(self.point_masses)])
        if self.quantile_map and len(self.quantile_map.numbers) > len(masses) / 2 + 8 * bool(
            len(masses)
        ):
            return np.nan_to_num(self.quantile_map.score(numbers).clip(*self.quantile_map.seen))
        if not len(masses):
            return np.zeros(len(numbers))
        ranks = ndtri((np.arange(len(masses)) + 0.5) / len(masses))
        return np.nan_to_num(np.interp(numbers, masses, ranks))
