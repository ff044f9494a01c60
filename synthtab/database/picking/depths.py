"""A table that points to itself, as staff do to their managers."""

from collections.abc import Sequence

import numpy as np

from synthtab.core.cells import Floats, Ints, Rows
from synthtab.database.picking.matching import joint_codes
from synthtab.database.picking.picker import Veto, pick


def depths(pointers: Ints) -> Ints | None:
    """How many rows are above each, or None if they loop. A row may point to itself."""
    rows = np.arange(len(pointers))
    is_top = (pointers < 0) | (pointers == rows)
    above, counts = np.where(is_top, rows, pointers), (~is_top).astype(np.int64)
    for _ in range(len(rows).bit_length()):
        above, counts = above[above], counts + counts[above]
    return counts if is_top[above].all() else None


def pick_above(
    wanted: Rows,
    target: Rows,
    weights: Floats,
    rng: np.random.Generator,
    *,
    depths: Ints,
    groups: Ints | None = None,
    apart: Sequence[Ints] = (),
    is_allowed: Veto | None = None,
) -> Ints:
    """Each row picks in its group, among the rows of the greatest depth that is less than its own.

    So no loop arises. The rows at the top of each group get -1.
    """
    groups = np.zeros(len(depths), np.int64) if groups is None else joint_codes(groups)
    ranks = np.unique(depths, return_inverse=True)[1]
    _, firsts, tiers = np.unique(
        groups * len(ranks) + ranks, return_index=True, return_inverse=True
    )
    is_top = np.diff(groups[firsts], prepend=-1)[tiers] > 0
    return pick(
        wanted,
        target,
        weights,
        rng,
        subjects=groups,
        apart=apart,
        groups=(np.where(is_top, -1, tiers - 1), tiers),
        is_allowed=is_allowed,
    )
