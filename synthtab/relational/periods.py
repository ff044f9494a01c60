"""The periods at which rows come again, and which row of a history repeats which."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from synthtab.core.arrays import Array, namespace
from synthtab.core.cells import DAY, Floats, Ints
from synthtab.core.months import first_day_of, month_of


@dataclass(frozen=True)
class Period:
    days: int = 0
    months: int = 0
    at_end: bool = False  # from the last day of one month to that of another

    @np.errstate(invalid="ignore")
    def after(self, times: Array, periods: Array | int = 1) -> Array:
        """The day so many periods on, in seconds. NaN where the period cannot begin."""
        xp, days = namespace(times), times // DAY
        if self.days:
            return (days + periods * self.days) * DAY
        month = month_of(days)
        first, last = (first_day_of(month + periods * self.months + n) - n for n in (0, 1))
        if self.at_end:
            return xp.where(days + 1 == first_day_of(month + 1), last * DAY, np.nan)
        return xp.minimum(first + days - first_day_of(month), last) * DAY

    @np.errstate(invalid="ignore")
    def repeats(self, times: Array, end: float) -> Array:
        """How many periods fit between each time and the day `end`."""
        if self.days:
            return namespace(times).nan_to_num((end // DAY - times // DAY) // self.days)
        most = (float(month_of(np.array(end // DAY))) - month_of(times // DAY)) // self.months
        xp, last = namespace(times), self.after(times, most)
        return xp.where(xp.isnan(last), 0, xp.where(last > end, most - 1, most))


# Where several fit a subject's rows equally well, the first is taken.
PERIODS = {
    "month end": Period(months=1, at_end=True),
    "month": Period(months=1),
    "quarter end": Period(months=3, at_end=True),
    "quarter": Period(months=3),
    "year": Period(months=12),
    **{f"{days} days": Period(days) for days in (7, 14, 28, 30)},
}


def month_end(times: Floats) -> Floats:
    ends: Floats = (first_day_of(month_of(times // DAY) + 1) - 1) * DAY
    return ends


def successors(series: Ints, times: Floats, due: Floats, found: Ints | None = None) -> Ints:
    """For each row, the one of its series on the day when it is `due`; -1 for none.

    No row follows two. Those that were `found` already are kept.
    """
    found = np.full(len(series), -1) if found is None else found.copy()
    is_taken = np.isin(np.arange(len(series)), found)
    first = np.flatnonzero((found < 0) & ~np.isnan(due))
    then = np.flatnonzero(~is_taken & ~np.isnan(times))
    days = np.concatenate([due[first], times[then]]) // DAY
    slots = joint([series[np.append(first, then)], pd.factorize(days)[0]])
    turns = [pd.Series(each).groupby(each).cumcount() for each in np.split(slots, [len(first)])]
    wanted, offered = np.split(joint([slots, np.concatenate(turns)]), [len(first)])
    found[first] = np.append(then, -1)[pd.Index(offered).get_indexer(wanted)]
    return found


def periods_of(series: Ints, times: Floats, later: Ints, names: Sequence[str]) -> Ints:
    """The period from each row to its `later` one, as a place in `names`; -1 for none.

    A month may have 30 days, and then the rest of the series tells which was meant.
    """
    days = np.append(times // DAY * DAY, np.nan)[later]
    fits = np.stack([PERIODS[name].after(times) == days for name in names])
    votes = np.stack([np.bincount(series, each)[series] for each in fits])
    ranks = np.array([list(PERIODS).index(name) for name in names])[:, None]
    return np.where(later < 0, -1, (fits * (votes - ranks / len(PERIODS))).argmax(0))


def joint(columns: Sequence[Ints]) -> Ints:
    """Numbers the combinations of some codes."""
    return reduce(lambda a, b: pd.factorize(a * (b.max(initial=0) + 1) + b)[0], columns)
