"""Identifiers in a table with levels. Each level invents its own, once for each of its units."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints, Rows, take
from synthtab.core.position import Position
from synthtab.identifiers import Identifier, IdentifierGenerator
from synthtab.identifiers.detection.evidence import codes_of
from synthtab.identifiers.generation.keys import Serial
from synthtab.identifiers.generation.repeats import ON_ITS_OWN
from synthtab.relational.habits import MOST_LABELS
from synthtab.relational.levels import Hierarchy, Level
from synthtab.relational.recurrence import AGAIN, NEW, leader_of

MOST_SWAPS = 50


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
        position: Position,
        given: Mapping[str, pd.Series] | None = None,
    ) -> None:
        self._hierarchy, self._rng, self._generators = hierarchy, rng, []
        self._identifiers: dict[str, Identifier] = {}
        for depth, (level, total, first) in enumerate(
            zip(hierarchy.levels, totals, firsts, strict=True)
        ):
            own = {n: each for n, each in identifiers.items() if hierarchy.depth_of(n) == depth}
            own = {name: _within(level, name, own) for name in own}
            part = position[f"level {depth}"]
            self._generators.append(
                IdentifierGenerator(own, total, rng, locale, first, level.key, part, given)
            )
            self._identifiers |= own

    def draw(self, count: int, rows: Rows, units: Sequence[Ints] = ()) -> dict[str, pd.Series]:
        """`units` has each row's unit at each level, numbered in history order.

        Without them, each row is a subject. `rows` has the flags of some identifiers.
        """
        levels, invented = self._hierarchy.levels, dict[str, pd.Series]()
        units = units or [np.arange(count)] * len(levels)
        for depth, level in enumerate(levels):
            own = pd.factorize(units[depth])[0]  # numbered as they appear
            firsts = np.unique(own, return_index=True)[1]
            cells, ancestors = take(rows, firsts), [each[firsts] for each in units[: depth + 1]]
            drawn = self._generators[depth].draw_marked(len(firsts), cells)
            leaders = {name: leader_of(name, self._hierarchy, self._identifiers) for name in drawn}
            sources = {
                name: self._sources(name, drawn[name], cells, ancestors)
                for name in dict.fromkeys(leaders.values())
            }
            for name, texts in drawn.items():
                if name in level.key and level.rises and self._identifiers[name].kind == "key":
                    texts = pd.Series(sorted(texts, key=lambda text: (len(text), text)), dtype=str)
                texts = texts.take(sources[leaders[name]])
                drawn[name] = texts.mask(cells[name].blank, "") if name in cells else texts
            above = {name: texts.take(firsts) for name, texts in invented.items()}
            whole = self._generators[depth].embedded(above | drawn, cells)
            invented |= {name: whole[name].take(own).reset_index(drop=True) for name in drawn}
        return invented

    def _sources(self, name: str, texts: pd.Series, cells: Rows, ancestors: list[Ints]) -> Ints:
        """For each unit, the one whose value it takes, which is mostly itself."""
        sources = np.arange(len(texts))
        if name in cells and (cells[name].labels == AGAIN).any():
            sources = _last_alike(name, cells, ancestors[0], ancestors[-1])
        if name in self._hierarchy.levels[len(ancestors) - 1].unique:
            codes = codes_of(texts)
            for _ in range(MOST_SWAPS):  # a value that a parent has twice gives way to another
                pairs = pd.DataFrame({"parent": ancestors[-2], "value": codes[sources]})
                if not (twice := pairs.duplicated().to_numpy() & (codes[sources] >= 0)).any():
                    break
                sources[twice] = self._rng.integers(len(sources), size=twice.sum())
        return sources


def _last_alike(name: str, cells: Rows, subjects: Ints, times: Ints) -> Ints:
    """Where a value comes again, it is the subject's last new one with the same labels, or any."""
    own, order = np.arange(len(subjects)), np.argsort(times)
    kinds = [
        each.labels.codes[order]
        for each in cells.values()
        if 0 < len(each.labels.categories) <= MOST_LABELS and NEW not in each.labels.categories
    ]
    new = pd.Series(own, dtype=float).where(cells[name].labels == NEW).iloc[order]
    alike = new.groupby([subjects[order], *kinds]).ffill()
    sources = alike.fillna(new.groupby(subjects[order]).ffill()).fillna(pd.Series(own))
    return np.array(sources.sort_index(), dtype=np.int64)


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
