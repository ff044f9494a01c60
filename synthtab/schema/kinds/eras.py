"""Which dates are recent, and which stand for "never" or "always"."""

import numpy as np

from synthtab.core.cells import DAY, Bools, Floats, Ints

_FEW_SENTINELS = 5  # different days
_FEW_MISTYPED = 0.01  # of the cells


def new_year(year: int) -> float:
    return float(np.datetime64(f"{year:04}", "s").astype(np.int64))


def are_recent(numbers: Floats, counts: Ints) -> bool:
    """Amounts and codes can pass for 20200131 or 2020-01, but not all of them as recent."""
    recent = (numbers >= new_year(1850)) & (numbers < new_year(2101))
    allowed = min(3, recent.sum() // 5) + 0.01 * np.isfinite(numbers).sum()
    return bool(recent.any() and np.count_nonzero(counts[~recent]) <= allowed)


def are_far(numbers: Floats) -> Bools:
    return (numbers < new_year(1000)) | (numbers >= new_year(2200))


def are_ends(numbers: Floats) -> Bools:
    """The first and the last day that four digits can spell, on any zone's clock."""
    return (numbers < new_year(1) + 2 * DAY) | (numbers >= new_year(10_000) - 2 * DAY)


def lie_far(numbers: Floats, counts: Ints) -> bool:
    """Whether far dates are too varied to be sentinels, and too many to be slips of the pen."""
    far = are_far(numbers) & ~are_ends(numbers) & (counts > 0)
    if not far.any():
        return False
    days, near_days = (len(np.unique(numbers[rows] // DAY)) for rows in (far, ~are_far(numbers)))
    is_varied = days > min(_FEW_SENTINELS, near_days)
    return bool(is_varied and counts[far].sum() > _FEW_MISTYPED * counts[~are_ends(numbers)].sum())
