"""Whether a table came back as it was, under its own keys or new ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints, concatenate
from synthtab.database.columns import keys_of
from synthtab.database.joined import foreign_columns
from synthtab.database.tables import key_texts
from synthtab.evaluation.database.intake import Side
from synthtab.evaluation.study import combine, value_codes

NEARLY_ALL = 0.9
MOSTLY_UNIQUE = 0.8
IMPROBABLE = 1e-3


def is_verbatim(real: Side, synthetic: Side, table: str) -> bool:
    """A reference table must be so in full. Another needs rows that chance would not repeat."""
    layout, size = real.schema.source, real.linked[table].size
    headers, lacking = real.schema.form(table).headers, synthetic.lacks(table)
    names = [n for n in real.schema.schemas[table].json.flat_names(headers) if n not in lacking]
    if layout.tables[table].copied:
        is_as_long = synthetic.linked[table].size == size
        return is_as_long and _found(_codes(real, synthetic, table, names), size) == size

    keys = {*foreign_columns(layout, table), *(n for key in keys_of(layout, table) for n in key)}
    told = [name for name in names if name not in keys]
    if not (told and size):
        return False
    codes = _codes(real, synthetic, table, told)
    if _found(codes, size) < NEARLY_ALL * size:
        return False
    others = np.bincount(codes[:size])[codes[:size]] - 1
    if (others == 0).mean() >= MOSTLY_UNIQUE and NEARLY_ALL * (len(codes) - size) <= size:
        return True
    by_chance = others.mean() / max(1, size - 1)
    if not layout.tables[table].key or by_chance**size > IMPROBABLE or by_chance > NEARLY_ALL / 2:
        return False
    return _found(_codes(real, synthetic, table, names), size) >= NEARLY_ALL * size


def _codes(real: Side, synthetic: Side, table: str, names: Sequence[str]) -> Ints:
    """Equal numbers for rows that are equal in these columns: the real ones, then the others."""

    def column(name: str) -> Ints:
        if name in real.schema.schemas[table].measures:
            parts = [{name: side.linked[table].rows[name]} for side in (real, synthetic)]
            return value_codes(concatenate(parts)[name])
        texts = [key_texts(side.frame(table, [name]), [name]) for side in (real, synthetic)]
        return np.asarray(pd.factorize(pd.concat(texts))[0] + 1)

    return combine(map(column, names), real.linked[table].size + synthetic.linked[table].size)


def _found(codes: Ints, size: int) -> int:
    """How many of the first `size` rows have a twin of their own among the rest."""
    counts = [np.bincount(part, minlength=len(codes)) for part in (codes[:size], codes[size:])]
    return int(np.minimum(*counts).sum())
