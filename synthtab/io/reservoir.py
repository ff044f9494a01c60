"""Reservoir sampling: a random sample of the rows, or the subjects, that arrive chunk by chunk."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from synthtab.core.wording import counted
from synthtab.io.dialect import SAMPLED, Dialect, Table
from synthtab.io.limits import ReadLimits, check_cells
from synthtab.io.subjects import Quotas
from synthtab.io.values import NESTED, Piece, join, spell

_SEED = 1_000_003
_SLACK = 1.2  # how far the rows that are held may outgrow the limits before they are thinned
RUN_CELLS = 500_000  # that come out of a spool together, or a chunk more

Framing = Callable[[Callable[[int], list[Piece]]], pd.DataFrame]
"""Makes a frame, given the pieces of the column at each position."""


@dataclass(frozen=True, eq=False)
class _Chunk:
    columns: Mapping[int, Piece]
    priorities: NDArray[np.float64]
    sizes: NDArray[np.int64]  # each row's bytes of text

    def below(self, threshold: float) -> "_Chunk":
        """A column keeps its type even if no row is left, so a sample has the table's types."""
        kept = self.priorities < threshold
        if kept.all():
            return self
        mask = pa.array(kept)
        columns = {
            key: cells.filter(mask) if isinstance(cells, pa.Array) else list(compress(cells, kept))
            for key, cells in self.columns.items()
        }
        return _Chunk(columns, self.priorities[kept], self.sizes[kept])


