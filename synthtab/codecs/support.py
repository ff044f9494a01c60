"""A field's support: the states that are open to each row, and how cells and states convert.

It is all tensors, and reads no value back from their device.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from synthtab.codecs.field import Field
from synthtab.codecs.grids import grid_of, steps_on
from synthtab.codecs.tensors import TensorCells, TensorRows
from synthtab.codecs.views import FAR, Views, as_grains, as_spans
from synthtab.core.arrays import constant, fmax, fmin, look_up
from synthtab.rules import Constraint
from synthtab.runtime.devices import rows_where

TRIES = 1, 2, 5  # in each round of drawing a free number; a row takes the first that suits it

DrawScores = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor, Tensor]]
"""Takes rows, their states and their bounds. Gives each a view, a score, and a log-weight."""


class Encoded(NamedTuple):
    """One slot of a `Batch`."""

    state: Tensor
    scores: Tensor
    hint: Tensor
    spans: tuple[Tensor, Tensor] | None  # of the cell and of its bounds, if any state is free
    allowed: Tensor
    ignored: Tensor  # the cells that the field cannot give


class Decoded(NamedTuple):
    cells: TensorCells
    state: Tensor  # the cells' own, which may not be the one that was asked for
    log_weights: Tensor  # that came with the scores


class FieldSupport:
    """`zeros` has one for each row. A table that is the same for all rows has a single row."""

    def __init__(
        self, field: Field, known: TensorRows, constraint: Constraint, zeros: Tensor
    ) -> None:
        self.field, self.zeros, self.views = field, zeros, None
        self.first_point = len(field.labels)
        self.first_grid = self.first_point + len(field.points)
        if field.quantile_map:
            predicted = [residual.predictor.value(known) for residual in field.residuals]
            predicted = [zeros + each if isinstance(each, float) else each for each in predicted]
            self.views = Views(field.quantile_map, field.residuals, predicted)
        low, high = torch.broadcast_tensors(
            *(constant(end, zeros).reshape(-1, 1) for end in (constraint.low, constraint.high))
        )
        is_open = [(constant(constraint.is_number, zeros) == 0).reshape(-1, 1)]
        is_open[0] = is_open[0].expand(-1, self.first_point)
        self.derived = self.low = self.high = zeros[:1, None]
        if field.derived:
            self.derived = self._derived_values(known, low, high)  # [rows, derived values]
        if field.points:
            is_open.append(self._open_points(low, high))
        if field.grids:
            self.low, self.high = self._free_ends(low, high)  # [rows, grids]
            is_open.append(self.low <= self.high)
        rows = max(map(len, is_open))
        allowed = self._chosen(
            torch.cat([each.expand(rows, -1) for each in is_open], 1), constraint
        )
        self.stuck = ~_any(allowed, 1)  # earlier cells left nothing open
        self.allowed = allowed | self.stuck[:, None]  # [rows, states]

    @cached_property
    def hint(self) -> Tensor:
        """Where the predictor expects the number, as a score in the column. Zero if it has none."""
        if not (self.views and self.field.residuals):
            return self.zeros
        return self.field.score(self.views.at_best(0))

    def bounds(self, state: Tensor) -> Tensor:
        """[rows, views, 2]: the span of scores open to each row, if its state is free."""
        return as_spans(*self._bounding_scores(state))

    def encode(
        self, cells: TensorCells, *, censor: bool = True, masked: Tensor | bool = False
    ) -> Encoded:
        """A cell that is not open, or is `masked`, is made certain, so it has no loss.

        With `censor`, an extreme number stands for the whole tail that it lies in.
        """
        field, (state, scores) = self.field, self.inputs(cells)
        is_closed = ~_each(self.allowed, state)
        ignored = self._is_unknown(cells) | self.stuck | is_closed | masked
        allowed = (self.allowed & ~ignored[:, None]).scatter_(1, state[:, None], True)
        numbers = field.precision.round(cells.numbers) if field.has_numbers else cells.numbers
        if not (field.grids and self.views):
            if field.points:  # a number may have taken the nearest one, for want of its own
                ignored |= (self._pointed(state) - numbers).abs() > field.precision.step(
                    numbers
                ) / 2
            return Encoded(state, scores, self.hint, None, allowed, ignored)
        bounds, free = self._bounding_scores(state), (state >= self.first_grid) & ~ignored
        numbers = torch.where(free, numbers, 0)
        half = self._half_step(numbers, state)
        numbers, half = as_grains(numbers, half) if field.is_tiled else (numbers, half)
        if censor:
            ends = self.views.censored(numbers, half)
        else:
            ends = self.views.between(numbers - half, numbers + half)
        start, end = (each.clip(*bounds) for each in ends)
        has_width = free & (end > start).any(0)
        cell = as_spans(start.where(has_width, bounds[0]), end.where(has_width, bounds[1]))
        spans = cell, as_spans(*bounds)
        return Encoded(state, scores, self.hint, spans, allowed, ignored | free & ~has_width)

    def inputs(self, cells: TensorCells) -> tuple[Tensor, Tensor]:
        """What later slots see of any cells: their states, and their `scores`."""
        state, numbers = cells.codes, cells.numbers
        if self.field.has_numbers:
            numbers = self.field.precision.round(numbers)
            state = torch.where(numbers.isnan(), state, self._state_of(numbers, self.derived))
        return state.masked_fill(self._is_unknown(cells), 0), self.scores(numbers)

    def scores(self, numbers: Tensor) -> Tensor:
        """[rows, 2]: each number's normal score, and that of its best residual."""
        own = self.field.score(numbers) if self.field.has_numbers else self.zeros
        has_residual = self.views and self.field.residuals
        left = self.views.best_residual(numbers) if self.views and has_residual else self.zeros
        return torch.stack([own, left], dim=1).float()

    def decode(self, state: Tensor, draw: DrawScores) -> Decoded:
        """A free number that lands on a point or a coarser grid is not its state's: it is redrawn.

        The rounds are fixed, so after the last one a row keeps what it has.
        """
        numbers, landed, log_weights = self._pointed(state), state.clone(), self.zeros.clone()
        waiting = state >= self.first_grid
        has_rivals = len(self.field.points) + len(self.field.grids) > 1
        rounds = TRIES[: None if has_rivals else 1] if self.field.grids else ()
        ranges = (self.bounds(state), *self._ends(state)) if rounds else ()
        for tries in rounds:
            if not len(rows := rows_where(waiting)):
                break
            again = rows.repeat(tries)
            found = self._try(again, draw, *(t.index_select(0, again) for t in (state, *ranges)))
            suits = (found[1] == state[rows].repeat(tries)).view(tries, -1)
            first = (~suits).cumprod(0).sum(0, keepdim=True).clamp(max=tries - 1)
            for old, new in zip((numbers, landed, log_weights), found, strict=True):
                new = new.view(tries, -1).gather(0, first)[0]
                old.index_copy_(0, rows, new.where(waiting[rows], old[rows]))
            waiting = waiting & (landed != state)
        cells = TensorCells(numbers, state.clamp(max=self.first_point), self.field)
        return Decoded(cells, landed, log_weights)

    def _try(
        self, rows: Tensor, draw: DrawScores, state: Tensor, bounds: Tensor, *ends: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For each of these rows: a number, the state that it belongs to, and its log-weight."""
        assert self.views
        views, scores, log_weights = draw(rows, state, bounds)
        own = self.views.take(rows)
        drawn = own.numbers(views, scores.double())
        drawn = own.on_tiles(drawn, scores.double()) if self.field.is_tiled else drawn
        rounded = torch.stack([grid.round(drawn) for grid in self.field.grids], dim=1)
        numbers = _each(rounded, (state - self.first_grid).clamp(min=0)).clip(*ends)
        numbers = self.field.precision.round(numbers)
        derived = self.derived.index_select(0, rows) if self.field.derived else self.derived
        return numbers, self._state_of(numbers, derived), log_weights.double()

    # Which states are open

    def _free_ends(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        """For each free state, its outermost numbers between `low` and `high`."""
        field = self.field
        if self.views and field.residuals and not field.is_tiled:
            # Whichever view draws it, a ride must not end months after it starts.
            low = fmax(low, self.views.at_best(-FAR)[:, None])
            high = fmin(high, self.views.at_best(FAR)[:, None])
        lows = fmax(field.precision.round_up(low), field.reach[0]).unbind(1)
        highs = fmin(field.precision.round_down(high), field.reach[1]).unbind(1)
        return (
            torch.stack([g.round_up(end) for g, end in zip(field.grids, lows, strict=True)], 1),
            torch.stack([g.round_down(end) for g, end in zip(field.grids, highs, strict=True)], 1),
        )

    def _derived_values(self, known: TensorRows, low: Tensor, high: Tensor) -> Tensor:
        precision = self.field.precision
        values = torch.stack([each.value(known) for each in self.field.derived.values()], dim=1)
        if not precision.is_full:
            return precision.round_as_money(values)
        # Parts that were solved for a total give it only to within float error.
        is_met = (low == high) & ((values - low).abs() <= precision.step(low) / 2)
        return torch.where(is_met, low, values)

    def _open_points(self, low: Tensor, high: Tensor) -> Tensor:
        """Of the points that give the same number, only the first is open."""
        field, derived = self.field, self.derived
        masses = constant(field.point_masses, low)
        is_open = ~((masses < low) | (masses > high))
        if not field.derived:
            return is_open
        least, most = field.span or (-torch.inf, torch.inf)
        own = constant(field.derived_places, low).expand_as(derived)
        twins = field.states.find_numbers(derived) - self.first_point  # equal point masses
        is_within = (derived >= fmax(low, least)) & (derived <= fmin(high, most))
        later = torch.where((twins > own) & (twins < len(masses)), twins, own)
        is_open = is_open.expand(len(derived), -1).scatter(1, later, False)
        return is_open.scatter_(1, own, is_within & ~_repeats(derived) & (twins > own))

    def _chosen(self, allowed: Tensor, constraint: Constraint) -> Tensor:
        field = self.field
        for choice in constraint.choices:
            table = constant(choice.table, allowed)
            of_states = table[:, constant(choice.values.places_of(field.states), table)[:-2]]
            is_open = of_states.index_select(0, choice.case)
            if field.derived:
                of_derived = table[choice.case[:, None], choice.values.find_numbers(self.derived)]
                is_open.index_copy_(
                    1, self.first_point + constant(field.derived_places, table), of_derived
                )
            allowed = allowed & is_open
        return allowed

    # Between numbers and states

    def _is_unknown(self, cells: TensorCells) -> Tensor:
        unlisted = cells.codes >= self.first_point
        return unlisted & cells.numbers.isnan() if self.field.has_numbers else unlisted

    def _pointed(self, state: Tensor) -> Tensor:
        """The number of each state that is a point, and NaN for the others."""
        numbers = look_up(self.field.state_numbers, state)
        if not self.field.derived:
            return numbers
        is_taken = state[:, None] == self.first_point + constant(self.field.derived_places, state)
        return numbers.where(~_any(is_taken, 1), self.derived.where(is_taken, 0).sum(1))

    def _state_of(self, numbers: Tensor, derived: Tensor) -> Tensor:
        field = self.field
        state = self.first_grid + grid_of(field.grids, numbers)
        if not field.points:
            return state
        places, points = (each[:, None] for each in field.nearest_point_mass(numbers))
        if field.derived:
            own = constant(field.derived_places, numbers).expand_as(derived)
            places, points = torch.cat([places, own], 1), torch.cat([points, derived], 1)
        gaps = (points - numbers[:, None]).abs()
        if not field.grids:  # too few subjects have other numbers, so these take the nearest
            state = self.first_point + _each(places, gaps.nan_to_num(torch.inf).argmin(1))
        is_near = gaps <= field.precision.step(numbers)[:, None] / 2
        first = places.where(is_near, len(field.points)).amin(1)
        return torch.where(first < len(field.points), self.first_point + first, state)

    # Between numbers and scores

    def _ends(self, state: Tensor) -> tuple[Tensor, Tensor]:
        grid = (state - self.first_grid).clamp(min=0)
        return _each(self.low, grid), _each(self.high, grid)

    def _bounding_scores(self, state: Tensor) -> tuple[Tensor, Tensor]:
        assert self.views
        if len(self.low) > 1 or self.field.residuals:
            low, high = self._ends(state)
            return self.views.between(
                low - self._half_step(low, state), high + self._half_step(high, state)
            )
        # All rows have the same bounds, so they are worked out once for each grid.
        free = self.first_grid + torch.arange(len(self.field.grids), device=state.device)
        low, high, grid = self.low[0], self.high[0], (state - self.first_grid).clamp(min=0)
        start, end = self.views.between(
            low - self._half_step(low, free), high + self._half_step(high, free)
        )
        return start[:, grid], end[:, grid]

    def _half_step(self, numbers: Tensor, state: Tensor) -> Tensor:
        return steps_on(self.field.grids, numbers, (state - self.first_grid).clamp(min=0)) / 2


def _any(mask: Tensor, dim: int) -> Tensor:
    """`Tensor.any`, which on a CPU is several times as slow."""
    return mask.view(torch.uint8).amax(dim).bool()


def _repeats(table: Tensor) -> Tensor:
    """Which entries equal an earlier one in their row."""
    columns = table.T.contiguous()
    found = torch.zeros_like(columns, dtype=torch.bool)
    for place in range(1, len(columns)):
        found[place:] |= columns[place:] == columns[place - 1]
    return found.T


def _each(table: Tensor, places: Tensor) -> Tensor:
    """Each row's entry at its own place."""
    return table.expand(len(places), -1).gather(1, places[:, None])[:, 0]
