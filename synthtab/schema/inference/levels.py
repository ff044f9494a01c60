"""Handing a table's columns to the search for its levels."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats, Ints
from synthtab.identifiers.detection.evidence import codes_of
from synthtab.relational.finding.evidence import Trait
from synthtab.schema.column import Column
from synthtab.schema.values import Values

_GROUP_KINDS = ("key", "card", "iban")


def traits_of(columns: tuple[Column, ...], values: Mapping[str, Values]) -> list[Trait]:
    return [
        Trait(
            column.name,
            column.measure,
            partial(_read_cells if column.measure else _read_texts, column, values[column.name]),
            is_key=column.identifier is not None and column.identifier.kind in _GROUP_KINDS,
        )
        for column in columns
    ]


def _read_cells(column: Column, values: Values) -> tuple[Ints, Floats]:
    cells = column.parse(values)
    codes, distinct = pd.factorize(cells.numbers)
    labels = cells.labels.codes.astype(np.int64)
    return np.where(labels < 0, codes, len(distinct) + labels), cells.numbers


def _read_texts(column: Column, values: Values) -> tuple[Ints, Floats]:
    """The shorter of two keys ranks first, so that 9 comes before 10."""
    texts = values.stripped()
    codes = codes_of(texts)
    distinct = texts[codes >= 0].drop_duplicates()
    ranks = distinct.rank() + distinct.str.len() * len(distinct)
    return codes, np.append(ranks.to_numpy(float), np.nan)[codes]
