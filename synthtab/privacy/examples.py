"""What a unit brings to a count or a step, as the network takes it in."""

from collections.abc import Callable

import numpy as np
import torch

from synthtab.codecs import HistoryEncoder, TableCodec
from synthtab.core.cells import Ints, take
from synthtab.nn import Batch, Network
from synthtab.privacy.table import PrivateRows, lower_levels
from synthtab.privacy.units import NestedUnits, Units, by_chance
from synthtab.relational import with_context
from synthtab.runtime.devices import generator_on
from synthtab.runtime.pool import worker_pool
from synthtab.sampling import HistorySampler, sample_encoded

ALONE_SHARE = 0.1
FIRST_SHARE = 0.1  # of the others, or how a long history begins would seldom be seen
EARLY_ROWS = 100  # of a history, from which frequencies are counted: it is drawn row after row
KEPT_CELLS = 1_000_000  # of a table that is encoded once, and not for each step
FEWEST_SUBJECTS, HISTORY_ROWS = 256, 20_000  # that are drawn at a time


def real_examples(
    table: PrivateRows, codec: TableCodec, alone_share: float = ALONE_SHARE
) -> Callable[[Ints], Batch]:
    """One example for each row. In a history it is told its past, or now and then stands alone.

    It may also give way to its subject's first row.
    """
    if table.nesting is None and len(table.owners) * len(codec.slots) <= KEPT_CELLS:
        whole = codec.encode(table.rows)
        return lambda rows: whole.take(torch.from_numpy(rows))
    if table.nesting is None:
        return lambda rows: codec.encode(take(table.rows, rows))
    with worker_pool(torch.device("cpu")) as pool:
        encoder = HistoryEncoder(codec, table.nesting, table.rows, pool)
    firsts = table.nesting.firsts(0)[table.nesting.units(0)]

    def encode(rows: Ints) -> Batch:
        is_alone = by_chance(len(rows), alone_share)
        told = np.where(by_chance(len(rows), FIRST_SHARE), firsts[rows], rows)[~is_alone]
        parts = (encoder.encode, told), (encoder.encode_alone, rows[is_alone])
        return Batch.joined(encoded(own) for encoded, own in parts if len(own))

    return encode


def counted_rows(table: PrivateRows) -> Ints:
    """One row of each unit, picked as `OwnExamples.counted` picks the network's."""
    if table.nesting is None or not (depth := len(lower_levels(table.hierarchy))):
        return table.units.batch(1)
    early = np.flatnonzero(is_early := table.nesting.places(depth, within=0) < EARLY_ROWS)
    return early[NestedUnits(table.nesting.only(is_early), depth).batch(1)]


def counted_examples(encoder: HistoryEncoder, count: int) -> Batch:
    """About so many of these drawn rows, with all subjects weighing alike."""
    depth = len(encoder.codec.counts)
    units = NestedUnits(encoder.nesting, depth) if depth else Units(encoder.nesting.units(0))
    picks = [units.batch(1) for _ in range(max(count // len(units), 1))]
    return encoder.encode(np.concatenate(picks))


class OwnExamples:
    """The network's own rows, which cost nothing. Each call draws new ones."""

    def __init__(self, network: Network, codec: TableCodec, rng: np.random.Generator) -> None:
        self.network, self.codec, self.rng = network, codec, rng
        self._generator, self._subjects = generator_on(network.device, rng), FEWEST_SUBJECTS

    def counted(self, count: int) -> Batch:
        """About so many rows, with all subjects weighing alike."""
        if not self.codec.hierarchy:
            return self.rows(count)
        return counted_examples(self._histories(count), count).to(self.network.device)

    def rows(self, count: int) -> Batch:
        """Up to so many, with all rows weighing alike."""
        if not self.codec.hierarchy:
            return sample_encoded(self.network, self.codec, count, self._generator)
        encoder = self._histories(count)
        return encoder.encode(self.rng.permutation(len(encoder.nesting))[:count])

    def _histories(self, most_subjects: int) -> HistoryEncoder:
        """Their early rows. The counts are those that were drawn, however many rows followed."""
        codec, sampler = self.codec, HistorySampler(self.network, self.codec, self.rng)
        assert codec.hierarchy
        with worker_pool(self.network.device) as pool:
            drawn = sampler.draw(pool, min(self._subjects, most_subjects), np.inf, each=EARLY_ROWS)
        self._subjects = max(HISTORY_ROWS * drawn.subjects // len(drawn), FEWEST_SUBJECTS)
        own = {name: cells for name, cells in drawn.rows.items() if name not in codec.counts}
        rows = with_context(codec.hierarchy, drawn.nesting, own) | dict(drawn.rows)
        with worker_pool(torch.device("cpu")) as pool:
            return HistoryEncoder(codec, drawn.nesting, rows, pool)
