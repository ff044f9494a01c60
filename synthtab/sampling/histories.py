"""Drawing whole histories, place by place: each round adds one row to every unfinished subject."""

import math
from collections.abc import Hashable, Iterator

import numpy as np
import torch

from synthtab.codecs import Cursor, TableCodec
from synthtab.core.cells import Bools, Ints, Rows, take
from synthtab.nn import Network
from synthtab.relational import Histories, Nesting
from synthtab.runtime.pool import WorkerPool
from synthtab.sampling.ancestral import GIVE_UP_AFTER, no_row_can
from synthtab.sampling.lanes import Lanes
from synthtab.sampling.prefix_tree import padded
from synthtab.sampling.rounds import MOST_FAILURES, Rounds, Tries

FIRST_SUBJECTS = 256  # that show how long histories are
MARGIN = 1.05
KEY_TRIES = 3000  # in a row that give no new key, before the keys of series count as used up


class HistorySampler:
    """Each `draw` gives other subjects. No series has a key again until all keys are used."""

    def __init__(self, network: Network, codec: TableCodec, rng: np.random.Generator) -> None:
        assert codec.hierarchy
        self.network, self.codec, self.rng = network, codec, rng
        self.levels = levels = codec.hierarchy.levels
        self._keys = set[Hashable]()
        self._series = codec.series_key
        # An order that never repeats is kept so by a rule.
        self._unique = [
            (depth, name)
            for depth, level in enumerate(levels)
            for name in level.unique
            if name in codec.columns and name != level.order
        ]
        # Where a rule names a count, a history that has to be cut short is of no use.
        named = {name for rule in codec.rules for name in rule.columns}
        self._is_counted = np.array([level.count in named for level in levels])

    @torch.inference_mode()
    def draw(
        self,
        pool: WorkerPool,
        subjects: float,
        rows: float,
        most_rows: float = math.inf,
        each: float = math.inf,
    ) -> Histories:
        """Subjects until there are so many, or so many rows. The last is cut at `most_rows`.

        Every history is cut after `each` rows.
        """
        watched = [*self.codec.counts, *self._series, *(name for _, name in self._unique)]
        self._rounds = Rounds(self.network, self.codec, watched, self.rng, pool)
        self._lanes = lanes = Lanes(len(self.levels), len(self.codec.habits))
        self._log: list[Ints] = []  # for each round, its rows' lanes and `opens`
        self._used = set[Hashable]()
        while True:
            expected, begun = lanes.expected, np.count_nonzero(~lanes.is_dropped)
            if len(lanes) - begun > GIVE_UP_AFTER + 20 * begun:
                raise no_row_can(self.codec, None)
            if begun < subjects and (missing := rows - expected.sum()) > 0:
                more = MARGIN * missing / expected.mean() + 8 if expected.any() else FIRST_SUBJECTS
                self._begin(int(min(more, subjects - begun, missing + 1)))
                continue
            before = expected.cumsum() - expected
            is_short = (lanes.done < each) & (before + lanes.done < most_rows)
            due = np.flatnonzero(lanes.is_open & (before < rows) & is_short)
            if not len(due):
                return self._histories((before < rows) & ~lanes.is_dropped, most_rows)
            self._go_on(due)

    def _begin(self, count: int) -> None:
        """Draw the first rows of so many subjects."""
        fruitless = 0
        while count:
            size = count + min(fruitless, self.codec.chunk_rows) + 16
            nothing = np.full((size, self._lanes.last.shape[1]), -1)
            tries = self._rounds.attempt(Cursor.first(size, len(self.levels)), nothing)
            good = np.fromiter(self._with_new_keys(tries, count), np.int64)
            self._take(self._lanes.add(len(good)), tries, good)
            count, fruitless = count - len(good), 0 if len(good) else fruitless + size
            if fruitless > KEY_TRIES and self._keys and not tries.stuck.all():
                self._keys, fruitless = set(), 0
            elif fruitless > GIVE_UP_AFTER:
                raise no_row_can(self.codec, None)

    def _with_new_keys(self, tries: Tries, most: int) -> Iterator[int]:
        columns = [tries.rows[name].values() for name in self._series]
        for place in np.flatnonzero(~tries.stuck).tolist():
            if most and (key := tuple(column[place] for column in columns)) not in self._keys:
                self._keys.update([key] if columns else ())
                most -= 1
                yield place

    def _go_on(self, due: Ints) -> None:
        """Draw the next row of these lanes. One that has met dead ends gets several tries."""
        lanes = self._lanes
        owners = due.repeat(3 ** lanes.failures[due])
        owners = np.resize(owners, padded(len(owners)))
        tries = self._rounds.attempt(lanes.cursor.take(owners), lanes.last[owners])
        is_good = ~tries.stuck
        for places, marks in self._marks(owners, tries.rows):
            is_good[places] &= np.array([mark not in self._used for mark in marks], bool)
        lucky, first = np.unique(owners[is_good], return_index=True)
        lanes.failures[due] += 1
        self._take(lucky, tries, np.flatnonzero(is_good)[first])
        if len(hopeless := due[lanes.failures[due] >= MOST_FAILURES]):
            is_counted = self._is_counted[lanes.cursor.opens[hopeless]]
            lanes.skip(hopeless[~is_counted])
            lanes.drop(hopeless[is_counted])

    def _take(self, lanes: Ints, tries: Tries, chosen: Ints) -> None:
        rows, numbers = take(tries.rows, chosen), self._rounds.keep(tries, chosen)
        for _, marks in self._marks(lanes, rows):
            self._used.update(marks)
        self._log.append(np.stack([lanes, self._lanes.cursor.opens[lanes]]))
        counts = np.stack([rows[name].numbers for name in self.codec.counts], axis=1)
        self._lanes.took(
            lanes, numbers, counts.astype(np.int64), self._rounds.kinds(rows, len(lanes))
        )

    def _marks(self, lanes: Ints, rows: Rows) -> Iterator[tuple[Ints, list[Hashable]]]:
        """For each unique column: the rows that draw a cell in it, and their cells and parents."""
        cursor = self._lanes.cursor
        for depth, name in self._unique:
            places = np.flatnonzero((cursor.opens[lanes] <= depth) & ~rows[name].blank)
            own, values = lanes[places], rows[name].values()
            parents = zip(own.tolist(), cursor.position[own, depth - 1, 2].tolist(), strict=True)
            yield places, [(name, *p, values[i]) for p, i in zip(parents, places, strict=True)]

    def _histories(self, is_kept: Bools, most_rows: float) -> Histories:
        lanes, opens = np.concatenate([np.zeros((2, 0), np.int64), *self._log], axis=1)
        source = np.argsort(lanes, kind="stable")
        source = source[is_kept[lanes[source]]][: None if most_rows == math.inf else int(most_rows)]
        nesting = Nesting(np.arange(len(source)), opens[source])
        return Histories(self._rounds.transcript.table(source), nesting)
