"""Completing a user's own rows: blanks in real ones, and synthetic ones from given cells."""

import functools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd
import torch

from synthtab.core.cells import Bools, Cells, Rows, concatenate, replaced, take
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.wording import listed
from synthtab.model.fitted import FittedModel
from synthtab.model.real_histories import HistoryImputation, has_histories
from synthtab.model.vocabulary import Vocabulary
from synthtab.rules import AnyRule, Condition
from synthtab.sampling import Partial, ParticleFilter
from synthtab.schema import Column, Schema, recast
from synthtab.schema.headers import named_columns
from synthtab.schema.passed import unknown_columns
from synthtab.schema.storage import Storage
from synthtab.schema.values import MISSING_WORDS, Values

METHODS = ("draw", "best")
ALIKE = 0.75  # two names that are so alike are taken for one, misspelt


class Imputation:
    """Fills the blanks of a table that has all the model's columns. No other cell changes."""

    def __init__(self, model: FittedModel, method: str, rng: np.random.Generator) -> None:
        if method not in METHODS:
            raise SynthtabError(f"The method must be {' or '.join(METHODS)}, but is {method!r}.")
        self.model, self.schema, self._guess = model, model.manifest.schema, method == "best"
        self._seed, self.blanks, self.filled = int(rng.integers(2**62)), 0, 0
        self._words: dict[str, str] = {}  # for a missing value, that columns have as a value

    def __call__(self, table: pd.DataFrame, part: int) -> pd.DataFrame:
        """A copy of this part of the table."""
        schema, flat = self.schema, self.schema.json.flat(table)
        schema.check_whole(flat)
        is_nested, codec = has_histories(schema, flat) and len(table), self.model.manifest.codec
        codec = codec if is_nested else codec.alone
        partial = _partial(schema, codec.columns, flat)
        # A cell of JSON is never changed, so what it lacks is known to be missing.
        for name in schema.json.fields.keys() & schema.measures.keys():
            partial.known[name][:] = True
        self._note(partial)
        particle_filter = ParticleFilter(self.model.network, codec, self._guess, shun_blanks=True)
        seed = int(np.random.default_rng([self._seed, part]).integers(2**62))
        if is_nested:
            generator = torch.Generator(self.model.network.device).manual_seed(seed)
            rows = HistoryImputation(particle_filter, schema, flat, partial).complete(generator)
        else:
            source = functools.partial(self._complete, particle_filter, partial.coded_as(codec))
            chunks = self.model.chunks(range(len(table)), seed, source)
            rows = concatenate([chunk for _, chunk in chunks])
        frame, places = table.copy(), {n: place for place, n in enumerate(named_columns(table))}
        for column in (column for column in schema.columns if column.measure):
            if (new := ~partial.known[column.name] & ~rows[column.name].blank).any():
                old = frame.iloc[:, places[column.name]]
                frame.isetitem(places[column.name], _merged(column, old, rows, new))
                self.filled += int(new.sum())
        return frame

    @property
    def notices(self) -> Iterator[str]:
        if left := self.blanks - self.filled:
            yield (
                f"{left:,} of the {self.blanks:,} blanks stay blank: a rule requires it, or no "
                "value was found that keeps the rules."
            )
        if names := list(self.schema.json.columns):
            yield f"The JSON in {listed(names)} is left as it is, blanks included."
        for name, word in self._words.items():
            yield f"{word!r} in {name!r} counts as a value. Empty those cells to fill them."

    def _note(self, partial: Partial) -> None:
        self.blanks += sum(int((~partial.known[name]).sum()) for name in self.schema.measures)
        for name, cells in partial.rows.items():
            used = cells.labels.categories[np.unique(cells.labels.codes[cells.labels.codes >= 0])]
            words = [value for value in used.tolist() if value in MISSING_WORDS]
            if words and name not in self.schema.json.fields:
                self._words.setdefault(name, words[0])

    def _complete(
        self,
        particle_filter: ParticleFilter,
        whole: Partial,
        numbers: range,
        generator: torch.Generator,
    ) -> Rows:
        partial = whole[numbers.start : numbers.stop]
        lacking = np.flatnonzero(~partial.knows(self.schema.measures or partial.known))
        if not len(lacking):
            return partial.rows
        completed = particle_filter.complete(partial[lacking], generator)
        rows = replaced(partial.rows, lacking, completed)
        for rule in particle_filter.codec.rules:
            if (broken := partial.broken(rule, rows)).any():
                rows |= {
                    name: partial.rows[name].where(broken, rows[name]) for name in rule.columns
                }
        return rows


