"""No two rows agree in some columns. Unlike other rules, it is kept among rows already drawn."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Cells, Ints, Rows, Value
from synthtab.core.records import stored
from synthtab.rules.terms import spell_name


@stored("Distinct")
class Distinct:
    """`unique(day, shop)`. As in SQL, a row with a blank in it agrees with no other."""

    columns: tuple[str, ...]
    stride: float = 0.0  # by which a single number may move on to a free one; 0 if it may not

    def broken(self, rows: Rows) -> Bools:
        marks, is_blank = marks_of(
            [rows[name] for name in self.columns], len(rows[self.columns[0]])
        )
        return np.asarray(pd.Index(marks).duplicated()) & ~is_blank

    def named(self, column: str) -> tuple[Value, ...]:
        return ()

    def __str__(self) -> str:
        return f"unique({', '.join(map(spell_name, self.columns))})"


def marks_of(columns: Sequence[Cells], size: int) -> tuple[Ints, Bools]:
    """Each row's hash, which is the same in any block, and whether the row has a blank."""
    parts, is_blank = [np.zeros(size)], np.zeros(size, bool)
    for cells in columns:
        parts += [cells.numbers + 0.0, pd.util.hash_array(cells.labels)]
        is_blank |= cells.blank
    frame = pd.DataFrame(dict(enumerate(parts)))
    return pd.util.hash_pandas_object(frame, index=False).to_numpy().view(np.int64), is_blank
