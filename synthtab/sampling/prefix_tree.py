"""Rows whose cells so far are the same share one pass through the network, called a node."""

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints

FEWEST_SHARING = 256  # rows
LEAST_SPARED = 0.1  # of the rows


class PrefixTree:
    """Which node each row is on. There are a few spare nodes, which no row is on."""

    def __init__(self, count: int) -> None:
        self.of_rows = np.zeros(count, dtype=np.int64)
        self.leaders = np.zeros(1, dtype=np.int64)  # for each node, one of its rows
        self.may_split = True

    def keep(self, rows: Ints) -> None:
        self.of_rows, self.may_split = self.of_rows[rows], True

    def split(self, *columns: np.ndarray) -> Ints:
        """Part the rows that differ in a column. Returns the node that each new one comes from."""
        count = len(self.of_rows)
        groups = _distinct(self.of_rows, *columns) if count >= FEWEST_SHARING else np.arange(count)
        if groups.max() + 1 > (1 - LEAST_SPARED) * count:
            groups, self.may_split = np.arange(count), False
        leaders = np.unique(groups, return_index=True)[1]
        parents, size = self.of_rows[leaders], padded(len(leaders))
        places = _places(parents, size)
        sources = np.arange(size).clip(max=len(self.leaders) - 1)
        self.of_rows, self.leaders = places[groups], np.zeros(size, dtype=np.int64)
        sources[places], self.leaders[places] = parents, leaders
        return sources


def padded(count: int) -> int:
    """One of few sizes, since a CPU compiles and keeps a bf16 kernel for each size of matrix."""
    step = max(2 ** (count.bit_length() - 3), 128)
    return -(-count // step) * step


def _distinct(groups: Ints, *columns: np.ndarray) -> Ints:
    """Split the groups until the rows of each agree in all the columns."""
    for column in columns:
        if (column != column[0]).any():
            codes, values = pd.factorize(column)
            groups = pd.factorize(groups * len(values) + codes)[0]
    numbered: Ints = pd.factorize(groups)[0]
    return numbered


def _places(parents: Ints, size: int) -> Ints:
    """A parent's first child takes its place, so that the parent's cache need not be copied."""
    places, is_free = np.full(len(parents), -1), np.ones(size, dtype=bool)
    kept, heirs = np.unique(parents, return_index=True)
    places[heirs[kept < size]], is_free[kept[kept < size]] = kept[kept < size], False
    places[places < 0] = np.flatnonzero(is_free)[: (places < 0).sum()]
    return places
