"""A counter-based random generator: it has no state, so any chunk can be drawn by itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from synthtab.core.cells import Ints

LARGEST = 2**62
"""The largest space that can be shuffled."""


@dataclass(frozen=True)
class CounterRNG:
    """The same key and number always give the same draw."""

    key: int

    def named(self, purpose: str) -> "CounterRNG":
        """An independent generator, keyed by this one and the purpose."""
        digest = blake2b(f"{self.key} {purpose!a}".encode(), digest_size=8).digest()
        return CounterRNG(int.from_bytes(digest))

    def below(self, numbers: Ints, size: int) -> Ints:
        """A uniform draw from `range(size)` for each number."""
        return (self._scramble(numbers) % np.uint64(size)).astype(np.int64)

    def weighted(self, numbers: Ints, weights: Iterable[float]) -> Ints:
        bounds = np.cumsum(list(weights))
        draws = self.below(numbers, 2**40) / 2**40 * bounds[-1]
        return np.searchsorted(bounds, draws, side="right")

    def shuffle(self, numbers: Ints, size: int) -> Ints:
        """Where a permutation of `range(size)` sends each of `numbers`, which lie in that range."""
        bits = max(2, (size - 1).bit_length())
        places = self._permute(numbers, bits)
        # Cycle walking: permuting again ends inside the range, because the cycle started there.
        outside = np.flatnonzero(places >= size)
        while len(outside):
            places[outside] = self._permute(places[outside], bits)
            outside = outside[places[outside] >= size]
        return places

    def _permute(self, numbers: Ints, bits: int) -> Ints:
        """A Feistel network on numbers of `bits` bits."""
        low = bits // 2
        for step in range(4):
            high = bits - low
            kept = numbers & ((1 << low) - 1)
            noise = self.named(str(step))._scramble(kept) >> np.uint64(64 - high)
            numbers = (kept << high) | ((numbers >> low) ^ noise.astype(np.int64))
            low = high
        return numbers

    def _scramble(self, numbers: Ints) -> NDArray[np.uint64]:
        """SplitMix64's output at each position of the stream that the key starts."""
        state = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(self.key)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return state ^ (state >> np.uint64(31))
