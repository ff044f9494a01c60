"""The values that a user may ask for, and the message for one that the model cannot give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from synthtab.codecs import TableCodec
from synthtab.core.cells import Value, count_subjects
from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.rules.terms import Term
from synthtab.schema import Schema
from synthtab.schema.profile import TableProfile
from synthtab.schema.values import Values

LISTED_LABELS = 8


@dataclass(frozen=True)
class Vocabulary:
    schema: Schema
    labels: Mapping[str, Sequence[str | None]]  # None is blank
    spans: Mapping[str, tuple[float, float] | None] = field(default_factory=dict)  # if known
    lists: Mapping[str, Sequence[Value]] = field(default_factory=dict)  # all values, where few

    @classmethod
    def of_model(cls, schema: Schema, codec: TableCodec) -> Self:
        labels = {name: column.fields[0].labels for name, column in codec.columns.items()}
        spans = {name: column.span for name, column in codec.columns.items()}
        lists = {
            name: [*first.labels, *sorted(first.point_masses.tolist())]
            for name, column in codec.columns.items()
            if not ((first := column.fields[0]).grids or first.derived)
        }
        return cls(schema, labels, spans, lists)

    @classmethod
    def of_table(cls, profile: TableProfile) -> Self:
        """What a model of the table will have, as far as that is known before training."""
        labels = {}
        for name, cells in profile.rows.items():
            names = cells.labels.categories
            holders = count_subjects(cells.labels.codes, profile.people, len(names))
            common = names[holders >= cells.threshold(profile.min_count)]
            labels[name] = [*common, *[None] * bool(cells.blank.any())]
        measures = profile.schema.measures
        lists = {name: labels[name] for name in labels if measures[name] == "category"}
        return cls(profile.schema, labels, lists=lists)

    def read(self, name: str, text: str) -> Value:
        """A text as the column spells it or, if only one label fits, in any case."""
        column = next(column for column in self.schema.columns if column.name == name)
        (value,) = column.parse(Values.of(pd.Series([text]))).factorise()[1]
        if isinstance(value, float) or value in self.labels[name]:
            return value
        alike = [each for each in self.labels[name] if _folded(each) == _folded(value)]
        if len(alike) != 1:
            raise SynthtabError(self.lacking(name, value))
        return alike[0]

    def has(self, name: str, value: Value) -> bool:
        if not isinstance(value, float):
            return value in self.labels[name]
        span = self.spans.get(name, (value, value))
        return span is not None and span[0] <= value <= span[1]

    def lacking(self, name: str, value: Value) -> str:
        """Why the model cannot give the value."""
        labels = [label for label in self.labels[name] if label is not None]
        if value is None:
            return f"{name!r} is never blank."
        if isinstance(value, float):
            return self.range_of(name)
        if self.schema.measures[name] != "category":
            return f"{name!r} holds numbers or times, and {value!r} cannot be read as one."
        few = 0 < len(labels) <= LISTED_LABELS
        way_out = f"It has {', '.join(map(repr, labels))}." if few else nearest_name(value, labels)
        return f"{name!r} has no value {value!r}, or too few subjects hold it. {way_out}"

    def range_of(self, name: str) -> str:
        if not (span := self.spans[name]):
            return f"{name!r} holds no numbers."
        low, high = map(Term(name, self.schema.measures[name] == "time").spell, map(float, span))
        return f"The model's {name!r} lies between {low} and {high}."


def _folded(label: Value) -> Value:
    return label.strip().casefold() if isinstance(label, str) else label
