"""The schema of a private fit: only what is taken as public, and no count, share or value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from synthtab.cells import Cells, Rows, Value
from synthtab.errors import SynthtabError
from synthtab.identifiers.standins import stand_in, stand_in_texts
from synthtab.schema.column import Column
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


@dataclass(frozen=True)
class Domain:
    """What the user declares that a column can hold."""

    low: float = -np.inf
    high: float = np.inf
    values: tuple[Value, ...] | None = None  # all of them
    named: tuple[Value, ...] = ()  # some of them, which rules name


class PublicSchema:
    """Made from the `usual` schema, which has read the whole table."""

    def __init__(self, frame: pd.DataFrame, usual: Schema, overrides: Overrides, crowd: Crowd):
        self._given, self._overrides = named_columns(frame), overrides
        self._kinds = {name: each.kind for name, each in usual.identifiers.items()}
        columns = tuple(self._column(column, crowd) for column in usual.columns)
        self.schema = replace(usual, columns=columns, notices=(), subject_fallbacks=())
        self.domains = {c.name: _domain(c, self._settings(c)) for c in columns if c.measure}

    def rows(self) -> Rows:
        """No cell's reading depends on another row."""
        return {
            column.name: column.parse(replace(Values.of(self._given[column.name]), apart=True))
            for column in self.schema.columns
            if column.measure
        }

    def with_values(self, values: Mapping[str, Sequence[Value]]) -> Schema:
        """A categorical dtype gets the categories that were released, in its own order."""
        return replace(self.schema, columns=tuple(self._categories(values)))

    def _categories(self, values: Mapping[str, Sequence[Value]]) -> Iterator[Column]:
        for column in self.schema.columns:
            if column.storage.categories is not None:
                listed = Values.of(self._given[column.name]).raw.to_pylist()
                kept = [text for text in listed if text in values.get(column.name, ())]
                # Only an ordered dtype's order is public. Another may follow the rows.
                kept = kept if column.storage.ordered else sorted(kept)
                column = replace(column, storage=replace(column.storage, categories=tuple(kept)))
            yield column

    def _settings(self, column: Column) -> dict[str, Any]:
        return self._overrides.columns.get(column.name, {})

    def _column(self, usual: Column, crowd: Crowd) -> Column:
        settings = self._settings(usual)
        if usual.dropped:
            return replace(usual, identifier=None)
        common = _commonly_shaped(self._given[usual.name], crowd)
        examples = [str(each) for each in settings.get("examples", settings.get("categories", ()))]
        is_declared = bool(examples) or settings.get("kind") in ("category", *self._kinds.values())
        column = Column(
            usual.name,
            usual.header,
            DECLARED if is_declared else FOUND,
            Category(),
            Storage.of(self._given[usual.name][:0] if common.empty else common),
        )
        if usual.identifier:
            texts = stand_in_texts(usual.kind, examples)
            identifier = stand_in(usual.name, self._kinds, texts, column.reason)
            return as_identifier(column, Values.of(texts), identifier)
        if is_declared:
            common = pd.Series(examples, dtype=str)
        else:
            settings = usual.form.settings | settings
        return _spelled_like(column, Values.of(common), settings)


def _commonly_shaped(cells: pd.Series, crowd: Crowd) -> pd.Series:
    """The cells that look like those of several other subjects, apart from their digits."""
    values = Values.of(cells)
    shapes = pc.replace_substring_regex(values.raw, r"\d", "0").dictionary_encode()
    is_common = crowd.shares(values, shapes.indices.to_numpy().astype(np.int64))
    nulls_are = len(np.unique(crowd.subjects[values.codes < 0])) >= crowd.min_count
    common = cells[values.per_row(is_common, nulls_are)]
    return common.cat.remove_unused_categories() if common.dtype == "category" else common


def _spelled_like(column: Column, values: Values, settings: dict[str, Any]) -> Column:
    if not values.filled.any():
        settings = {}
    decision = decide_column(values, column.storage, Hints(column.name, chosen=settings))
    everyone = Crowd(np.arange(len(values.codes)), 1)
    spelled = as_modelled(
        replace(column, form=cast(AnyForm, decision.form)), values, decision, everyone
    )
    form = spelled.form
    if isinstance(form, Number):
        form = replace(form, exact=())
    elif isinstance(form, Time) and form.shares:
        form = replace(form, offsets=form.offsets[:1], shares=())
    if column.storage.is_text:
        return replace(spelled, form=form, storage=column.storage)
    return replace(spelled, form=form.plain(), storage=column.storage, blank=None)


def _domain(column: Column, settings: dict[str, Any]) -> Domain:
    def read(key: str, entries: list[Any]) -> Cells:
        is_text = pd.Series([isinstance(entry, str) for entry in entries]).to_numpy(bool)
        values = Values.of(pd.Series(map(str, entries), dtype=str))
        typed = np.bincount(values.codes, ~is_text, len(values)) > 0
        cells = column.parse(replace(values, typed=typed, apart=True))
        if key != "categories" and np.isnan(cells.numbers[0]):
            raise SynthtabError(
                f"The schema file sets {key} = {entries[0]!r} for column {column.name!r}, which is "
                f"of kind {column.kind!r} and cannot hold that. Correct it, or declare the "
                "column's kind and examples."
            )
        return cells

    low, high = (
        float(read(key, [settings[key]]).numbers[0]) if key in settings else usual
        for key, usual in (("min", -np.inf), ("max", np.inf))
    )
    if low > high:
        raise SynthtabError(f"Column {column.name!r} has a min above its max in the schema file.")
    if "categories" not in settings:
        return Domain(low, high)
    return Domain(low, high, tuple(read("categories", settings["categories"]).factorise()[1]))
