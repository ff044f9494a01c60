"""A whole table to tensors: the columns in the order they are drawn, and the rules between them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property, reduce
from operator import and_
from typing import Self, TypeVar

import numpy as np
import torch
import torch.nn.functional as F

from synthtab.codecs.alike import Alike
from synthtab.codecs.columns import Codec, fit_codec
from synthtab.codecs.context import NO_LEVEL, FitContext, LevelContext
from synthtab.codecs.field import Field
from synthtab.codecs.given import Given
from synthtab.codecs.invented import Pools
from synthtab.codecs.mapped import Mapper
from synthtab.codecs.ordering import preferred_order
from synthtab.codecs.scheduled import given_by, with_hidden
from synthtab.codecs.support import Encoded
from synthtab.codecs.views import MOST_RESIDUALS
from synthtab.codecs.walk import Encoder
from synthtab.core.arrays import constant
from synthtab.core.cells import Bools, Floats, Ints, Measure, Rows, Value
from synthtab.core.records import stored
from synthtab.nn import Batch, Cue, Past, Slot
from synthtab.nn.mixture import VIEWS
from synthtab.relational import Hierarchy
from synthtab.relational.context import previous_at
from synthtab.relational.habits import Habit
from synthtab.relational.schedule import SINCE, TERM, UNTIL, Schedule
from synthtab.rules import (
    AnyRows,
    AnyRule,
    Condition,
    Constraint,
    Expression,
    Formula,
    Lookup,
    Precedence,
    ResidualSearch,
    Sum,
    names,
)
from synthtab.rules.one_hot import OneHot
from synthtab.rules.rule import by_column

CHUNK_CELLS = 100_000
CHUNK_STATES = 4_000_000
BITS = 2 ** np.arange(7, -1, -1, dtype=np.uint8)

Relation = TypeVar("Relation", bound=AnyRule | Condition)


@stored("TableCodec")
class TableCodec:
    """In a table with levels, the columns go level by level, and include each one's count.

    In a table of a database, only the lowest level has columns, and the counts are `given`.
    """

    columns: dict[str, Codec]
    rules: tuple[AnyRule, ...]
    hierarchy: Hierarchy | None = None
    habits: tuple[Habit, ...] = ()
    given: dict[str, Given] = field(default_factory=dict)
    schedule: Schedule | None = None
    pools: Pools = field(default_factory=Pools)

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
        level: LevelContext = NO_LEVEL,
        invented: Collection[str] = (),
    ) -> Self:
        """In a table with levels, it is fitted on the units of each in turn."""
        known = level.known
        residuals = ResidualSearch(rows, measures, rules, known=known)
        precedence = Precedence(rules, known=known)
        for name, predictor in residuals.best.items():
            precedence.add(name, names(predictor))
        mapper = Mapper(rows, measures, subjects, min_count, quasi, known, invented, rng)
        mapper.put_places_first(precedence)
        times = {level.order, *(name for name in rows if measures[name] == "time")}
        totals = {rule.target for rule in rules if isinstance(rule, Formula)}
        order = precedence.ordered([*known, *preferred_order(rows, times, totals)])
        columns: dict[str, Codec] = {}
        alike = Alike(rows, measures, order, residuals.best.values())
        naming, before = by_column(rules), {name: rows[name] for name in known}
        for name in (name for name in order if name not in known):
            predictors = residuals.predictors(name, before, MOST_RESIDUALS)
            sources = [source for predictor in predictors for source in names(predictor)]
            earlier = {other: rows[other] for other in (*alike.before(name), *sources)}
            subtotals = list(_subtotals(name, rows, residuals.best, earlier))
            named = list(_named(name, naming.get(name, ())))
            least = rows[name].threshold(min_count)
            context = FitContext(
                subjects, least, rng, earlier, predictors, named, name in quasi, subtotals
            )
            if known:
                context = level.added_to(context, name, before, rules)
            context = mapper.added_to(context, name, before)
            columns[name] = fit_codec(rows[name], measures[name], context)
            before[name] = rows[name]
        return cls(columns, tuple(rules))

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        return tuple(
            replace(field.slot, depth=self.hierarchy.depth_of(name) if self.hierarchy else 0)
            for name, codec in self.columns.items()
            for field in codec.fields
        )

    def scheduled(self, schedule: Schedule) -> Self:
        """With the schedule's hidden columns. No row is due later than a date can be."""
        _, latest = self.columns[schedule.order].span or (0, schedule.end)
        schedule = replace(schedule, end=min(schedule.end, latest))
        return replace(self, columns=with_hidden(schedule, self.columns), schedule=schedule)

    @cached_property
    def briefed(self) -> dict[str, Given]:
        """The given columns, and those that the schedule works out."""
        return self.given | (given_by(self.schedule) if self.schedule else {})

    @cached_property
    def cues(self) -> tuple[Cue, ...]:
        return tuple(each.cue for each in self.briefed.values() if each.gain)

    @cached_property
    def counts(self) -> list[str]:
        """The columns that say how many units each level below the subject has."""
        return [level.count for level in self.hierarchy.levels[1:]] if self.hierarchy else []

    @cached_property
    def hidden(self) -> list[str]:
        """The columns that are drawn, but are no cells of any row."""
        return [*self.counts, *((SINCE, UNTIL) if self.schedule else ())]

    @cached_property
    def longest(self) -> Floats:
        """For each level, the most units that a parent can be given."""
        spans = (self.columns[n].span if n in self.columns else (1, np.inf) for n in self.counts)
        return np.array([1, *((span or (1, 1))[1] for span in spans)])

    @cached_property
    def series_key(self) -> tuple[str, ...]:
        """The subject's key, if that is several columns, which are learned and not invented."""
        key = self.hierarchy.levels[0].key if self.hierarchy else ()
        return key if len(key) > 1 and set(key) <= set(self.columns) else ()

    @cached_property
    def previous(self) -> dict[str, str]:
        """Each `previous(x)`, with its x."""
        if not self.hierarchy:
            return {}
        own = [name for name in self.columns if name not in self.hidden]
        depths = range(len(self.hierarchy.levels))
        return {
            n: x for depth in depths for n, x in previous_at(self.hierarchy, depth, own).items()
        }

    @cached_property
    def recalled(self) -> dict[str, str]:
        """Each known column that is a cell of an earlier row, with its source."""
        habits = {habit.name: habit.column for habit in self.habits}
        return self.previous | habits | (self.schedule.recalled if self.schedule else {})

    @cached_property
    def known(self) -> dict[str, Field]:
        """The columns that a row is told before it is drawn, with the fields that list them."""
        levels = self.hierarchy.levels[1:] if self.hierarchy else ()
        places = {level.place: Field() for level in levels}
        earlier = {name: self.columns[x].fields[0] for name, x in self.recalled.items()}
        return places | earlier | {name: each.field for name, each in self.briefed.items()}

    @cached_property
    def alone(self) -> "TableCodec":
        """For rows that stand alone: without the rules that tie a row to the rest of a history."""
        ties = {*self.known, *self.counts}
        rules = tuple(rule for rule in self.rules if ties.isdisjoint(rule.columns))
        return replace(self, rules=rules) if ties else self

    @cached_property
    def chunk_rows(self) -> int:
        """How many rows to encode or draw at once, however wide the table or long its lists."""
        states = sum(slot.states for slot in self.slots)
        return min(max(CHUNK_CELLS // len(self.slots), 512), max(CHUNK_STATES // states, 64), 8192)

    @property
    def encoded_rows(self) -> int:
        """Encoding runs no network, so a wide table can spread each slot's cost over more rows."""
        states = sum(slot.states for slot in self.slots)
        return max(self.chunk_rows, min(4 * CHUNK_STATES // states, 1024))

    def constraint(self, name: str, known: AnyRows) -> Constraint:
        """What the rules leave open to a column, given the columns drawn before it."""
        rules = [*self.rules_closed_by(name), *self._so_far.get(name, ())]
        constraints = [rule.constraint(name, known) for rule in rules]
        if self.schedule and TERM in known:
            labels = self.columns[name].fields[0].listing
            constraints.append(self.schedule.constraint(name, known, labels, self.rules))
        return reduce(and_, constraints, Constraint())

    def closed_by(self, name: str, rules: Iterable[Relation]) -> list[Relation]:
        """The rules in which this column is the last to be drawn."""
        places = self._places
        return [rule for rule in rules if max(rule.columns, key=places.__getitem__) == name]

    def rules_closed_by(self, name: str) -> list[AnyRule]:
        return self.closed_by(name, self._naming.get(name, ()))

    def encode(
        self, rows: Rows, masked: Mapping[str, Bools] | None = None, past: Past | None = None
    ) -> Batch:
        """Later slots see a `masked` cell, but it has no loss."""
        return self.stack(self.encode_slots(rows, masked), past)

    def encode_slots(
        self, rows: Rows, masked: Mapping[str, Bools] | None = None, *, censor: bool = True
    ) -> list[Encoded]:
        encoder = Encoder(self, rows, masked or {}, censor)
        encoder.walk()
        return encoder.slots

    def stack(self, slots: Sequence[Encoded], past: Past | None = None) -> Batch:
        def side_by_side(tensors: Iterable[torch.Tensor]) -> torch.Tensor:
            return torch.stack(list(tensors), dim=1)

        rows, spans = len(slots[0].state), [slot.spans for slot in slots if slot.spans]
        none = slots[0].scores.new_zeros(rows, 0, VIEWS, 2)
        bits = torch.cat([F.pad(s.allowed, (0, -s.allowed.shape[1] % 8)) for s in slots], 1)
        return Batch(
            side_by_side(slot.state for slot in slots),
            side_by_side(slot.scores for slot in slots),
            side_by_side(slot.hint for slot in slots).float(),
            side_by_side(cell for cell, _ in spans).float() if spans else none,
            side_by_side(bounds for _, bounds in spans).float() if spans else none,
            (bits.unflatten(1, (-1, 8)) * constant(BITS, bits)).sum(2, dtype=torch.uint8),
            *(past or Past.unknown(self.slots, rows, bits.device, len(self.cues))),
        )

    @cached_property
    def _so_far(self) -> dict[str, list[OneHot]]:
        """What each one-hot group says of a column and of those that are drawn before it."""
        found = defaultdict[str, list[OneHot]](list)
        for rule in (rule for rule in self.rules if isinstance(rule, OneHot)):
            order = sorted(rule.columns, key=self._places.__getitem__)
            for end in range(2, len(order)):
                found[order[end - 1]].append(rule.among(order[:end]))
        return dict(found)

    @cached_property
    def _naming(self) -> dict[str, list[AnyRule]]:
        return by_column(self.rules)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate([*self.known, *self.columns])}


def _named(name: str, rules: Sequence[AnyRule]) -> Iterator[Value]:
    """The numbers that rules single out, and the labels that lookups list."""
    for rule in rules:
        yield from (v for v in rule.named(name) if isinstance(v, float) or isinstance(rule, Lookup))


def _subtotals(
    name: str, rows: Rows, predictors: Mapping[str, Expression], earlier: Rows
) -> Iterator[tuple[Sum, Floats]]:
    for total, predictor in predictors.items():
        if isinstance(predictor, Sum) and (name, 1) in predictor.terms and len(predictor.terms) > 1:
            others = Sum(tuple(term for term in predictor.terms if term[0] != name))
            if set(names(others)) <= set(earlier):
                yield others, rows[total].numbers - rows[name].numbers
