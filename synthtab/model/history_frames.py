"""A sample of whole histories: drawn in blocks, chosen by conditions, and written as a table."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats, Ints, take
from synthtab.core.errors import SynthtabError
from synthtab.core.position import Position
from synthtab.model.fitted import FittedModel
from synthtab.model.series_keys import SeriesKeys
from synthtab.relational import Histories
from synthtab.rules import Condition
from synthtab.runtime.pool import worker_pool
from synthtab.runtime.ranks import Ranks
from synthtab.sampling import HistorySampler

BLOCK_CELLS, BLOCK_ROWS = 8_000_000, 1_000_000  # that are drawn, and put in order, together
FEWEST_DRAWN = 2000  # rows to choose from
MOST_FRUITLESS = 3_000_000  # rows
ROOM = 2  # for invented keys, beyond what the first block leads one to expect


@dataclass(frozen=True)
class Selection:
    """Rows are kept as a query would keep them. Each part of the sample has its own conditions."""

    conditions: Sequence[Sequence[Condition]]
    shares: Floats  # that each part is to have of the sample
    chances: Floats  # that a row meets each part's conditions
    depth: int  # of the balanced column, whose units are kept or left out whole

    @property
    def kept(self) -> float:
        """The share of all rows that can be used."""
        return float((self.chances / self.shares).min())

    @property
    def columns(self) -> set[str]:
        return {name for part in self.conditions for each in part for name in each.columns}

    def parts(self, drawn: Histories, rng: np.random.Generator) -> Ints:
        """Each row's part, or -1. A part that is too common is thinned.

        Whole subjects need no thinning: they are taken as they come, until their part is full.
        """
        units, parts = drawn.nesting.units(self.depth), np.full(len(drawn), -1)
        luck = rng.random(len(drawn))[units] * (self.depth > 0)
        for part, conditions in enumerate(self.conditions):
            is_broken = np.any([condition.broken(drawn.rows) for condition in conditions], axis=0)
            parts[~is_broken & (luck * self.chances[part] < self.kept * self.shares[part])] = part
        return parts


class HistoryFrames:
    """This rank's share of so many rows or, with `by_subjects`, of so many subjects."""

    def __init__(
        self,
        model: FittedModel,
        count: int,
        by_subjects: bool,
        selection: Selection | None,
        rng: np.random.Generator,
        ranks: Ranks,
    ) -> None:
        self.manifest, self.device = model.manifest, model.network.device
        self.count, self.by_subjects = len(ranks.share(count)), by_subjects
        self.done = 0  # of the count
        self.selection, self.ranks, self._author = selection, ranks, model.author
        # All ranks invent from one stream, so that their keys differ, and draw from their own.
        self._inventing, *own = map(
            np.random.default_rng, rng.integers(2**62, size=1 + ranks.count)
        )
        self._rng = own[ranks.own]
        self._sampler = HistorySampler(model.network, self.manifest.codec, self._rng)
        self._block_rows = min(BLOCK_CELLS // len(self.manifest.codec.slots), BLOCK_ROWS)

    def frames(self, typed: bool, position: Position) -> Iterator[pd.DataFrame]:
        hierarchy = self.manifest.schema.hierarchy
        assert hierarchy
        blocks = self._selected(self.selection) if self.selection else self._drawn()
        first, depths = next(blocks), range(len(hierarchy.levels))
        scale = 1 if self._size(first) == self.count else ROOM * self.count / self._size(first)
        sizes = [self.ranks.each(math.ceil(scale * len(first.nesting.firsts(d)))) for d in depths]
        if not self.by_subjects:
            sizes[-1] = self.ranks.each(self.count)
        totals, starts = [sum(s) for s in sizes], [sum(s[: self.ranks.own]) for s in sizes]
        writer = self.manifest.schema.levelled_writer(
            totals, starts, self._inventing, position, typed=typed
        )
        fixed = self.selection.columns if self.selection else ()
        keys, pools = (
            SeriesKeys(self.manifest, fixed, self.ranks, position["series"]),
            self.manifest.codec.pools,
        )
        for block in map(keys.apart, chain([first], blocks)):
            order = block.arranged(hierarchy, self._rng)
            units = [block.nesting.units(depth)[order] for depth in depths]
            rows = pools.spread(take(block.rows, order), units[0], self._rng, fixed)
            prose = self._author.write(rows, len(order), self._rng, units)
            self.done += self._size(block)
            yield writer.render(rows, len(order), units, prose)

    def _size(self, block: Histories) -> int:
        return block.subjects if self.by_subjects else len(block)

    def _drawn(self) -> Iterator[Histories]:
        missing = self.count
        while True:
            subjects, rows = (missing, math.inf) if self.by_subjects else (math.inf, missing)
            block = self._draw(subjects, min(rows, self._block_rows), rows)
            yield block
            if not (missing := missing - self._size(block)):
                return

    def _selected(self, selection: Selection) -> Iterator[Histories]:
        quotas = np.diff(np.round(self.count * np.cumsum([0, *selection.shares])))
        missing, waiting, fruitless = self.count, [], 0
        while True:
            needed = quotas / selection.shares if len(quotas) > 1 else missing
            rows = max(
                1.1 * np.max(needed) / selection.kept + fruitless, FEWEST_DRAWN * bool(missing)
            )
            drawn = self._draw(math.inf, min(rows, self._block_rows))
            parts = selection.parts(drawn, self._rng)
            if self.by_subjects:
                chosen = drawn.only(parts >= 0)
                chosen = chosen.only(chosen.nesting.units(0) < missing)
            else:
                places = pd.Series(parts).groupby(parts).cumcount().to_numpy()
                chosen = drawn.only(is_kept := places < np.append(quotas, 0)[parts])
                quotas -= np.bincount(parts[is_kept], minlength=len(quotas))
            waiting.append(chosen)
            missing, fruitless = (
                missing - self._size(chosen),
                0 if chosen else fruitless + len(drawn),
            )
            if fruitless > MOST_FRUITLESS:
                unmet = " and ".join(map(str, selection.conditions[quotas.argmax()]))
                raise SynthtabError(f"No history that was drawn has a row that meets {unmet}.")
            if not missing or sum(map(len, waiting)) >= self._block_rows:
                yield Histories.joined(waiting)
                waiting = []
            if not missing:
                return

    def _draw(self, subjects: float, rows: float, most_rows: float = math.inf) -> Histories:
        with worker_pool(self.device) as pool:
            return self._sampler.draw(pool, subjects, rows, most_rows)
