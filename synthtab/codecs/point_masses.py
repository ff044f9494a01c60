"""Finding a column's point masses: exact numbers that recur far more than their neighbours."""

from collections.abc import Sequence

import numpy as np
from scipy.special import pdtrc

from synthtab.codecs.grids import Grid, grid_of, steps_on
from synthtab.core.cells import Floats, Ints, count_subjects

LEAST_SHARE = 1 / 4000
MAJOR_SHARE = 0.05
FALSE_FINDS = 0.5  # how many a smooth column may get by chance


def find_point_masses(
    numbers: Floats, subjects: Ints, grids: Sequence[Grid], min_count: int, few: int
) -> list[float]:
    """Commonest first. Where `few` values make up the column, every common one counts.

    If `few` is 0, not even a major share will do for a number that is like its neighbours.
    """
    values, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    chosen = count_subjects(places, subjects, len(values)) >= min_count
    if np.sort(counts)[::-1][:few].sum() < 0.99 * len(numbers):
        chosen &= counts >= LEAST_SHARE * len(numbers)
        expected = 1.3 * _neighbours(values[chosen], values, counts, grids) + 0.1
        stands_out = pdtrc(counts[chosen] - 1, expected) < FALSE_FINDS / len(values)
        chosen[chosen] = stands_out | (counts[chosen] > MAJOR_SHARE * len(numbers)) & bool(few)
    masses: list[float] = values[chosen][np.argsort(-counts[chosen], kind="stable")].tolist()
    return masses


def _neighbours(masses: Floats, values: Floats, counts: Ints, grids: Sequence[Grid]) -> Floats:
    """For each candidate, how often the numbers beside it on its own grid typically occur."""
    step = steps_on(grids, masses, grid_of(grids, masses))[:, None]
    beside = masses[:, None] + step * np.array([-4, -3, -2, -1, 1, 2, 3, 4])
    width = np.minimum(step, grids[-1].step(masses)[:, None]) / 16
    running = np.append(0, np.cumsum(counts))
    below, above = (running[np.searchsorted(values, beside + side * width)] for side in (-1, 1))
    typical: Floats = np.sort(above - below)[:, 2:-1].mean(1)
    return typical
