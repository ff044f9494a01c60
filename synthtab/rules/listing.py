"""Finding cells in a long list of values, at a cost that does not grow with the list."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from synthtab.core.cells import Cells, Floats, Ints, Value


class Listing:
    """Like `Cells.find`, for a list that meets many small runs of rows."""

    def __init__(self, values: Iterable[Value]) -> None:
        self.values = tuple(values)

    @cached_property
    def _places(self) -> dict[Value, int]:
        return {value: place for place, value in enumerate(self.values)}

    def places(self, values: Iterable[Value]) -> Ints:
        """Each value's place in the list, or the list's length if it is not there."""
        find, unlisted = self._places.get, len(self.values)
        return np.array([find(value, unlisted) for value in values], dtype=np.int64)

    def find(self, cells: Cells) -> Ints:
        """The place of each cell's value."""
        codes, rows = np.unique(cells.labels.codes, return_inverse=True)
        labels = cells.labels.categories[codes[codes >= 0]].tolist()
        found = self.places([None] * (len(codes) - len(labels)) + labels)[rows]
        is_number = ~np.isnan(cells.numbers)
        found[is_number] = self._of_numbers(cells.numbers[is_number])
        return found

    def _of_numbers(self, numbers: Floats) -> Ints:
        known, places = self._numbers
        nearest = np.searchsorted(known, numbers)
        return np.where(known[nearest] == numbers, places[nearest], len(self.values))

    @cached_property
    def _numbers(self) -> tuple[Floats, Ints]:
        """The listed numbers in order, with their places, and then NaN for all that are larger."""
        numbers = [*sorted(value for value in self.values if isinstance(value, float)), np.nan]
        return np.array(numbers), self.places(numbers)
