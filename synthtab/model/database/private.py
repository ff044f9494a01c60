"""From a profiled database to a model that is differentially private."""

from collections.abc import Callable

import numpy as np
import torch

from synthtab.codecs import HistoryEncoder, TableCodec
from synthtab.core import seeds
from synthtab.core.cells import take
from synthtab.database.planning.steps import Birth, Stage
from synthtab.database.profile import DatabaseProfile
from synthtab.model.database.drawing import DatabaseSampler
from synthtab.model.database.fitted import DatabaseManifest, DatabaseModel, FittedStage
from synthtab.model.options import FitOptions
from synthtab.nn import Batch, Network
from synthtab.privacy import frequencies
from synthtab.privacy.database.disclosure import DatabaseDisclosure, StageDisclosure
from synthtab.privacy.database.tables import PrivateDatabase
from synthtab.privacy.database.wording import notices
from synthtab.privacy.dpsgd import NoisyGradient
from synthtab.privacy.examples import (
    EARLY_ROWS,
    FEWEST_SUBJECTS,
    HISTORY_ROWS,
    counted_examples,
    real_examples,
)
from synthtab.privacy.wording import unused_thresholds
from synthtab.relational import with_context
from synthtab.runtime.devices import generator_on
from synthtab.runtime.pool import worker_pool
from synthtab.sampling.children import ChildSampler
from synthtab.training import OnStep, StoppingRule, Trainer


def fit_database_privately(
    profile: DatabaseProfile,
    options: FitOptions,
    seed: int,
    device: torch.device,
    on_step: OnStep,
    on_table: Callable[[str], None],
) -> DatabaseModel:
    assert options.budget
    known = DatabaseDisclosure(PrivateDatabase(profile), options.budget, options.architecture)
    steps = [each.training.steps if each.training else 0 for each in known.stages]
    rng, networks = seeds.stream(seed, "fit"), list[Network]()
    for each in known.stages:
        on_table(each.rows.stage.table)
        networks.append(
            _trained(
                each, rng, device, lambda n, _: on_step(sum(steps[: len(networks)]) + n, sum(steps))
            )
        )
    _Calibration(known, networks, rng).run()
    stages = tuple(FittedStage(each.codec, each.architecture, None) for each in known.stages)
    asked = [name for each in profile.options.tables.values() for name in each.thresholded]
    said = (*notices(known), *unused_thresholds(asked))
    manifest = DatabaseManifest(
        known.schema, known.plan, stages, seed, device.type, said, known.ledger
    )
    return DatabaseModel(manifest, networks)


def _trained(
    known: StageDisclosure, rng: np.random.Generator, device: torch.device, on_step: OnStep
) -> Network:
    codec, start = known.codec, generator_on(torch.device("cpu"), rng)
    network = Network(codec.slots, known.architecture, start, codec.cues).to(device)
    frequencies.init_biases(network, known.counts)
    frequencies.favour_residuals(network, codec)
    if not known.training:
        return network
    encode = real_examples(known.rows, codec, alone_share=0)
    with worker_pool(device) as pool:
        gradient = NoisyGradient(network, known.training, known.rows.units, encode, pool)
        trainer = Trainer(network, known.training, gradient, StoppingRule())
        trainer.run(on_step)
    return trainer.average


class _Calibration(DatabaseSampler):
    """Draws a small database, and calibrates each stage before its turn.

    What a stage is given must be synthetic here, since no noise is added.
    """

    def __init__(
        self, known: DatabaseDisclosure, networks: list[Network], rng: np.random.Generator
    ) -> None:
        codecs = [each.codec for each in known.stages]
        super().__init__(known.schema, known.plan, codecs, networks, rng)
        self._counts = dict(zip(networks, (each.counts for each in known.stages), strict=True))

    def run(self) -> None:
        self.draw({root: self._enough(self._births[root]) for root in self._layout.roots})

    def _enough(self, root: Birth) -> int:
        below = (b for b in self._births.values() if self._layout.root_of(b.table) == root.table)
        fitting = HISTORY_ROWS * root.size // max(1, *(birth.size for birth in below))
        return max(min(fitting, root.size, frequencies.DRAWN_ROWS), FEWEST_SUBJECTS) * bool(
            root.size
        )

    def _draw(self, stage: Stage, network: Network, codec: TableCodec) -> None:
        if self._linked[stage.table].size:
            draw = self._drawer(stage, network, codec)
            frequencies.calibrate(network, codec, self._counts[network], draw)
        super()._draw(stage, network, codec)

    def _drawer(self, stage: Stage, network: Network, codec: TableCodec) -> Callable[[int], Batch]:
        """Of each subject's early rows, as the frequencies were counted."""
        whole, depth = stage.nesting(self._linked, self._layout), len(codec.counts)
        is_early = whole.places(depth, within=0) < EARLY_ROWS
        given = take(stage.given_cells(self._linked, self._layout), is_early)
        nesting = whole.only(is_early)

        def draw(count: int) -> Batch:
            with worker_pool(network.device) as pool:
                rows, _ = ChildSampler(network, codec, nesting, given, (), self._rng, pool).draw()
            rows = with_context(stage.hierarchy, nesting, rows) | given
            with worker_pool(torch.device("cpu")) as pool:
                encoder = HistoryEncoder(codec, nesting, rows, pool)
            batch = counted_examples(encoder, min(count, len(nesting))).to(network.device)
            frequencies.standardise(network, codec, batch)
            return batch

        return draw
