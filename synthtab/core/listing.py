"""Finding cells in a long list of values, at a cost that does not grow with the list."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Protocol, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from synthtab.core.arrays import Array, constant, look_up, namespace

Value = float | str | None
"""One cell: a number, a label, or a blank."""


class AnyCells(Protocol):
    """A column on the host or on a device."""

    @property
    def numbers(self) -> Array: ...

    def label_places(self, listing: "Listing") -> Array:
        """Each label's or blank's place. That of a number may be any."""


Column = TypeVar("Column", bound=AnyCells)


def with_numbers(cells: Column, numbers: Array) -> Column:
    return replace(cells, numbers=numbers)  # type: ignore[type-var]


class Listing:
    """A value's place is its index in the list, or the list's length if it is not there."""

    def __init__(self, values: Iterable[Value]) -> None:
        self.values = tuple(values)
        self._places = {value: place for place, value in enumerate(self.values)}
        self._of_others: WeakKeyDictionary[Listing, NDArray[np.int64]] = WeakKeyDictionary()

    def places(self, values: Iterable[Value]) -> NDArray[np.int64]:
        find, unlisted = self._places.get, len(self.values)
        return np.array([find(value, unlisted) for value in values], dtype=np.int64)

    def places_of(self, other: "Listing") -> NDArray[np.int64]:
        """Of each of the other's values, then of an unlisted one, and then of a blank."""
        if other not in self._of_others:
            self._of_others[other] = self.places([*other.values, np.nan, None])
        return self._of_others[other]

    def find(self, cells: AnyCells) -> Array:
        xp, numbers = namespace(cells.numbers), cells.numbers
        of_numbers = self.find_numbers(numbers) if len(self._numbers[0]) > 1 else len(self.values)
        return xp.where(xp.isnan(numbers), cells.label_places(self), of_numbers)

    def find_numbers(self, numbers: Array) -> Array:
        xp, (known, places) = namespace(numbers), self._numbers
        nearest = xp.searchsorted(constant(known, numbers)[:-1], numbers)
        is_listed = look_up(known, nearest) == numbers
        return xp.where(is_listed, look_up(places, nearest), len(self.values))

    @cached_property
    def _numbers(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The listed numbers in order, with their places, and then NaN for all that are larger."""
        numbers = [*sorted(v for v in self.values if isinstance(v, float) and v == v), np.nan]
        return np.array(numbers), self.places(numbers)