class Given:
    """The source of one synthetic row for each partial row. A blank there means "draw this"."""

    def __init__(self, model: FittedModel, table: pd.DataFrame, conditions: Sequence[Condition]):
        schema, codec = model.manifest.schema, model.manifest.codec.alone
        check_given(Vocabulary.of_model(schema, codec), table)
        self.partial = _partial(schema, codec.columns, table)
        self.particle_filter = ParticleFilter(model.network, codec, conditions=conditions)
        self.relations: list[AnyRule | Condition] = [*codec.rules, *conditions]
        rows = self.partial.rows
        for name in (name for name, measure in schema.measures.items() if measure == "number"):
            precision = codec.columns[name].fields[0].precision
            _refuse(precision.is_finer(rows[name].numbers), f"{name!r} has too many digits.")
        for relation in self.relations:
            is_whole = self.partial.knows(relation.columns)
            _refuse(relation.broken(rows) & is_whole, f"it breaks {relation}.")

    def __call__(self, numbers: range, generator: torch.Generator) -> Rows:
        partial = self.partial[numbers.start : numbers.stop]
        rows = self.particle_filter.complete(partial, generator) if numbers else partial.rows
        for relation in self.relations:
            cause = f"no completion was found that keeps {relation}. Give it fewer cells."
            _refuse(partial.broken(relation, rows), cause, numbers.start)
        return rows


def _partial(schema: Schema, names: Iterable[str], table: pd.DataFrame) -> Partial:
    parsed, columns = schema.parse(table), named_columns(table)
    blanks = Cells.of_numbers(np.full(len(table), np.nan))
    known = {name: np.zeros(len(table), dtype=bool) for name in names}
    for name, cells in parsed.items():
        values = Values.of(columns[name])
        known[name] = ~(cells.blank | values.per_row(values.empty, True))
    return Partial(
        {name: parsed.get(name, blanks).where(known[name], blanks) for name in known}, known
    )


def _merged(column: Column, old: pd.Series, rows: Rows, new: Bools) -> pd.Series:
    """The old cells with new ones among them, in the old dtype wherever it can hold those."""
    is_text = Storage.of(old).is_text and not pd.api.types.is_numeric_dtype(old.dtype)
    if is_text and old.notna().any():
        column = replace(column, storage=Storage())
    fresh = column.render(take(rows, new), typed=not is_text)
    return recast.filled(old, fresh, new, keeps_dtype=bool(old.notna().any()))


def keys_from_index(given: pd.DataFrame, schema: Schema) -> tuple[pd.DataFrame, pd.Index | None]:
    """Levels that are the model's identifiers become columns. Other named ones stay the index."""
    keys = [name for name in given.index.names if name in schema.identifiers and name not in given]
    given = given.reset_index(keys) if keys else given
    return given, given.index if any(name is not None for name in given.index.names) else None


def own_levels(given: pd.DataFrame, schema: Schema) -> list[Hashable]:
    """The named levels of its index that neither the model nor the given rows have as columns."""
    written = {*(c.name for c in schema.columns if not c.dropped), *schema.json.columns}
    named = (name for name in given.index.names if name is not None)
    return [name for name in named if str(name) not in written and name not in given]


def check_given(vocabulary: Vocabulary, table: pd.DataFrame) -> None:
    """All that can be said of given rows before there is a model."""
    schema, names = vocabulary.schema, named_columns(table)
    others = [name for name in (*schema.measures, *schema.identifiers) if name not in names]
    unknown, dropped = (
        unknown_columns(schema.columns, table),
        {c.name for c in schema.columns if c.dropped},
    )
    is_foreign = len(unknown) == len(names)  # and so its header may be a row of real cells
    if is_foreign and any(_is_cell(name, vocabulary) for name in names if name not in dropped):
        raise SynthtabError(
            "The given rows have none of the model's columns, and their header looks like a row of "
            "cells. Add a header that names the columns."
        )
    is_stray = is_foreign and not any(map(_is_key, names.values()))
    for name in unknown:
        if name in schema.json.columns:
            raise SynthtabError(
                f"The given rows have {name!r}, which holds JSON. Give its fields as columns "
                "instead, under the names that inspect shows."
            )
        is_slip = get_close_matches(name.lower(), map(str.lower, others), cutoff=ALIKE)
        if name not in dropped and (is_slip or is_stray):
            raise SynthtabError(
                f"The given rows have a column {name!r}, and the model has not. "
                f"{nearest_name(name, others)} A column of your own passes through if its name "
                "is unlike the model's, and the rows have a key or one of the model's columns.",
                cell_free="The given rows have none of the model's columns." * is_foreign,
            )
    for name, cells in _partial(schema, schema.measures, table).rows.items():
        codes, values = cells.factorise()
        for code, value in enumerate(values):
            if value is not None and not vocabulary.has(name, value):
                _refuse(codes == code, vocabulary.lacking(name, value))


def _is_cell(name: str, vocabulary: Vocabulary) -> bool:
    """Whether it is one of the model's labels, or has no letter, as a number or a date has none."""
    return not any(map(str.isalpha, name)) or any(name in own for own in vocabulary.labels.values())


def _is_key(cells: pd.Series) -> bool:
    return len(cells) > 1 and bool(cells.notna().all()) and cells.astype(str).is_unique


def _refuse(rows: Bools, cause: str, start: int = 0) -> None:
    if rows.any():
        raise SynthtabError(f"Cannot complete given row {start + rows.argmax() + 1}: {cause}")
