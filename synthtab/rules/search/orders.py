"""Finding the pairs of columns of which one never exceeds the other."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from synthtab.core.cells import DAY, Floats, Ints, Measure, Rows, headcount
from synthtab.rules.order import Order
from synthtab.rules.rule import EVIDENCE, stands
from synthtab.rules.search.partners import MANY_COLUMNS, glance, likeliest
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
    few = glance(rows, names) if len(names) > MANY_COLUMNS else None
    few = few // DAY if is_time and few is not None else few
    for place, (name, numbers) in enumerate(zip(names, table, strict=True)):
        others = np.arange(len(names)) if few is None else _closest_above(place, few)
        highs = table[others]
        close = (numbers > highs).sum(1) <= 0.02 * (numbers <= highs).sum(1) + 2
        for other in others[close & (others != place)]:
            yield Term(name, is_time), Term(names[other], is_time)


def _closest_above(place: int, few: Floats) -> Ints:
    """Of the columns that this one seldom exceeds, those that it would exceed most by chance."""
    lows, lead = few[place], few.shape[1] // 8
    others = np.flatnonzero((lows[:lead] > few[:, :lead]).sum(1) <= 2)
    highs = few[others := others[others != place]]
    misses, by_chance = ((each > highs).sum(1) for each in (lows, np.roll(lows, 1)))
    return others[likeliest((by_chance + 1) / (misses + 1) * (misses <= 0.02 * len(lows) + 2))]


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
    middles = defaultdict[Term, list[Term]](list)
    for order in (order for order in orders if order.high.column in complete):
        middles[order.low].append(order.high)
    for order in orders:
        for middle in middles[order.low]:
            first, second = kept.get((order.low, middle)), kept.get((middle, order.high))
            if first and second and (first.strict or second.strict or not order.strict):
                del kept[order.low, order.high]
                break
    return list(kept.values())
