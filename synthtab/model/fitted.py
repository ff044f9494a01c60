"""A fitted model: the network, and all that turns its draws into a table."""

import copy
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import torch

from synthtab.codecs import HistoryEncoder, TableCodec
from synthtab.codecs.histories import standing_alone
from synthtab.core.cells import Cells, Rows, concatenate
from synthtab.core.position import Position
from synthtab.core.records import stored
from synthtab.io import Dialect
from synthtab.model.options import FitOptions
from synthtab.model.prose import Author, Prose
from synthtab.model.real_histories import has_histories, nested
from synthtab.model.scoring import Baseline, mean_losses, score
from synthtab.nn import Architecture, Network, lean
from synthtab.nn.language import LanguageModel
from synthtab.privacy.ledger import Ledger
from synthtab.relational import Nesting, with_context
from synthtab.rules.distinct import Distinct
from synthtab.runtime.pool import WorkerPool, ahead, threads_for, worker_pool
from synthtab.runtime.ranks import ALONE, Ranks
from synthtab.sampling import sample
from synthtab.sampling.distinct import Sieve
from synthtab.schema import Schema
from synthtab.schema.profile import SchemaOptions
from synthtab.training import History

FRAME_CELLS = 500_000
LARGE_SAMPLE = 100_000  # rows, from which fewer and longer operations are worth their memory
CPU_CHUNKS, GPU_CHUNKS = 3, 16  # that are drawn at once; on a CPU, only for a large sample

Source = Callable[[range, torch.Generator], Rows]
"""Gives the rows with these numbers."""


@stored("Manifest")
class Manifest:
    """Everything but the weights. This is the JSON of a model file."""

    schema: Schema
    codec: TableCodec
    architecture: Architecture
    dialect: Dialect
    seed: int
    device: str
    min_count: int
    training_rows: int
    validation_rows: int
    history: History | None  # a private fit has none
    baseline: Baseline
    hidden: dict[str, float]  # for each column, the share of cells that were too rare to learn
    notices: tuple[str, ...]
    ledger: Ledger | None = None
    schema_options: SchemaOptions | None = None  # for a later fit; a private model has neither
    fit_options: FitOptions | None = None
    unique: tuple[Distinct, ...] = ()
    prose: tuple[Prose, ...] = ()


