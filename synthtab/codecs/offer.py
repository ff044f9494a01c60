"""A field meets some rows: which states are open to each, and how cells and states convert."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthtab.cells import Bools, Cells, Floats, Ints, Rows
from synthtab.codecs.field import Field
from synthtab.codecs.grids import grid_of
from synthtab.rules import Limit

NARROWEST = 2e-3  # in scores: float32 cannot measure the mass of a much narrower interval
REDRAWS = 8


class Encoded(NamedTuple):
    """One slot of a `Batch`."""

    state: Ints
    scores: Floats
    interval: Floats
    bounds: Floats
    allowed: Bools


class Offer:
    def __init__(self, field: Field, known: Rows, limit: Limit, count: int) -> None:
        self.field, self.count = field, count
        self.first_point = len(field.labels)
        self.first_grid = self.first_point + len(field.points)
        self.points = self._points(known)  # [rows or 1, points]
        self.anchor = field.left_over.anchor.value(known) if field.left_over else np.empty(0)
        self.low = field.precision.round_up(np.atleast_1d(limit.low))
        self.high = field.precision.round_down(np.atleast_1d(limit.high))
        allowed = [np.ones((1, self.first_point), bool), self._open_points(), self._open_grids()]
        self.allowed = np.hstack([np.broadcast_to(a, (count, a.shape[1])) for a in allowed])
        self._apply_choices(limit)
        self.stuck: Bools = ~self.allowed.any(1)  # rows whose earlier cells leave nothing open
        self.allowed[self.stuck] = True
        self.bounds = self._widened(self.low, self.high) if field.grids else np.zeros((count, 2))

    def encode(self, cells: Cells) -> Encoded:
        """A cell that is not open, such as a dirty or hidden one, is made certain: it has no loss."""
        field, rows = self.field, np.arange(self.count)
        state = cells.find(field.labels)
        numbers = field.precision.round(cells.numbers)
        if field.points or field.grids:
            state = np.where(np.isnan(numbers), state, self._state_of(numbers))
        unknown = np.where(
            np.isnan(numbers), state >= self.first_point, state >= self.allowed.shape[1]
        )
        state[unknown] = 0
        ignored = unknown | self.stuck | ~self.allowed[rows, state]
        allowed = self.allowed.copy()
        allowed[ignored] = False
        allowed[rows, state] = True

        scores = np.zeros((self.count, 2))
        scores[:, 0] = field.score(numbers)
        if field.left_over:
            scale, left = field.left_over.scale, self._left_over(numbers)
            scores[:, 1] = np.nan_to_num(scale.score(left).clip(*scale.seen))
        free = (state >= self.first_grid) & ~ignored
        interval = self._interval(numbers, state, free) if free.any() else self.bounds
        return Encoded(state, scores, interval, self.bounds, allowed)

    def decode(self, state: Ints, draw: Callable[[Ints], Floats]) -> Cells:
        """`draw` gives a score within the bounds for each of the rows that it is asked about."""
        numbers = np.full(self.count, np.nan)
        pointed = np.flatnonzero((state >= self.first_point) & (state < self.first_grid))
        numbers[pointed] = self._all_points[pointed, state[pointed] - self.first_point]
        waiting = np.flatnonzero(state >= self.first_grid)
        for _ in range(
            REDRAWS
        ):  # a draw that lands on a point or a coarser grid is not this state's
            if not len(waiting):
                break
            numbers[waiting] = self._on_grid(draw(waiting), state[waiting], waiting)
            waiting = waiting[self._state_of(numbers[waiting], waiting) != state[waiting]]
        codes = np.cumsum([label is not None for label in self.field.labels], dtype=int) - 1
        codes[[label is None for label in self.field.labels]] = -1
        codes = np.append(codes, -1)[np.minimum(state, self.first_point)]
        return Cells(
            numbers, pd.Categorical.from_codes(codes, dtype=self.field.dtype, validate=False)
        )

    # Which states are open

    def _points(self, known: Rows) -> Floats:
        if not self.field.echoes:
            return self.field.spikes[None]
        points = np.tile(self.field.spikes, (self.count, 1))
        for place, echo in self.field.echoes.items():
            points[:, place] = self.field.precision.round_as_money(echo.value(known))
        return points

    @property
    def _all_points(self) -> Floats:
        return np.broadcast_to(self.points, (self.count, len(self.field.points)))

    def _open_points(self) -> Bools:
        points = self.points
        is_open = (points >= self.low[:, None]) & (points <= self.high[:, None])
        low, high = self.field.span or (-np.inf, np.inf)
        for place in self.field.echoes:
            same = points == points[:, place, None]
            is_open[:, place + 1 :] &= ~same[:, place + 1 :]
            is_open[:, place] &= ~same[:, :place].any(1)
            is_open[:, place] &= (points[:, place] >= low) & (points[:, place] <= high)
        return is_open

    def _open_grids(self) -> Bools:
        """Also narrows `low` and `high` to what a free number can be."""
        field = self.field
        if not (field.grids and field.span and field.scale):
            return np.ones((1, 0), bool)
        ends = np.broadcast_to([field.scale.scores[0], field.scale.scores[-1]], (self.count, 2))
        low, high = (self._number(np.sign(end) * 99, slice(None)) for end in ends.T)
        self.low = field.precision.round_up(np.fmax(np.fmax(self.low, field.span[0]), low))
        self.high = field.precision.round_down(np.fmin(np.fmin(self.high, field.span[1]), high))
        return np.stack(
            [grid.round_up(self.low) <= grid.round_down(self.high) for grid in field.grids], 1
        )

    def _apply_choices(self, limit: Limit) -> None:
        field = self.field
        for choice in limit.choices:
            places = {value: place for place, value in enumerate(choice.values)}
            values = [*field.labels, *field.spikes.tolist(), *[np.nan] * len(field.grids)]
            columns = [places.get(value, len(places)) for value in values]
            is_open = choice.table[:, columns][choice.case]
            for place in field.echoes:
                found = Cells.of_numbers(self.points[:, place]).find(choice.values)
                is_open[:, self.first_point + place] = choice.table[choice.case, found]
            self.allowed &= is_open

    # Between numbers and states

    def _state_of(self, numbers: Floats, rows: Ints | slice = slice(None)) -> Ints:
        state = self.first_grid + grid_of(self.field.grids, numbers)
        if not self.field.points:
            return state
        gaps = np.abs(self._all_points[rows] - numbers[:, None])
        near = gaps <= self.field.precision.step(numbers)[:, None] / 2
        if not self.field.grids:  # too few subjects have other numbers, so these take the nearest
            state = self.first_point + np.nan_to_num(gaps, nan=np.inf).argmin(1)
        return np.where(near.any(1), self.first_point + near.argmax(1), state)

    def _on_grid(self, scores: Floats, state: Ints, rows: Ints) -> Floats:
        numbers = self._number(scores, rows)
        for place, grid in enumerate(self.field.grids):
            on = state == self.first_grid + place
            if on.any():
                low, high = grid.round_up(self.low[rows[on]]), grid.round_down(self.high[rows[on]])
                numbers[on] = grid.round(numbers[on]).clip(low, high)
        return self.field.precision.round(numbers)

    # Between numbers and scores

    def _left_over(self, numbers: Floats) -> Floats:
        assert self.field.left_over
        return self.field.left_over.anchor.left_over(numbers, self.anchor)

    def _score(self, numbers: Floats) -> Floats:
        assert self.field.scale
        scores = self.field.scale.score(numbers)
        if not self.field.left_over:
            return scores
        of_left_over = self.field.left_over.scale.score(self._left_over(numbers))
        return np.where(np.isnan(of_left_over), scores, of_left_over)

    def _number(self, scores: Floats, rows: Ints | slice) -> Floats:
        assert self.field.scale
        numbers = self.field.scale.number(scores)
        if not (left_over := self.field.left_over):
            return numbers
        restored = left_over.anchor.restore(left_over.scale.number(scores), self.anchor[rows])
        return np.where(np.isnan(restored), numbers, restored)

    def _widened(self, low: Floats, high: Floats, step: Floats | None = None) -> Floats:
        """[rows, 2]: the scores of all numbers that round into `low` to `high`."""
        finest = self.field.grids[-1]
        below, above = (finest.step(end) if step is None else step for end in (low, high))
        ends = np.stack([self._score(low - below / 2), self._score(high + above / 2)], axis=1)
        spare = np.maximum(NARROWEST - np.diff(ends), 0) / 2
        return np.nan_to_num(ends + spare * [-1, 1])

    def _interval(self, numbers: Floats, state: Ints, free: Bools) -> Floats:
        field = self.field
        assert field.scale
        numbers = np.where(free, numbers, self.low)
        steps = np.stack([grid.step(numbers) for grid in field.grids])
        step = steps[np.maximum(state - self.first_grid, 0), np.arange(self.count)]
        start, end = self._widened(numbers, numbers, step).T
        seen = np.broadcast_to(field.scale.seen, (self.count, 2))
        if field.left_over:
            seen = np.where(
                np.isnan(self._left_over(numbers))[:, None], seen, field.left_over.scale.seen
            )
        # An extreme number counts only as "beyond the last knot".
        above, below = start > seen[:, 1], end < seen[:, 0]
        start = np.where(above, seen[:, 1], np.where(below, -np.inf, start))
        end = np.where(below, seen[:, 0], np.where(above, np.inf, end))
        interval = np.stack([start, end], axis=1).clip(self.bounds[:, :1], self.bounds[:, 1:])
        is_measurable = free & (np.diff(interval)[:, 0] > NARROWEST / 4)
        return np.where(is_measurable[:, None], interval, self.bounds)
