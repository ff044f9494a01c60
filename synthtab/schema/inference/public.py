"""The schema of a private fit: only what is taken as public, and no count, share or value."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from synthtab.core.cells import Cells, Rows, Value, concatenate, take
from synthtab.core.errors import SynthtabError
from synthtab.identifiers.generation.standins import stand_in, stand_in_texts
from synthtab.rules.search.declared import tried_rules
from synthtab.rules.syntax import TRY
from synthtab.schema import dtypes, scalars
from synthtab.schema.column import Column
from synthtab.schema.domains import Domain, read_limit
from synthtab.schema.headers import named_columns
from synthtab.schema.inference.infer import DECLARED, as_identifier, as_modelled, decide_column
from synthtab.schema.inference.inventing import with_own_values
from synthtab.schema.kinds import AnyFormat
from synthtab.schema.kinds.calendars import Calendar
from synthtab.schema.kinds.category import Category
from synthtab.schema.kinds.format import Hints
from synthtab.schema.kinds.layouts import layout_of
from synthtab.schema.kinds.number import Number
from synthtab.schema.kinds.time import Time
from synthtab.schema.overrides import Overrides
from synthtab.schema.storage import Storage
from synthtab.schema.table import Schema
from synthtab.schema.texts import extract, join
from synthtab.schema.values import RarityThreshold, Values
from synthtab.schema.zones import OFFSET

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
    """Made from the `inferred` schema, which has read the whole table. Its levels are kept."""

    def __init__(
        self, frame: pd.DataFrame, inferred: Schema, overrides: Overrides, rarity: RarityThreshold
    ):
        self._given, self._locale = named_columns(frame), inferred.locale
        self._kinds = {name: each.kind for name, each in inferred.identifiers.items()}
        settings = {name: overrides.columns.get(name, {}) for name in self._given}
        for key in (c for c in inferred.columns if c.name in inferred.series_key):
            if isinstance(key.format, Number):  # whatever its header says
                settings[key.name] = {"kind": key.kind} | settings[key.name]
        columns = tuple(self._column(c, settings[c.name], rarity) for c in inferred.columns)
        self.schema = Schema(
            columns,
            subject=inferred.subject,
            locale=inferred.locale,
            levels=inferred.levels,
            rules=overrides.rules,
            rules_off=overrides.rules_off,
            hierarchy=inferred.hierarchy,
            json=inferred.json,
        )
        measures = self.schema.measures
        off = [TRY + text for text in overrides.rules_off]
        tried = set(tried_rules(overrides.rules, measures)).difference(tried_rules(off, measures))
        self.domains = {
            c.name: Domain.of(c, settings[c.name]).within(c.name, tried)
            for c in columns
            if c.measure
        }

    def rows(self) -> Rows:
        """Within the declared limits. No cell's reading depends on another row."""
        modelled = (column for column in self.schema.columns if column.measure)
        return {
            c.name: self.domains[c.name].clipped(_read(c, self._given[c.name])) for c in modelled
        }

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

    def _column(
        self, inferred: Column, settings: dict[str, Any], rarity: RarityThreshold
    ) -> Column:
        if inferred.dropped:
            return replace(inferred, identifier=None)
        cells = self._given[inferred.name]
        storage = public_storage(cells, rarity)
        column = Column(inferred.name, inferred.header, DECLARED, Category(), storage)
        # TOML's own numbers and dates do not say how a column of text spells them.
        listed = settings.get("categories", ())
        spelled = [each for each in listed if isinstance(each, str) or not storage.is_text]
        examples = [str(each) for each in settings.get("examples", spelled)]
        if inferred.identifier:
            return self._invented(column, settings, examples)
        if examples or settings.get("kind") == "category":
            column = _spelled_like(column, pd.Series(examples, dtype=str), settings)
            in_digits = storage.is_numeric and column.measure != "number"
            is_typed = not (storage.is_text or in_digits or isinstance(cells.dtype, pd.PeriodDtype))
            blank = column.blank if column.blank in examples else None
            fmt = cast(AnyFormat, column.format.canonical()) if is_typed else column.format
            return _in_declared_century(replace(column, format=fmt, blank=blank), settings)
        common = _commonly_shaped(cells, rarity)
        if not Values.of(common).filled.any() and (usual := _usual_cell(settings)):
            common = pd.Series([usual])
        column = replace(column, reason=FOUND, redacts=inferred.redacts)
        column = _spelled_like(column, common, inferred.format.settings | settings)
        # A category's word for missing is a label like any other, and needs a private release.
        blank = None if column.measure == "category" else column.blank or None
        return _in_declared_century(_from_year(replace(column, blank=blank)), settings)

    def _invented(self, column: Column, settings: dict[str, Any], examples: list[str]) -> Column:
        kind = self._kinds[column.name]
        if settings.keys() & {"min", "max", "categories"}:
            raise SynthtabError(
                f"Column {column.name!r} is an identifier ({kind}), so it has no min, max or "
                "categories. To have it learned, set its kind in the schema file too."
            )
        texts, reason = stand_in_texts(kind, examples), DECLARED if "kind" in settings else FOUND
        identifier = stand_in(column.name, self._kinds, texts, reason, self._locale)
        invented = as_identifier(column, Values.of(texts), identifier)
        return with_own_values(invented, settings, column.storage, self._locale)


