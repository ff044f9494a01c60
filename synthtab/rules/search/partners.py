"""In a wide table, a quick look at a few rows picks the columns that each one is tried with."""

from collections.abc import Sequence

import numpy as np

from synthtab.core.cells import Floats, Ints, Rows

MANY_COLUMNS = 200  # that a search could pair. Up to here, it tries every pair
PARTNERS = 8
GLANCED_ROWS = 256


def likeliest(scores: Floats | Ints) -> Ints:
    """The places of the few highest scores above zero, in order."""
    places = np.flatnonzero(scores > 0)
    return np.sort(places[np.argsort(-scores[places], kind="stable")[:PARTNERS]])


def glance(rows: Rows, names: Sequence[str]) -> Floats:
    """[columns, rows]: the numbers in a few rows, which come in random order."""
    chosen = np.random.default_rng(0).permutation(len(rows[names[0]]))[:GLANCED_ROWS]
    return np.stack([rows[name].numbers[chosen] for name in names])
