"""A ledger may list the rows of one date in any order. Its balances tell how they were booked."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from synthtab.core.cells import Bools, Floats, Ints
from synthtab.core.records import stored

MOST_TIED = 100  # rows of one date that are put in order


@stored("Booking")
class Booking:
    """Each row moves the `balance` by one of the `amounts`, up or down, to within `slack`."""

    balance: str
    amounts: tuple[str, ...]
    slack: float
    swapped: float = 0.0  # of the pairs booked in turn on one date, the share listed the other way

    def fits(self, steps: Floats, amounts: Floats) -> Bools:
        """`amounts` is [rows, amounts]. Zero is an amount only in a row that has no other."""
        sizes = np.abs(amounts)
        is_used = (sizes > 0) | ~(sizes > 0).any(-1, keepdims=True)
        found: Bools = (is_used & (np.abs(np.abs(steps)[..., None] - sizes) <= self.slack)).any(-1)
        return found

    def order(self, parents: Ints, times: Floats, balances: Floats, amounts: Floats) -> Ints:
        """Of rows that are sorted by parent and time. Where none fits, the first listed is next."""
        order = np.arange(len(parents))
        for start, end in pairwise([*np.flatnonzero(_opens(parents, times)).tolist(), len(order)]):
            if 1 < end - start <= MOST_TIED:
                is_first = not start or parents[start - 1] != parents[start]
                befores = np.append(
                    balances[start:end], 0 if is_first else balances[order[start - 1]]
                )
                leads = self.fits(balances[start:end] - befores[:, None], amounts[start:end])
                order[start:end] = start + np.array(_chain(leads.tolist()))
        return order

    def listed(self, parents: Ints, times: Floats, rng: np.random.Generator) -> Ints:
        """The other way round: an order in which the table would list rows that were so booked."""
        dates = np.cumsum(_opens(parents, times)) - 1
        is_shuffled = rng.random(len(dates))[dates] < 2 * min(self.swapped, 1 - self.swapped)
        turns = np.arange(len(dates)) * (1 if self.swapped <= 0.5 else -1)
        return np.lexsort([np.where(is_shuffled, rng.random(len(dates)), turns), dates])


def _opens(parents: Ints, times: Floats) -> Bools:
    """The rows that begin a date."""
    return (np.diff(parents, prepend=-1) != 0) | (np.diff(times, prepend=np.nan) != 0)


def _chain(leads: Sequence[Sequence[bool]]) -> list[int]:
    """`leads[a][b]` if b can come right after a. The last a is the balance before them all."""
    left, chain = list(range(len(leads) - 1)), [-1]
    while left:
        following = (row for row in left if leads[chain[-1]][row])
        chain.append(next(following, left[0]))
        left.remove(chain[-1])
    return chain[1:]
