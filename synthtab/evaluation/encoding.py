"""Columns as numbers: for correlating them, and for measuring how close two rows are."""

from collections.abc import Sequence

import numpy as np

from synthtab.core.cells import Cells, Floats, Ints
from synthtab.evaluation.intervals import share_below
from synthtab.evaluation.study import Sample, Study, finite, levels

ENCODED_LABELS = 10
LABEL_WIDTH = 8
LABEL_DISTANCE = 0.5
KNOTS = np.linspace(0, 1, 9)


def encode_column(study: Study, sample: Sample, name: str) -> Floats:
    """A number's rank among the real ones, and flags for a blank and for the commonest labels."""
    numbers, reference = sample.rows[name].numbers, finite(study.real.rows[name])
    named = study.common[name][:ENCODED_LABELS]
    flags = levels(sample.rows[name], named)[:, None] == np.append(3 + np.arange(len(named)), 1)
    if not len(reference):
        return flags.astype(float)
    ranks = np.where(np.isnan(numbers), 0.5, share_below(numbers, reference))
    # Scaled so that the numbers weigh more than a few blanks among them.
    return np.column_stack([2 * ranks, flags])


class RowSpace:
    """Rows as points. A column's numbers span 0 to 1, and different labels lie about 0.5 apart.

    It treats training and held-out rows alike, or distances would favour the training rows.
    """

    def __init__(self, study: Study) -> None:
        rng = study.rng("space")
        self._knots: dict[str, Floats] = {}
        self._label_vectors: dict[str, Floats] = {}
        for name in study.shared:
            parts = study.population.rows[name], study.synthetic.rows[name]
            distinct = np.unique(finite(parts[0]))
            self._knots[name] = np.quantile(distinct, KNOTS) if len(distinct) else distinct
            states = np.unique(np.concatenate([_states(cells) for cells in parts]))
            vectors = _label_vectors(len(states), rng)
            self._label_vectors[name] = np.zeros((states.max() + 1, vectors.shape[1]))
            self._label_vectors[name][states] = vectors

    def positions(self, cells: Cells, name: str) -> Floats:
        """Quantiles of the distinct real values, so no point mass or long tail sets the scale."""
        knots = self._knots[name]
        if not len(knots):
            return np.full(len(cells), np.nan)
        span = (knots[-1] - knots[0]) or 1.0
        widened = [knots[0] - span, *knots, knots[-1] + span]
        return np.interp(cells.numbers, widened, [-1, *KNOTS, 2])

    def points(self, sample: Sample, names: Sequence[str]) -> Floats:
        blocks = [np.zeros((len(sample), 1))]
        for name in names:
            cells = sample.rows[name]
            blocks.append(self._label_vectors[name][_states(cells)])
            if len(self._knots[name]):
                blocks.append(np.nan_to_num(self.positions(cells, name), nan=0.5)[:, None])
        return np.hstack(blocks)


def _states(cells: Cells) -> Ints:
    """0 for a number, 1 for a blank, and from 2 up for labels."""
    return np.where(np.isnan(cells.numbers), cells.labels.codes.astype(np.int64) + 2, 0)


def _label_vectors(count: int, rng: np.random.Generator) -> Floats:
    if count == 1:
        return np.zeros((1, 0))
    vectors = np.eye(count) if count <= LABEL_WIDTH else rng.normal(size=(count, LABEL_WIDTH))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True) * LABEL_DISTANCE / np.sqrt(2)


def nearest(
    queries: Floats, points: Floats, count: int, owners: tuple[Ints, Ints] | None = None
) -> tuple[Floats, Ints]:
    """The distances to each query's `count` nearest points, and their indices.

    `owners` gives the subjects of the queries and of the points, to skip a subject's own rows.
    Of equally near points the first wins.
    """
    extended = np.column_stack([points, np.square(points).sum(axis=1)]).T.copy()
    probes = np.column_stack([-2 * queries, np.ones(len(queries))])
    found = np.empty((len(queries), count), dtype=np.int64)
    chunk = max(32, 2_000_000 // len(points))
    for start in range(0, len(queries), chunk):
        part = slice(start, start + chunk)
        scores = probes[part] @ extended
        if owners is not None:
            scores[owners[0][part, None] == owners[1]] = np.inf
        for place in range(count):
            found[part, place] = scores.argmin(axis=1)
            scores[np.arange(len(scores)), found[part, place]] = np.inf
    # The product above loses digits, and equal rows must lie exactly zero apart.
    return np.linalg.norm(points[found] - queries[:, None], axis=2), found
