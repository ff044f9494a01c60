"""The orders that are worth a test. They follow from the released columns, and cost nothing."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from synthtab.core.cells import Floats
from synthtab.privacy.search.evidence import DIRT, TELLING, Candidate, Evidence
from synthtab.rules.order import Order
from synthtab.rules.search.orders import LEAST_OVERLAP
from synthtab.rules.terms import Term

MOST_COLUMNS, MOST_ORDERS = 100, 200
TELLING_OF_NUMBERS = 30  # since one amount is often below another for no reason
MOST_AHEAD = 0.2  # of the numbers: how far noise may put the lower column's quantiles ahead


def likely_orders(evidence: Evidence) -> list[Candidate]:
    """Those of times come first, and then those that chance would break most."""
    found = sorted(_telling(evidence), key=lambda each: (not each[0].low.is_time, -each[1]))
    dirt = DIRT * evidence.count
    return [Candidate((order,), min(dirt, rows / 30)) for order, rows in found[:MOST_ORDERS]]


def _telling(evidence: Evidence) -> Iterator[tuple[Order, float]]:
    """Each with the rows that would break it by chance."""
    measures, rows = evidence.measures, evidence.by_chance
    names = sorted(rows, key=lambda name: measures[name] != "time")[:MOST_COLUMNS]
    for low, high in permutations(names, 2):
        is_time = measures[low] == "time"
        order = Order(Term(low, is_time), Term(high, is_time), strict=False)
        if measures[low] != measures[high]:
            continue
        telling = TELLING if is_time else TELLING_OF_NUMBERS
        least = max(telling * evidence.noise, LEAST_OVERLAP * evidence.count)
        by_chance = order.broken(rows).mean() * evidence.count
        if by_chance >= least and _ahead(rows[low].numbers, rows[high].numbers) <= MOST_AHEAD:
            yield order, by_chance


def _ahead(lows: Floats, highs: Floats) -> float:
    """The share of pairs that would be out of order however the two columns were matched."""
    lows, highs = (np.sort(each[~np.isnan(each)]) for each in (lows, highs))
    below = (np.searchsorted(each, highs, side="right") / len(each) for each in (highs, lows))
    return float(np.max(next(below) - next(below)))
