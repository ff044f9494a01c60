"""What the comparison of aggregates finds. Field names are JSON keys."""

from dataclasses import dataclass
from typing import Literal

from synthtab.evaluation.grades import Status

Statistic = Literal["count", "sum", "mean", "groups", "outside", "size"]
Fault = Literal["vanished", "sign", "leader", "high", "low"]


@dataclass(frozen=True)
class Aggregate:
    """One question's two answers. The copy's counts and sums are scaled to the real table's size.

    `groups` counts the groups that occur, `outside` is the share of rows beyond the `bounds`, and
    `size` is a table's rows for each row of the table that it is `by`.
    """

    statistic: Statistic
    status: Status
    fault: Fault | None
    real: float | None  # None where it would tell of too few subjects
    synthetic: float | None
    within_noise: bool = False  # a gap that passes otherwise is too small to matter
    table: str | None = None  # in a database
    column: str | None = None
    by: str | None = None
    group: str | None = None
    rival: str | None = None  # the copy's leader, where this group is the real one
    bounds: tuple[float, float] | None = None


@dataclass(frozen=True)
class Aggregates:
    status: Status
    questions: int
    differing: int
    worst: tuple[Aggregate, ...]  # the faults, then the widest gaps that pass
    sizes: tuple[Aggregate, ...]  # of a database's tables
    left_out: int  # how many columns were not crossed with the others, to save time
