"""Checking a synthetic table's identifiers against the real ones, whoever made it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from synthtab.core.counter_rng import CounterRNG
from synthtab.identifiers.detection.evidence import PLACEHOLDERS, subsample
from synthtab.identifiers.detection.lexicon import name_parts
from synthtab.identifiers.detection.links import NAME_KINDS
from synthtab.identifiers.detection.names import name_words
from synthtab.identifiers.generation.keys import NUMBERINGS, Serial
from synthtab.identifiers.generation.phones import Phones
from synthtab.identifiers.generation.pools import FakerPools, WriteContext, check_locale
from synthtab.identifiers.generation.shapes import Shapes
from synthtab.identifiers.kinds import Identifier

_DRAWS = 20_000
_FALSE_ALARMS = 1e-4
_RESERVED = r".*\bexample\.(com|org|net)\b.*|.*\.(example|test|invalid)(/.*)?"


@dataclass(frozen=True)
class Overlap:
    column: str
    share: float  # of the synthetic cells that hold a real value
    chance_share: float  # the same, for values invented without sight of the real ones
    copied: bool

    @property
    def warning(self) -> str:
        return (
            f"{self.share:.1%} of the values in {self.column!r} are real ones, and chance "
            f"explains {self.chance_share:.1%}. Drop the column before you share the table."
        )


def overlap(
    real_texts: Mapping[str, pd.Series],
    synthetic_texts: Mapping[str, pd.Series],
    identifiers: Mapping[str, Identifier],
    locale: str,
) -> tuple[Overlap, ...]:
    """How far each identifier column of both tables agrees, and whether chance explains it."""
    shared = [name for name in identifiers if name in real_texts and name in synthetic_texts]
    shared = [name for name in shared if identifiers[name].kind != "prose"]  # it has its own tests
    if shared:
        check_locale(locale)
    pools = FakerPools(locale, CounterRNG(0))
    return tuple(
        _compare(name, identifiers[name], real_texts[name], synthetic_texts[name], pools)
        for name in shared
    )


def _compare(
    name: str, identifier: Identifier, real: pd.Series, synthetic: pd.Series, pools: FakerPools
) -> Overlap:
    from scipy.stats import binom

    known = pd.Index(_comparable(real).unique())
    counts = _comparable(synthetic).value_counts(sort=False)
    if counts.empty or known.empty:
        return Overlap(name, 0.0, 0.0, False)
    matched = known.get_indexer(counts.index) >= 0
    controls = _controls(identifier, counts.index, pools)
    chance = max(
        float((known.get_indexer(_comparable(pd.Series(control, dtype=str))) >= 0).mean())
        for control in controls
        if len(control)
    )
    # The estimate is rough, so a copy must beat twice its odds. Repeats are no new evidence.
    null_rate = min(1.0, 2 * chance / (1 + chance) + 2 / _DRAWS)
    excess = binom.sf(matched.sum() - 1, len(counts), null_rate) < _FALSE_ALARMS
    matches = counts.index[subsample(np.flatnonzero(matched), _DRAWS)]
    collisions = _collision_chance(identifier) * len(known) * len(counts)
    is_improbable = chance == 0 and collisions < _FALSE_ALARMS
    copied = excess or any(is_improbable or _unmistakable(identifier, value) for value in matches)
    return Overlap(name, float(counts[matched].sum() / counts.sum()), chance, bool(copied))


def _comparable(texts: pd.Series) -> pd.Series:
    """Another tool may change the case, or write the key 17 as 17.0."""
    filled = texts[~texts.isin(PLACEHOLDERS)].astype(str)
    return filled.str.lower().str.removesuffix(".0")


def _controls(identifier: Identifier, synthetic: pd.Index, pools: FakerPools) -> list[list[str]]:
    """What generators that never saw the table write. The best match sets the chance rate."""
    size = min(identifier.format.capacity, _DRAWS)
    context = WriteContext(size, pools.rng, pools)
    controls = [list(identifier.format.write(np.arange(size), context))]
    if identifier.kind in NAME_KINDS:
        # Most generators favour common names, as real people do.
        faker = pools.faker("control", weighted=True)
        firsts, lasts = (
            np.array([draw() for _ in range(1000)], dtype=object)[
                pools.rng.named(draw.__name__).below(np.arange(_DRAWS), 1000)
            ]
            for draw in (faker.first_name, faker.last_name)
        )
        usual = {"name": firsts + " " + lasts, "last_name": lasts}
        controls.append(usual.get(identifier.kind, firsts).tolist())
    elif isinstance(identifier.format, Phones):
        # The reserved ranges are small, and a table of test data may have drawn on them too.
        size = min(identifier.format.fictional, max(len(synthetic), 1000), _DRAWS)
        controls.append(list(identifier.format.write(np.arange(size), replace(context, size=size))))
    elif identifier.kind == "key":
        keys = synthetic[subsample(np.arange(len(synthetic)), _DRAWS // 2)]
        step = identifier.format.step if isinstance(identifier.format, Serial) else 1
        controls += [_neighbours(keys, step, layout) for layout in NUMBERINGS]
    return controls


def _neighbours(keys: pd.Index, size: int, layout: re.Pattern[str]) -> list[str]:
    """The keys just before and after. If those are real too, a match is no sign of copying."""
    parts = [found for found in map(layout.fullmatch, keys) if found]
    return [
        f"{part[1]}{abs(int(part[2]) + step):0{len(part[2]) if part[2][0] == '0' else 1}d}{part[3]}"
        for part in parts
        for step in (-size, size)
    ]


def _collision_chance(identifier: Identifier) -> float:
    """At most how likely two values are to be equal by chance, where that is known."""
    if not isinstance(identifier.format, Shapes):
        return 1.0
    return max(1 / shape.capacity for shape in identifier.format.shapes)


def _unmistakable(identifier: Identifier, value: str) -> bool:
    """Whether even one match of this value cannot be chance."""
    if identifier.kind in ("email", "url"):
        return not re.fullmatch(_RESERVED, value)
    if identifier.kind == "name":
        words = name_words(value)
        return len(words) > 1 and any(len(word) > 1 and word not in name_parts() for word in words)
    return identifier.kind == "text" and len(value) >= 60
