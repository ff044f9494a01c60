"""The subjects whose histories are being drawn, one in each lane, and how far each has come."""

import numpy as np

from synthtab.codecs import Cursor
from synthtab.core.cells import Bools, Floats, Ints


class Lanes:
    """A lane's cursor is that of the row which it draws next."""

    def __init__(self, levels: int, habits: int) -> None:
        self.cursor = Cursor.first(0, levels)
        self.last = np.zeros(
            (0, 1 + habits), np.int64
        )  # its last row, then that of each habit's kind
        self.done = np.zeros(0, np.int64)  # rows
        self.failures = np.zeros(0, np.int64)  # rounds in which its next row ran into a dead end
        self.is_open = np.zeros(0, bool)
        self.is_dropped = np.zeros(0, bool)

    def __len__(self) -> int:
        return len(self.done)

    def add(self, count: int) -> Ints:
        """So many lanes with no row yet."""
        pairs = zip(self.cursor, Cursor.first(count, self.cursor.earlier.shape[1]), strict=True)
        self.cursor = Cursor(*map(np.concatenate, pairs))
        self.last = np.pad(self.last, [(0, count), (0, 0)], constant_values=-1)
        self.done, self.failures = np.pad(self.done, (0, count)), np.pad(self.failures, (0, count))
        self.is_dropped = np.pad(self.is_dropped, (0, count))
        self.is_open = np.pad(self.is_open, (0, count), constant_values=True)
        return np.arange(len(self) - count, len(self))

    @property
    def expected(self) -> Floats:
        """How many rows each will have, if its later units are as large as those so far."""
        position, rows = self.cursor.position, self.done.astype(float)
        rows += self.is_open
        for depth in range(position.shape[1] - 1, 0, -1):
            rows += self.is_open * position[:, depth, 1] * rows / (position[:, depth, 2] + 1)
        return rows * ~self.is_dropped

    def took(self, lanes: Ints, rows: Ints, counts: Ints, kinds: Bools) -> None:
        """These lanes have drawn these rows.

        `counts` is [rows, levels below the subject], and `kinds` is [rows, 1 + habits].
        """
        position = self.cursor.position
        is_new = self.cursor.opens[lanes, None] <= np.arange(counts.shape[1])
        position[lanes, 1:, 1] = np.where(is_new, counts - 1, position[lanes, 1:, 1])
        self.last[lanes], self.failures[lanes] = np.where(kinds, rows[:, None], self.last[lanes]), 0
        self.done[lanes] += 1
        self._move_on(lanes, has_drawn=True)

    def skip(self, lanes: Ints) -> None:
        """End the parent of the unit that these lanes cannot draw."""
        opens, position = self.cursor.opens[lanes], self.cursor.position
        position[lanes, opens, 1] = 0
        self.failures[lanes] = 0
        self._move_on(lanes, has_drawn=False)

    def drop(self, lanes: Ints) -> None:
        self.is_open[lanes], self.is_dropped[lanes] = False, True

    def _move_on(self, lanes: Ints, *, has_drawn: bool) -> None:
        """Open a unit at the lowest level that has any to come."""
        opens, earlier, position = self.cursor.take(lanes)
        depths = np.arange(position.shape[1])
        begun = opens[:, None] <= depths  # the levels at which the last cursor was on a new unit
        opens = ((position[..., 1] > 0) * depths).max(1)
        moves = (opens[:, None] <= depths) & (depths > 0) & (has_drawn | ~begun)
        # Any row of a unit has its cells, so the last one stands for it.
        last = np.broadcast_to(self.last[lanes, :1, None], (*moves.shape, 1))
        earlier = np.where(moves[..., None], np.concatenate([last, earlier[..., :-1]], 2), earlier)
        position[..., 2] += moves
        position[np.arange(len(lanes)), opens, :2] += [1, -1]
        position[..., :2][opens[:, None] < depths] = 0
        for own, new in zip(self.cursor, (opens, earlier, position), strict=True):
            own[lanes] = new
        self.is_open[lanes] = opens > 0
