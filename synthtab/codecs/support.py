"""A field's support: the states that are open to each row, and how cells and states convert."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthtab.codecs.field import Field
from synthtab.codecs.grids import grid_of, steps_on
from synthtab.codecs.views import FAR, Views, as_spans
from synthtab.core.cells import Bools, Cells, Floats, Ints, Rows, places_among
from synthtab.rules import Constraint, Listing

REDRAWS = 8

DrawScores = Callable[[Ints], tuple[Ints, Floats]]
"""For each of these rows, a view and a score within its bounds."""


class Encoded(NamedTuple):
    """One slot of a `Batch`."""

    state: Ints
    scores: Floats
    hint: Floats
    spans: tuple[Floats, Floats] | None  # of the cell and of its bounds, if any state is free
    allowed: Bools
    ignored: Bools  # the cells that the field cannot give


class FieldSupport:
    def __init__(self, field: Field, known: Rows, constraint: Constraint, count: int) -> None:
        self.field, self.count = field, count
        self.first_point = len(field.labels)
        self.first_grid = self.first_point + len(field.points)
        self.views = (
            Views(field.quantile_map, field.residuals, known) if field.quantile_map else None
        )
        self.points = self._points(known)  # [rows or 1, points]
        low, high = np.broadcast_arrays(
            np.reshape(constraint.low, (-1, 1)), np.reshape(constraint.high, (-1, 1))
        )
        if field.derived and field.precision.is_full:
            # Parts that were solved for a total give it only to within float error.
            is_met = (low == high) & (np.abs(self.points - low) <= field.precision.step(low) / 2)
            self.points = np.where(is_met, low, self.points)
        self.low, self.high = self._free_ends(low, high)  # [rows or 1, grids]
        labels = ~np.reshape(constraint.is_number, (-1, 1)).repeat(self.first_point, axis=1)
        allowed = [labels, self._open_points(low, high), self.low <= self.high]
        self.allowed = np.hstack([np.broadcast_to(a, (count, a.shape[1])) for a in allowed])
        self._apply_choices(constraint)
        self.stuck: Bools = ~np.any(self.allowed, axis=1)  # earlier cells left nothing open
        self.allowed[self.stuck] = True

    @cached_property
    def hint(self) -> Floats:
        """Where the predictor expects the number, as a score in the column. Zero if it has none."""
        if not (self.views and self.field.residuals):
            return np.zeros(self.count)
        return self.field.score(self.views.at_best(0))

    def bounds(self, state: Ints) -> Floats:
        """[rows, views, 2]: the span of scores open to each row, if its state is free."""
        return as_spans(self._bounding_scores(state))

    @np.errstate(over="ignore")  # half a step past the largest float is infinite, harmlessly
    def encode(self, cells: Cells, *, censor: bool = True, masked: Bools | bool = False) -> Encoded:
        """A cell that is not open, or is `masked`, is made certain, so it has no loss.

        With `censor`, an extreme number stands for the whole tail that it lies in.
        """
        state, scores = self.inputs(cells)
        rows = np.arange(self.count)
        ignored = self._is_unknown(cells) | self.stuck | ~self.allowed[rows, state] | masked
        allowed = self.allowed.copy()
        allowed[ignored] = False
        allowed[rows, state] = True
        if not self.field.grids:
            return Encoded(
                state, scores, self.hint, None, allowed, ignored | self._is_off(cells, state)
            )
        bounds, free = self._bounding_scores(state), (state >= self.first_grid) & ~ignored
        ends = self._cell_scores(np.where(free, cells.numbers, 0), state, censor)
        ends = ends.clip(bounds[..., :1], bounds[..., 1:])
        is_measurable = free & (ends[..., 1] > ends[..., 0]).any(1)
        spans = as_spans(np.where(is_measurable[:, None, None], ends, bounds)), as_spans(bounds)
        return Encoded(state, scores, self.hint, spans, allowed, ignored | free & ~is_measurable)

    def inputs(self, cells: Cells) -> tuple[Ints, Floats]:
        """What later slots are told: each cell's state, its score, and its residual's."""
        field = self.field
        state, scores = field.listing.find(cells), np.zeros((self.count, 2))
        if field.has_numbers:
            numbers = field.precision.round(cells.numbers)
            state = np.where(np.isnan(numbers), state, self._state_of(numbers))
            scores[:, 0] = field.score(numbers)
            if self.views and field.residuals:
                scores[:, 1] = self.views.best_residual(numbers)
        return np.where(self._is_unknown(cells), 0, state), scores

    def decode(self, state: Ints, draw: DrawScores) -> Cells:
        numbers = self._pointed(state)
        # A draw that lands on a point or on a coarser grid is not this state's, and is drawn again.
        waiting = np.flatnonzero(state >= self.first_grid)
        for _ in range(REDRAWS):
            if not (len(waiting) and self.views):
                break
            drawn = self.views.numbers(*draw(waiting), waiting)
            numbers[waiting] = self._on_grid(drawn, state[waiting], waiting)
            waiting = waiting[self._state_of(numbers[waiting], waiting) != state[waiting]]
        codes = self.field.codes[np.minimum(state, self.first_point)]
        labels = pd.Categorical.from_codes(codes, dtype=self.field.dtype, validate=False)
        return Cells(numbers, labels)

    # Which states are open

    @np.errstate(over="ignore")
    def _free_ends(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """For each free state, its outermost numbers between `low` and `high`."""
        field = self.field
        if self.views and field.residuals:
            # Whichever view draws it, a ride must not end months after it starts.
            low = np.fmax(low, self.views.at_best(-FAR)[:, None])
            high = np.fmin(high, self.views.at_best(FAR)[:, None])
        low = field.precision.round_up(np.fmax(low, field.reach[0]))
        high = field.precision.round_down(np.fmin(high, field.reach[1]))
        for place, grid in enumerate(field.grids):
            low[:, place] = grid.round_up(low[:, place])
            high[:, place] = grid.round_down(high[:, place])
        return low, high

    def _points(self, known: Rows) -> Floats:
        if not self.field.derived:
            return self.field.point_masses[None]
        points = np.tile(self.field.point_masses, (self.count, 1))
        for place, expression in self.field.derived.items():
            points[:, place] = self.field.precision.round_as_money(expression.value(known))
        return points

    def _points_of(self, rows: Ints | slice) -> Floats:
        return self.points[rows] if self.field.derived else self.points

    def _open_points(self, low: Floats, high: Floats) -> Bools:
        points = self.points
        is_open = ~((points < low) | (points > high) | np.isnan(points))
        least, most = self.field.span or (-np.inf, np.inf)
        for place in self.field.derived:
            same = points == points[:, place, None]
            is_open[:, place + 1 :] &= ~same[:, place + 1 :]
            is_open[:, place] &= ~same[:, :place].any(1)
            is_open[:, place] &= (points[:, place] >= least) & (points[:, place] <= most)
        return is_open

    def _apply_choices(self, constraint: Constraint) -> None:
        field = self.field
        for choice in constraint.choices:
            values = [*field.labels, *field.point_masses.tolist(), *[np.nan] * len(field.grids)]
            columns = Listing(choice.values).places(values)
            cases, rows = np.unique(choice.case, return_inverse=True)
            is_open = choice.table[cases].take(columns, axis=1)[rows]
            for place in field.derived:
                found = places_among(self.points[:, place], choice.values)
                is_open[:, self.first_point + place] = choice.table[choice.case, found]
            self.allowed &= is_open

    # Between numbers and states

    def _is_unknown(self, cells: Cells) -> Bools:
        unlisted = self.field.listing.find(cells) == self.first_point
        return unlisted & np.isnan(cells.numbers) if self.field.has_numbers else unlisted

    def _is_off(self, cells: Cells, state: Ints) -> Bools:
        """The numbers that took the nearest point for want of a state of their own."""
        numbers = self.field.precision.round(cells.numbers)
        return np.abs(self._pointed(state) - numbers) > self.field.precision.step(numbers) / 2

    def _pointed(self, state: Ints) -> Floats:
        """The number of each state that is a point, and NaN for the others."""
        numbers = np.full(self.count, np.nan)
        rows = np.flatnonzero((state >= self.first_point) & (state < self.first_grid))
        owners = np.minimum(rows, len(self.points) - 1)
        numbers[rows] = self.points[owners, state[rows] - self.first_point]
        return numbers

    @np.errstate(over="ignore")
    def _state_of(self, numbers: Floats, rows: Ints | slice = slice(None)) -> Ints:
        state = self.first_grid + grid_of(self.field.grids, numbers)
        if not self.field.points:
            return state
        places = self.field.candidates(numbers)
        gaps = np.abs(np.take_along_axis(self._points_of(rows), places, axis=1) - numbers[:, None])
        near = gaps <= self.field.precision.step(numbers)[:, None] / 2
        if not self.field.grids:  # too few subjects have other numbers, so these take the nearest
            nearest = np.nan_to_num(gaps, nan=np.inf).argmin(1)
            state = self.first_point + places[np.arange(len(places)), nearest]
        first = np.where(near, places, len(self.field.points)).min(1)
        return np.where(near.any(1), self.first_point + first, state)

    def _on_grid(self, numbers: Floats, state: Ints, rows: Ints) -> Floats:
        for place, grid in enumerate(self.field.grids):
            if (on := state == self.first_grid + place).any():
                numbers[on] = grid.round(numbers[on])
        return self.field.precision.round(numbers.clip(*self._ends(state, rows)))

    def _ends(self, state: Ints, rows: Ints) -> tuple[Floats, Floats]:
        places = np.minimum(rows, len(self.low) - 1), np.maximum(state - self.first_grid, 0)
        return self.low[places], self.high[places]

    # Between numbers and scores

    @np.errstate(over="ignore")
    def _bounding_scores(self, state: Ints) -> Floats:
        assert self.views
        low, high = self._ends(state, np.arange(self.count))
        return self.views.between(
            low - self._half_step(low, state), high + self._half_step(high, state)
        )

    def _cell_scores(self, numbers: Floats, state: Ints, censor: bool) -> Floats:
        """The ends of the scores that round to each number."""
        assert self.views
        numbers = self.field.precision.round(numbers)
        half = self._half_step(numbers, state)
        if censor:
            return self.views.censored(numbers, half)
        return self.views.between(numbers - half, numbers + half)

    def _half_step(self, numbers: Floats, state: Ints) -> Floats:
        return steps_on(self.field.grids, numbers, np.maximum(state - self.first_grid, 0)) / 2
