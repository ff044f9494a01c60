"""The round amounts that a column's numbers favour: hundreds, quarters, prices in .99, Mondays."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from synthtab.core.arrays import Array, constant, look_up, namespace
from synthtab.core.cells import DAY, Floats
from synthtab.core.months import first_day_of, month_of
from synthtab.core.precision import Precision
from synthtab.core.records import stored

TIME_STEPS = (0.001, 1, 60, 300, 900, 1800, 3600, DAY)
NUDGE = 1e-7  # of a step: float error must not move a point to the next one


@stored("Lattice")
class Lattice:
    """`offset + size * k` for whole k."""

    size: float
    offset: float = 0.0

    def step(self, numbers: Array) -> Array:
        return namespace(numbers).full_like(numbers, self.size, dtype=float)

    def round(self, numbers: Array) -> Array:
        return self.round_down(numbers + self.size / 2)

    def round_down(self, numbers: Array) -> Array:
        return namespace(numbers).floor(self._steps(numbers) + NUDGE) * self.size + self.offset

    def round_up(self, numbers: Array) -> Array:
        xp = namespace(numbers)
        points = xp.ceil(self._steps(numbers) - NUDGE) * self.size + self.offset
        return xp.where((points == 0) & (numbers > 0), self.size, points)

    def _steps(self, numbers: Array) -> Array:
        return (numbers - self.offset) / constant(self.size, numbers)


@stored("Monthly")
class Monthly:
    """The dates so many days from the first of a month, every so many months."""

    days: int  # -1 is the last day of the month before
    months: int = 1

    @property
    def size(self) -> float:
        return 30.44 * DAY * self.months

    def step(self, numbers: Array) -> Array:
        return namespace(numbers).full_like(numbers, self.size, dtype=float)

    def round(self, numbers: Array) -> Array:
        return self.round_down(numbers + self.size / 2)

    def round_down(self, numbers: Array) -> Array:
        return self._point(numbers, 0)

    def round_up(self, numbers: Array) -> Array:
        return self._point(numbers - 0.5, 1)

    @np.errstate(invalid="ignore")
    def _point(self, numbers: Array, later: int) -> Array:
        xp, month = namespace(numbers), month_of(numbers // DAY - self.days)
        start = first_day_of((month // self.months + later) * self.months)
        return xp.where(xp.isfinite(numbers), (start + self.days) * DAY, numbers)


@stored("Negative")
class Negative(Precision):
    """All numbers below zero. Where this state exists, no other free state goes below zero."""


Grid = Precision | Lattice | Monthly | Negative

WEEKDAYS = tuple(Lattice(7 * DAY, day * DAY) for day in range(7))
MONTH_DAYS = tuple(map(Monthly, range(-1, 30)))


def holds(grid: Grid, numbers: Array) -> Array:
    if isinstance(grid, Negative):
        return numbers < 0
    # However near to zero a p-value of 1e-30 lies, it is no round amount.
    reach = namespace(numbers).minimum(10 * NUDGE * grid.step(numbers), abs(numbers) / 2)
    return abs(grid.round(numbers) - numbers) <= reach


def grid_of(grids: Sequence[Grid], numbers: Array) -> Array:
    """The first grid that each number lies on, which is the coarsest; failing all, the last."""
    xp = namespace(numbers)
    places = xp.full_like(numbers, len(grids) - 1, dtype=xp.int64)
    for place in range(len(grids) - 2, -1, -1):
        places = xp.where(holds(grids[place], numbers), place, places)
    return places


def steps_on(grids: Sequence[Grid], numbers: Array, places: Array) -> Array:
    """Each number's step on the grid at its place."""
    steps = look_up(_fixed_steps(tuple(grids)), places)
    if finest := next((grid for grid in grids if isinstance(grid, Precision)), None):
        return namespace(numbers).where(steps > 0, steps, finest.step(numbers))
    return steps


