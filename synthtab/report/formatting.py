"""How the page writes figures and long names."""

import math
from collections.abc import Sequence

from synthtab.core.cells import Measure
from synthtab.evaluation.naming import spelled

NOTHING = "–"
LETTERS = 18  # how many fit beside a heat map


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


def amount(value: float | None, measure: Measure) -> str:
    """A mean, a median or a total."""
    return NOTHING if value is None else spelled(value, measure)


def shortened(names: Sequence[str]) -> list[str]:
    """A long name keeps its start, and the part where it differs from the one most like it."""

    def cut(name: str) -> str:
        shared = max((_shared(name, other) for other in names if other != name), default=0)
        if shared < LETTERS - 4:
            return name[: LETTERS - 1].rstrip() + "…"
        room = LETTERS - 7
        start = min(max(name.rfind(" ", 0, shared) + 1, shared - 4), len(name) - room)
        end = start + room
        return f"{name[:5].rstrip()}…{name[start:end]}" + "…" * (end < len(name))

    short = [name if len(name) <= LETTERS else cut(name) for name in names]
    return [f"{at}. {n}" if short.count(n) > 1 else n for at, n in enumerate(short, 1)]


def _shared(first: str, second: str) -> int:
    """How many letters two names begin with alike."""
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))
