"""Where the batches drawn so far have ended, so that the next one repeats none of their keys."""

from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from synthtab.core import seeds
from synthtab.core.cells import Ints
from synthtab.core.errors import SynthtabError


class OutOfKeysError(SynthtabError):
    """A unique column's pattern or type has too few values, or earlier batches have taken them."""


class Position:
    """A tree. Whatever keeps something unique has a part of it, by name, and moves that on.

    Nothing in it ever goes back, so the positions of several processes can be merged.
    """

    def __init__(self) -> None:
        self.seed: int | None = None  # of the invented values, whichever seed draws the rows
        self.counts = Counter[str]()
        self.may_start_over = False  # whether the caller prefers that to a batch that suffers
        self._marks: list[Ints] = []
        self._parts = defaultdict[str, Position](Position)

    def __getitem__(self, name: str) -> "Position":
        part = self._parts[name]
        part.may_start_over = self.may_start_over
        return part

    def next_batch(self, seed: int, replicate: int = 0) -> tuple[np.random.Generator, "Position"]:
        """The random stream of a copy's next batch, and that copy's part."""
        copy = self[f"copy {replicate + 1}"]
        rng = seeds.stream(seed, "sample", replicate, copy.counts["batches"])
        copy.counts["batches"] += 1
        return rng, copy

    def without_keys(self) -> "Position":
        """With as many batches behind it, so that the next rows are still new ones."""
        bare = Position()
        for name, copy in self._parts.items():
            bare[name].counts = copy.counts.copy()
        return bare

    def run_short(self, of: str) -> None:
        """Earlier batches have left too few learned values of something that must be unique."""
        if self.may_start_over:
            raise OutOfKeysError(f"Earlier batches have left too few values for {of}.")

    def reach(self, name: str, count: int) -> None:
        self.counts[name] = max(self.counts[name], count)

    @property
    def marks(self) -> Ints:
        """Eight bytes for each value that is taken, where they cannot be counted off."""
        return np.concatenate([np.zeros(0, np.int64), *self._marks])

    def mark(self, marks: np.ndarray) -> None:
        self._marks.append(marks.view(np.int64))

    def copy(self) -> "Position":
        return Position().merged(self)

    def merged(self, other: "Position") -> "Position":
        """Moves on to wherever the other is further."""
        self.seed = other.seed if self.seed is None else self.seed
        self.counts |= other.counts
        self._marks = [np.union1d(self.marks, other.marks)] if self._marks else [other.marks]
        for name, part in other._parts.items():
            self[name].merged(part)
        return self

    def to_json(self) -> dict[str, Any]:
        members = {
            "seed": self.seed,
            "counts": dict(+self.counts),
            "marks": b64encode(self.marks.astype("<i8").tobytes()).decode(),
            "parts": {name: own for name, part in self._parts.items() if (own := part.to_json())},
        }
        return {key: value for key, value in members.items() if value}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Position":
        position = cls()
        position.seed = _whole(data["seed"]) if "seed" in data else None
        position.counts.update({name: _whole(n) for name, n in data.get("counts", {}).items()})
        position.mark(np.frombuffer(b64decode(data.get("marks", "")), "<i8").astype(np.int64))
        position._parts.update({n: cls.from_json(p) for n, p in data.get("parts", {}).items()})
        return position


def _whole(number: object) -> int:
    if not (isinstance(number, int) and 0 <= number < 2**63):
        raise ValueError(number)
    return number
