"""Identifiers in a table with levels. Each level invents its own, once for each of its units."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Ints, Rows, headcount, take
from synthtab.identifiers import Identifier, IdentifierGenerator
from synthtab.identifiers.detection.evidence import ColumnEvidence
from synthtab.identifiers.generation.keys import Serial
from synthtab.identifiers.generation.repeats import Repeats, learn_repeats
from synthtab.relational.levels import Hierarchy, Level
from synthtab.relational.nesting import Nesting

FILLED = "filled"
ON_ITS_OWN = Repeats(None, False, (), {}, 0.0)
MOST_SWAPS = 50


def blank_flags(
    hierarchy: Hierarchy, texts: Mapping[str, pd.Series], subjects: Ints, min_count: int
) -> dict[str, Cells]:
    """Whether a parent's identifier is blank is learned, since guests have other histories."""
    return {
        name: flags_of(cells)
        for name, cells in texts.items()
        if hierarchy.depth_of(name) < len(hierarchy.levels) - 1
        and headcount(subjects[(cells == "").to_numpy()]) >= min_count
    }


def flags_of(texts: pd.Series) -> Cells:
    return Cells.of_labels([FILLED if text else None for text in texts])


def recurring_by_level(
    hierarchy: Hierarchy,
    identifiers: Mapping[str, Identifier],
    texts: Mapping[str, pd.Series],
    nesting: Nesting,
    people: Ints,
    min_count: int,
) -> dict[str, Identifier]:
    """The identifiers, with how their values recur among their level's units, and not its rows."""
    flagged, learned = blank_flags(hierarchy, texts, people[:, 0], min_count), {}
    for depth, level in enumerate(hierarchy.levels):
        rows = nesting.source[nesting.firsts(depth)]
        kinds = {n: each.kind for n, each in identifiers.items() if hierarchy.depth_of(n) == depth}
        cells = {name: texts[name].iloc[rows].reset_index(drop=True) for name in kinds}
        columns = {
            n: ColumnEvidence(n, cells[n], "category", min_count, people[rows]) for n in kinds
        }
        for name, repeats in learn_repeats(columns, kinds, next(iter(level.key), None)).items():
            if name in flagged or name in level.key:
                repeats = replace(repeats, blanks={}, alone=1.0)
            learned[name] = replace(identifiers[name], repeats=repeats)
    return learned


class LevelledGenerator:
    """Each level has `totals` units in the whole sample, of which `firsts` come before these."""

    def __init__(
        self,
        hierarchy: Hierarchy,
        identifiers: Mapping[str, Identifier],
        totals: Sequence[int],
        firsts: Sequence[int],
        rng: np.random.Generator,
        locale: str,
    ) -> None:
        self._hierarchy, self._identifiers, self._generators = hierarchy, identifiers, []
        for depth, (level, total, first) in enumerate(
            zip(hierarchy.levels, totals, firsts, strict=True)
        ):
            own = {n: each for n, each in identifiers.items() if hierarchy.depth_of(n) == depth}
            own = {name: _within(level, name, own) for name in own}
            self._generators.append(IdentifierGenerator(own, total, rng, locale, first, level.key))
        self._rng = rng

    def draw(self, count: int, rows: Rows, units: Sequence[Ints] = ()) -> dict[str, pd.Series]:
        """`units` has each row's unit at each level. Without them, each row is a subject."""
        levels, invented = self._hierarchy.levels, {}
        numbered = [pd.factorize(each)[0] for each in units or [np.arange(count)] * len(levels)]
        for depth, (level, own) in enumerate(zip(levels, numbered, strict=True)):
            firsts = np.unique(own, return_index=True)[1]
            cells = take(rows, firsts)
            for name, texts in self._generators[depth].draw(len(firsts), cells).items():
                if name in level.key and level.rises and self._identifiers[name].kind == "key":
                    texts = pd.Series(sorted(texts, key=lambda text: (len(text), text)), dtype=str)
                elif name in level.unique:
                    texts = self._without_repeats(texts, numbered[depth - 1][firsts])
                if name in cells:
                    texts = texts.mask(cells[name].blank, "")
                invented[name] = texts.take(own).reset_index(drop=True)
        return invented

    def _without_repeats(self, texts: pd.Series, parents: Ints) -> pd.Series:
        """A value that a parent has twice gives way to that of some other unit."""
        codes, values = pd.factorize(texts)
        for _ in range(MOST_SWAPS):
            again = pd.Series(parents * len(values) + codes).duplicated() & (values != "")[codes]
            if not again.any():
                break
            codes[again] = self._rng.choice(codes, again.sum())
        return pd.Series(values[codes], dtype=str)


def _within(level: Level, name: str, identifiers: Mapping[str, Identifier]) -> Identifier:
    """A key has a value for each unit, and nothing follows a column of another level."""
    identifier = identifiers[name]
    repeats, fmt = identifier.repeats, identifier.format
    if repeats.follows not in (None, *identifiers):
        repeats = ON_ITS_OWN
    if name in level.key:
        repeats = repeats if repeats.same_person else ON_ITS_OWN
        fmt = replace(fmt, ordered=level.rises) if isinstance(fmt, Serial) else fmt
    elif any(identifiers[key].repeats.follows == name for key in level.key if key in identifiers):
        repeats = replace(repeats, follows=None, sizes=())  # the key is a part of this person
    return replace(identifier, repeats=repeats, format=fmt)
