"""The levels of a table, such as customer, order and line, as a model file keeps them."""

from functools import cached_property
from typing import Literal

from synthtab.core.records import stored
from synthtab.relational.booking import Booking
from synthtab.rules.terms import applied

ROWS = "rows"


@stored("Level")
class Level:
    """One kind of unit. Each unit lies within one unit of the level above, its parent."""

    key: tuple[str, ...] = ()  # several columns for a series, one for a group, and none for rows
    constants: tuple[str, ...] = ()  # the other columns that each unit holds constant
    order: str | None = None  # sorts the units of a parent; without it, they go as in the table
    unique: tuple[str, ...] = ()  # own columns in which no two units of a parent agree
    rises: bool = False  # whether each key that is new to the table is greater than the last
    booking: Booking | None = None  # sorts the rows that `order` leaves tied

    @property
    def name(self) -> str:
        return " × ".join(self.key) or ROWS

    @property
    def count(self) -> str:
        """The name of a column of the parent: how many of these units it has."""
        return applied("count", self.name)

    @property
    def place(self) -> str:
        """The name of a column that numbers the units of each parent from 1."""
        return applied("place", self.name)


@stored("Arrangement")
class Arrangement:
    """The order in which a table has its rows."""

    together: int = 0  # the depth of the highest level whose units each have their rows in a run
    direction: Literal["forwards", "backwards", "mixed"] = "forwards"  # of each subject's rows
    sorted_by: str | None = None  # a column that sorts the whole table, in that direction


@stored("Hierarchy")
class Hierarchy:
    """The subject's level, at depth 0, then any levels of groups, and last that of the rows."""

    levels: tuple[Level, ...]
    arrangement: Arrangement = Arrangement()

    def depth_of(self, column: str) -> int:
        """That of the highest level which holds the column constant."""
        return self._depths.get(column, len(self.levels) - 1)

    @cached_property
    def _depths(self) -> dict[str, int]:
        depths: dict[str, int] = {}
        for depth, level in enumerate(self.levels):
            depths |= dict.fromkeys((*level.key, *level.constants), depth)
            depths |= {level.count: depth - 1, level.place: depth} if depth else {}
        return depths