class Reservoir:
    """Each row draws a random priority, and the lowest ones stay, as many as the limits allow.

    A priority depends on the row's number alone, or on its subject's key if there is one, so it
    does not matter where the chunks end.
    """

    def __init__(self, limits: ReadLimits) -> None:
        self.rows = 0
        self._limits = limits
        self._random = np.random.default_rng(_SEED)
        self._chunks: list[_Chunk] = []
        self._quotas = Quotas()
        self._threshold = np.inf  # the lowest priority that did not fit
        self._room = limits.rows
        self._held_rows = self._held_bytes = 0
        self._spooled: list[tuple[int, list[int], Callable[[], Sequence[Piece]]]] = []
        self._kinds = defaultdict[int, dict[object, Piece]](dict)  # an empty piece of each type

    def add(self, columns: Mapping[int, Piece], rows: int, names: Sequence[str]) -> None:
        """`columns` go by position. `names` are those known so far, and more may follow."""
        sizes = np.zeros(rows, np.int64)
        for position, cells in columns.items():
            if (texts := _texts(cells)) is not None:
                check_cells(names[position] if position < len(names) else position + 1, texts)
                sizes += pc.binary_length(texts).fill_null(0).to_numpy()
        if spool := self._limits.spool:
            self._spooled.append((rows, list(columns), spool.put(list(columns.values()))))
            self.rows += rows
            for at, cells in columns.items():
                kind = cells.type if isinstance(cells, pa.Array) else None
                self._kinds[at].setdefault(kind, [] if kind is None else pa.nulls(0, kind))
            return
        self._room = min(self._limits.rows, self._limits.cells // max(len(names), 1))
        named = {names[at]: cells for at, cells in columns.items() if at < len(names)}
        priorities = self._priorities(named, sizes)
        if (keep := self._limits.keep) and rows:
            tested = [_series(named.get(name, pa.nulls(rows))) for name in keep.columns]
            priorities[~keep.test(tested)] = np.inf
        chunk = _Chunk(columns, priorities, sizes).below(self._threshold)
        self._chunks.append(chunk)
        self.rows += rows
        self._held_rows += len(chunk.priorities)
        self._held_bytes += int(chunk.sizes.sum())
        self._thin(_SLACK)

    def finish(self) -> tuple[str, ...]:
        """Settle the sample after the last chunk. Returns a notice if some rows had no room."""
        self._thin(1)
        is_thinned = self._held_rows < self.rows and self._threshold < np.inf
        return (self._notice(),) if is_thinned else ()

    def table(self, framed: Framing, dialect: Dialect, notices: tuple[str, ...]) -> Table:
        def runs() -> Iterator[pd.DataFrame]:
            chunks: list[tuple[int, dict[int, Piece]]] = []
            for number, (rows, positions, fetch) in enumerate(self._spooled, 1):
                chunks.append((rows, dict(zip(positions, fetch(), strict=True))))
                cells = sum(size for size, _ in chunks) * len(self._kinds)
                if cells >= RUN_CELLS or number == len(self._spooled):
                    yield framed(partial(self._pieces_of, chunks))
                    chunks = []

        return Table(framed(self.pieces), dialect, self.rows, notices, runs)

    def _pieces_of(self, chunks: Sequence[tuple[int, Mapping[int, Piece]]], at: int) -> list[Piece]:
        """With the empty ones, so that every run has the whole table's types."""
        own = (columns.get(at, pa.nulls(rows)) for rows, columns in chunks)
        return [*self._kinds[at].values(), *own]

    def pieces(self, at: int) -> list[Piece]:
        """One column of the sample, in the file's order, with nulls where a chunk lacked it."""
        return self._pieces_of([(len(c.priorities), c.columns) for c in self._chunks], at)

    def _priorities(
        self, columns: Mapping[str, Piece], sizes: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        priorities, key = self._random.random(len(sizes)), self._limits.key
        if key is None:
            return priorities
        hashes = key.hashes([columns.get(name, pa.nulls(len(sizes))) for name in key.columns])
        priorities = np.where(np.isnan(hashes), priorities, hashes)
        held = hashes < self._threshold
        room = self._room, self._limits.text_bytes
        priorities[held] = self._quotas.priorities(hashes[held], sizes[held], *room)
        return priorities

    def _notice(self) -> str:
        read, kept = f"{SAMPLED} {self.rows:,} rows and kept", f"{self._held_rows:,}"
        why, key = "to stand for them, so that the table fits in memory", self._limits.key
        if key is None or not self._quotas:
            return f"{read} a random {kept} {why}."
        subjects = f"{counted(len(self._quotas), 'subject')} by {key.name}"
        if cut := self._quotas.cut_short(self._threshold):
            return (
                f"{read} {kept} {why}: those of {subjects}. For {cut:,} of these there was room "
                "for only the first rows, so the longest histories are cut short."
            )
        return f"{read} {kept} {why}: the whole histories of {subjects}, chosen at random."

    def _thin(self, slack: float) -> None:
        most_bytes = self._limits.text_bytes
        if self._held_rows <= slack * self._room and self._held_bytes <= slack * most_bytes:
            return
        priorities = np.concatenate([chunk.priorities for chunk in self._chunks])
        order = np.argsort(priorities)
        totals = np.concatenate([chunk.sizes for chunk in self._chunks])[order].cumsum()
        kept = max(min(self._room, int(np.searchsorted(totals, most_bytes, "right"))), 1)
        if kept < len(order):
            ranked = priorities[order]
            self._threshold = max(ranked[kept], np.nextafter(ranked[0], np.inf))
            kept = int(np.searchsorted(ranked, self._threshold))  # a subject's rows go together
            self._quotas.forget(self._threshold)
            self._held_rows, self._held_bytes = kept, int(totals[kept - 1])
            for index, chunk in enumerate(self._chunks):  # in place: one chunk is held twice
                self._chunks[index] = chunk.below(self._threshold)


def joined(names: Sequence[str]) -> Framing:
    """For pieces that `gather` made."""
    return lambda of: pd.DataFrame({n: join(of(at)) for at, n in enumerate(names)}, copy=False)


def _series(cells: Piece) -> pd.Series:
    if isinstance(cells, pa.Array) and cells.type == pa.uuid():
        cells = [key and str(key) for key in cells.to_pylist()]
    return join([cells])


def _texts(cells: Piece) -> pa.Array | None:
    if not isinstance(cells, pa.Array):
        texts = [spell(cell) if isinstance(cell, (str, *NESTED)) else "" for cell in cells]
        return pa.array(texts, "large_string")
    return cells if cells.type in (pa.string(), pa.large_string()) else None
