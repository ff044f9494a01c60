"""The schema of a private fit: only what is taken as public, and no count, share or value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from synthtab.cells import Rows, Value
from synthtab.errors import SynthtabError
from synthtab.identifiers.standins import stand_in, stand_in_texts
from synthtab.schema.column import Column
from synthtab.schema.domains import Domain
from synthtab.schema.headers import named_columns
from synthtab.schema.infer import DECLARED, as_identifier, as_modelled, decide_column
from synthtab.schema.kinds import AnyForm
from synthtab.schema.kinds.category import Category
from synthtab.schema.kinds.form import Hints
from synthtab.schema.kinds.number import Number
from synthtab.schema.kinds.time import Time
from synthtab.schema.overrides import Overrides
from synthtab.schema.storage import Storage
from synthtab.schema.table import Schema
from synthtab.schema.values import Crowd, Values

FOUND = "its kind and spelling were read from the table, and are taken as public"
# For a column of a declared kind that has too few cells to show its spelling.
USUAL = {
    "integer": "1",
    "number": "0.25",
    "date": "2000-01-31",
    "timestamp": "2000-01-31 12:30:45",
    "time": "12:30:45",
    "duration": "1 days 12:30:45",
}


class PublicSchema:
    """Made from the `usual` schema, which has read the whole table."""

    def __init__(self, frame: pd.DataFrame, usual: Schema, overrides: Overrides, crowd: Crowd):
        self._given = named_columns(frame)
        self._kinds = {name: each.kind for name, each in usual.identifiers.items()}
        settings = {name: overrides.columns.get(name, {}) for name in self._given}
        columns = tuple(self._column(c, settings[c.name], crowd) for c in usual.columns)
        self.schema = replace(usual, columns=columns, notices=(), subject_fallbacks=())
        self.domains = {c.name: Domain.of(c, settings[c.name]) for c in columns if c.measure}

    def rows(self) -> Rows:
        """Within the declared limits. No cell's reading depends on another row."""
        values = {name: replace(Values.of(self._given[name]), apart=True) for name in self.domains}
        modelled = (column for column in self.schema.columns if column.measure)
        return {c.name: self.domains[c.name].clipped(c.parse(values[c.name])) for c in modelled}

    def holding(self, released: Mapping[str, Sequence[Value]]) -> Schema:
        """With dtypes that can hold these labels and outermost numbers."""
        columns = (self._holding(c, released.get(c.name, ())) for c in self.schema.columns)
        return replace(self.schema, columns=tuple(columns))

    def _holding(self, column: Column, values: Sequence[Value]) -> Column:
        labels = [value for value in values if isinstance(value, str)]
        if column.storage.categories is None:
            if labels and column.measure != "category":
                return replace(column, natural_dtype="string")
            is_huge = any(isinstance(value, float) and abs(value) > 2**63 for value in values)
            return replace(column, natural_dtype="float64") if is_huge else column
        # The dtype lists rare values too, so it only says in which order the released ones go.
        if (declared := self.domains[column.name].values) is not None:
            labels = [value for value in declared if isinstance(value, str)]
        elif column.storage.ordered:
            labels = [t for t in Values.of(self._given[column.name]).raw.to_pylist() if t in labels]
        else:
            labels.sort()
        return replace(column, storage=replace(column.storage, categories=tuple(labels)))

    def _column(self, usual: Column, settings: dict[str, Any], crowd: Crowd) -> Column:
        if usual.dropped:
            return replace(usual, identifier=None)
        cells = self._given[usual.name]
        common = _commonly_shaped(cells, crowd)
        storage = Storage.of(common if common.notna().any() else cells.dropna()[:1])
        column = Column(usual.name, usual.header, DECLARED, Category(), storage)
        texts = [each for each in settings.get("categories", ()) if isinstance(each, str)]
        examples = [str(each) for each in settings.get("examples", texts)]
        if usual.identifier:
            return self._invented(column, settings, examples)
        if examples or settings.get("kind") == "category":
            column = _spelled_like(column, pd.Series(examples, dtype=str), settings)
            is_dressed = not (storage.is_text or isinstance(cells.dtype, pd.PeriodDtype))
            return replace(column, form=column.form.plain()) if is_dressed else column
        if not Values.of(common).filled.any() and settings.get("kind") in USUAL:
            common = pd.Series([USUAL[settings["kind"]]])
        return _spelled_like(replace(column, reason=FOUND), common, usual.form.settings | settings)

    def _invented(self, column: Column, settings: dict[str, Any], examples: list[str]) -> Column:
        kind = self._kinds[column.name]
        if settings.keys() & {"min", "max", "categories"}:
            raise SynthtabError(
                f"Column {column.name!r} is an identifier ({kind}), so it has no min, max or "
                "categories. To have it learned, set its kind in the schema file too."
            )
        texts, reason = stand_in_texts(kind, examples), DECLARED if "kind" in settings else FOUND
        identifier = stand_in(column.name, self._kinds, texts, reason)
        return as_identifier(column, Values.of(texts), identifier)


def _commonly_shaped(cells: pd.Series, crowd: Crowd) -> pd.Series:
    """The cells that look like those of several other subjects, apart from their digits."""
    values = Values.of(cells)
    # A leading zero is part of the look, since it makes a code of a number.
    digits = pc.replace_substring_regex(values.raw, r"[1-9]|\B0", "9")
    is_common = crowd.shares(values, digits.dictionary_encode().indices.to_numpy().astype(np.int64))
    nulls_are = len(np.unique(crowd.subjects[values.codes < 0])) >= crowd.min_count
    common = cells[values.per_row(is_common, nulls_are)]
    return common.cat.remove_unused_categories() if common.dtype == "category" else common


def _spelled_like(column: Column, cells: pd.Series, settings: dict[str, Any]) -> Column:
    values = Values.of(cells)
    hints = Hints(column.name, chosen=settings if values.filled.any() else {})
    decision = decide_column(values, column.storage, hints)
    form = cast(AnyForm, decision.form)
    learned = as_modelled(replace(column, form=form), values, decision, Crowd(values.codes + 1, 1))
    form = learned.form
    if isinstance(form, Number):
        form = replace(form, exact=())
    elif isinstance(form, Time) and form.shares:
        form = replace(form, offsets=form.offsets[:1], shares=())
    blank = learned.blank if column.storage.is_text else None
    return replace(column, form=form, blank=blank, natural_dtype=form.natural_dtype)