@dataclass(frozen=True)
class FittedModel:
    manifest: Manifest
    network: Network
    language_models: tuple[LanguageModel, ...] = ()  # for the manifest's `prose`

    def on(self, device: torch.device) -> "FittedModel":
        if device.type == self.network.device.type:
            return self
        others = tuple(copy.deepcopy(each).to(device) for each in self.language_models)
        return FittedModel(self.manifest, copy.deepcopy(self.network).to(device), others)

    @cached_property
    def author(self) -> Author:
        return Author(self.manifest.prose, self.language_models, self.manifest.schema.locale)

    def frames(
        self,
        count: int,
        rng: np.random.Generator,
        *,
        typed: bool = False,
        ranks: Ranks = ALONE,
        source: Source | None = None,
        fixed: Collection[str] = (),
        position: Position | None = None,
        given: pd.DataFrame | None = None,
    ) -> Iterator[pd.DataFrame]:
        """This rank's share of `count` new rows that stand alone, a chunk at a time.

        With `typed`, text columns get natural dtypes. The rows come from `source`, if any,
        which was asked for certain cells in the `fixed` columns.
        """
        own, position = ranks.share(count), position or Position()
        seed = int(rng.integers(2**62))
        writer = self.manifest.schema.writer(
            count, rng, typed=typed, first_row=own.start, position=position, given=given
        )
        chunks = self.chunks(own, seed, source or self.unconditional)

        def more(size: int) -> Rows:
            drawn = self.chunks(range(size), int(spare.integers(2**62)), self.unconditional)
            return concatenate([rows for _, rows in drawn])

        spare = np.random.default_rng([seed, own.start, 1])
        sieve = Sieve(() if source else self.manifest.unique, more, position["unique"])
        # A source can take minutes over a chunk, and Ctrl-C would have to wait for one drawn ahead.
        for numbers, rows in chunks if source else ahead(chunks):
            rows = sieve.sifted(rows, len(numbers))
            luck = np.random.default_rng([seed, numbers.start])
            rows = self.manifest.codec.pools.spread(rows, np.arange(len(numbers)), luck, fixed)
            yield writer.render(rows, len(numbers), (), self.author.write(rows, len(numbers), luck))

    def chunks(self, numbers: range, seed: int, source: Source) -> Iterator[tuple[range, Rows]]:
        """A run of rows is seeded by the number of its first one, so no two share a stream."""
        device, architecture = self.network.device, self.manifest.architecture
        # Longer runs make the lean network quicker. They only double the full one's memory.
        is_lean = architecture == lean(architecture)
        on_cpu = CPU_CHUNKS if is_lean and len(numbers) >= LARGE_SAMPLE else 1
        most = self.manifest.codec.chunk_rows * (on_cpu if device.type == "cpu" else GPU_CHUNKS)

        def draw(run: range) -> Rows:
            return source(run, torch.Generator(device).manual_seed(seed + run.start))

        def draw_all(pool: WorkerPool, chunk: range) -> Rows:
            runs = [chunk[span] for span in pool.spans(len(chunk), most)] or [chunk]
            return concatenate(list(pool.map(draw, runs)))

        # A frame is whole runs, as many for each thread.
        at_once = most * threads_for(device)
        step = at_once * max(FRAME_CELLS // len(self.manifest.schema.columns) // at_once, 1)
        for start in range(0, max(len(numbers), 1), step):
            chunk = numbers[start : start + step]
            with worker_pool(device) as pool:
                rows = pool.within_memory(partial(draw_all, pool, chunk))
            yield chunk, rows

    def score(self, table: pd.DataFrame) -> pd.DataFrame:
        codec, baseline = self.manifest.codec, self.manifest.baseline
        table = self.manifest.schema.json.flat(table)
        rows, nesting = self._rows(table)
        if nesting and has_histories(self.manifest.schema, table):
            with worker_pool(torch.device("cpu")) as pool:
                histories = HistoryEncoder(codec, nesting, rows, pool)
            scores = score(self.network, codec, baseline, histories.rows, histories)
        else:
            scores = score(self.network, codec.alone, baseline, standing_alone(codec, rows))
        return (scores.iloc[nesting.source.argsort()] if nesting else scores).set_axis(table.index)

    def exposure_bias(self, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """In nats, of rows that stand alone. Entropy is the mean loss of the model's own rows."""
        codec, table = self.manifest.codec.alone, self.manifest.schema.json.flat(table)
        chunks = self.chunks(range(len(table)), int(rng.integers(2**62)), self.unconditional)
        drawn, real = (
            concatenate([rows for _, rows in chunks]),
            standing_alone(codec, self._rows(table)[0]),
        )
        both = {"entropy": drawn, "log_loss": real}
        losses = {key: mean_losses(self.network, codec, both[key]) for key in both}
        return pd.DataFrame(losses).loc[list(self.manifest.schema.measures)]

    def _rows(self, table: pd.DataFrame) -> tuple[Rows, Nesting | None]:
        """Where the model has levels, the rows are in history order, with their context."""
        schema = self.manifest.schema
        schema.check_whole(table)
        rows: Rows = schema.parse(table) or {"": Cells.of_labels([None] * len(table))}
        if not schema.hierarchy:
            return rows, None
        nesting, rows = nested(schema, self.manifest.codec, table, rows)
        return with_context(schema.hierarchy, nesting, rows), nesting

    def unconditional(self, numbers: range, generator: torch.Generator) -> Rows:
        return sample(self.network, self.manifest.codec.alone, len(numbers), generator)
