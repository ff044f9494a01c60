"""A fitted model: the network, and all that turns its draws into a table."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthtab.codecs import TableCodec
from synthtab.errors import SynthtabError
from synthtab.models import Architecture, TraDE
from synthtab.models.devices import generator_on
from synthtab.sampling import sample
from synthtab.schema import Schema
from synthtab.tables import Dialect
from synthtab.training import History

FRAME_CELLS = 1_000_000


@dataclass(frozen=True)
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
    history: History
    hidden: dict[str, float]  # for each column, the share of cells that were too rare to learn
    notices: tuple[str, ...]


@dataclass(frozen=True)
class Fitted:
    manifest: Manifest
    network: TraDE

    def frames(
        self, count: int, rng: np.random.Generator, *, typed: bool = False
    ) -> Iterator[pd.DataFrame]:
        """`count` new rows, a chunk at a time. With `typed`, text columns get natural dtypes."""
        if not isinstance(count, int | np.integer) or count < 0:
            raise SynthtabError(f"The number of rows must be 0 or more, but is {count!r}.")
        schema, codec = self.manifest.schema, self.manifest.codec
        generator = generator_on(self.network.device, rng)
        writer = schema.writer(count, rng, typed=typed)
        step = FRAME_CELLS // len(schema.columns) + 1
        for start in range(0, max(count, 1), step):
            size = min(step, count - start)
            yield writer.render(sample(self.network, codec, size, generator), size)
