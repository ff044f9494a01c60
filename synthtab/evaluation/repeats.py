"""Telling one record that was entered several times from rows that agree by chance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.cells import Bools, Ints, count_subjects
from synthtab.evaluation.study import MIN_COUNT, Study, value_codes

REPEATED_SHARE = 0.15
FEWEST_RECORDS = 20


def with_records_merged(study: Study) -> Study | None:
    """If the real table repeats its records, the study with each record as one subject.

    Chance makes rows that differ in a single cell far more often than equal ones. So where many
    rows recur though no other row comes that close, chance is not the cause.
    """
    real = study.real
    distinct, first, codes = np.unique(real.keys, return_index=True, return_inverse=True)
    holders = count_subjects(codes, real.subjects, len(distinct))
    repeated = (holders > 1) & (holders < MIN_COUNT)
    if repeated.sum() < FEWEST_RECORDS:
        return None
    lone = ~_has_neighbour([value_codes(real.rows[name][first]) for name in study.shared])
    if (repeated & lone).sum() < max(FEWEST_RECORDS, REPEATED_SHARE * lone.sum()):
        return None
    subjects = np.where(repeated[codes], real.subjects[first][codes], real.subjects)
    people = np.column_stack([subjects, real.people[:, 1:]])
    merged = replace(real, subjects=subjects, people=people)
    unseen = ~np.isin(study.holdout.keys, distinct[holders < MIN_COUNT])
    return replace(study, real=merged, holdout=study.holdout[unseen])


def _has_neighbour(columns: Sequence[Ints]) -> Bools:
    """Whether each of some distinct rows differs from another in one cell only."""

    def hashed(place: int) -> np.typing.NDArray[np.uint64]:
        return np.asarray(pd.util.hash_array(columns[place] * len(columns) + place))

    whole = sum(map(hashed, range(len(columns))))
    found = np.zeros(len(columns[0]), dtype=bool)
    for place in range(len(columns)):
        found |= pd.Index(whole - hashed(place)).duplicated(keep=False)
    return found
