"""Finding the pairs of columns of which one never exceeds the other."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from synthtab.core.cells import DAY, Ints, Measure, Rows, headcount
from synthtab.rules.order import Order
from synthtab.rules.rule import EVIDENCE, stands
from synthtab.rules.terms import Term

SCREENED_ROWS = 2000
LEAST_OVERLAP = 0.02
"""Two numbers must be out of order this often by chance; otherwise their ranges just differ."""


def find_orders(rows: Rows, measures: Mapping[str, Measure], subjects: Ints) -> list[Order]:
    found = [
        order
        for measure in ("time", "seconds", "number")
        for low, high in _nearly_ordered(rows, [n for n in rows if measures[n] == measure], measure)
        if (order := proven_order(low, high, rows, subjects))
    ]
    return _without_shortcuts(found, rows)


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


def proven_order(
    low: Term, high: Term, rows: Rows, subjects: Ints, evidence: float = EVIDENCE
) -> Order | None:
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
    if -witnesses * np.log1p(-min(chance, 0.99)) < evidence:
        return None
    if stands((lows > highs).sum(), len(lows), chance * len(lows)):
        return Order(low, high, strict=not (lows == highs).any())
    if low.is_time and low.part is None:
        days = replace(low, part="date"), replace(high, part="date")
        return proven_order(*days, rows, subjects, evidence)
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
