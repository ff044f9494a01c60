"""One column never exceeds another, or a constant."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from synthtab.cells import DAY, Bools, Floats, Ints, Measure, Rows, Value, headcount
from synthtab.rules.rule import EVIDENCE, Limit, stands
from synthtab.rules.terms import Term

SCREENED_ROWS = 2000
LEAST_OVERLAP = 0.02
"""Two numbers must be out of order this often by chance; otherwise their ranges just differ."""


@dataclass(frozen=True)
class Order:
    """`low <= high` or `low < high`. The terms are whole columns, or both are dates of times."""

    low: Term
    high: Term
    strict: bool
    target = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.low.column, self.high.column

    def broken(self, rows: Rows) -> Bools:
        low, high = self.low.read(rows).numbers, self.high.read(rows).numbers
        return low >= high if self.strict else low > high

    def limit(self, column: str, known: Rows) -> Limit:
        span = DAY if self.low.part else 0  # a date stands for all times up to the next one
        if column == self.high.column:
            low = self.low.read(known).numbers
            return Limit(low=(low + span if span else _above(low)) if self.strict else low)
        high = self.high.read(known).numbers
        if self.strict:
            return Limit(high=-_above(-high))
        return Limit(high=-_above(-high - span) if span else high)

    def named(self, column: str) -> tuple[Value, ...]:
        return ()

    def __str__(self) -> str:
        return f"{self.low} {'<' if self.strict else '<='} {self.high}"


@dataclass(frozen=True)
class Bound:
    """`column >= constant` and the like. These are only ever declared."""

    term: Term
    constant: float
    is_floor: bool
    strict: bool
    target = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.term.column,)

    def broken(self, rows: Rows) -> Bools:
        limit, numbers = self.limit(self.term.column, rows), self.term.read(rows).numbers
        return (numbers < limit.low) | (numbers > limit.high)

    def limit(self, column: str, known: Rows) -> Limit:
        inward = np.inf if self.is_floor else -np.inf
        edge = float(np.nextafter(self.constant, inward)) if self.strict else self.constant
        return Limit(low=edge) if self.is_floor else Limit(high=edge)

    def named(self, column: str) -> tuple[Value, ...]:
        return ()

    def __str__(self) -> str:
        sign = (">" if self.is_floor else "<") + ("" if self.strict else "=")
        return f"{self.term} {sign} {self.term.spell(self.constant)}"


def find_orders(rows: Rows, measures: Mapping[str, Measure], subjects: Ints) -> list[Order]:
    found = [
        order
        for measure in ("time", "seconds", "number")
        for low, high in _nearly_ordered(rows, [n for n in rows if measures[n] == measure], measure)
        if (order := _tested(low, high, rows, subjects))
    ]
    return _without_shortcuts(found, rows)


def _above(numbers: Floats) -> Floats:
    return np.nextafter(numbers, np.inf)


def _nearly_ordered(rows: Rows, names: list[str], measure: str) -> Iterator[tuple[Term, Term]]:
    if not names:
        return
    is_time = measure == "time"
    step = len(rows[names[0]]) // SCREENED_ROWS + 1
    table = np.stack([rows[name].numbers[::step] for name in names])
    table = table // DAY if is_time else table
    for name, numbers in zip(names, table, strict=True):
        close = (numbers > table).sum(1) <= 0.02 * (numbers <= table).sum(1) + 2
        for other in np.flatnonzero(close):
            if names[other] != name:
                yield Term(name, is_time), Term(names[other], is_time)


def _tested(low: Term, high: Term, rows: Rows, subjects: Ints) -> Order | None:
    lows, highs = low.read(rows).numbers, high.read(rows).numbers
    both = ~np.isnan(lows + highs)
    lows, highs = lows[both], highs[both]
    if not len(lows) or (lows < highs).mean() <= 0.01:  # equal columns are a formula
        return None
    step = len(lows) // SCREENED_ROWS + 1
    chance = np.searchsorted(np.sort(highs[::step]), lows[::step]).mean() / len(highs[::step])
    if chance < LEAST_OVERLAP and not low.is_time:
        return None
    witnesses = headcount(subjects[both])
    if -witnesses * np.log1p(-min(chance, 0.99)) < EVIDENCE:
        return None
    if stands((lows > highs).sum(), len(lows), chance * len(lows)):
        return Order(low, high, strict=not (lows == highs).any())
    if low.is_time and low.part is None:
        return _tested(
            Term(low.column, True, "date"), Term(high.column, True, "date"), rows, subjects
        )
    return None


def _without_shortcuts(orders: list[Order], rows: Rows) -> list[Order]:
    """Drop `a <= c` where `a <= b` and `b <= c` say as much, `b` being a number in every row."""
    kept = {(order.low, order.high): order for order in orders}
    complete = {name for name, cells in rows.items() if not np.isnan(cells.numbers).any()}
    middles = list(dict.fromkeys(o.low for o in orders if o.low.column in complete))
    for order in orders:
        for middle in middles:
            first, second = kept.get((order.low, middle)), kept.get((middle, order.high))
            if first and second and (first.strict or second.strict or not order.strict):
                del kept[order.low, order.high]
                break
    return list(kept.values())
