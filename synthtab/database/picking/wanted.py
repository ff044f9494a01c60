"""What to learn of a real link: which of the target's cells matter, and how much each is used."""

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Floats, Ints, Rows, count_subjects, headcount

MOST_WANTED = 6
MOST_LABELS = 100  # in a wanted column
SAMPLE = 20_000
BINS = 8
LABEL_BINS = 24
SHUFFLES = 4
LEAST_INFORMATION = 0.01  # in nats
REDUNDANT = 0.8  # the share of a column's entropy that another explains


def choose_wanted(
    rows: Rows, target: Rows, pointers: Ints, subjects: Ints, most: int = MOST_WANTED
) -> list[str]:
    """The target's columns that go with the cells of `rows`, or stay alike within a subject.

    The rows are in history order. The strongest column comes first, and none repeats another.
    """
    rng, filled = np.random.default_rng(0), np.flatnonzero(pointers >= 0)
    if not len(filled):
        return []
    sample = rng.permutation(filled)[:SAMPLE]
    picks, own = pointers[sample], [binned(cells[sample]) for cells in rows.values()]
    used, inverse = np.unique(pointers[filled], return_inverse=True)
    picks = np.searchsorted(used, picks)
    moves = np.flatnonzero((np.diff(subjects[filled]) == 0) & (np.diff(inverse) != 0))
    moves = rng.permutation(moves)[:SAMPLE]

    def strengths(bins: Ints) -> list[float]:
        stays = information(bins[inverse[moves]], bins[inverse[moves + 1]])
        return [stays, *(information(bins[picks], other) for other in own)]

    columns = {
        name: binned(cells[used])
        for name, cells in target.items()
        if len(pd.unique(cells.labels.codes[used])) <= MOST_LABELS
    }
    scores = {}
    for name, bins in columns.items():
        # Any column of a few targets tells them apart. What counts is doing better than that.
        by_chance = np.mean([strengths(rng.permutation(bins)) for _ in range(SHUFFLES)], axis=0)
        scores[name] = (strengths(bins) - 1.5 * by_chance).max()
    chosen: list[str] = []
    for name in sorted(scores, key=lambda name: -scores[name]):
        bins = columns[name][picks]
        known = max((information(bins, columns[other][picks]) for other in chosen), default=0)
        if scores[name] > LEAST_INFORMATION and known < REDUNDANT * information(bins, bins):
            chosen.append(name)
    return chosen[:most]


def popularity(pointers: Ints, people: Ints, size: int, min_count: int) -> Floats:
    """How many rows point to each target. Those that few subjects use all get their mean.

    That is 0 if even together they have too few subjects.
    """
    counts = np.bincount(pointers[pointers >= 0], minlength=size).astype(float)
    is_rare = count_subjects(pointers, people, size) < min_count
    is_shared = headcount(people[np.append(is_rare, False)[pointers]]) >= min_count
    return np.where(is_rare, counts[is_rare].mean() if is_shared and is_rare.any() else 0, counts)


def binned(cells: Cells) -> Ints:
    """Numbers by their quantiles, and labels by their place among the commonest."""
    codes, is_number = cells.labels.codes.astype(np.int64) + 1, ~np.isnan(cells.numbers)
    places = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    bins = BINS + np.minimum(places[codes], LABEL_BINS)
    ranks = pd.Series(cells.numbers[is_number]).rank(pct=True).to_numpy()
    bins[is_number] = np.ceil(ranks * BINS) - 1
    return bins


def information(first: Ints, second: Ints) -> float:
    """The mutual information of two binned columns, in nats."""
    side = BINS + LABEL_BINS + 1
    counts = np.bincount(first * side + second, minlength=side**2).reshape(side, side)
    joint = counts / max(len(first), 1)
    apart = np.outer(joint.sum(1), joint.sum(0))
    return float((joint[counts > 0] * np.log(joint[counts > 0] / apart[counts > 0])).sum())
