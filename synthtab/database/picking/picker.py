"""Picking a target for each row, within the constraints on its link."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Floats, Ints, Rows
from synthtab.database.picking.matching import Points, joint_codes, match

Veto = Callable[[Ints, Ints], Bools]
"""For rows and their picks, which pairs may be."""

UNUSED = 1e-9  # the weight of a target that has none, beside the mean
NEAREST = 4  # targets on each side that a repair looks at first
REMEMBERED = 48  # of a subject's earlier picks, among which a row picks again
PAIRS = 500_000  # that are looked at in one go
FEWEST_TRIES = 8
ROUNDS = 60


def pick(
    wanted: Rows,
    target: Rows,
    weights: Floats,
    rng: np.random.Generator,
    *,
    subjects: Ints,
    again: Bools | None = None,
    apart: Sequence[Ints] = (),
    groups: tuple[Ints, Ints] | None = None,
    first_choice: Ints | None = None,
    is_allowed: Veto | None = None,
) -> Ints:
    """For each row, a row of the target with nearly the `wanted` cells, or -1 if none can be had.

    Rows are in history order. The target has the wanted columns, of which the first matters most,
    and its rows are used in proportion to `weights`: one with 0 only where nothing else will do.

    Rows that go `again` take one of their subject's earlier picks, and the others avoid those.
    Rows with the same code in an array of `apart` get different targets. A row picks within its
    group: `groups` has those of the rows and of the targets, with -1 for none. A `first_choice`
    other than -1 stands unless it breaks a constraint.
    """
    groups = groups or (np.zeros(len(subjects), np.int64), np.zeros(len(weights), np.int64))
    picker = _Picker(*Points.of(wanted, target, groups), weights, apart, is_allowed, rng)
    rows = np.flatnonzero((groups[0] >= 0) & np.isin(groups[0], groups[1]))
    if first_choice is not None:
        chosen, rows = rows[first_choice[rows] >= 0], rows[first_choice[rows] < 0]
        picker.settle(chosen, first_choice[chosen])
    if again is not None:
        is_repeat = again[rows] & pd.Index(subjects).duplicated()[rows]
        picker.pick_new(rows[~is_repeat], joint_codes(subjects))
        rows = picker.pick_again(rows[is_repeat], joint_codes(subjects))
    picker.pick_new(rows)
    return picker.picks


class _Picker:
    def __init__(
        self,
        rows: Points,
        targets: Points,
        weights: Floats,
        apart: Sequence[Ints],
        is_allowed: Veto | None,
        rng: np.random.Generator,
    ) -> None:
        self.rows, self.targets, self.is_allowed, self.rng = rows, targets, is_allowed, rng
        self.is_used = weights > 0
        floor = UNUSED * (weights[self.is_used].mean() if self.is_used.any() else 1)
        self.weights = np.where(self.is_used, weights, floor)
        self.apart = [joint_codes(codes) for codes in apart]
        self.is_one_to_one = any(not codes.any() for codes in self.apart)
        self.order = targets.order(rng)
        self.picks = np.full(len(rows), -1)

    def pick_new(self, rows: Ints, *rather_apart: Ints) -> None:
        if not len(rows):
            return
        free = self._free(self.order)
        most = min([len(rows), *(int(codes.max()) + 1 for codes in self.apart)])
        found = match(self.rows[rows], self.targets[free], self.weights[free], most, self.rng)
        self.settle(rows, np.append(free, -1)[found], *rather_apart)

    def settle(self, rows: Ints, picks: Ints, *rather_apart: Ints) -> None:
        """Take these picks, or where one breaks a constraint, a target near it."""
        apart, has_pick = [*self.apart, *rather_apart], np.flatnonzero(picks >= 0)
        fitting = has_pick[self._fits(rows[has_pick], picks[has_pick], apart)]
        self._take(rows[fitting], picks[fitting], apart)
        places = np.argsort(self.order)[picks]
        for kept in [apart, self.apart] if rather_apart else [apart]:
            self._repair(rows, places, self.is_used, kept)
        if not self.is_used.all():
            self._repair(rows, places, np.ones_like(self.is_used), self.apart)

    def pick_again(self, rows: Ints, subjects: Ints) -> Ints:
        """Gives back the rows for which no earlier pick will do."""
        done = np.flatnonzero(self.picks >= 0)
        done = done[np.argsort(subjects[done], kind="stable")]
        keys = subjects[done] * len(subjects) + done
        for _ in range(ROUNDS):
            waiting = rows[self.picks[rows] < 0]
            for some in np.array_split(waiting, len(waiting) * REMEMBERED // PAIRS + 1):
                first = subjects[some] * len(subjects)
                low, high = np.searchsorted(keys, [first, first + some])
                owners, places = self._tries(low, high, REMEMBERED)
                askers, picks = some[owners], self.picks[done[places]]
                distances = self.rows[askers].distance(self.targets[picks])
                costs = distances + 1e-9 * self.rng.random(len(picks))
                self._take_best(askers, picks, costs, self.apart)
            if (self.picks[waiting] < 0).all():
                break
        return rows[self.picks[rows] < 0]

    def _repair(self, rows: Ints, places: Ints, is_open: Bools, apart: Sequence[Ints]) -> None:
        """Look ever further from each row's place in the order, and choose there by weight."""
        has_cells = len(self.rows.labels) or len(self.rows.numbers)
        reach = NEAREST if has_cells else len(self.order)
        for _ in range(ROUNDS):
            is_waiting = self.picks[rows] < 0
            rows, places = rows[is_waiting], places[is_waiting]
            if not len(rows):
                return
            pool = self._free(self.order[is_open[self.order]])
            groups, own = self.targets.groups[pool], self.rows.groups[rows]
            first, last = np.searchsorted(groups, own), np.searchsorted(groups, own, "right")
            middle = np.searchsorted(np.argsort(self.order)[pool], places).clip(first, last)
            low, high = np.maximum(middle - reach, first), np.minimum(middle + reach, last)
            owners, tried = self._tries(low, high, max(PAIRS // len(rows), FEWEST_TRIES))
            costs = self.rng.exponential(size=len(tried)) / self.weights[pool[tried]]
            self._take_best(rows[owners], pool[tried], costs, apart)
            if (high - low == last - first).all() and (self.picks[rows] < 0).all():
                return
            reach = min(2 * reach, len(self.order))

    def _tries(self, low: Ints, high: Ints, most: int) -> tuple[Ints, Ints]:
        """Pairs of a range's number and a place in it: all its places, or `most` spread over it."""
        counts = np.minimum(high - low, most)
        owners = np.repeat(np.arange(len(low)), counts)
        steps = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        widths = (high - low)[owners]
        return owners, low[owners] + (steps * widths + self.rng.integers(widths)) // counts[owners]

    def _free(self, targets: Ints) -> Ints:
        return targets[~np.isin(targets, self.picks)] if self.is_one_to_one else targets

    def _fits(self, rows: Ints, picks: Ints, apart: Sequence[Ints]) -> Bools:
        fits = self.rows.groups[rows] == self.targets.groups[picks]
        for codes in apart:
            done = np.flatnonzero((self.picks >= 0) & np.isin(codes, codes[rows]))
            taken = codes[done] * len(self.targets) + self.picks[done]
            fits &= ~pd.Index(codes[rows] * len(self.targets) + picks).isin(taken)
        if self.is_allowed and fits.any():
            fits[fits] = self.is_allowed(rows[fits], picks[fits])
        return np.asarray(fits)

    def _take_best(self, rows: Ints, picks: Ints, costs: Floats, apart: Sequence[Ints]) -> None:
        """Each row has several picks, and takes the cheapest that fits."""
        fitting = np.flatnonzero(self._fits(rows, picks, apart))
        best = pd.Series(costs[fitting], fitting).groupby(rows[fitting]).idxmin().to_numpy(np.int64)
        self._take(rows[best], picks[best], apart)

    def _take(self, rows: Ints, picks: Ints, apart: Sequence[Ints]) -> None:
        """Of rows that clash with each other, the first."""
        for codes in apart:
            is_first = ~pd.Index(codes[rows] * len(self.targets) + picks).duplicated()
            rows, picks = rows[is_first], picks[is_first]
        self.picks[rows] = picks
