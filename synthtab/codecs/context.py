"""What is known about a column beside its cells, when its states are chosen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from synthtab.codecs.pace import Pace
from synthtab.core.cells import Bools, Floats, Ints, Rows, Value, take
from synthtab.geography import Tiles
from synthtab.nn.mixture import VIEWS
from synthtab.relational.schedule import MONTH_END, Schedule, due_of
from synthtab.rules import AnyRule, Expression, Formula, Product, Sum, names
from synthtab.rules.order import Order
from synthtab.rules.terms import previous_of


@dataclass(frozen=True)
class FitContext:
    subjects: Ints
    min_count: int
    rng: np.random.Generator
    earlier: Rows  # the columns drawn before it that hold numbers of its kind, and the predictors'
    predictors: Sequence[Expression] = ()  # best first
    named: Sequence[Value] = ()  # by rules, which need them to be states
    quasi: bool = False  # a birth date or a coordinate: no exact number is kept
    # For each later total that it is the last part of: the other parts, and the total without it.
    subtotals: Sequence[tuple[Sum, Floats]] = ()
    formulas: Sequence[Expression] = ()  # by which rules or habits give it, in a history
    previous: str | None = None  # the name that its previous cell has, if that is in `earlier`
    pace: Pace | None = None  # of the column that orders a history; its end is still to be found
    due: Sequence[str] = ()  # the columns of `earlier` that give it by a schedule
    scales: Sequence[Expression] = ()  # predictors that suit some kinds of row, if none suits all
    tiles: Tiles | None = None  # of a coordinate

    def within(self, rows: Bools) -> Self:
        if rows.all():
            return self
        return replace(
            self,
            subjects=self.subjects[rows],
            earlier=take(self.earlier, rows),
            subtotals=[(parts, subtotal[rows]) for parts, subtotal in self.subtotals],
        )


@dataclass(frozen=True)
class LevelContext:
    """What the columns of a level below the subject are told."""

    known: Sequence[str] = ()  # columns that come before all others, and get no codec
    habits: Mapping[str, Rows] = field(default_factory=dict)  # each column's, by their names
    pace: Pace | None = None
    schedule: Schedule | None = None
    due: Rows = field(default_factory=dict)  # the schedule's known columns
    order: str | None = None  # the column that serves as the level's time

    def added_to(
        self, context: FitContext, name: str, before: Rows, rules: Sequence[AnyRule]
    ) -> FitContext:
        habits, previous = self.habits.get(name, {}), previous_of(name)
        formulas = [r.expression for r in rules if isinstance(r, Formula) and r.target == name]
        formulas = [each for each in formulas if before.keys() >= set(names(each))]
        read = [source for each in formulas for source in names(each)]
        if self.pace and self.pace.previous == previous:
            # A first event has no previous one, but may follow a date of the subject's.
            orders = (r for r in rules if isinstance(r, Order) and r.high.column == name)
            starts = [r.low.column for r in orders if r.low.column in self.known]
            since = [Sum(((start, 1.0),)) for start in starts if not start.startswith("previous(")]
            predictors = list(dict.fromkeys([*context.predictors, *since]))[: VIEWS - 2]
            context = replace(context, pace=self.pace, predictors=predictors)
            read += self.pace.sources
        scales = list(_balances_moved(name, before, rules))
        read += [source for each in scales for source in names(each)]
        earlier = {**context.earlier, **{source: before[source] for source in read}, **habits}
        formulas += [Sum(((habit, 1.0),)) for habit in habits]
        context = replace(
            context, earlier=earlier, formulas=formulas, previous=previous, scales=scales
        )
        return self._with_due(context, name) if due_of(name) in self.due else context

    def _with_due(self, context: FitContext, name: str) -> FitContext:
        assert self.schedule
        due = [due_of(name), MONTH_END if name == self.schedule.order else due_of(due_of(name))]
        due = [each for each in due if each in self.due]
        earlier = {**context.earlier, **{each: self.due[each] for each in due}}
        scales = [*context.scales, Product(((due[0], 1.0),))]
        return replace(context, earlier=earlier, due=due, scales=scales)


def _balances_moved(name: str, before: Rows, rules: Sequence[AnyRule]) -> Iterator[Expression]:
    """Interest is a share of the balance, and a withdrawal leaves enough of it."""
    for rule in (rule for rule in rules if isinstance(rule, Formula)):
        last = previous_of(rule.target)
        if last in before and {name, last} <= set(names(rule.expression)):
            yield from (Product(((last, 1.0),)), Sum(((last, 1.0),)))
            return


NO_LEVEL = LevelContext()
