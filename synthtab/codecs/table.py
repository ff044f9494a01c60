"""A whole table to tensors: the columns in the order they are drawn, and the rules between them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from operator import and_
from typing import Self, TypeVar

import numpy as np
import torch
import torch.nn.functional as F

from synthtab.codecs.columns import Codec, fit_codec
from synthtab.codecs.context import FitContext
from synthtab.codecs.support import Encoded
from synthtab.codecs.views import MOST_RESIDUALS
from synthtab.codecs.walk import Encoder
from synthtab.core.arrays import constant
from synthtab.core.cells import Bools, Floats, Ints, Measure, Rows
from synthtab.core.records import stored
from synthtab.nn import Batch, Slot
from synthtab.nn.mixture import VIEWS
from synthtab.rules import (
    AnyRows,
    AnyRule,
    Condition,
    Constraint,
    Expression,
    Precedence,
    ResidualSearch,
    Sum,
    names,
)

CHUNK_CELLS = 100_000
CHUNK_STATES = 4_000_000
BITS = 2 ** np.arange(7, -1, -1, dtype=np.uint8)

Relation = TypeVar("Relation", bound=AnyRule | Condition)


@stored("TableCodec")
class TableCodec:
    columns: dict[str, Codec]
    rules: tuple[AnyRule, ...]

    @classmethod
    def fit(
        cls,
        rows: Rows,
        measures: Mapping[str, Measure],
        rules: Sequence[AnyRule],
        subjects: Ints,
        *,
        min_count: int,
        quasi: Collection[str],
        rng: np.random.Generator,
    ) -> Self:
        residuals = ResidualSearch(rows, measures, rules)
        precedence = Precedence(rules)
        for name, predictor in residuals.best.items():
            precedence.add(name, names(predictor))
        # Times come first, since much depends on them; then the columns with the fewest values.
        ranks = {name: (measures[name] != "time", len(rows[name].factorise()[1])) for name in rows}
        columns: dict[str, Codec] = {}
        for name in precedence.ordered(sorted(rows, key=ranks.__getitem__)):
            alike = [other for other in columns if measures[other] == measures[name] != "category"]
            predictors = residuals.predictors(name, columns, MOST_RESIDUALS)
            sources = [source for predictor in predictors for source in names(predictor)]
            earlier = {other: rows[other] for other in (*alike, *sources)}
            named = [value for rule in rules if name in rule.columns for value in rule.named(name)]
            subtotals = list(_subtotals(name, rows, residuals.best, earlier))
            context = FitContext(
                subjects, min_count, rng, earlier, predictors, named, name in quasi, subtotals
            )
            columns[name] = fit_codec(rows[name], measures[name], context)
        return cls(columns, tuple(rules))

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        return tuple(field.slot for codec in self.columns.values() for field in codec.fields)

    @cached_property
    def chunk_rows(self) -> int:
        """How many rows to encode or draw at once, however wide the table or long its lists."""
        states = sum(slot.states for slot in self.slots)
        return min(max(CHUNK_CELLS // len(self.slots), 512), max(CHUNK_STATES // states, 64), 8192)

    def constraint(self, name: str, known: AnyRows) -> Constraint:
        """What the rules leave open to a column, given the columns drawn before it."""
        rules = self.closed_by(name, self.rules)
        return reduce(and_, (rule.constraint(name, known) for rule in rules), Constraint())

    def closed_by(self, name: str, rules: Iterable[Relation]) -> list[Relation]:
        """The rules in which this column is the last to be drawn."""
        places = self._places
        return [rule for rule in rules if max(rule.columns, key=places.__getitem__) == name]

    def encode(self, rows: Rows, masked: Mapping[str, Bools] | None = None) -> Batch:
        """Later slots see a `masked` cell, but it has no loss."""
        return stack(self.encode_slots(rows, masked))

    def encode_slots(
        self, rows: Rows, masked: Mapping[str, Bools] | None = None, *, censor: bool = True
    ) -> list[Encoded]:
        encoder = Encoder(self, rows, masked or {}, censor)
        encoder.walk()
        return encoder.slots

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.columns)}


def _subtotals(
    name: str, rows: Rows, predictors: Mapping[str, Expression], earlier: Rows
) -> Iterator[tuple[Sum, Floats]]:
    for total, predictor in predictors.items():
        if isinstance(predictor, Sum) and (name, 1) in predictor.terms and len(predictor.terms) > 1:
            others = Sum(tuple(term for term in predictor.terms if term[0] != name))
            if set(names(others)) <= set(earlier):
                yield others, rows[total].numbers - rows[name].numbers


def stack(slots: Sequence[Encoded]) -> Batch:
    def side_by_side(tensors: Iterable[torch.Tensor]) -> torch.Tensor:
        return torch.stack(list(tensors), dim=1)

    spans = [slot.spans for slot in slots if slot.spans]
    none = slots[0].scores.new_zeros(len(slots[0].state), 0, VIEWS, 2)
    bits = torch.cat([F.pad(slot.allowed, (0, -slot.allowed.shape[1] % 8)) for slot in slots], 1)
    return Batch(
        side_by_side(slot.state for slot in slots),
        side_by_side(slot.scores for slot in slots),
        side_by_side(slot.hint for slot in slots).float(),
        side_by_side(cell for cell, _ in spans).float() if spans else none,
        side_by_side(bounds for _, bounds in spans).float() if spans else none,
        (bits.unflatten(1, (-1, 8)) * constant(BITS, bits)).sum(2, dtype=torch.uint8),
    )
