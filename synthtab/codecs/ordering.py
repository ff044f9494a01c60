"""The order in which a table's columns would best be drawn, before rules have their say."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.special import entr

from synthtab.core.cells import Cells, Floats, Ints, Rows
from synthtab.nn import MOST_ATTENDED

FEWEST_COLUMNS, FEW_ROWS_A_COLUMN = 21, 200
QUANTILES, LABELS = 12, 36
MOST_ROWS, MOST_PARTNERS = 4000, 100
TOTALS_WEIGHT = 2


def preferred_order(
    rows: Rows, times: Collection[str | None], totals: Collection[str]
) -> list[str]:
    """Times come first, since much depends on them. Then the columns with the fewest values do,
    so that rows share their first cells for longer, and are drawn sooner.

    Where rows are few for so many columns, those that tell most about the others come first
    instead. A neighbourhood shapes each feature of a house in a simple way, but it takes far more
    rows to learn the neighbourhood from all the features. A total counts double, since it is
    hard to draw several parts so that their sum suits an earlier cell.

    A table too wide for attention keeps its own order, where neighbours are often related.
    """
    names = sorted(rows, key=lambda name: len(rows[name].factorise()[1]))
    if len(names) > MOST_ATTENDED:
        names = list(rows)
    elif len(names) >= FEWEST_COLUMNS and len(rows[names[0]]) < FEW_ROWS_A_COLUMN * len(names):
        weights = [TOTALS_WEIGHT if name in totals else 1 for name in names]
        told = _information([rows[name] for name in names]) * weights
        names = [names[place] for place in np.argsort(-told, kind="stable")]
    return sorted(names, key=lambda name: name not in times)


def _information(columns: Sequence[Cells]) -> Floats:
    """Each column's mean mutual information with the others, or with some spread among them."""
    every = -(-len(columns[0]) // MOST_ROWS)
    codes = np.stack([_codes(cells)[::every] for cells in columns])
    entropies, kinds = _entropies(codes), codes.max() + 1
    partners = np.arange(0, len(codes), -(-len(codes) // MOST_PARTNERS))
    means = []
    for place, own in enumerate(codes):
        others = partners[partners != place]
        shared = entropies[place] + entropies[others] - _entropies(own * kinds + codes[others])
        means.append(shared.clip(min=0).mean())
    return np.array(means)


def _codes(cells: Cells) -> Ints:
    """Numbers by their quantile, and labels by how common they are. The rarest go together."""
    labels = cells.labels.codes + np.int64(1)
    codes = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels].clip(max=LABELS - 1)
    if (is_number := ~np.isnan(cells.numbers)).any():
        numbers = cells.numbers[is_number]
        edges = np.sort(numbers)[np.arange(1, QUANTILES) * len(numbers) // QUANTILES]
        codes[is_number] = LABELS + np.searchsorted(edges, numbers)
    return np.unique(codes, return_inverse=True)[1]


def _entropies(codes: Ints) -> Floats:
    """Of each row of codes, with Miller and Madow's correction for few draws."""
    (count, draws), kinds = codes.shape, codes.max() + 1
    apart = codes + kinds * np.arange(count)[:, None]
    counts = np.bincount(apart.ravel(), minlength=count * kinds).reshape(count, kinds)
    entropies: Floats = entr(counts / draws).sum(1) + ((counts > 0).sum(1) - 1) / (2 * draws)
    return entropies
