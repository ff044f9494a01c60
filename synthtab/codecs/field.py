"""The states that one slot of the network can take."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from synthtab.codecs.grids import Grid, Negative
from synthtab.codecs.pace import Pace
from synthtab.codecs.quantile_map import QuantileMap
from synthtab.core.arrays import Array, Interpolation, constant, look_up, namespace
from synthtab.core.cells import Bools, Floats, Ints
from synthtab.core.listing import Listing
from synthtab.core.precision import Precision
from synthtab.core.records import stored
from synthtab.geography import Tiles
from synthtab.nn import Slot
from synthtab.rules import Expression, names

Point = float | Expression
"""A point mass (a frequent exact number), or a derived value (a formula over earlier columns)."""
Predictor = Expression | Pace | Tiles


@stored("LeftOver", predictor="anchor", quantile_map="scale")
class Residual:
    """Free numbers may be drawn as their residual from `predictor`, wherever that is defined."""

    predictor: Predictor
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
    def derived_places(self) -> Ints:
        return np.array(list(self.derived), dtype=np.int64)

    @cached_property
    def state_numbers(self) -> Floats:
        """For each state its number, or NaN if that is not fixed."""
        blanks = len(self.labels), len(self.grids)
        return np.pad(self.point_masses, blanks, constant_values=np.nan)

    @cached_property
    def states(self) -> Listing:
        """The value of each state, as far as it has one."""
        return Listing([*self.labels, *self.state_numbers[len(self.labels) :].tolist()])

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The earlier columns whose numbers the states read, other than counts and places."""
        expressions = [*self.derived.values(), *(each.predictor for each in self.residuals)]
        timed = (each for each in expressions if not isinstance(each, Tiles))
        read = ((each.previous,) if isinstance(each, Pace) else names(each) for each in timed)
        return tuple(dict.fromkeys(name for each in read for name in each))

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.labels)

    @cached_property
    def dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype([label for label in self.labels if label is not None])

    @cached_property
    def codes(self) -> Ints:
        """Each label's code in `dtype`, then that of any other cell, and that of a blank."""
        return np.append(self.dtype.categories.get_indexer(self.labels), [-1, -1])

    @cached_property
    def reach(self) -> tuple[Floats, Floats]:
        """For each free state, the least and the greatest number that can be written."""
        low, high = self.span or (-np.inf, np.inf)
        reach = np.tile([[low], [high]], len(self.grids)).astype(float)
        if self.grids and isinstance(self.grids[0], Negative):
            reach[1, 0], reach[0, 1:] = min(high, -1e-290), max(low, 0)
        return self.precision.round_up(reach[0]), self.precision.round_down(reach[1])

    @property
    def is_tiled(self) -> bool:
        """Whether it is a coordinate that is best drawn within its place."""
        return bool(self.residuals) and isinstance(self.residuals[0].predictor, Tiles)

    @property
    def has_numbers(self) -> bool:
        return bool(self.points or self.grids)

    @property
    def slot(self) -> Slot:
        scores = zip(self.point_masses, self.score(self.point_masses).tolist(), strict=True)
        of_points = [None if np.isnan(mass) else score for mass, score in scores]
        states = [None] * len(self.labels) + of_points + [None] * len(self.grids)
        return Slot(tuple(states), free=len(self.grids))

    def nearest_point_mass(self, numbers: Array) -> tuple[Array, Array]:
        """Its place among the points, and its number. That is NaN if there are none."""
        places, middles = self._rising_point_masses
        nearest = namespace(numbers).searchsorted(constant(middles, numbers), numbers)
        return (nearest := look_up(places, nearest)), look_up(self.point_masses, nearest)

    def withheld(self, numbers: Floats) -> Bools:
        """The numbers that the model never sees as they are: too extreme, or with no state."""
        hidden = ~np.isnan(numbers) & ~np.isin(numbers, self.point_masses)
        if self.quantile_map:
            scores, (low, high) = self.quantile_map.score(numbers), self.quantile_map.seen
            hidden &= (scores < low) | (scores > high)
        return hidden

    def score(self, numbers: Array) -> Array:
        """Where numbers stand in the column, as the network sees it. Zero for NaN."""
        xp, masses = namespace(numbers), len(self.points) - len(self.derived)
        if self.quantile_map and len(self.quantile_map.numbers) > masses / 2 + 8 * bool(masses):
            return xp.nan_to_num(self.quantile_map.score(numbers).clip(*self.quantile_map.seen))
        return xp.nan_to_num(self._ranks(numbers)) if masses else xp.zeros_like(numbers)

    @cached_property
    def _rising_point_masses(self) -> tuple[Ints, Floats]:
        """Their places, and the numbers halfway between them."""
        places = np.argsort(self.point_masses)[: max(len(self.points) - len(self.derived), 1)]
        halves = self.point_masses[places] / 2
        return places, halves[:-1] + halves[1:]

    @cached_property
    def _ranks(self) -> Interpolation:
        masses = np.sort(self.point_masses[~np.isnan(self.point_masses)])
        return Interpolation(masses, ndtri((np.arange(len(masses)) + 0.5) / len(masses)))
