"""Choosing among the orders of day, month and year that read a column equally well."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from synthtab.core.cells import DAY, Floats
from synthtab.schema.kinds.calendars import Calendar

YEAR = 365.2425 * DAY
_DAYS_AS_YEARS = 25  # so many different years, of 31, are more likely the days of a month


@dataclass(frozen=True, eq=False)
class Reading:
    calendar: Calendar
    day_first: bool | None
    numbers: Floats

    @property
    def settings(self) -> dict[str, Any]:
        """What it would prove of the table's other columns."""
        if self.day_first is not None:
            return {"day_first": self.day_first}
        return {"order": self.calendar.order} if len(self.calendar.order) == 3 else {}

    @property
    def years(self) -> int:
        return len(np.unique(self.numbers[np.isfinite(self.numbers)] // YEAR))


def choose(readings: Sequence[Reading], usual: dict[str, Any]) -> tuple[int, dict[str, Any], str]:
    """The place of the likeliest, the settings that it proves, and what was assumed."""
    first, *others = readings
    # Nearly any 31/01/20 could be in 2031, but its years would be far more scattered.
    others = [r for r in others if r.calendar.order != "ymd" or r.years <= 2 * first.years]
    if not others:
        return 0, first.settings, ""
    for reading in (first, *others):
        if reading.settings and reading.settings.items() <= usual.items():
            return readings.index(reading), {}, ""
    chosen = next((r for r in others if _is_likelier(r, first)), first)
    rival = others[0] if chosen is first else first
    return readings.index(chosen), {}, _doubt(chosen, rival)


def _is_likelier(reading: Reading, first: Reading) -> bool:
    if reading.calendar.order == "ymd":
        return first.years >= max(_DAYS_AS_YEARS, 2 * reading.years)
    return bool(reading.day_first) and "." in first.calendar.layout  # no country writes m.d.y


def _doubt(chosen: Reading, rival: Reading) -> str:
    if chosen.calendar.compact or None in (chosen.day_first, rival.day_first):
        return (
            f"its dates could be {chosen.calendar.describe()} or {rival.calendar.describe()}, and "
            f'were read as the first. To change that, set format = "{rival.calendar.layout}" for '
            "the column in the schema file"
        )
    return (
        f"its dates could be day first or month first, and 03/04 was read as "
        f"{'3 April' if chosen.day_first else 'March 4'}. To change that, set day_first = "
        f"{'false' if chosen.day_first else 'true'} for the column in the schema file"
    )