@cache
def _fixed_steps(grids: tuple[Grid, ...]) -> Floats:
    """Zero for the column's precision, whose step depends on the number."""
    return np.array([0 if isinstance(grid, Precision) else grid.size for grid in grids], float)


def number_grids(numbers: Floats, precision: Precision, in_seconds: bool) -> list[Grid]:
    """The grids that hold more numbers than chance would put there, coarsest first."""
    chain: list[Grid] = [precision]
    on_finer = numbers[holds(precision, numbers)]
    for size in _sizes(numbers, precision, in_seconds):
        finer, lattice = chain[-1], Lattice(size)
        if isinstance(finer, Lattice) and not holds(finer, np.array([size]))[0]:
            continue
        able = on_finer[np.abs(on_finer) >= size / 2]
        chances = np.minimum(finer.step(able) / size, 1)
        if _exceeds(holds(lattice, able)[chances < 0.99].sum(), chances[chances < 0.99]):
            chain.append(lattice)
            on_finer = numbers[holds(lattice, numbers)]
    return [*([] if in_seconds else _endings(numbers, precision, chain)), *reversed(chain)]


def date_grids(dates: Floats) -> list[Grid]:
    """The days of the month that stand out, then one grid for each weekday."""
    grids: list[Grid] = []
    for days in (0, -1, *range(1, 28)):
        chance, able = 1 / 30.44, dates
        for months in (1, 3, 12):
            on_grid = holds(Monthly(days, months), able)
            if on_grid.mean() < 2 * chance or not _exceeds(
                on_grid.sum(), np.full(len(able), chance)
            ):
                break
            grids.insert(0, Monthly(days, months))
            chance, able = 1 / 3, able[on_grid]
    return [*grids, *WEEKDAYS]


def goes_by_month(dates: Floats) -> bool:
    """Whether the day of the month tells more about the dates than the weekday does."""

    def unevenness(grids: Sequence[Grid]) -> float:
        counts = np.bincount(grid_of(grids, dates), minlength=len(grids))
        return float(counts.var() / counts.mean() - 2) * len(grids)

    return len(dates) > 0 and unevenness(MONTH_DAYS) > max(unevenness(WEEKDAYS), 0)


def _sizes(numbers: Floats, precision: Precision, in_seconds: bool) -> list[float]:
    if in_seconds:
        return list(TIME_STEPS)
    top = int(np.log10(np.abs(numbers).max() + 1e-300))
    powers = range(max(-precision.decimals, top - 9, -30), min(top, 30) + 1)
    sizes = [float(f"{unit}e{power}") for power in powers for unit in (1, 2.5, 5)]
    ticks = np.rint(numbers * 10.0 ** min(precision.decimals, 15))
    if precision.is_full or np.abs(ticks).max() > 1e15:
        return sizes
    return [int(np.gcd.reduce(ticks.astype("int64"))) / 10**precision.decimals or 1, *sizes]


def _endings(numbers: Floats, precision: Precision, chain: list[Grid]) -> Iterator[Lattice]:
    """Favoured last digits, such as .99 or the 9 of 199."""
    size = {0: 10.0, 2: 1.0}.get(precision.decimals)
    if size is None or np.ptp(numbers) < 10 * size:
        return
    endings, counts = np.unique(np.round(numbers % size, 2), return_counts=True)
    grids = chain[::-1]
    places = grid_of(grids, endings + size)
    common = counts > 0.05 * len(numbers)
    for ending, count, place in zip(endings[common], counts[common], places[common], strict=True):
        step = float(grids[place].step(np.array([size]))[0])
        peers = counts[places == place].sum()
        is_favoured = count > 3 * peers * step / size
        if ending and is_favoured and _exceeds(count, np.full(peers, step / size)):
            yield Lattice(size, float(ending))


def _exceeds(hits: int, chances: Floats) -> bool:
    return bool(hits > 1.05 * chances.sum() + 3.5 * np.sqrt((chances * (1 - chances)).sum()) + 1)
