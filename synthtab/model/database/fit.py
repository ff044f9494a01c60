"""From a profiled database to a fitted model."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

from synthtab.core import seeds
from synthtab.core.cells import headcount
from synthtab.core.notices import by_table
from synthtab.database.planning.findings import Findings
from synthtab.database.planning.steps import Stage
from synthtab.database.profile import DatabaseProfile
from synthtab.database.stages import plan_of
from synthtab.model.database.examples import StageExamples
from synthtab.model.database.fitted import DatabaseManifest, DatabaseModel, FittedStage
from synthtab.model.fit import train, training_notices
from synthtab.model.options import FitOptions
from synthtab.nn import Batch, Network, sized
from synthtab.runtime.devices import generator_on
from synthtab.runtime.pool import worker_pool
from synthtab.training import OnStep

FEWEST_SUBJECTS = 20  # that a network is trained on
TICKS = 1000  # of the progress of all stages


def fit_database(
    profile: DatabaseProfile,
    options: FitOptions,
    seed: int,
    device: torch.device,
    on_step: OnStep = lambda step, steps: None,
    on_table: Callable[[str], None] = lambda table: None,
) -> DatabaseModel:
    """A time cap is shared among the stages by their size. After Ctrl-C, each takes one step."""
    if options.budget:
        from synthtab.model.database.private import fit_database_privately

        return fit_database_privately(profile, options, seed, device, on_step, on_table)
    deadline = time.monotonic() + (math.inf if options.max_time is None else options.max_time)
    plan, layout, rng = plan_of(profile), profile.schema.layout, seeds.stream(seed, "fit")
    linked, min_count = plan.completed(profile.linked, layout), profile.options.min_count
    costs = np.array([len(s.own) * math.sqrt(linked[s.table].size) for s in plan.stages])

    def advance(place: int, step: int, steps: int) -> None:
        done = costs[:place].sum() + costs[place] * step / steps
        on_step(int(TICKS * done / costs.sum()), TICKS)

    stages, networks, notices = [], [], list[tuple[str, str]]()
    for place, stage in enumerate(plan.stages):
        on_table(stage.table)
        people = Findings(profile).people(stage.table)
        open_columns = profile.schema.schemas[stage.table].open_columns
        examples = StageExamples(stage, linked, layout, people, min_count, open_columns, rng)
        if headcount(people[:, :1]) < FEWEST_SUBJECTS or not len(examples.validation):
            network, history = _by_frequencies(examples, options, rng).to(device), None
        else:
            now = time.monotonic()
            own = now + (deadline - now) * costs[place] / costs[place:].sum()
            network, history, _ = train(
                examples, options, rng, device, own, partial(advance, place)
            )
            deadline = now if history.ending == "interrupt" else deadline
        networks.append(network)
        stages.append(FittedStage(examples.codec, network.architecture, history))
        notices += _notices(profile, stage, stages[-1], examples)
    manifest = DatabaseManifest(
        profile.schema,
        plan,
        tuple(stages),
        seed,
        device.type,
        tuple(by_table(notices)),
        options=profile.options,
        fit_options=options,
    )
    return DatabaseModel(manifest, networks)


def _by_frequencies(
    examples: StageExamples, options: FitOptions, rng: np.random.Generator
) -> Network:
    """With too few subjects to tell learning from memorising, columns are tied by rules alone."""
    codec, cpu = examples.codec, torch.device("cpu")
    architecture = sized(options.architecture, 16, layers=1)
    network = Network(codec.slots, architecture, generator_on(cpu, rng), codec.cues)
    with worker_pool(cpu) as pool:
        network.heads.start_at_frequencies(Batch.joined(examples.encoded(examples.training, pool)))
    return network


def _notices(
    profile: DatabaseProfile, stage: Stage, fitted: FittedStage, examples: StageExamples
) -> Iterator[tuple[str, str]]:
    own = [name for name in stage.own if name in profile.schema.schemas[stage.table].measures]
    hidden = {name: examples.hidden(name) for name in own}
    invented = fitted.codec.pools.columns
    for notice in training_notices(fitted.history, hidden, invented, profile.options.min_count):
        yield stage.table, notice
