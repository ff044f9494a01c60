"""Weighted particles, any number for each row, and the arithmetic that goes row by row."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from synthtab.core.cells import Bools, Cells, Floats, Ints

GOLDEN = (5**0.5 - 1) / 2


class Branches(NamedTuple):
    """The particles after a slot."""

    parents: Ints
    weights: Floats
    draws: Ints  # how many equal ones each stands for
    states: Ints  # -1 where the cell is known
    quantiles: Floats  # where a free number is to lie

    def joined(self, other: "Branches") -> "Branches":
        order = np.argsort(np.append(self.parents, other.parents), kind="stable")
        return Branches(*(np.append(*both)[order] for both in zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False)
class Swarm:
    """Each row has at least one particle, and `owners` rise."""

    owners: Ints  # each particle's row
    log_weights: Floats

    @cached_property
    def starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    @cached_property
    def ends(self) -> Ints:
        return np.append(self.starts[1:], len(self.owners))

    @cached_property
    def weights(self) -> Floats:
        """Those of a row add up to one."""
        finite = np.nan_to_num(self.log_weights, nan=-1e30, neginf=-1e30)
        weights = np.exp(finite - np.maximum.reduceat(finite, self.starts)[self.owners])
        return weights / np.add.reduceat(weights, self.starts)[self.owners]

    def ess(self, draws: Ints) -> Floats:
        """Each row's effective sample size, where each particle stands for so many equal draws."""
        sizes: Floats = 1 / np.add.reduceat(self.weights**2 / draws, self.starts)
        return sizes

    def at(self, rows: Ints, shares: Floats) -> Ints:
        """For each of these rows, the particle that lies at such a share of its weight."""
        found = np.searchsorted(self.weights.cumsum(), rows + shares, side="right")
        places: Ints = found.clip(self.starts[rows], self.ends[rows] - 1)
        return places

    def thinned(self, rows: Bools, draws: Ints, least: float, luck: Floats) -> Branches:
        """These rows' particles. One with less than the `least` weight gets that, or goes."""
        kept = np.flatnonzero(rows[self.owners] & (self.weights > least * luck))
        weights, unset = np.maximum(self.weights[kept], least), np.full(len(kept), -1)
        return Branches(kept, weights, draws[kept], unset, np.zeros(len(kept)))

    def branched(self, counts: Ints, chances: Floats, first_free: int, luck: Floats) -> Branches:
        """So many draws of a parent and a state for each row. Equal ones are merged, unless free.

        `chances` is [particles of the rows with draws, states].
        """
        rows, across, along = lattice(counts, luck.reshape(2, -1))
        parents, each = self.at(rows, across), np.arange(len(rows))
        own = (np.cumsum(counts[self.owners] > 0) - 1)[parents]
        running = chances.cumsum(1)[own]
        along = along * running[:, -1]
        states = (running <= along[:, None]).sum(1).clip(max=chances.shape[1] - 1)
        quantiles = (running[each, states] - along) / (chances[own, states] + 1e-30)
        marks = np.where(states < first_free, parents * first_free + states, -1 - each)
        _, new, draws = np.unique(marks, return_index=True, return_counts=True)
        # A parent that was sure of a draw keeps its exact weight, and shares it among its draws.
        weights = (
            np.maximum(self.weights[parents], 1 / counts[rows]) / np.bincount(parents)[parents]
        )
        return Branches(
            parents[new], weights[new] * draws, draws, states[new], quantiles[new].clip(0, 1)
        )

    def best(self, cells: Cells) -> Ints:
        """Each row's particle with the likeliest label, or the median if numbers outweigh it."""
        is_number = ~np.isnan(cells.numbers)
        kinds = np.where(is_number, 0, cells.labels.codes.astype(np.int64) + 2)
        groups = np.unique(self.owners * (kinds.max() + 1) + kinds, return_inverse=True)[1]
        likeliest = self.highest(np.bincount(groups, self.weights).astype(float)[groups])
        if not is_number.any():
            return likeliest
        rising = np.lexsort((cells.numbers, self.owners))
        numbers = Swarm(self.owners, np.where(is_number, self.log_weights, -np.inf)[rising])
        medians = rising[numbers.at(np.arange(len(self.starts)), np.full(len(self.starts), 0.5))]
        return np.where(is_number[likeliest], medians, likeliest)

    def highest(self, scores: Floats) -> Ints:
        """Each row's particle with the highest score."""
        return np.lexsort((-scores, self.owners))[self.starts]


def lattice(counts: Ints, shifts: Floats) -> tuple[Ints, Floats, Floats]:
    """So many points of the unit square for each row: their rows, and their two coordinates.

    Each is uniform, by its row's two random `shifts`. Together they are spread evenly, along each
    side and over the square, if their count is a Fibonacci number.
    """
    rows = np.arange(len(counts)).repeat(counts)
    places, sizes = np.arange(len(rows)) - (counts.cumsum() - counts)[rows], counts[rows]
    across = (places + shifts[0, rows]) / sizes
    return rows, across, (places * np.round(GOLDEN * sizes) / sizes + shifts[1, rows]) % 1