def _usual_cell(settings: dict[str, Any]) -> str | None:
    if layout := layout_of(settings.get("format")):
        return pd.Timestamp(USUAL["timestamp"], tz="UTC").strftime(layout.replace("%-", "%"))
    return USUAL.get(settings.get("kind", ""))


def _read(column: Column, cells: pd.Series) -> Cells:
    """Text and other objects are read apart, or one typed 42 would make every "42" typed."""
    is_text = np.zeros(len(cells), bool)
    if cells.dtype == object:
        is_text[:] = [isinstance(cell, str) for cell in cells]
    places = np.flatnonzero(is_text), np.flatnonzero(~is_text)
    parts = [{"": column.parse(replace(Values.of(cells.iloc[p]), apart=True))} for p in places]
    return take(concatenate(parts), np.argsort(np.concatenate(places)))[""]


def public_storage(cells: pd.Series, rarity: RarityThreshold) -> Storage:
    """From the dtype alone, or for objects from the type of most. The kind of null is not kept."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        inner = cells.cat.categories.take(cells.cat.codes[cells.notna()]).to_series()
        storage = public_storage(inner, replace(rarity, subjects=rarity.subjects[cells.notna()]))
        return replace(storage, categories=(), ordered=bool(cells.cat.ordered))
    kind = scalars.type_name(cells.dtype.type)
    if cells.dtype.type is np.object_:
        values = Values.of(cells)
        filled = values.per_row(~values.missing, False)
        kinds = Counter[str]()
        for each, count in Counter(map(type, cells[filled].tolist())).items():
            kinds[scalars.type_name(each).replace("float", "int")] += count
        is_filled = len(np.unique(rarity.subjects[filled])) >= rarity.min_count
        kind = max(sorted(kinds), key=kinds.__getitem__) if is_filled else "str"
        if kind == "int":  # one fraction among whole numbers must not show
            return Storage(types=("int", "float"))
    return Storage(dtypes.name_of(cells.dtype), () if kind == "str" else (kind,))


def _commonly_shaped(cells: pd.Series, rarity: RarityThreshold) -> pd.Series:
    """The cells that look like those of several other subjects, apart from their digits."""
    values = Values.of(cells)
    # A leading zero is part of the look, since it makes a code of a number. So is a UTC offset.
    digits = pc.replace_substring_regex(values.raw, r"[1-9]|\B0", "9")
    offsets = extract(values.texts, rf".*:\d\d.*?(?P<offset>{OFFSET})")["offset"].fill_null("")
    looks = join(digits, offsets).dictionary_encode().indices.to_numpy().astype(np.int64)
    nulls_are_common = len(np.unique(rarity.subjects[values.codes < 0])) >= rarity.min_count
    common = cells[values.per_row(rarity.is_common(values, looks), nulls_are_common)]
    return common.cat.remove_unused_categories() if common.dtype == "category" else common


def _from_year(column: Column, first_year: int = Calendar.first_year) -> Column:
    """With two-digit years in the hundred from this one, whichever years the rows have."""
    if not (isinstance(fmt := column.format, Time) and "%y" in fmt.calendar.layout):
        return column
    calendar = replace(fmt.calendar, first_year=first_year)
    return replace(column, format=replace(fmt, calendar=calendar))


def _in_declared_century(column: Column, settings: dict[str, Any]) -> Column:
    """Shift the century of two-digit years so that it covers `min` to `max`."""
    if not isinstance(column.format, Time):
        return column
    first, years = column.format.calendar.first_year, {}
    for key in settings.keys() & {"min", "max"}:
        seconds = read_limit(column, key, settings[key])
        years[key] = int(np.datetime64(int(seconds), "s").astype("M8[Y]").astype(int)) + 1970
    first = max(first, years.get("max", 0) - 99)
    low = years.get("min", first)
    is_wrapped = "min" in years and low > years.get("max", low)  # as from 01/01/30 to 31/12/05
    return _from_year(column, min(first, low - 100 * is_wrapped))


def _spelled_like(column: Column, cells: pd.Series, settings: dict[str, Any]) -> Column:
    values = Values.of(cells)
    hints = Hints(column.name, chosen=settings if values.filled.any() else {})
    decision = decide_column(values, column.storage, hints)
    column = replace(column, format=cast(AnyFormat, decision.format))
    learned = as_modelled(column, values, decision, RarityThreshold(values.codes + 1, 1))
    fmt = learned.format
    if isinstance(fmt, Number):
        fmt = replace(fmt, exact=())
    elif isinstance(fmt, Time) and fmt.shares:
        fmt = replace(fmt, offsets=fmt.offsets[:1], shares=())
    blank = learned.blank if column.storage.is_text else None
    return replace(column, format=fmt, blank=blank, natural_dtype=fmt.natural_dtype)
