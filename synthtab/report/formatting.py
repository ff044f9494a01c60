"""How the page writes figures, and the places on a chart's axis."""

import math
from collections.abc import Sequence

import numpy as np

from synthtab.core.cells import DAY, Measure
from synthtab.evaluation.results import Bin

NOTHING = "–"
_TIME_UNITS = ("Y", "M", "D", "m", "s", "ms")


def decimal(value: float | None, places: int = 2) -> str:
    if value is None or not math.isfinite(value):
        return NOTHING
    return f"{value:z,.{places}f}".replace("-", "−")


def percent(share: float | None, places: int = 1) -> str:
    """Rounding to a tenth never turns "some" into 0%, nor "nearly all" into 100%."""
    if share is None or not math.isfinite(share):
        return NOTHING
    if places and 0 < share < 0.001:
        return "<0.1%"
    if places and 0.999 < share < 1:
        return ">99.9%"
    return decimal(100 * share, 0 if share in (0, 1) else places) + "%"


def place(value: float | None, low: float = 0, high: float = 1) -> str:
    """Where `value` lies on a scale, as a CSS length. Off the scale, it stays at the edge."""
    return f"{min(1, max(0, ((value or 0) - low) / (high - low))):.1%}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} seconds"
    return f"{seconds / 60:.1f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def values(numbers: Sequence[float], measure: Measure, *, whole_dates: bool = False) -> list[str]:
    """Several places on one axis, in the shortest form that tells all of them exactly."""
    if measure == "time":
        return _times(numbers, _TIME_UNITS[2:] if whole_dates else _TIME_UNITS)
    return [(_clock if measure == "seconds" else _number)(number) for number in numbers]


def slot_name(slot: Bin, measure: Measure) -> str:
    if slot.kind == "label":
        return slot.label or ""
    if slot.kind in ("other", "blank"):
        return "all others" if slot.kind == "other" else "blank"
    ends = [end for end in (slot.low, slot.high) if end is not None]
    names = values(ends, measure, whole_dates=slot.kind == "value")
    if slot.kind == "value":
        return names[0]
    if not ends:
        return "dates" if measure == "time" else "numbers"
    if slot.low is None:
        return f"{'before' if measure == 'time' else 'under'} {names[0]}"
    return f"from {names[0]}" if slot.high is None or measure == "time" else " to ".join(names)


def _number(number: float) -> str:
    if abs(number) < 10_000:  # may be a year
        return f"{number:z.14g}".replace("-", "−")
    for size, suffix in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if size <= abs(number) < 1e3 * size and number % (size / 10) == 0:
            return _number(number / size) + suffix
    return f"{number:,.14g}".replace("-", "−")


def _clock(seconds: float) -> str:
    if seconds < 0:
        return "−" + _clock(-seconds)
    if seconds > DAY and seconds % DAY == 0:
        return f"{seconds / DAY:,.14g} days"
    minutes, rest = divmod(seconds, 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
    return f"{clock}:{rest:06.3f}".rstrip("0").rstrip(".") if rest else clock


def _times(seconds: Sequence[float], units: Sequence[str]) -> list[str]:
    times = np.round(np.multiply(seconds, 1000)).astype("datetime64[ms]")
    roundings = (times.astype(f"datetime64[{unit}]") for unit in units)
    exact = next(rounded for rounded in roundings if (rounded == times).all())
    return [str(time).replace("T", " ") for time in exact]
