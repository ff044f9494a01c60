"""The maximum mean discrepancy (MMD) under five Gaussian kernels, with a permutation test."""

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats
from synthtab.evaluation.encoding import RowSpace
from synthtab.evaluation.fidelity.results import Discrepancy, Mmd
from synthtab.evaluation.study import Sample, Study

ROWS = 750
PERMUTATIONS = 199
BANDWIDTHS = (1 / 16, 1 / 4, 1, 4, 16)  # times the mean squared distance between real rows


def compare_mmd(study: Study, space: RowSpace) -> Mmd:
    control = _test(study, space, study.holdout) if study.has_control else None
    return Mmd(_test(study, space, study.synthetic), control)


def _test(study: Study, space: RowSpace, other: Sample) -> Discrepancy:
    rng = study.rng("mmd")
    real, other = study.real.at_most(ROWS, rng), other.at_most(ROWS, rng)
    both = real.joined(other)
    is_real = np.arange(len(both)) < len(real)
    # Whole clusters are permuted, and pairs of rows within a cluster are left out of the means.
    units = pd.factorize(both.clusters * 2 + is_real)[0]
    sides = np.bincount(units, is_real) > 0
    splits = np.array([sides, *(rng.permutation(sides) for _ in range(PERMUTATIONS))])[:, units]

    counted = (units[:, None] != units).astype(float)
    kernel = _kernel(space.points(both, study.shared), len(real)) * counted
    sums, counts = (_block_sums(matrix, splits.astype(float)) for matrix in (kernel, counted))
    statistics = np.array([1, 1, -2]) @ (sums / np.maximum(counts, 1))
    p_value = float(np.mean(statistics >= statistics[0] - 1e-12))
    return Discrepancy(float(statistics[0]), p_value, min(len(real), len(other)))


def _kernel(points: Floats, real_rows: int) -> Floats:
    """Between each two rows. The diagonal is zero."""
    from scipy.spatial.distance import pdist, squareform

    squares = pdist(points, "sqeuclidean")
    scale = max(squareform(squares)[:real_rows, :real_rows].mean(), 1e-9)
    return squareform(sum(np.exp(squares / (-scale * width)) for width in BANDWIDTHS))


def _block_sums(matrix: Floats, splits: Floats) -> Floats:
    """For each split, the sums within the first side, within the second, and across."""
    towards = splits @ matrix
    first, across = (towards * splits).sum(axis=1), (towards * (1 - splits)).sum(axis=1)
    return np.array([first, matrix.sum() - first - 2 * across, across])
