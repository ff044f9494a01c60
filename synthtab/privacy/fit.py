"""From a profiled table to a model that is differentially private."""

import json
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from synthtab.codecs import TableCodec
from synthtab.core import seeds
from synthtab.core.cells import take
from synthtab.core.fingerprint import fingerprint_of
from synthtab.core.records import from_json, to_json
from synthtab.nn import Architecture, Batch, Network
from synthtab.privacy import frequencies
from synthtab.privacy.accounting import Accountant
from synthtab.privacy.codec import find_codec, most_thresholds, released_of
from synthtab.privacy.dpsgd import NoisyGradient, private_plan_for
from synthtab.privacy.examples import OwnExamples, counted_rows, real_examples
from synthtab.privacy.ledger import Budget, Ledger
from synthtab.privacy.search.evidence import Evidence
from synthtab.privacy.search.rulebook import most_gap_thresholds, with_found_rules
from synthtab.privacy.start import first_network
from synthtab.privacy.table import PrivateTable
from synthtab.privacy.wording import levels_taken_as_public, taken_as_public
from synthtab.runtime.devices import generator_on
from synthtab.runtime.pool import worker_pool
from synthtab.schema import Schema
from synthtab.schema.profile import TableProfile
from synthtab.training import Checkpoint, OnStep, Plan, StoppingRule, Trainer

# Shares of the budget. Training gets the rest.
COUNT, STATES, FREQUENCIES = 0.005, 0.25, 0.04


@dataclass(frozen=True)
class Disclosure:
    """All that is settled before training. A checkpoint keeps it, so that it is paid for once."""

    schema: Schema
    codec: TableCodec
    counts: tuple[float, ...]  # of all states
    architecture: Architecture
    plan: Plan
    ledger: Ledger
    found: tuple[str, ...] = ()  # the rules that were not stated

    @classmethod
    def of(cls, table: PrivateTable, budget: Budget, architecture: str) -> Self:
        schema, size = table.public.schema, np.array([len(table.units)])
        accountant = Accountant(budget, most_thresholds(schema) + most_gap_thresholds(schema))
        (noised,) = accountant.counts("size of the table", None, size, COUNT)
        count = max(round(noised), 1)
        codec, counts = _states_and_rules(accountant, table, count)
        sizes, plan = private_plan_for(
            count, budget.epsilon, len(codec.slots), architecture, is_flat=not codec.hierarchy
        )
        plan = replace(
            plan, noise=accountant.spend_the_rest("training", plan.sampling_rate, plan.steps)
        )
        public = *taken_as_public(schema, table.domains), *levels_taken_as_public(table)
        ledger = accountant.ledger(schema.subject, count, public)
        stated = replace(codec, rules=table.rules)  # a found rule names only what was released
        released = {name: released_of(stated, name) for name in codec.columns}
        found = tuple(str(rule) for rule in codec.rules if rule not in table.rules)
        return cls(table.public.holding(released), codec, counts, sizes, plan, ledger, found)

    def trained(
        self,
        table: PrivateTable,
        seed: int,
        device: torch.device,
        checkpoint: Checkpoint | None = None,
        on_step: OnStep = lambda step, steps: None,
    ) -> Network:
        rng, codec = seeds.stream(seed, "fit"), self.codec
        start = generator_on(torch.device("cpu"), rng)
        network = first_network(codec, self.architecture, self.counts, start).to(device)
        encode = real_examples(table, codec)
        with worker_pool(device) as pool:
            gradient = NoisyGradient(network, self.plan, table.units, encode, pool)
            trainer = Trainer(network, self.plan, gradient, StoppingRule(), checkpoint)
            trainer.save()
            trainer.run(on_step)
            # The model may get out from here on, so no step may be taken twice.
            if checkpoint and not trainer.save():
                checkpoint.remove()
        own = OwnExamples(trainer.average, codec, rng)

        def draw(count: int) -> Batch:
            batch = own.counted(count)
            if not codec.hierarchy:
                frequencies.standardise(trainer.average, codec, batch)
            return batch

        frequencies.calibrate(trainer.average, codec, self.counts, draw)
        return trainer.average


def _states_and_rules(
    accountant: Accountant, table: PrivateTable, count: int
) -> tuple[TableCodec, tuple[float, ...]]:
    """The codec, and the counts of all its states. Those that rules change are counted again."""
    first = find_codec(accountant, table, STATES)
    rows, each = take(table.rows, counted_rows(table)), FREQUENCIES / len(first.slots)
    counts = frequencies.column_counts(accountant, first, rows, each, first.columns)
    evidence = Evidence(accountant, rows, count, table.public.schema.measures, first, counts)
    codec = with_found_rules(evidence, table)
    kept = {
        name: own
        for name, column in codec.columns.items()
        if (own := frequencies.carried_over(counts[name], first.columns[name], column)) is not None
    }
    kept |= frequencies.column_counts(accountant, codec, rows, each, codec.columns.keys() - kept)
    return codec, tuple(np.concatenate([kept[name] for name in codec.columns]).tolist())


def fit_privately(
    profile: TableProfile,
    budget: Budget,
    architecture: str,
    seed: int,
    device: torch.device,
    checkpoint: Checkpoint | None,
    on_step: OnStep,
) -> tuple[Disclosure, Network]:
    table = PrivateTable(profile)
    public = table.public.schema, table.public.domains
    fingerprint = fingerprint_of(table.rows, *public, budget, architecture, seed)
    checkpoint = checkpoint and checkpoint.of_fit(seed, fingerprint)
    if checkpoint and checkpoint.is_resumed:
        known: Disclosure = from_json(Disclosure, json.loads(checkpoint.progress().released))
    else:
        known = Disclosure.of(table, budget, architecture)
    if checkpoint:
        checkpoint.released = json.dumps(to_json(known))
    return known, known.trained(table, seed, device, checkpoint, on_step)
