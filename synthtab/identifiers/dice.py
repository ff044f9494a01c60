"""Randomness as a function of a number, so that nothing need be remembered between chunks."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from synthtab.cells import Ints

LARGEST = 2**62
"""The largest space that can be shuffled."""


@dataclass(frozen=True)
class Dice:
    """The same key and number always give the same throw."""

    key: int

    def named(self, purpose: str) -> "Dice":
        """Dice that are independent of these."""
        digest = blake2b(f"{self.key} {purpose!a}".encode(), digest_size=8).digest()
        return Dice(int.from_bytes(digest))

    def below(self, numbers: Ints, size: int) -> Ints:
        return (self._scramble(numbers) % np.uint64(size)).astype(np.int64)

    def weighted(self, numbers: Ints, weights: Iterable[float]) -> Ints:
        bounds = np.cumsum(list(weights))
        throws = self.below(numbers, 2**40) / 2**40 * bounds[-1]
        return np.searchsorted(bounds, throws, side="right")

    def shuffle(self, numbers: Ints, size: int) -> Ints:
        """Where a permutation of `range(size)` sends each of `numbers`, which lie in that range."""
        bits = max(2, (size - 1).bit_length())
        places = self._permute(numbers, bits)
        # Permuting a stray again must bring it back into range, as its cycle started there.
        strays = np.flatnonzero(places >= size)
        while len(strays):
            places[strays] = self._permute(places[strays], bits)
            strays = strays[places[strays] >= size]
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
