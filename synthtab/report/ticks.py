"""Which places on an axis get a label: round ones, and no more than fit."""

import itertools
import math
from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.ticker import MaxNLocator

from synthtab.evaluation.fidelity.results import Axis
from synthtab.evaluation.naming import values

MOST_TICKS = 7
AXIS_LETTERS = 40  # how many fit under the narrowest histogram

Ticks = list[tuple[float, str]]


def round_ticks(span: tuple[float, float], most: int = 5, *, whole: bool = False) -> Ticks:
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole)
    digits = 6 - math.floor(math.log10(span[1] - span[0]))
    places = [round(float(place), digits) for place in locator.tick_values(*span)]
    places = [place for place in places if span[0] <= place <= span[1]]
    return list(zip(places, values(places, "number"), strict=True))


def edge_ticks(edges: Mapping[int, float], steps: int, axis: Axis) -> Ticks:
    """`edges` has the value at which each bar starts, by its place among the axis's `steps`."""
    decades = {at: edge for at, edge in edges.items() if axis.logarithmic and _is_decade(edge)}
    choices = sorted(_on_edges(decades if len(decades) > 1 else edges, steps, axis), key=_effort)
    if axis.measure == "number" and not axis.logarithmic:
        choices = [*_between_edges(edges, axis), *choices]
    elif len(decades) > 2:
        choices = [*_by_decades(decades), *choices]
    return next((ticks for ticks in choices if _fit(ticks, steps)), [])


def share_ticks(top: float) -> Ticks:
    return [(at / 100, f"{label}%") for at, label in round_ticks((0, 100 * top), 4) if at]


def _is_decade(edge: float) -> bool:
    return not edge or round(math.log10(abs(edge)), 9) % 1 == 0


def _by_decades(decades: Mapping[int, float]) -> Iterator[Ticks]:
    """Zero, where there is one, and ever fewer powers of ten, counting in from the largest."""
    sizes = sorted({abs(edge) for edge in decades.values()} - {0}, reverse=True)
    for stride, count in itertools.product((1, 2, 3), (len(sizes), len(sizes) - 1)):
        kept = {at: e for at, e in decades.items() if abs(e) in (0, *sizes[:count:stride])}
        yield list(zip(kept, values(list(kept.values()), "number"), strict=True))


def _between_edges(edges: Mapping[int, float], axis: Axis) -> Iterator[Ticks]:
    """Where a step holds one whole number, its label stands under the step's middle."""
    places, numbers = list(edges), list(edges.values())
    whole = all(number % 1 == 0 for number in numbers)
    middle = 0.5 * (axis.whole and numbers[-1] - numbers[0] == places[-1] - places[0])
    for most in range(MOST_TICKS, 1, -1):
        ticks = round_ticks((numbers[0], numbers[-1]), most, whole=whole)
        yield [(float(np.interp(at, numbers, places)) + middle, label) for at, label in ticks]


def _on_edges(edges: Mapping[int, float], steps: int, axis: Axis) -> Iterator[Ticks]:
    for stride in range(math.ceil(steps / MOST_TICKS), steps + 1):
        for offset in range(stride):
            if places := [place for place in range(offset, steps, stride) if place in edges]:
                labels = values([edges[place] for place in places], axis.measure)
                yield list(zip(places, labels, strict=True))


def _effort(ticks: Ticks) -> tuple[bool, int, int]:
    """Prefer labels with few digits, and then more of them."""
    digits = ["".join(filter(str.isdigit, label)).strip("0") for _, label in ticks]
    return len(ticks) < 2, max(map(len, digits)), -len(ticks)


def _fit(ticks: Ticks, steps: int) -> bool:
    """Whether there are labels, and they clear each other and the card's edges."""
    if not ticks:
        return False
    middles = np.array([place for place, _ in ticks]) * AXIS_LETTERS / steps
    halves = np.array([len(label) / 2 + 1 for _, label in ticks])
    lefts, rights = middles - halves, middles + halves
    return bool(lefts[0] > -4 and rights[-1] < AXIS_LETTERS + 4 and all(lefts[1:] >= rights[:-1]))
