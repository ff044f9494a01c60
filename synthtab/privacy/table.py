"""The real rows of a private fit, and whose they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from synthtab.codecs.pace import Pace
from synthtab.core.cells import Ints, Rows, take
from synthtab.core.errors import SynthtabError
from synthtab.identifiers.detection.evidence import codes_of
from synthtab.privacy.fields import CodecFinder
from synthtab.privacy.levels import are_declared, numberings, public_hierarchy
from synthtab.privacy.rules import LevelRules, kept_rules
from synthtab.privacy.units import NestedUnits, Units
from synthtab.relational import Hierarchy, Level, Nesting, nest, with_context
from synthtab.rules import AnyRule, Formula
from synthtab.schema import Column, Schema
from synthtab.schema.aside import owners_of, texts_of
from synthtab.schema.domains import Domain
from synthtab.schema.headers import ColumnHeader, named_columns
from synthtab.schema.inference.public import PublicSchema
from synthtab.schema.kinds.number import Number
from synthtab.schema.profile import TableProfile
from synthtab.schema.storage import Storage
from synthtab.schema.values import RarityThreshold


class PrivateRows:
    """What one network learns. With a `nesting`, the rows are in history order with their context.

    A column that has no domain counts the units of a parent.
    """

    rows: Rows
    owners: Ints  # each row's unit
    units: Units
    nesting: Nesting | None
    hierarchy: Hierarchy | None
    columns: Mapping[str, Column]  # those that are drawn
    domains: Mapping[str, Domain]
    rules: tuple[AnyRule, ...]
    levels: Sequence[LevelRules]
    finder: type[CodecFinder] = CodecFinder
    pace: Pace | None = None  # of the time that orders the rows


class PrivateTable(PrivateRows):
    """A row with a blank subject could be anyone's, so it belongs to no unit and is not used.

    With levels, `rows` are in history order and have their context, which is their subject's own.
    """

    def __init__(self, profile: TableProfile) -> None:
        assert profile.is_private or not profile.schema.json.columns, "its shapes were learned"
        if profile.schema.subject is None and not profile.is_subject_chosen:
            _check_nobody_recurs(profile.frame, profile.schema)
        self.asked = profile.options.overrides.with_flags(
            profile.options.subject, profile.options.independent_rows
        )
        hierarchy = public_hierarchy(profile.schema, self.asked)
        inferred = replace(profile.schema, hierarchy=hierarchy)
        rarity = RarityThreshold(profile.subjects, profile.min_count)
        self.public = PublicSchema(profile.frame, inferred, profile.overrides, rarity)
        if not self.public.schema.measures:
            raise SynthtabError(
                "Every column is an identifier or is dropped, so a private fit has nothing to "
                "learn. Set the kind of one with --column or a schema file."
            )
        self.rows = self.public.rows()
        self.owners = pd.factorize(owners_of(profile.frame, inferred.subject))[0]
        self.units = Units(self.owners)
        self.hierarchy, self.nesting, self.domains = hierarchy, None, self.public.domains
        self.numberings: tuple[Formula, ...] = ()
        if hierarchy:
            self._nest(hierarchy, profile.frame)
        self.rules = kept_rules(self.public.schema, self.numberings)  # or refused, at no cost
        self.levels = list(LevelRules.of_each(self.public.schema, self.rules))
        counts = (count_column(level.count) for level in lower_levels(hierarchy))
        modelled = (column for column in self.public.schema.columns if column.measure)
        self.columns = {column.name: column for column in (*modelled, *counts)}

    def _nest(self, hierarchy: Hierarchy, frame: pd.DataFrame) -> None:
        """A group's or a subject's first row settles its constants."""
        schema, is_owned = self.public.schema, self.owners >= 0
        owned, given = take(self.rows, is_owned), named_columns(frame[is_owned])
        # Not the schema's own reading of keys, in which other rows say whether `Null` is a name.
        keys = {
            n: codes_of(texts_of(given[n])) for level in hierarchy.levels[1:] for n in level.key
        }
        self.nesting = nesting = nest(hierarchy, self.owners[is_owned], keys, owned)
        depths = range(len(hierarchy.levels))
        firsts = [nesting.source[nesting.firsts(d)][nesting.units(d)] for d in depths]
        rows = {name: cells[firsts[hierarchy.depth_of(name)]] for name, cells in owned.items()}
        if not are_declared(schema.subject, self.asked):
            self.numberings = tuple(numberings(hierarchy, nesting, rows))
        self.rows = with_context(hierarchy, nesting, rows)
        self.owners, self.units = nesting.units(0), NestedUnits(nesting, depths[-1])


def lower_levels(hierarchy: Hierarchy | None) -> tuple[Level, ...]:
    return hierarchy.levels[1:] if hierarchy else ()


def count_column(name: str) -> Column:
    return Column(name, ColumnHeader.of(name), "", Number(), Storage())


def _check_nobody_recurs(frame: pd.DataFrame, schema: Schema) -> None:
    """Stricter than the search for a subject, which lets a few repeats pass."""
    for column, cells in zip(schema.columns, named_columns(frame).values(), strict=True):
        if column.identifies_people:
            texts = texts_of(cells)
            if texts[texts != ""].duplicated().any():
                raise SynthtabError(
                    f"Values of {column.name!r} recur, so some people may have several rows, and "
                    "a guarantee for one row would not cover them. Name the subject column "
                    f'(--subject {column.name!r}), or say that there is none (--subject "").'
                )
