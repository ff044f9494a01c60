"""Cells that the user gave. They go into the copy as they are, past every attack on the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthtab.core.cells import concatenate, count_subjects
from synthtab.identifiers import Overlap
from synthtab.schema.headers import named_columns
from synthtab.schema.parsed import ParsedTable
from synthtab.schema.passed import unknown_columns


@dataclass(frozen=True)
class GivenCells:
    identifiers: tuple[str, ...]  # the columns that hold real ones, beyond chance
    unchecked: tuple[str, ...]  # the columns that the model does not draw
    rare_share: float  # of the given rows, that equal those of too few real subjects
    are_whole: bool  # every learned column is given


def search_given(
    real: ParsedTable, given: pd.DataFrame, overlaps: Sequence[Overlap], min_count: int
) -> GivenCells:
    """`real` has the held-out rows too, and `overlaps` are those of the copy as it was written."""
    schema, names = real.schema, named_columns(given)
    rows = {name: cells for name, cells in schema.parse(given).items() if not cells.blank.all()}
    rare_share = 0.0
    if rows:
        both = concatenate([{name: real.rows[name] for name in rows}, rows])
        codes = pd.DataFrame({name: cells.factorise()[0] for name, cells in both.items()})
        groups = codes.groupby(list(codes)).ngroup().to_numpy()
        of_real, of_given = np.split(groups, [len(real)])
        holders = count_subjects(of_real, real.subjects, groups.max() + 1)[of_given]
        rare_share = float(((holders > 0) & (holders < min_count)).mean())
    return GivenCells(
        tuple(each.column for each in overlaps if each.copied and each.column in names),
        tuple(unknown_columns(schema.columns, given)),
        rare_share,
        names.keys() >= schema.measures.keys(),
    )
