"""One seed, and the independent random streams that follow from it."""

import secrets
from numbers import Integral
from typing import Literal, get_args

import numpy as np

from synthtab.core.errors import SynthtabError

Purpose = Literal["holdout", "fit", "sample", "prose"]


def settle(seed: int | None) -> int:
    """The seed that was given, or else a new one that is short enough to type."""
    if seed is None:
        return secrets.randbelow(10**9)
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise SynthtabError(f"The seed must be a whole number, 0 or more, but is {seed!r}.")
    return int(seed)


def stream(seed: int, purpose: Purpose, replicate: int = 0, batch: int = 0) -> np.random.Generator:
    """The first batch of the first replicate is what a run with neither would draw."""
    entropy = [get_args(Purpose).index(purpose), seed]
    key = (replicate, batch, 0) if batch else (replicate - 1,) if replicate else ()
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=key))
