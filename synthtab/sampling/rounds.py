"""One round of drawing histories: the next row of many subjects, each told its past."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from synthtab.codecs import Context, Cursor, FieldSupport, TableCodec, TensorCells, to_host
from synthtab.core.cells import Bools, Ints, Rows, concatenate, take
from synthtab.nn import Network
from synthtab.relational.schedule import SINCE, UNTIL
from synthtab.runtime.devices import generator_on
from synthtab.runtime.pool import WorkerPool
from synthtab.sampling.decoding import DecodeState
from synthtab.sampling.prefix_tree import padded
from synthtab.sampling.transcript import Record, Transcript, record_of

MOST_FAILURES = 5  # rounds for one row; each has three times the tries of the last
FEW_ROWS = 256  # below which a thread would only wait for another


@dataclass(frozen=True, eq=False)
class Tries:
    """Rows that were drawn, some perhaps in vain."""

    record: Record
    rows: Rows  # on the host: the watched columns, and the kinds of habits
    stuck: Bools
    before: Ints  # the row of the transcript that each follows


class Rounds:
    def __init__(
        self,
        network: Network,
        codec: TableCodec,
        watched: Sequence[str],
        rng: np.random.Generator,
        pool: WorkerPool,
    ) -> None:
        self.network, self.codec, self.rng, self.pool = network, codec, rng, pool
        self.transcript = Transcript(codec, network.device)
        self._watched = [*watched, *(name for habit in codec.habits for name in habit.kind)]
        if schedule := codec.schedule:
            self._watched += [SINCE, UNTIL, *schedule.noted]

    def attempt(self, cursor: Cursor, last: Ints, given: Rows | None = None) -> Tries:
        """`last` has each one's last row in the transcript, and then that of each habit's kind."""
        network, codec = self.network, self.codec

        @torch.inference_mode()
        def draw(job: tuple[slice, torch.Generator]) -> Tries:
            span, generator = job
            size = len(last[span])
            which = np.resize(np.arange(span.start, span.stop), padded(size))
            told = cursor.take(which), last[which], take(given or {}, which)
            decoder = _RecordingDecoder(network, codec, self.transcript.context(*told), generator)
            drawn = decoder.walk()
            rows, (stuck,) = to_host({name: drawn[name] for name in self._watched}, decoder.stuck)
            record = tuple(each[:size] for each in record_of(decoder.cells, decoder.inputs))
            return Tries(record, take(rows, slice(size)), stuck[:size], last[span, 0])

        def draw_all() -> list[Tries]:
            count, pool = len(last), self.pool
            spans = [slice(0, count)] if count < FEW_ROWS else pool.spans(count, codec.chunk_rows)
            jobs = [(span, generator_on(network.device, self.rng)) for span in spans]
            return list(pool.map(draw, jobs))

        parts = self.pool.within_memory(draw_all)
        return Tries(
            tuple(map(torch.cat, zip(*(part.record for part in parts), strict=True))),
            concatenate([part.rows for part in parts]),
            np.concatenate([part.stuck for part in parts]),
            last[:, 0],
        )

    def keep(self, tries: Tries, chosen: Ints) -> Ints:
        """Put these in the transcript. Returns their places there."""
        start, places = self.transcript.rows, torch.tensor(chosen, device=tries.record[0].device)
        self.transcript.append(tuple(each[places] for each in tries.record))
        kept = start + np.arange(len(chosen))
        if diary := self.transcript.diary:
            diary.note_drawn(kept, tries.before[chosen], take(tries.rows, chosen))
        return kept

    def kinds(self, rows: Rows, count: int) -> Bools:
        """[rows, 1 + habits]: the entries of `last` that each row takes over."""
        kinds = (habit.is_of_kind(rows) for habit in self.codec.habits)
        return np.stack([np.ones(count, bool), *kinds], axis=1)


class _RecordingDecoder(DecodeState):
    def __init__(
        self, network: Network, codec: TableCodec, context: Context, generator: torch.Generator
    ) -> None:
        super().__init__(network, codec, len(context.opens), generator, context)
        self.cells: list[TensorCells] = []
        self.inputs: list[tuple[Tensor, Tensor]] = []

    def fill(
        self, name: str, part: int, support: FieldSupport, narrow: FieldSupport
    ) -> TensorCells:
        self.cells.append(super().fill(name, part, support, narrow))
        assert self._last
        self.inputs.append(self._last)
        return self.cells[-1]
