"""What every kind of column offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from synthtab.core.cells import Bools, Floats, Measure
from synthtab.schema.texts import Texts, matches, texts_of
from synthtab.schema.values import RarityThreshold, Values

F = TypeVar("F", bound="Format", covariant=True)

FEW_WORDS = 10
STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Hints:
    """What is known of a column beside its cells."""

    name: str
    kind: str | None = None  # as the user declared it; an attempt obeys this if it can
    chosen: dict[str, Any] = field(default_factory=dict)  # the user's settings, by key
    usual: dict[str, Any] = field(default_factory=dict)  # settings that other columns agree on


@dataclass(frozen=True, eq=False)
class Decision(Generic[F]):
    format: F
    reason: str
    numbers: Floats | None = None  # what each value was read as, unless they are all labels
    proven: dict[str, Any] = field(default_factory=dict)  # settings that the cells leave certain
    doubt: str = ""  # what was assumed, and how to change it

    def unread(self, values: Values) -> int:
        """How many cells are neither numbers nor missing."""
        unread = True if self.numbers is None else np.isnan(self.numbers)
        return int((values.filled * unread).sum())


class Format(ABC):
    """A kind of column with its spelling. Each is a frozen dataclass, stored with a model."""

    kinds: ClassVar[tuple[str, ...]]
    measure: ClassVar[Measure] = "category"

    @classmethod
    @abstractmethod
    def attempt(cls, values: Values, hints: Hints) -> Decision[Self] | None:
        """Learn the column's spelling, or decline the column."""

    @abstractmethod
    def describe(self) -> str: ...

    @property
    def kind(self) -> str:
        return self.kinds[0]

    @property
    def settings(self) -> dict[str, Any]:
        """The schema file's keys that bear on this column, with their values."""
        return {}

    @property
    def natural_dtype(self) -> str:
        return "string"

    def canonical(self) -> "Format":
        """The same kind in its canonical spelling, which typed values have: 1234.5, 2020-01-31."""
        return self

    def with_common(self, values: Values, rarity: RarityThreshold) -> Self:
        """Add the spellings that may be stored only if enough subjects share them."""
        return self

    def label(self, values: Values) -> Texts:
        return values.raw

    def read(self, texts: Texts) -> Floats:
        """The number that each text spells, or NaN."""
        return np.full(len(texts), np.nan)

    def spell(self, numbers: Floats) -> Texts:
        return texts_of(map(repr, numbers.tolist()))

    def is_sentinel(self, numbers: Floats) -> Bools:
        """Which numbers stand for "never" or "no limit", and so are labels."""
        return np.isinf(numbers)

    def read_any(self, values: Values) -> Floats:
        """Read values in this spelling, or in the canonical one of typed cells and other tools."""
        own = self.read(values.texts)
        if not (values.typed | (np.isnan(own) & ~values.missing)).any() or self.canonical() == self:
            return own
        canonical = self.canonical().read(values.texts)
        reads_more = values.counts[np.isnan(canonical)].sum() < values.counts[np.isnan(own)].sum()
        preferred = values.typed | (reads_more and not values.apart)
        return np.where(np.isnan(own) | (preferred & ~np.isnan(canonical)), canonical, own)


def fits(values: Values, read: Bools, hints: Hints) -> bool:
    """Whether the values that were `read` make the column, and the others are stray words."""
    seen = values.filled > 0
    good, strays = values.filled[read & seen], values.filled[~read & seen]
    if hints.kind or not len(good):
        return bool(len(good))
    share = strays.sum() / values.filled.sum()
    outnumbered = len(good) > 2 * len(strays)
    are_few = len(strays) <= FEW_WORDS or share <= 0.2
    return bool(share <= STRAY_SHARE or (outnumbered and are_few))


def float_ending(values: Values) -> str:
    """The `.0` of whole numbers that went through a float, as in pandas when one is blank."""
    ended = values.filled[matches(values.texts, r"-?\d+\.0")].sum()
    return ".0" if 2 * ended > values.filled.sum() else ""


def reason_for(things: str, values: Values, read: Bools) -> str:
    strays = values.filled[~read].sum()
    if strays:
        return f"all but {strays:,} of its {values.filled.sum():,} values are {things}"
    return f"all its values are {things}"
