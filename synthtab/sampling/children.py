"""Drawing a table whose parents are drawn already, so that each row's place is known."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from synthtab.codecs import Cursor, TableCodec
from synthtab.codecs.histories import positions_in
from synthtab.core.cells import Bools, Cells, Ints, Rows, take
from synthtab.nn import Network
from synthtab.relational import Nesting
from synthtab.runtime.pool import WorkerPool
from synthtab.sampling.prefix_tree import padded
from synthtab.sampling.rounds import MOST_FAILURES, Rounds, Tries

MOST_LANES = 50_000  # subjects that are drawn side by side


@dataclass(frozen=True, eq=False)
class Apart:
    """Rows that have the same scope must differ in one of these columns, unless one is blank."""

    scopes: Ints
    columns: Sequence[str]
    is_free: Callable[[Ints, Rows], Bools]  # of the rows' tries, those that no earlier block has


class ChildSampler:
    """Each round adds one row to every unfinished subject. `given` is in history order."""

    def __init__(
        self,
        network: Network,
        codec: TableCodec,
        nesting: Nesting,
        given: Rows,
        apart: Sequence[Apart],
        rng: np.random.Generator,
        pool: WorkerPool,
    ) -> None:
        watched = [name for each in apart for name in each.columns]
        self._rounds = Rounds(network, codec, watched, rng, pool)
        self._nesting, self._given, self._apart = nesting, given, apart
        self._positions = positions_in(codec, nesting, given)
        self._places = np.full(len(nesting) + 1, -1)  # in the transcript; the last is for no row
        self._used = set[Hashable]()

    @torch.inference_mode()
    def draw(self) -> tuple[dict[str, Cells], Bools]:
        """The rows, and which of them found no way to keep the rules."""
        firsts, count = self._nesting.firsts(0), len(self._nesting)
        ends, is_stuck = np.append(firsts[1:], count), np.zeros(count, bool)
        due, failures = firsts.copy(), np.zeros(len(firsts), np.int64)
        last = np.full((len(firsts), 1 + len(self._rounds.codec.habits)), -1)
        waiting = np.argsort(firsts - ends, kind="stable")  # the longest take the most rounds
        while len(waiting):
            lanes = waiting[: max(np.cumsum(3 ** failures[waiting]).searchsorted(MOST_LANES), 1)]
            lanes = lanes.repeat(3 ** failures[lanes])
            lanes = np.resize(lanes, padded(len(lanes)))
            tries = self._attempt(due[lanes], last[lanes])
            chosen = self._first_good(due[lanes], tries)

            tried, firsts_tried = np.unique(lanes, return_index=True)
            failures[tried] += 1
            failures[lanes[chosen]] = 0
            hopeless = firsts_tried[failures[tried] >= MOST_FAILURES]
            is_stuck[due[lanes[hopeless]]] = True

            chosen = np.append(chosen, hopeless)
            done, places = lanes[chosen], self._rounds.keep(tries, chosen)
            kinds = self._rounds.kinds(take(tries.rows, chosen), len(chosen))
            last[done] = np.where(kinds, places[:, None], last[done])
            self._places[due[done]], failures[done] = places, 0
            due[done] += 1
            waiting = waiting[due[waiting] < ends[waiting]]
        return self._rounds.transcript.table(self._places[:-1]), is_stuck

    def _attempt(self, rows: Ints, last: Ints) -> Tries:
        cursor = Cursor.at(self._nesting, self._positions, rows)
        cursor = cursor._replace(earlier=self._places[cursor.earlier])
        return self._rounds.attempt(cursor, last, take(self._given, rows))

    def _first_good(self, rows: Ints, tries: Tries) -> Ints:
        """For each of the rows that has any, its first try that keeps the rules and is apart."""
        good = np.flatnonzero(~tries.stuck)
        if not self._apart:
            return good[np.unique(rows[good], return_index=True)[1]]
        for each in self._apart:
            good = good[each.is_free(rows[good], take(tries.rows, good))]
        chosen: dict[int, int] = {}
        marks = zip(*self._marks(rows[good], take(tries.rows, good)), strict=True)
        for place, row, own in zip(good.tolist(), rows[good].tolist(), marks, strict=True):
            if row not in chosen and self._used.isdisjoint(own):
                chosen[row] = place
                self._used.update(mark for mark in own if None not in mark)
        return np.fromiter(chosen.values(), np.int64)

    def _marks(self, rows: Ints, drawn: Rows) -> Iterable[Iterable[tuple[Hashable, ...]]]:
        for number, each in enumerate(self._apart):
            scopes = each.scopes[rows] * len(self._apart) + number
            yield zip(scopes.tolist(), *(drawn[n].values() for n in each.columns), strict=True)
