"""Pairs of columns: is what one says about the other the same in both tables?

Association is the root of Escoufier's RV coefficient between two encoded columns. For two
numbers it is the size of Spearman's correlation, and for two flags that of phi.
"""

from dataclasses import dataclass

import numpy as np

from synthtab.core.cells import Bools, Floats, Ints
from synthtab.evaluation.encoding import ENCODED_LABELS, encode_column
from synthtab.evaluation.fidelity.axes import chart
from synthtab.evaluation.fidelity.results import Matrix, Pair, Pairs
from synthtab.evaluation.grades import Estimate, Limits, Status
from synthtab.evaluation.intervals import Z, design_effect
from synthtab.evaluation.study import Sample, Study, levels

ROWS = 20_000
DRAWN = 4
LOST_LIMITS = Limits(warn=0.2, fail=0.5)
GAP_LIMIT = 0.2
FEWEST_ENCODED = 0.1  # of a column's rows


@dataclass(frozen=True)
class Moments:
    """One table's cross-products of scaled encodings, in a block for each pair of columns."""

    products: Floats
    starts: Ints  # where each column's block begins
    scatter: Floats  # per pair: a block's total variance when estimated from a single row
    effects: Floats  # per column: the design effect
    ranks: Floats  # per column: the effective number of dimensions of its encoding
    rows: int

    def per_pair(self, entries: Floats) -> Floats:
        return np.add.reduceat(np.add.reduceat(entries, self.starts, 0), self.starts, 1)

    @property
    def association(self) -> Floats:
        squares = self.per_pair(np.square(self.products))
        bias = (1 - np.eye(len(squares))) * self.scatter / self.rows
        return np.sqrt(np.clip(squares - bias, 0, 1))


def moments(study: Study, sample: Sample) -> Moments:
    sample = sample.at_most(ROWS, study.rng("pairs"))
    blocks = [_scaled(encode_column(study, sample, name)) for name in study.shared]
    stacked = np.hstack(blocks)
    starts = np.cumsum([0, *(block.shape[1] for block in blocks[:-1])])
    lengths = np.add.reduceat(np.square(stacked), starts, 1)
    return Moments(
        products=stacked.T @ stacked / len(sample),
        starts=starts,
        scatter=lengths.T @ lengths / len(sample),
        effects=np.array([design_effect(block, sample.clusters) for block in blocks]),
        ranks=np.maximum(1, np.square(lengths.mean(axis=0))),
        rows=len(sample),
    )


def _scaled(block: Floats) -> Floats:
    centred = block - block.mean(axis=0)
    size = np.linalg.norm(centred.T @ centred / len(block))
    return centred / np.sqrt(size) if size > 1e-12 else np.zeros_like(block)


def compare_pairs(study: Study, real: Moments, among: Bools | None = None) -> Pairs:
    """`among` marks the pairs to grade. As one of many such tests, it allows more noise."""
    names = study.shared
    level = 0.99 if among is None else 1 - 0.01 / among.sum()
    among = np.triu(np.ones((len(names),) * 2, dtype=bool) if among is None else among, 1)
    made = moments(study, study.synthetic)
    held = moments(study, study.holdout) if study.has_control else None
    gap, allowance = _gap(real, made), _noise(real, _variance(real, made), level)
    held_gap = _gap(real, held) if held else None
    strengths = real.association, made.association

    telling = np.array([_encoded_share(study, name) >= FEWEST_ENCODED for name in names])
    graded = among & np.outer(telling, telling)
    upper = np.nonzero(graded if graded.any() else among)
    worst = []
    for index in np.argsort((allowance - gap)[upper], kind="stable")[:DRAWN]:
        at = upper[0][index], upper[1][index]
        columns = names[at[0]], names[at[1]]
        pair = Pair(
            columns=columns,
            status="warn" if graded[at] and gap[at] - allowance[at] > GAP_LIMIT else "pass",
            real=float(strengths[0][at]),
            synthetic=float(strengths[1][at]),
            gap=float(gap[at]),
            holdout_gap=None if held_gap is None else float(held_gap[at]),
            allowance=float(allowance[at]),
            chart=chart(study, columns, steps=7, labels=6),
        )
        worst.append(pair)
    worst.sort(key=lambda pair: (pair.status == "pass", -pair.gap))

    kept = _kept(real, made, among)
    status: Status = LOST_LIMITS.grade(1 - kept.high) if kept else "pass"
    return Pairs(
        status=worst[0].status if status == "pass" else status,
        columns=tuple(names),
        real=_matrix(strengths[0]),
        synthetic=_matrix(strengths[1]),
        gap=_matrix(gap),
        kept=kept,
        holdout_kept=_kept(real, held, among) if held else None,
        worst=tuple(worst),
        rows=min(real.rows, made.rows),
    )


def _encoded_share(study: Study, name: str) -> float:
    """Among thousands of labels, the commonest few say too little to grade a pair by."""
    named = study.common[name][:ENCODED_LABELS]
    return float((levels(study.real.rows[name], named) != 2).mean())


def _gap(real: Moments, other: Moments) -> Floats:
    """Unlike the difference of two associations, this also sees one that changed direction."""
    gap = np.sqrt(real.per_pair(np.square(real.products - other.products)))
    np.fill_diagonal(gap, 0)
    return gap


def _variance(real: Moments, other: Moments | None = None) -> Floats:
    """The sampling variance of the real blocks, or of their difference from another table's."""
    # Two rare flags may never meet in one sample, which does not make their product certain.
    floor = np.sqrt(np.outer(real.ranks, real.ranks))
    scatter = np.maximum(real.scatter, floor)
    variance = scatter / real.rows + (scatter / other.rows if other else 0)
    return variance * np.sqrt(np.outer(real.effects, real.effects))


def _noise(real: Moments, variance: Floats, level: float) -> Floats:
    """The gap that sampling noise stays under with probability `level`, by a chi-squared law."""
    from scipy.special import chdtri

    freedom = np.outer(real.ranks, real.ranks)
    return np.sqrt(variance * chdtri(freedom, 1 - level) / freedom)


def _kept(real: Moments, other: Moments, among: Bools) -> Estimate | None:
    """The slope of the other table's blocks on the real ones, over clearly related pairs."""
    squares, variance = real.per_pair(np.square(real.products)), _variance(real)
    clear = among & (np.sqrt(squares) > _noise(real, variance, 1 - 0.001 / squares.size))
    if not clear.any():
        return None
    total = (squares - variance)[clear].sum()
    slope = float(real.per_pair(real.products * other.products)[clear].sum() / total)
    spread = squares * _variance(real, other) / np.outer(real.ranks, real.ranks)
    margin = Z * float(np.sqrt(spread[clear].sum()) / total)
    return Estimate(slope, slope - margin, slope + margin)


def _matrix(values: Floats) -> Matrix:
    return tuple(tuple(row) for row in np.round(values, 3).tolist())
