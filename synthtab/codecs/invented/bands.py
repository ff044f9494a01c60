"""Joining labels until enough subjects hold them, and making up a number for each."""

import numpy as np
import pandas as pd

from synthtab.core.cells import DAY, Floats, Ints, count_subjects, ways_of
from synthtab.core.precision import Precision

BLUR = 0.01  # as a share, so that no mean is stored exactly
ROUND_STEPS = (DAY, 1000, 500, 100, 50, 10, 5, 1, 0.5, 0.25, 0.1, 0.05)


def bands(labels: Ints, groups: Ints, sizes: Floats, subjects: Ints, least: int) -> Ints:
    """For each row, its band: labels of one group and of like size that `least` subjects hold.

    A group with fewer subjects is one band. All the arrays go by rows, and a label has one group.
    """
    order = np.lexsort((labels, pd.Series(sizes).groupby(labels).transform("mean"), groups))
    found, people = np.zeros(len(labels), np.int64), ways_of(subjects)
    band = -1
    for group in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        first = band = band + 1
        held = [set[int]() for _ in people]
        for rows in np.split(group, np.flatnonzero(np.diff(labels[group])) + 1):
            if min(map(len, held)) >= least:
                band, held = band + 1, [set() for _ in people]
            found[rows] = band
            for holders, way in zip(held, people, strict=True):
                holders.update(way[rows].tolist())
        if band > first and min(map(len, held)) < least:
            band -= 1
            found[group] = found[group].clip(max=band)
    return found


def typical(
    labels: Ints,
    numbers: Floats,
    sizes: Floats,
    subjects: Ints,
    least: int,
    rng: np.random.Generator,
    like: Floats | None = None,
) -> Floats:
    """For each row, a number for its label: near a mean over `least` subjects or more.

    Rows whose label is -1 only show what the numbers are like, and get NaN. Labels of too few
    subjects share a mean with others of like `sizes`. The outermost subjects leave no mark.
    The results are as round as the numbers that they are to be `like`, or else as `numbers`.
    """
    is_number, found = np.isfinite(numbers), np.full(len(labels), np.nan)
    ends = [_end(sign * numbers[is_number], subjects[is_number], least) for sign in (1, -1)]
    rows = np.flatnonzero(is_number & (labels >= 0))
    if not len(rows) or np.isnan(ends).any():
        return found
    inner = numbers.clip(min(ends[0], -ends[1]), max(ends[0], -ends[1]))
    own, people = labels[rows], subjects[rows]
    is_alone = count_subjects(own, people, own.max() + 1)[own] >= least
    band = bands(own, np.where(is_alone, own, -1), sizes[rows], people, least)
    each = pd.Series(inner[rows]).groupby([band, ways_of(people)[0]]).mean()
    means = each.groupby(level=0).mean().to_numpy(copy=True)
    means[count_subjects(band, people, len(means)) < least] = inner[is_number].mean()
    reach = np.minimum(np.abs(means), inner[is_number].std())
    means += reach * rng.uniform(-BLUR, BLUR, len(means))
    of_labels = np.full(labels.max() + 2, np.nan)
    of_labels[own] = _as_round(means, numbers[is_number] if like is None else like)[band]
    return of_labels[labels]


def _end(numbers: Floats, subjects: Ints, least: int) -> float:
    """The lowest number that `least` subjects are at or under."""
    lows = [np.sort(pd.Series(numbers).groupby(way).min()) for way in ways_of(subjects)]
    return float(np.max([each[least - 1] if len(each) >= least else np.nan for each in lows]))


def _as_round(means: Floats, numbers: Floats) -> Floats:
    """No finer than nearly all the numbers are."""
    numbers = numbers[numbers != 0]
    for step in ROUND_STEPS if len(numbers) else ():
        if np.isclose(np.round(numbers / step) * step, numbers, rtol=1e-12, atol=0).mean() > 0.99:
            return np.round(np.round(means / step) * step, 2)
    return np.asarray(Precision.of(numbers).round(means))
