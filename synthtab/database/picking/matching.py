"""Pairing rows with targets that are like what they want, each as often as its weight says."""

from dataclasses import dataclass
from itertools import cycle
from typing import Self

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats, Ints, Rows, concatenate

FIRST_COLUMN = 3.0  # what it counts for in a distance, beside each of the others
CAPPING_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Points:
    """Rows or targets, with cells that can be compared between the two."""

    groups: Ints
    labels: Ints  # [columns, rows], as codes
    numbers: Floats  # [columns, rows], as shares of all cells that are less

    @classmethod
    def of(cls, wanted: Rows, target: Rows, groups: tuple[Ints, Ints]) -> tuple[Self, Self]:
        count, both = len(groups[0]), np.concatenate(groups)
        labels, numbers = [np.empty((0, len(both)), np.int64)], [np.empty((0, len(both)))]
        for place, cells in enumerate(concatenate([wanted, target]).values()):
            codes = cells.factorise()[0][None]
            if np.isnan(cells.numbers).all():
                labels.append(codes)
            else:
                shares = (np.bincount(codes[0]).cumsum() / len(both))[codes]
                numbers.append(shares * (1 if place else FIRST_COLUMN))
        points = cls(both, np.concatenate(labels), np.concatenate(numbers))
        return points[:count], points[count:]

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: Ints | slice) -> Self:
        return type(self)(self.groups[rows], self.labels[:, rows], self.numbers[:, rows])

    def order(self, rng: np.random.Generator) -> Ints:
        """Group by group, with like ones side by side."""
        keys = [self.groups, *self.labels, *self.numbers, rng.random(len(self))]
        return np.lexsort(keys[::-1])

    def distance(self, other: Self) -> Floats:
        apart = (self.labels != other.labels).sum(0) + abs(self.numbers - other.numbers).sum(0)
        return np.asarray(apart)


def match(
    rows: Points, targets: Points, weights: Floats, most: int, rng: np.random.Generator
) -> Ints:
    """Each row's target, or -1. No target comes more than `most` times, and weights are positive.

    Those that agree in all labels are paired first, and what is left of them with one label fewer.
    """
    slots = _slots(rows.groups, targets, weights, most, rng)
    waiting, picks = rng.permutation(len(rows)), np.full(len(rows), -1)
    for kept in range(len(rows.labels), -1, -1):
        ours, theirs = rows[waiting], targets[slots]
        cells = joint_codes(
            np.append(ours.groups, theirs.groups), *np.hstack([ours.labels, theirs.labels])[:kept]
        )
        our_cells, their_cells = np.split(cells, [len(waiting)])
        served, used = _common(our_cells, their_cells), _common(their_cells, our_cells)
        served = served[_halved(our_cells[served], ours.numbers[:, served])]
        used = used[_halved(their_cells[used], theirs.numbers[:, used])]
        picks[waiting[served]] = slots[used]
        waiting, slots = np.delete(waiting, served), np.delete(slots, used)
    return picks


def joint_codes(first: Ints, *others: Ints) -> Ints:
    """Numbers from 0 that are equal where all of these are."""
    codes: Ints = pd.factorize(first)[0]
    for other in others:
        codes = pd.factorize(codes * (len(codes) + 1) + pd.factorize(other)[0])[0]
    return codes


def _slots(
    groups: Ints, targets: Points, weights: Floats, most: int, rng: np.random.Generator
) -> Ints:
    """A systematic sample of each group's targets, with one for each of its rows, shuffled."""
    order = targets.order(rng)
    codes, names = pd.factorize(targets.groups[order])
    needed = np.bincount(pd.Index(names).get_indexer(groups) + 1, minlength=len(names) + 1)[1:]
    weights, is_full = weights[order], np.zeros(len(order), bool)
    for _ in range(CAPPING_ROUNDS):
        left = needed - most * np.bincount(codes, is_full)
        mass = np.bincount(codes, weights * ~is_full)
        shares = np.where(is_full, most, weights * (left / np.where(mass > 0, mass, 1))[codes])
        if not (shares > most).any():
            break
        is_full |= shares > most
    running = pd.Series(shares.clip(0, most)).groupby(codes).cumsum().to_numpy()
    ends = np.floor(running + rng.uniform(1e-6, 1 - 1e-6, len(names))[codes]).astype(np.int64)
    counts = np.where(np.diff(codes, prepend=-1) > 0, ends, np.diff(ends, prepend=0))
    return rng.permutation(np.repeat(order, counts))


def _common(ours: Ints, theirs: Ints) -> Ints:
    """The first of ours in each cell, up to as many as they have there."""
    places = pd.Series(ours).groupby(ours).cumcount().to_numpy()
    return np.flatnonzero(places < np.bincount(theirs, minlength=ours.max(initial=0) + 1)[ours])


def _halved(cells: Ints, numbers: Floats) -> Ints:
    """The order that comes of halving each cell again and again, by one column after another.

    The first column takes every other turn, and the next ones break a column's ties.
    """
    if len(numbers) < 2:
        return np.lexsort([*numbers, cells])
    ranks = [np.lexsort(np.roll(numbers, -c, axis=0)[::-1]).argsort() for c in range(len(numbers))]
    turns = cycle(rank for other in ranks[1:] for rank in (ranks[0], other))
    order, sizes = np.argsort(cells, kind="stable"), np.bincount(cells)
    while sizes.max(initial=0) > 1:
        parts = np.repeat(np.arange(len(sizes)), sizes)
        order = order[np.argsort(parts * len(order) + next(turns)[order])]
        sizes = np.column_stack([sizes // 2, sizes - sizes // 2]).ravel()
        sizes = sizes[sizes > 0]
    return order
