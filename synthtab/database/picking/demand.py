"""Letting popularity give way to what the rows want."""

import numpy as np

from synthtab.core.cells import Cells, Floats, Ints, Rows, concatenate

ROWS_A_BIN = 20
ROUNDS = 4
LEAST_DEMAND = 0.01  # rows, for a bin that none wants


def in_demand(weights: Floats, wanted: Rows, target: Rows, most: float = np.inf) -> Floats:
    """The weights, raked until each wanted column is supplied as it is asked for.

    A drawn table has its own luck: a few long careers in one decade, say. Were each target used as
    often as its popularity says, some of their rows would be pushed into other decades. No weight
    grows more than `most` times as much as the median one.
    """
    factors = np.ones(len(weights))
    bins = [_bins(wanted[name], target[name]) for name in reversed(list(wanted))]
    for ours, theirs in bins * ROUNDS:
        supply = np.bincount(theirs, weights * factors, ours.max(initial=0) + 1)
        demand = np.bincount(ours, minlength=len(supply)).clip(min=LEAST_DEMAND)
        factors *= (demand / np.where(supply > 0, supply, 1))[theirs]
    return weights * factors.clip(max=most * np.median(factors))


def _bins(wanted: Cells, target: Cells) -> tuple[Ints, Ints]:
    """Each label is a bin. Numbers are cut halfway between targets, so that no bin lacks one."""
    both = concatenate([{"": wanted}, {"": target}])[""]
    values = np.unique(target.numbers[~np.isnan(target.numbers)])
    cuts = values[:-1] / 2 + values[1:] / 2
    below = np.searchsorted(np.sort(wanted.numbers), cuts)
    # The targets beyond all that is wanted get bins of their own.
    is_edge = np.diff(below > 0, append=True) | np.diff(below == below[-1:], prepend=False)
    cuts = cuts[is_edge | (np.diff(below // ROWS_A_BIN, prepend=0) > 0)]
    of_labels = len(cuts) + 2 + both.labels.codes.astype(np.int64)
    bins = np.where(np.isnan(both.numbers), of_labels, np.searchsorted(cuts, both.numbers))
    return bins[: len(wanted)], bins[len(wanted) :]
