"""A fitted database: its networks, and all that turns their draws into tables."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import torch

from synthtab.codecs import TableCodec
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.core.position import Position
from synthtab.core.records import stored
from synthtab.database.options import DatabaseOptions
from synthtab.database.planning.steps import Birth, Plan
from synthtab.database.schema import DatabaseSchema
from synthtab.database.writing import DatabaseWriter
from synthtab.io import Dialect
from synthtab.model.database.drawing import DatabaseSampler
from synthtab.model.options import FitOptions
from synthtab.nn import Architecture, Network
from synthtab.privacy.ledger import Ledger
from synthtab.training import History

BLOCK_ROWS = 400_000  # of all tables, that are drawn and linked together
SMALL_SHARE = 0.1  # of a block: a root with no more rows below it is drawn whole, in the first
MANY_LEFT_OUT = 0.03
ROOM = 2  # for invented keys, beyond what one expects


@stored("FittedStage")
class FittedStage:
    codec: TableCodec
    architecture: Architecture
    history: History | None  # None where nothing was validated


@stored("DatabaseManifest")
class DatabaseManifest:
    """Everything but the weights. `stages` go with those of the plan."""

    schema: DatabaseSchema
    plan: Plan
    stages: tuple[FittedStage, ...]
    seed: int
    device: str
    notices: tuple[str, ...]
    ledger: Ledger | None = None
    options: DatabaseOptions | None = None  # for a later fit; a private model has neither
    fit_options: FitOptions | None = None
    dialects: dict[str, Dialect] = field(default_factory=dict)
    growth: dict[str, float] = field(default_factory=dict)  # a root's rows, over those learned from

    def networks(self) -> list[Network]:
        """With no weights yet."""
        return [
            Network(each.codec.slots, each.architecture, torch.Generator(), each.codec.cues)
            for each in self.stages
        ]

    def sizes(self, scale: float) -> dict[str, float]:
        """The rows that each drawn table is expected to have."""
        births = (step for step in self.plan.steps if isinstance(step, Birth))
        root_of = self.schema.layout.root_of
        return {b.table: scale * b.size * self.growth.get(root_of(b.table), 1) for b in births}


@dataclass(frozen=True)
class DatabaseModel:
    manifest: DatabaseManifest
    networks: Sequence[Network]

    def on(self, device: torch.device) -> "DatabaseModel":
        if all(network.device.type == device.type for network in self.networks):
            return self
        return DatabaseModel(self.manifest, [copy.deepcopy(n).to(device) for n in self.networks])

    def frames(
        self,
        scale: float,
        rng: np.random.Generator,
        typed: bool = False,
        position: Position | None = None,
    ) -> Iterator[dict[str, pd.DataFrame]]:
        """Blocks of whole subjects. The copied tables and the small ones come in the first."""
        if not 0 < scale < math.inf:
            raise SynthtabError(f"The scale must be a number above 0, but is {scale}.")
        manifest, sizes = self.manifest, self.manifest.sizes(scale)
        layout, position = manifest.schema.layout, position or Position()
        totals = {
            n: math.ceil(size * (ROOM if layout.owner(n) else 1)) for n, size in sizes.items()
        }
        writer = DatabaseWriter(manifest.schema, totals, rng, typed, position["keys"])
        codecs = [stage.codec for stage in manifest.stages]
        sampler = DatabaseSampler(
            manifest.schema, manifest.plan, codecs, self.networks, rng, position["unique"]
        )
        for subjects in self._blocks(sizes):
            yield writer.render(sampler.draw(subjects))
        for name, count in sampler.repeated.items():
            if count > MANY_LEFT_OUT * sizes[name]:
                position.run_short(f"what must be unique in table {name!r}")
        notify(
            f"Table {name!r}: {count:,} rows were left out, because they found no row to refer to "
            "or no way to keep the rules, or repeated what must be unique. A schema file can "
            "switch off rules and unique columns."
            for name, count in sampler.left_out.items()
            if count > MANY_LEFT_OUT * sizes[name]
        )

    def _blocks(self, sizes: dict[str, float]) -> Iterator[dict[str, int]]:
        """How many rows each root gets in each block. A root that had any keeps at least one."""
        layout, count = self.manifest.schema.layout, math.ceil(sum(sizes.values()) / BLOCK_ROWS)
        ends = {}
        for root in layout.roots:
            below = sum(size for name, size in sizes.items() if layout.root_of(name) == root)
            rows = max(round(sizes[root]), int(sizes[root] > 0))
            parts = min(count, rows) if below > SMALL_SHARE * BLOCK_ROWS else 1
            ends[root] = np.diff(np.linspace(0, rows, parts + 1).round().astype(int))
        for block in range(max(map(len, ends.values()), default=1)):
            yield {root: int(rows[block]) for root, rows in ends.items() if block < len(rows)}
