"""All that is decided about a table before any training: its schema, subjects and rules."""

import time
from collections.abc import Iterable
from dataclasses import field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from synthtab.core.cells import Bools, Ints, countable
from synthtab.core.errors import SynthtabError
from synthtab.core.records import stored
from synthtab.relational import find_history_rules
from synthtab.rules import AnyRule, find_rules
from synthtab.rules.distinct import Distinct
from synthtab.rules.search.distinct import find_distinct
from synthtab.rules.search.rulebook import distinct
from synthtab.rules.syntax import is_unique
from synthtab.schema import Overrides, infer_schema, read_overrides
from synthtab.schema.corrections import corrected, read_corrections
from synthtab.schema.dicts import SchemaSource
from synthtab.schema.domains import limits_of
from synthtab.schema.drift import NEEDS_FILE, Drift, check_flagged
from synthtab.schema.headers import named_columns
from synthtab.schema.inference.documents import JsonSearch
from synthtab.schema.overrides import LISTS
from synthtab.schema.parsed import ParsedTable


@stored("SchemaOptions")
class SchemaOptions:
    """What the user says about the table."""

    overrides: Overrides = field(default_factory=Overrides)
    subject: str | None = None
    min_count: int = 5
    locale: str = "en_US"
    independent_rows: bool = False
    strict_schema: bool = False  # if so, a table that has drifted from the file is refused

    def __post_init__(self) -> None:
        if self.min_count < 1:
            raise SynthtabError(f"The minimum count must be 1 or more, but is {self.min_count}.")

    @classmethod
    def read(
        cls,
        schema: SchemaSource | None,
        subject: str | None,
        min_count: int,
        locale: str,
        independent_rows: bool = False,
        strict_schema: bool = False,
        column: Iterable[str] | None = None,
    ) -> Self:
        if strict_schema and schema is None:
            raise SynthtabError(NEEDS_FILE)
        overrides = Overrides() if schema is None else read_overrides(schema)
        overrides = corrected(overrides, read_corrections(column or ()))
        return cls(overrides, subject, min_count, locale, independent_rows, bool(strict_schema))

    def check(self, frame: pd.DataFrame) -> None:
        """Before any inference, which would stop at the first difference."""
        check_flagged(self.overrides.flagged, given := named_columns(frame))
        if self.strict_schema:
            Drift.of_columns(given, self.overrides).refuse()

    def without_values(self) -> Self:
        """Without the cells that a schema file lists, which may be real ones."""
        columns = {
            name: {key: value for key, value in settings.items() if key not in LISTS}
            for name, settings in self.overrides.columns.items()
        }
        return replace(self, overrides=replace(self.overrides, columns=columns))


def check_frame(frame: object, role: str) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise SynthtabError(
            f"{role} must be a pandas DataFrame, but its type is {type(frame).__name__}. "
            "Read or convert it with pandas first."
        )


class TableProfile(ParsedTable):
    def __init__(
        self, frame: pd.DataFrame, options: SchemaOptions, *, is_private: bool = False
    ) -> None:
        check_frame(frame, "The table")
        self.begun = time.monotonic()
        self.min_count, self.is_private = options.min_count, is_private
        options.check(frame)
        search = JsonSearch(frame, options.overrides, options.min_count, [options.subject or ""])
        infer = partial(
            infer_schema,
            subject=options.subject,
            min_count=options.min_count,
            locale=options.locale,
            independent_rows=options.independent_rows,
        )
        schema, flat, self.overrides = search.settle(infer, is_private=is_private)
        drift = Drift.of_fields(named_columns(flat), schema.json, options.overrides)
        if options.strict_schema:
            drift.refuse()
        elif options.overrides.named:
            drift = Drift.of_columns(named_columns(frame), options.overrides) + drift
        self.drift = drift.notices if options.overrides.named else ()
        schema = replace(schema, notices=(*self.drift, *schema.notices))
        if is_private and schema.prose:
            raise SynthtabError(
                f"A private fit cannot learn the prose of {schema.prose[0]!r}: its words would be "
                'outside the guarantee. Set kind = "text" for filler, or fit with no epsilon.'
            )
        super().__init__(flat, schema)
        self.options = options
        self.is_subject_chosen = options.overrides.with_flags(options.subject).subject is not None
        declared, hierarchy = self.overrides.levels, schema.hierarchy
        if declared and not (hierarchy and hierarchy.levels[0].key == declared[0].key):
            self.overrides = replace(self.overrides, levels=())  # they were not used
        self.people = countable(self.people_by_key, self.min_count)  # for thresholds
        self.quasi = [column.name for column in self.schema.columns if column.quasi]

    @cached_property
    def rules(self) -> tuple[AnyRule, ...]:
        """With a hierarchy, they may name any column of `histories`."""
        search, rows, people = partial(find_rules), self.rows, self.people
        if self.schema.hierarchy:
            search = partial(find_history_rules, self.schema.hierarchy, self.nesting)
            rows, people = self.histories, people[self.nesting.source]
        declared, off = self._texts(are_unique=False)
        found = search(
            rows,
            self.schema.measures,
            people,
            min_count=self.min_count,
            quasi=self.quasi,
            declared=declared,
            off=off,
        )
        return distinct([*limits_of(self.schema.columns, self.overrides.columns), *found])

    @cached_property
    def unique(self) -> tuple[Distinct, ...]:
        """In a table with histories, it is the levels that say what is unique."""
        if self.schema.hierarchy:
            return ()
        ruled = {name for rule in self.rules for name in rule.columns}
        return find_distinct(self.rows, self.schema.measures, *self._texts(are_unique=True), ruled)

    def _texts(self, *, are_unique: bool) -> tuple[list[str], list[str]]:
        """Of the rules that are declared, and of those that are switched off."""
        is_flat = not self.schema.hierarchy
        declared, off = (
            [text for text in texts if (is_flat and is_unique(text)) == are_unique]
            for texts in (self.schema.rules, self.schema.rules_off)
        )
        return declared, off


def set_aside(subjects: Ints, wanted: int, rng: np.random.Generator) -> Bools:
    """Choose whole subjects at random, with about `wanted` rows and at most half of all."""
    sizes = np.bincount(subjects)
    order = rng.permutation(len(sizes))
    order = order[sizes[order] <= max(wanted, sizes.min())]
    running = np.cumsum(sizes[order])
    before = running - sizes[order]
    return np.isin(subjects, order[(before < wanted) & (running <= len(subjects) / 2)])
