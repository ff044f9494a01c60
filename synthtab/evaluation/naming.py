"""Numbers, times and the slots of an axis, as the findings and the page write them."""

from collections.abc import Sequence

import numpy as np

from synthtab.core.cells import DAY, Measure
from synthtab.evaluation.fidelity.results import Bin

_TIME_UNITS = ("Y", "M", "D", "m", "s", "ms")
_SPANS = (("years", 365.25 * DAY), ("days", DAY), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def values(numbers: Sequence[float], measure: Measure, *, whole_dates: bool = False) -> list[str]:
    """Several places on one axis, in the shortest form that tells all of them exactly."""
    if measure == "time":
        return _times(numbers, _TIME_UNITS[2:] if whole_dates else _TIME_UNITS)
    return [(_clock if measure == "seconds" else _number)(number) for number in numbers]


def spelled(value: str | float, measure: Measure) -> str:
    """One label, number or time."""
    return value if isinstance(value, str) else values([value], measure, whole_dates=True)[0]


def span(size: float, measure: Measure) -> str:
    """A difference of two values, to two digits."""
    if measure == "number":
        return _number(float(f"{size:.2g}"))
    unit, seconds = next((each for each in _SPANS if size >= 2 * each[1]), _SPANS[-1])
    return f"{span(size / seconds, 'number')} {unit}"


def slot_name(slot: Bin, measure: Measure, *, whole: bool = False) -> str:
    """A range of `whole` numbers is called by the first and the last that it holds."""
    if slot.kind == "label":
        return slot.label or ""
    if slot.kind in ("other", "blank"):
        return "all others" if slot.kind == "other" else "blank"
    ends = [end for end in (slot.low, slot.high) if end is not None]
    if whole and len(ends) == 2 and max(map(abs, ends)) < 10_000:
        ends = sorted({ends[0], ends[1] - 1})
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
