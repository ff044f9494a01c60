"""How much the cells of other tables have to say about a row's own."""

import numpy as np

from synthtab.core.cells import Ints, Rows
from synthtab.database.picking.wanted import binned, information

SAMPLE = 4000
SURE = 4  # standard deviations above chance
FULL = 0.1  # nats, at which a column has a gain of one


def gains(given: Rows, own: Rows, subjects: Ints) -> dict[str, float]:
    """From 0 up, by the own column with which each shares most information.

    Rows of one subject are much alike, so each subject brings as few as will fill the sample.
    """
    rng = np.random.default_rng(0)
    order = np.lexsort([rng.random(len(subjects)), subjects])
    turns = np.arange(len(order)) - np.searchsorted(subjects[order], subjects[order])
    most = max(SAMPLE // 4 // (len(np.unique(subjects)) + 1), 1)
    sample = rng.permutation(order[turns < most])[:SAMPLE]
    ours = [binned(cells[sample]) for cells in own.values()]
    sizes = np.array([len(np.unique(bins)) - 1 for bins in ours])
    found = {}
    for name, cells in given.items():
        theirs = binned(cells[sample])
        freedom = (len(np.unique(theirs)) - 1) * sizes  # of the G-test
        chance = (freedom + SURE * np.sqrt(2 * freedom)) / (2 * len(sample))
        excess = np.array([information(theirs, bins) for bins in ours]) - chance
        found[name] = round(float(np.sqrt(max(excess.max(), 0) / FULL)), 3)
    return found
