"""Which of a column's real labels the synthetic table has, and which it lost."""

from dataclasses import dataclass

import numpy as np

from synthtab.core.cells import Bools, Cells, concatenate, count_subjects
from synthtab.evaluation.study import Study

NAMED = 8
FEW_NUMBERS = 24  # so few are categories in all but their spelling, as ratings are
FALSE_ALARMS = 1e-4


@dataclass(frozen=True)
class Labels:
    """Counts of distinct labels. One is common, and may be named, if enough subjects hold it."""

    real: int
    synthetic: int
    unchanged: int  # real ones that the synthetic table has
    unchanged_rare: int
    lost: int  # common ones that it lacks
    lost_share: float  # of the real rows
    clearly_lost: int  # those that a fresh sample of its size would all but surely have
    commonest_unchanged: tuple[str | float, ...]
    commonest_lost: tuple[str | float, ...]


def compare_labels(study: Study, name: str) -> Labels | None:
    real, made, is_quasi = study.real, study.synthetic, name in study.quasi
    cells = concatenate([{name: real.rows[name]}, {name: made.rows[name]}])[name]
    if is_quasi or len(np.unique(cells.numbers[: len(real)])) > FEW_NUMBERS:
        cells = Cells(np.full(len(cells), np.nan), cells.labels)
    codes, values = cells.factorise()
    size, own = len(values), codes[: len(real)]
    filled = np.array([value is not None for value in values])
    rows, made_rows = (filled * np.bincount(c, minlength=size) for c in (own, codes[len(real) :]))
    if not rows.any():
        return None
    holders = count_subjects(own, np.column_stack([real.people, real.subjects]), size)
    common = filled & (count_subjects(own, real.people, size) >= study.least(name))
    is_rare = count_subjects(own, study.countable_people, size) < study.min_count
    unchanged, lost = (rows > 0) & (made_rows > 0), common & (made_rows == 0)
    # Were both tables samples of the same people, each holder would fall in either by chance.
    chance = (len(real) / (len(real) + len(made))) ** holders

    def commonest(among: Bools) -> tuple[str | float, ...]:
        order = np.argsort(-rows * among, kind="stable")[: 0 if is_quasi else NAMED]
        return tuple(value for at in order if among[at] and (value := values[at]) is not None)

    return Labels(
        real=int(np.count_nonzero(rows)),
        synthetic=int(np.count_nonzero(made_rows)),
        unchanged=int(np.count_nonzero(unchanged)),
        unchanged_rare=int(np.count_nonzero(unchanged & is_rare)),
        lost=int(np.count_nonzero(lost)),
        lost_share=float(rows[lost].sum() / len(real)),
        clearly_lost=int(np.count_nonzero(lost & (chance * common.sum() < FALSE_ALARMS))),
        commonest_unchanged=commonest(unchanged & common),
        commonest_lost=commonest(lost),
    )
