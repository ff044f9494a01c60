"""From a surveyed table to a model that is differentially private."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from synthtab import seeds
from synthtab.cells import take
from synthtab.codecs import TableCodec
from synthtab.fitted import Fitted, Manifest
from synthtab.ledger import Budget, Ledger
from synthtab.models import Architecture, Network
from synthtab.models.crew import crew_for
from synthtab.models.devices import generator_on
from synthtab.private import frequencies
from synthtab.private.accounting import Accountant
from synthtab.private.codec import find_codec, released_of
from synthtab.private.table import PrivateTable
from synthtab.private.wording import notices, taken_as_public
from synthtab.records import from_json, to_json
from synthtab.sampling import sample_encoded
from synthtab.schema import Schema
from synthtab.scoring import Baseline
from synthtab.survey import Survey, fingerprint_of
from synthtab.tables import Dialect
from synthtab.training import Checkpoint, Method
from synthtab.training.checkpoint import Progress
from synthtab.training.private import PrivatePlan, PrivateTrainer, private_plan_for

# Shares of the budget. Training gets the rest.
COUNT, STATES, FREQUENCIES = 0.005, 0.25, 0.04
BASELINE_ROWS = 2000


@dataclass(frozen=True)
class Disclosure:
    """All that is settled before training. A checkpoint keeps it, so that it is paid for once."""

    schema: Schema
    codec: TableCodec
    counts: tuple[float, ...]  # of all states
    architecture: Architecture
    plan: PrivatePlan
    ledger: Ledger

    @classmethod
    def of(cls, table: PrivateTable, budget: Budget, architecture: str) -> Self:
        schema, one_each = table.public.schema, table.units.batch(1)
        rows = take(table.rows, one_each)
        accountant = Accountant(budget, thresholds=3 * len(schema.measures))
        (noised,) = accountant.counts("size of the table", None, np.array([len(one_each)]), COUNT)
        count = max(round(noised), 1)
        codec = find_codec(accountant, schema, table.public.domains, rows, STATES)
        counts = frequencies.find_counts(accountant, codec, rows, FREQUENCIES)
        sizes, plan = private_plan_for(count, budget.epsilon, len(codec.slots), architecture)
        plan = replace(plan, noise=accountant.spend_the_rest("training", plan.rate, plan.steps))
        ledger = Ledger(
            accountant.epsilon,
            accountant.delta,
            schema.subject,
            count,
            accountant.order,
            (*accountant.entries[1:], accountant.entries[0]),
            tuple(taken_as_public(schema, table.public.domains)),
        )
        released = {name: released_of(codec, name) for name in codec.columns}
        return cls(table.public.holding(released), codec, counts, sizes, plan, ledger)

    def trained(
        self,
        table: PrivateTable,
        seed: int,
        device: torch.device,
        checkpoint: Checkpoint | None = None,
        on_step: Callable[[int, int], None] = lambda step, steps: None,
    ) -> Network:
        rng, codec = seeds.stream(seed, "fit"), self.codec
        start = generator_on(torch.device("cpu"), rng)
        network = Network(codec.slots, self.architecture, start).to(device)
        frequencies.start_at(network, self.counts)
        with crew_for(device) as crew:
            trainer = PrivateTrainer(
                network, table.units, lambda r: codec.encode(take(table.rows, r)), self.plan, crew
            )
            if checkpoint and checkpoint.is_resumed:
                trainer.step = checkpoint.restore(trainer.tensors).step
            while trainer.step < self.plan.steps:
                if checkpoint and (checkpoint.is_due or trainer.step == 0):
                    checkpoint.save(self._progress(trainer.step), trainer.tensors)
                trainer.take_step()
                on_step(trainer.step, self.plan.steps)
            # The model may get out from here on, so no step may be taken twice.
            if checkpoint and not checkpoint.save(self._progress(trainer.step), trainer.tensors):
                checkpoint.remove()
        frequencies.hold_to(trainer.average, codec, self.counts, generator_on(device, rng))
        return trainer.average

    def _progress(self, step: int) -> Progress:
        return Progress(step, (), None, json.dumps(to_json(self)))


def learn_privately(
    survey: Survey,
    method: Method,
    seed: int,
    device: torch.device,
    dialect: Dialect,
    checkpoint: Checkpoint | None,
    on_step: Callable[[int, int], None],
) -> Fitted:
    assert method.budget
    table = PrivateTable(survey)
    fingerprint = fingerprint_of(
        table.rows, table.public.schema, table.public.domains, method, seed
    )
    checkpoint = checkpoint and checkpoint.of_fit(seed, fingerprint)
    if checkpoint and checkpoint.is_resumed:
        known: Disclosure = from_json(Disclosure, json.loads(checkpoint.progress().disclosed))
    else:
        known = Disclosure.of(table, method.budget, method.architecture)
    network = known.trained(table, seed, device, checkpoint, on_step)
    generator = generator_on(device, seeds.stream(seed, "fit"))
    with crew_for(device) as crew:
        own = crew.log_probs(
            network, sample_encoded(network, known.codec, BASELINE_ROWS, generator)
        )
    manifest = Manifest(
        known.schema,
        known.codec,
        known.architecture,
        dialect.public(),
        seed,
        device.type,
        survey.min_count,
        training_rows=known.ledger.count,
        validation_rows=0,
        history=None,
        baseline=Baseline.of(known.codec, own.numpy()),
        hidden={},
        notices=tuple(notices(known.ledger, known.codec, known.counts)),
        ledger=known.ledger,
    )
    return Fitted(manifest, network)
