"""Checking a synthetic table's identifiers against the real ones, whoever made it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthtab.identifiers.dice import Dice
from synthtab.identifiers.evidence import PLACEHOLDERS, spread
from synthtab.identifiers.kinds import Identifier
from synthtab.identifiers.lexicon import name_parts
from synthtab.identifiers.names import name_words
from synthtab.identifiers.pools import Pools, Supply, check_locale
from synthtab.identifiers.shapes import Shapes

_DRAWS = 20_000
_FALSE_ALARMS = 1e-4
_NAME_KINDS = ("name", "first_name", "last_name")
_RESERVED = r".*\bexample\.(com|org|net)\b.*|.*\.(example|test|invalid)(/.*)?"
_LAST_NUMBER = re.compile(r"(.*?)([0-9]{1,18})(\D*)", re.DOTALL)


@dataclass(frozen=True)
class Overlap:
    column: str
    share: float  # of the synthetic cells that hold a real value
    chance_share: float  # the same, for values invented without sight of the real ones
    copied: bool


def overlap(
    real_texts: Mapping[str, pd.Series],
    synthetic_texts: Mapping[str, pd.Series],
    identifiers: Mapping[str, Identifier],
    locale: str,
) -> tuple[Overlap, ...]:
    """How far each identifier column of both tables agrees, and whether chance explains it."""
    shared = [name for name in identifiers if name in real_texts and name in synthetic_texts]
    if shared:
        check_locale(locale)
    pools = Pools(locale, Dice(0))
    return tuple(
        _compare(name, identifiers[name], real_texts[name], synthetic_texts[name], pools)
        for name in shared
    )


def _compare(
    name: str, identifier: Identifier, real: pd.Series, synthetic: pd.Series, pools: Pools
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
    generous = min(1.0, 2 * chance / (1 + chance) + 2 / _DRAWS)
    excess = binom.sf(matched.sum() - 1, len(counts), generous) < _FALSE_ALARMS
    matches = counts.index[spread(np.flatnonzero(matched), _DRAWS)]
    freak = chance == 0 and _collisions(identifier) * len(known) * len(counts) < _FALSE_ALARMS
    copied = excess or any(freak or _unmistakable(identifier, value) for value in matches)
    return Overlap(name, float(counts[matched].sum() / counts.sum()), chance, bool(copied))


def _comparable(texts: pd.Series) -> pd.Series:
    """Another tool may change the case, or write the key 17 as 17.0."""
    filled = texts[~texts.isin(PLACEHOLDERS)].astype(str)
    return filled.str.lower().str.removesuffix(".0")


def _controls(identifier: Identifier, synthetic: pd.Index, pools: Pools) -> list[list[str]]:
    """Values that innocent generators would write. The luckiest of them sets the chance."""
    form = identifier.form
    size = min(form.capacity, _DRAWS)
    controls = [list(form.write(np.arange(size), Supply(size, pools.dice, pools)))]
    if identifier.kind in _NAME_KINDS:
        # Most generators favour common names, as real people do.
        faker = pools.faker("control", weighted=True)
        firsts, lasts = (
            np.array([draw() for _ in range(1000)], dtype=object)[
                pools.dice.named(draw.__name__).below(np.arange(_DRAWS), 1000)
            ]
            for draw in (faker.first_name, faker.last_name)
        )
        usual = {"name": firsts + " " + lasts, "first_name": firsts, "last_name": lasts}
        controls.append(usual[identifier.kind].tolist())
    elif identifier.kind == "key":
        controls.append(_neighbours(synthetic[spread(np.arange(len(synthetic)), _DRAWS // 2)]))
    return controls


def _neighbours(keys: pd.Index) -> list[str]:
    """The keys just before and after. Where those are real too, as in a counter, it is no feat."""
    parts = [found for found in map(_LAST_NUMBER.fullmatch, keys) if found]
    return [
        f"{part[1]}{abs(int(part[2]) + step):0{len(part[2]) if part[2][0] == '0' else 1}d}{part[3]}"
        for part in parts
        for step in (-1, 1)
    ]


def _collisions(identifier: Identifier) -> float:
    """At most how likely two values are to be equal by chance, where that is known."""
    if not isinstance(identifier.form, Shapes):
        return 1.0
    return max(1 / shape.capacity for shape in identifier.form.shapes)


def _unmistakable(identifier: Identifier, value: str) -> bool:
    """Whether even one match of this value cannot be chance."""
    if identifier.kind in ("email", "url"):
        return not re.fullmatch(_RESERVED, value)
    if identifier.kind == "name":
        words = name_words(value)
        return len(words) > 1 and any(len(word) > 1 and word not in name_parts() for word in words)
    if identifier.kind == "text":
        return len(value) >= 60
    return False
