"""What a private fit may spend, and the record of what it did spend."""

import math
from decimal import ROUND_UP, Context
from importlib.util import find_spec
from numbers import Real

from synthtab.core.errors import SynthtabError
from synthtab.core.records import stored
from synthtab.core.wording import joined

USUAL_DELTA = 1e-6
LEAST_EPSILON, MOST_EPSILON = 0.1, 100
LEAST_DELTA, MOST_DELTA = 1e-12, 0.01


@stored("Budget")
class Budget:
    epsilon: float
    delta: float = USUAL_DELTA

    def __post_init__(self) -> None:
        for name, value, least, most in (
            ("Epsilon", self.epsilon, LEAST_EPSILON, MOST_EPSILON),
            ("Delta", self.delta, LEAST_DELTA, MOST_DELTA),
        ):
            if not (isinstance(value, Real) and least <= float(value) <= most):
                raise SynthtabError(f"{name} must be from {least} to {most}, but is {value!r}.")


def budget_of(epsilon: float | None, delta: float | None) -> Budget | None:
    if epsilon is None and delta is not None:
        raise SynthtabError("A delta means nothing alone. Give an epsilon too, such as 1.")
    if epsilon is None:
        return None
    if not (find_spec("opacus") and find_spec("opendp")):
        raise SynthtabError(
            'Differential privacy needs Opacus and OpenDP. Run: pip install "synthtab[dp]" '
            'or, in a clone: pip install ".[dp]"'
        )
    return Budget(epsilon, USUAL_DELTA if delta is None else delta)


@stored("Entry")
class Entry:
    """One use of the rows. Its `epsilon` is its Rényi divergence at the ledger's order."""

    purpose: str
    column: str | None
    epsilon: float
    delta: float = 0.0
    noise: float = 0.0  # the Gaussian's standard deviation, over the most that one unit can change
    threshold: int | None = None  # the noised count that a value needed
    rate: float = 1.0  # each unit's chance to be in a step
    steps: int = 1
    table: str | None = None  # of a database


@stored("Ledger")
class Ledger:
    """The guarantee of a private model. `epsilon` and `delta` are the sums of the entries'."""

    epsilon: float
    delta: float
    subject: str | None  # the column whose values are the protected units; None for rows
    count: int  # of the units, with noise
    order: int
    entries: tuple[Entry, ...]
    public: tuple[str, ...]  # what the guarantee does not cover
    roots: tuple[str, ...] = ()  # of a database: the tables whose rows are the units

    @property
    def claim(self) -> str:
        return (
            f"The model and its samples are differentially private for {self._unit}, with epsilon "
            f"{_rounded_up(self.epsilon)} and delta {_rounded_up(self.delta)}."
        )

    @property
    def _unit(self) -> str:
        if self.roots:
            which = "each of " * (len(self.roots) > 1) + joined([repr(root) for root in self.roots])
            return f"one row of {which} and all that it owns in the other tables"
        return "one row" if self.subject is None else f"all the rows of one {self.subject!r}"

    @property
    def by_purpose(self) -> dict[str, float]:
        purposes = dict.fromkeys(entry.purpose for entry in self.entries)
        return {p: math.fsum(e.epsilon for e in self.entries if e.purpose == p) for p in purposes}


def _rounded_up(number: float) -> str:
    return f"{float(Context(3, ROUND_UP).create_decimal(repr(number))):g}"
