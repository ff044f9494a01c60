"""Rows whose cells so far are the same share one pass through the network, called a node."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from synthtab.core.cells import Ints

FEWEST_SHARING = 256  # rows
LEAST_SPARED = 0.05  # of the rows


class PrefixTree:
    """Which node each row is on. All start on one, and in the end each has its own.

    Only a tree that `shares` looks at the cells. It then has a few spare nodes, with no row.
    """

    def __init__(self, count: int, device: torch.device, *, shares: bool) -> None:
        self.nodes = torch.zeros(count, dtype=torch.long, device=device)
        self.most_nodes = padded(count) if shares else count
        self._can_share = self._is_sharing = shares
        self._leaders: Tensor | None = None  # for each node, one of its rows
        self._has_moved = True

    @classmethod
    def apart(cls, count: int, device: torch.device) -> "PrefixTree":
        """For rows that differ from the start, as those with a past do."""
        tree = cls(count, device, shares=False)
        tree.nodes, tree._has_moved = torch.arange(count, device=device), False
        return tree

    def keep(self, rows: Tensor) -> None:
        self.nodes, self._is_sharing, self._has_moved = self.nodes[rows], self._can_share, True

    def split(self, *columns: Tensor) -> Tensor | None:
        """Part the rows that differ in a column. Returns each new node's parent, if any changed."""
        if not (self._is_sharing or self._has_moved):
            return None
        parents, count = self.nodes, len(self.nodes)
        self.nodes, self._has_moved = torch.arange(count, device=parents.device), False
        if not self._can_share:
            return parents
        groups = np.arange(count)
        if count >= FEWEST_SHARING:
            vectors = (each for column in columns for each in column.numpy().reshape(count, -1).T)
            groups = _distinct(parents.numpy(), *vectors)
        self._is_sharing = bool(groups.max() + 1 < (1 - LEAST_SPARED) * count)
        groups = groups if self._is_sharing else np.arange(count)
        leaders = np.zeros(padded(int(groups.max()) + 1), dtype=np.int64)
        leaders[groups] = np.arange(count)
        self.nodes, self._leaders = torch.from_numpy(groups), torch.from_numpy(leaders)
        return parents[self._leaders]

    def of_nodes(self, of_rows: Tensor) -> Tensor:
        return of_rows if self._leaders is None else of_rows.index_select(0, self._leaders)


def padded(count: int) -> int:
    """One of few sizes, since a CPU compiles and keeps a bf16 kernel for each size of matrix."""
    step = max(2 ** (count.bit_length() - 5), 64)
    return -(-count // step) * step


def _distinct(parents: Ints, *columns: np.ndarray) -> Ints:
    """Number the groups of rows that agree in their parent and in all the columns."""
    groups = parents
    for place, column in enumerate(columns):
        of_groups = np.empty(groups.max() + 1, column.dtype)
        of_groups[groups] = column
        # Most often the state fixes the scores, and so they part no rows.
        if place == 0 or (of_groups[groups] != column).any():
            codes, values = pd.factorize(column)
            groups = pd.factorize(groups * len(values) + codes)[0]
    return groups
