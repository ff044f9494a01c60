"""What an identifier is made of besides its shape: other columns, or the user's own values."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Ints, Measure, count_subjects
from synthtab.core.counter_rng import CounterRNG
from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.detection.pieces import with_pieces
from synthtab.identifiers.generation.own import OwnValues
from synthtab.identifiers.generation.pools import FakerPools, WriteContext
from synthtab.schema.column import Column
from synthtab.schema.overrides import own_values
from synthtab.schema.storage import Storage
from synthtab.schema.texts import matches, texts_of
from synthtab.schema.values import Values

GIVEN = "the schema file gives its values"
_TRIED = 200


def with_own_values(
    column: Column, settings: dict[str, Any], storage: Storage, locale: str
) -> Column:
    """It keeps the real column's `storage` if that can hold them, and is text otherwise."""
    if not (column.identifier and (own := own_values(column.name, settings))):
        return column
    context = WriteContext(_TRIED, CounterRNG(0), FakerPools(locale, CounterRNG(0)), column.name)
    texts = texts_of(own.values or own.write(np.arange(_TRIED), context))
    storage, fits = replace(storage, categories=None, ordered=False), storage.is_text
    with suppress(ValueError, TypeError, OverflowError):
        kept = Values.of(storage.to_series(texts)).stripped().tolist()
        fits = fits or kept == [text.removesuffix(".0") for text in texts.to_pylist()]
    return replace(
        column,
        reason=GIVEN,
        storage=storage if fits else Storage(),
        natural_dtype="Int64" if matches(texts, r"0|[1-9]\d{0,17}").all() else "string",
        identifier=replace(
            column.identifier, reason=GIVEN, format=own, sex_column=None, middle_column=""
        ),
    )


def own_valued(columns: Sequence[Column]) -> list[str]:
    return [c.name for c in columns if c.identifier and isinstance(c.identifier.format, OwnValues)]


def listing_notices(column: Column, real: ColumnEvidence) -> Iterator[str]:
    if not (column.identifier and isinstance(own := column.identifier.format, OwnValues)):
        return
    holders = count_subjects(real.codes, real.subjects, real.distinct)
    rare = real.texts.iloc[real.first_rows[holders < real.min_count]]
    if count := int(rare.isin(own.values).sum()):
        yield (
            f"Column {real.name!r}: {count:,} of the values that the schema file lists are real "
            f"ones that fewer than {real.min_count} subjects hold. They will be in the model and "
            "in its copies, so take them out unless they are public."
        )


def embedded(
    columns: Sequence[Column], given: Mapping[str, pd.Series], real: Mapping[str, ColumnEvidence]
) -> list[Column]:
    """With the pieces of other columns that each key holds. Of two keys, it is the finer that
    may hold the other.
    """
    named = {column.name: column for column in columns}

    def read(name: str, rows: Ints) -> Cells:
        if named[name].identifier:
            return Cells.of_labels(real[name].texts.iloc[rows].replace("", None))
        return named[name].parse(Values.of(given[name].iloc[rows]))

    measures: dict[str, Measure] = {c.name: c.measure for c in columns if c.measure}
    keys = [c for c in columns if c.kind == "key"]
    others = [c.name for c in columns if c.identifier and c.kind in ("name", "last_name")]
    for column in sorted(keys, key=lambda c: real[c.name].distinct):
        assert column.identifier
        if not isinstance(column.identifier.format, OwnValues):
            found = with_pieces(column.identifier, real[column.name], measures, others, read)
            named[column.name] = replace(column, identifier=found)
        others.append(column.name)
    return list(named.values())
