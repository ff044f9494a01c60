"""Keeping what few subjects hold from the model: their labels, and their recurring numbers."""

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Floats, Ints, Rows, count_subjects, ways_of

MATCHED_COLUMNS = 8
FIXED = 0.9  # a column this closely tied to the hidden one is replaced along with it
BINS = 8


def hide_rare_labels(
    rows: Rows, subjects: Ints, min_count: int, rng: np.random.Generator
) -> dict[str, Cells]:
    """Each such cell comes from a similar row, along with those it fixes, like a city's state."""
    rows = dict(rows)
    codes = {name: cells.factorise()[0] for name, cells in rows.items()}
    # Counted once: copying a value into more rows must never make it common.
    rare = {
        name: count_subjects(c, subjects, c.max() + 1) < rows[name].threshold(min_count)
        for name, c in codes.items()
    }
    for name in sorted(rows, key=lambda name: -len(rows[name].labels.categories)):
        hidden = rare[name][codes[name]] & (rows[name].labels.codes >= 0)
        if not hidden.any():
            continue
        twins = _twins(codes[name], subjects)
        others = [other for other in rows if other != name]
        moving = [name, *(other for other in others if _tie(codes[other], twins) > FIXED)]
        givers = ~np.any([rare[each][codes[each]] for each in moving], axis=0) & ~rows[name].blank
        if givers.any():
            rough = [_binned(rows[other], codes[other]) for other in others]
            closest = sorted(rough, key=lambda column: -_tie(column, twins))[:MATCHED_COLUMNS]
            source = _donors(hidden, givers, closest, rng)
            for each in moving:
                rows[each], codes[each] = rows[each][source], codes[each][source]
    return rows


def surplus(numbers: Floats, subjects: Ints, min_count: int) -> Bools:
    """The cells in which one person repeats a rare number, after their first few.

    A rent that is paid 200 times would draw a quantile knot and the network's density onto itself.
    """
    codes, values = pd.factorize(numbers)
    holders = count_subjects(codes, subjects, len(values))
    recurs = np.bincount(codes + 1, minlength=len(values) + 1)[1:] >= min_count
    rows = np.flatnonzero(np.append(recurs & (holders < min_count), False)[codes])
    found = np.zeros(len(numbers), dtype=bool)
    for way in ways_of(subjects[rows]):
        found[rows] |= pd.Series(rows).groupby([codes[rows], way]).cumcount() >= min_count - 1
    return found


def _binned(cells: Cells, codes: Ints) -> Ints:
    is_number = ~np.isnan(cells.numbers)
    if codes[is_number].max(initial=0) < BINS:
        return codes
    edges = np.quantile(cells.numbers[is_number], np.arange(1, BINS) / BINS)
    return np.where(is_number, np.searchsorted(edges, cells.numbers), codes + BINS)


def _twins(codes: Ints, subjects: Ints) -> tuple[Ints, Ints]:
    """Pairs of rows that share a code and belong to different subjects."""
    order = np.lexsort((np.random.default_rng(0).random(len(codes)), codes))
    strangers = np.diff(ways_of(subjects[order])).all(axis=0)
    places = np.flatnonzero((np.diff(codes[order]) == 0) & strangers)
    return order[places], order[places + 1]


def _tie(codes: Ints, twins: tuple[Ints, Ints]) -> float:
    """Cohen's kappa: how much more often twins agree on `codes` than strangers do."""
    by_chance = np.square(np.bincount(codes) / len(codes)).sum()
    agreeing = (codes[twins[0]] == codes[twins[1]]).sum() / (len(twins[0]) + 1)
    return float((agreeing - by_chance) / (1 - by_chance + 1e-9))


def _donors(hidden: Bools, givers: Bools, columns: list[Ints], rng: np.random.Generator) -> Ints:
    """For each row, the row to copy from: a giver that agrees on as many columns as can be."""
    group = np.zeros(len(hidden), dtype=np.int64)
    source = np.arange(len(hidden))
    waiting = np.flatnonzero(hidden)
    for codes in [group, *columns]:
        group = pd.factorize(group * (codes.max() + 1) + codes)[0]
        pool = np.flatnonzero(givers)[np.argsort(group[givers], kind="stable")]
        start, end = (
            np.searchsorted(group[pool], group[waiting], side) for side in ("left", "right")
        )
        waiting, start, end = (array[start < end] for array in (waiting, start, end))
        source[waiting] = pool[rng.integers(start, end)]
    return source
