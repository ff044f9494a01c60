"""A whole table to tensors: the columns in the order they are drawn, and the rules between them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from synthtab.cells import Cells, Floats, Ints, Measure, Rows, take
from synthtab.codecs.columns import Codec, fit_codec
from synthtab.codecs.offer import Encoded, Offer
from synthtab.codecs.setting import Setting
from synthtab.codecs.views import MOST_LEFT_OVERS
from synthtab.models import Batch, Slot
from synthtab.models.mixture import VIEWS
from synthtab.rules import AnyRule, Expression, LeftOvers, Limit, Precedence, Sum, names

CHUNK_CELLS = 250_000
CHUNK_STATES = 8_000_000


@dataclass(frozen=True)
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
        left_overs = LeftOvers(rows, measures, rules)
        precedence = Precedence(rules)
        for name, anchor in left_overs.best.items():
            precedence.add(name, names(anchor))
        # Times come first, since much depends on them; then the columns with the fewest values.
        ranks = {name: (measures[name] != "time", len(rows[name].factorise()[1])) for name in rows}
        columns: dict[str, Codec] = {}
        for name in precedence.ordered(sorted(rows, key=ranks.__getitem__)):
            alike = [other for other in columns if measures[other] == measures[name] != "category"]
            anchors = left_overs.anchors(name, columns, MOST_LEFT_OVERS)
            sources = [source for anchor in anchors for source in names(anchor)]
            earlier = {other: rows[other] for other in (*alike, *sources)}
            named = [value for rule in rules if name in rule.columns for value in rule.named(name)]
            subtotals = list(_subtotals(name, rows, left_overs.best, earlier))
            setting = Setting(
                subjects, min_count, rng, earlier, anchors, named, name in quasi, subtotals
            )
            columns[name] = fit_codec(rows[name], measures[name], setting)
        return cls(columns, tuple(rules))

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        return tuple(field.slot for codec in self.columns.values() for field in codec.fields)

    @cached_property
    def chunk_rows(self) -> int:
        """How many rows to encode or draw at once, however wide the table or long its lists."""
        states = sum(slot.states for slot in self.slots)
        return min(max(min(CHUNK_CELLS // len(self.slots), CHUNK_STATES // states), 64), 16_384)

    def walk(self, count: int, fill: Callable[[Offer], Cells]) -> dict[str, Cells]:
        """Build rows slot by slot, asking `fill` to choose from what each one offers."""
        known: dict[str, Cells] = {}
        for name, codec in self.columns.items():
            limit = Limit()
            for rule in self._closed_by[name]:
                limit &= rule.limit(name, known)
            parts: list[Cells] = []
            for _ in codec.fields:
                parts.append(fill(codec.offer(parts, known, limit, count)))
            known[name] = codec.join(parts)
        return known

    def encode(self, rows: Rows) -> Batch:
        count = len(next(iter(rows.values())))
        parts = (
            slice(start, start + self.chunk_rows) for start in range(0, count, self.chunk_rows)
        )
        chunks = [self._encode(take(rows, part)) for part in parts]
        return Batch(*map(torch.cat, zip(*chunks, strict=True)))

    def _encode(self, rows: Rows) -> Batch:
        parts = [part for name, codec in self.columns.items() for part in codec.split(rows[name])]
        slots: list[Encoded] = []

        def fill(offer: Offer) -> Cells:
            slots.append(offer.encode(parts[len(slots)]))
            return parts[len(slots) - 1]

        self.walk(len(parts[0]), fill)
        return stack(slots)

    @cached_property
    def _closed_by(self) -> dict[str, list[AnyRule]]:
        """For each column, the rules in which it is the last to be drawn."""
        closed: dict[str, list[AnyRule]] = {name: [] for name in self.columns}
        for rule in self.rules:
            closed[max(rule.columns, key=list(self.columns).index)].append(rule)
        return closed


def _subtotals(
    name: str, rows: Rows, anchors: Mapping[str, Expression], earlier: Rows
) -> Iterator[tuple[Sum, Floats]]:
    for total, anchor in anchors.items():
        if isinstance(anchor, Sum) and (name, 1) in anchor.terms and len(anchor.terms) > 1:
            others = Sum(tuple(term for term in anchor.terms if term[0] != name))
            if set(names(others)) <= set(earlier):
                yield others, rows[total].numbers - rows[name].numbers


def stack(slots: Sequence[Encoded]) -> Batch:
    def side_by_side(arrays: Iterable[NDArray[Any]], dtype: type = np.float32) -> torch.Tensor:
        return torch.from_numpy(np.stack(list(arrays), axis=1, dtype=dtype))

    spans = [slot.spans for slot in slots if slot.spans]
    none = torch.zeros(len(slots[0].state), 0, VIEWS, 2)
    return Batch(
        side_by_side((slot.state for slot in slots), np.int64),
        side_by_side(slot.scores for slot in slots),
        side_by_side(slot.hint for slot in slots),
        side_by_side(cell for cell, _ in spans) if spans else none,
        side_by_side(bounds for _, bounds in spans) if spans else none,
        torch.from_numpy(np.hstack([np.packbits(slot.allowed, axis=1) for slot in slots])),
    )
