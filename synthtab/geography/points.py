"""Which coordinate columns make a point together."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from synthtab.core.cells import NO_FIX, Bools, Floats, Rows
from synthtab.identifiers.detection.headers import header_words
from synthtab.identifiers.detection.quasi import axis_of

EARTH_RADIUS = 6371.0  # km
IN_RANGE = 0.95  # of a coordinate's numbers


class Point(NamedTuple):
    latitude: str
    longitude: str

    def is_given(self, rows: Rows) -> Bools:
        """The rows in which neither is blank, or stands for no fix as 0,0 does."""
        north, east = (_is_given(rows[name].numbers) for name in self)
        return north & east

    def located(self, rows: Rows) -> Bools:
        """Those of them that are on the globe."""
        north, east = (np.abs(rows[name].numbers) for name in self)
        return self.is_given(rows) & (north <= 90) & (east <= 360)

    def in_space(self, rows: Rows) -> Floats:
        """[rows, 3], in km. Distances between these know nothing of the 180th meridian."""
        north, east = (np.radians(rows[name].numbers) for name in self)
        axes = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
        return EARTH_RADIUS * np.stack(axes, axis=1)


def find_points(rows: Rows, quasi: Collection[str]) -> list[Point]:
    """A latitude takes the longitude whose header is most like its own, or else the nearest."""
    order = list(rows)
    names = [name for name in order if name in quasi and _is_within(rows[name].numbers, 360)]
    norths = [n for n in names if axis_of(n) != "longitude" and _is_within(rows[n].numbers, 90)]
    easts = [name for name in names if axis_of(name) != "latitude"]

    def unlikeness(point: Point) -> tuple[int, int, bool]:
        gap = order.index(point.longitude) - order.index(point.latitude)
        return len(_words(point.latitude) ^ _words(point.longitude)), abs(gap), gap < 0

    points: list[Point] = []
    pairs = (Point(north, east) for north in norths for east in easts if _belong(north, east))
    for point in sorted(pairs, key=unlikeness):
        if all(set(point).isdisjoint(other) for other in points):
            points.append(point)
    return sorted(points, key=lambda point: order.index(point.latitude))


def _belong(north: str, east: str) -> bool:
    """Headers that name no axis must be alike but for a number, as `coord_1` and `coord_2` are."""
    if axis_of(north) and axis_of(east):
        return True
    return north != east and header_words(north) == header_words(east)


def _is_given(numbers: Floats) -> Bools:
    return ~np.isnan(numbers) & ~np.isin(numbers, NO_FIX)


def _is_within(numbers: Floats, limit: float) -> bool:
    numbers = numbers[_is_given(numbers)]
    return len(numbers) > 0 and bool((np.abs(numbers) <= limit).mean() > IN_RANGE)


def _words(name: str) -> set[str]:
    """What a header says beside the axis, such as `pickup` or `2`."""
    words = [*header_words(name).split(), *re.findall(r"\d+", name)]
    return {word for word in words if not axis_of(word)}
