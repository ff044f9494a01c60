"""A whole table to tensors: the columns in the order they are drawn, and the rules between them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch

from synthtab.cells import Cells, Floats, Ints, Measure, Rows, take
from synthtab.codecs.columns import Codec, fit_codec
from synthtab.codecs.setting import Setting
from synthtab.codecs.offer import Encoded, Offer
from synthtab.models import Batch, Slot
from synthtab.rules import AnyRule, Expression, Limit, Precedence, Sum, find_leftovers, names

CHUNK_ROWS = 16_384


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
        anchors = find_leftovers(rows, measures, rules)
        precedence = Precedence(rules)
        for name, anchor in anchors.items():
            precedence.add(name, names(anchor))
        # Times come first, since much depends on them; then the columns with the fewest values.
        ranks = {name: (measures[name] != "time", len(rows[name].factorise()[1])) for name in rows}
        columns: dict[str, Codec] = {}
        for name in precedence.ordered(sorted(rows, key=ranks.__getitem__)):
            alike = [other for other in columns if measures[other] == measures[name] != "category"]
            sources = names(anchors[name]) if name in anchors else ()
            earlier = {other: rows[other] for other in (*alike, *sources)}
            named = [value for rule in rules if name in rule.columns for value in rule.named(name)]
            subtotals = list(_subtotals(name, rows, anchors, earlier))
            setting = Setting(
                subjects, min_count, rng, earlier, anchors.get(name), named, name in quasi, subtotals
            )
            columns[name] = fit_codec(rows[name], measures[name], setting)
        return cls(columns, tuple(rules))

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        return tuple(field.slot for codec in self.columns.values() for field in codec.fields)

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
        starts = range(0, count, CHUNK_ROWS)
        chunks = [self._encode(take(rows, slice(start, start + CHUNK_ROWS))) for start in starts]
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
    states, *measured, allowed = zip(*slots, strict=True)
    return Batch(
        torch.from_numpy(np.stack(states, axis=1)),
        *(torch.from_numpy(np.stack(arrays, axis=1, dtype=np.float32)) for arrays in measured),
        torch.from_numpy(np.hstack([np.packbits(mask, axis=1) for mask in allowed])),
    )
