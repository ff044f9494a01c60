"""From a profiled table to a fitted model."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from synthtab.core import seeds
from synthtab.core.errors import SynthtabError
from synthtab.core.fingerprint import fingerprint_of
from synthtab.io import Dialect
from synthtab.model.examples import MOST_VALIDATION_ROWS, Examples
from synthtab.model.fitted import FittedModel, Manifest
from synthtab.model.history_examples import HistoryExamples, nested_table
from synthtab.model.options import FitOptions
from synthtab.model.prose_fit import ProseFit, prose_notices
from synthtab.model.scoring import Baseline
from synthtab.nn import Network, log_probs
from synthtab.runtime.devices import generator_on
from synthtab.runtime.pool import worker_pool
from synthtab.runtime.ranks import ALONE, Ranks
from synthtab.schema.profile import TableProfile
from synthtab.training import (
    Checkpoint,
    History,
    OnStep,
    Scored,
    TableTrainer,
    plan_for,
    stored_rows,
)
from synthtab.training.plan import WIDE_SLOTS

MUCH_HIDDEN = 0.1
UNUSED = "The schema file's examples count only in a fit with an epsilon."


def fit_model(
    profile: TableProfile,
    options: FitOptions,
    dialect: Dialect,
    seed: int,
    device: torch.device,
    checkpoint: Checkpoint | None = None,
    ranks: Ranks = ALONE,
    on_step: OnStep = lambda step, steps: None,
) -> FittedModel:
    if options.budget:
        return _private_model(profile, options, dialect, seed, device, checkpoint, on_step)
    cap = math.inf if options.max_time is None else options.max_time
    deadline = max(profile.begun + cap, time.monotonic() + cap / 2)
    _check_subjects(profile)
    rng, min_count = seeds.stream(seed, "fit"), profile.min_count
    prose = ProseFit(profile, seeds.stream(seed, "prose"), deadline, on_step)
    schema, table = profile.schema, None
    if schema.hierarchy:
        table, schema = nested_table(profile)
    examples = HistoryExamples(table, rng) if table else Examples(profile, rng)
    codec = examples.codec
    network, history, validation = train(
        examples, options, rng, device, *prose.share_of_table(), ranks, checkpoint, seed
    )
    levels, language_models = prose.fit(device, ranks, is_cut=history.ending == "interrupt")
    with worker_pool(device) as pool:
        baseline = Baseline.of(codec, examples.log_likelihoods(network, validation, pool))

    hidden = {name: examples.hidden(name) for name in profile.rows}
    manifest = Manifest(
        schema,
        codec,
        network.architecture,
        dialect,
        seed,
        device.type,
        min_count,
        len(examples.training),
        validation.batch.rows,
        history,
        baseline,
        hidden,
        (
            *training_notices(history, hidden, codec.pools.columns, min_count),
            *prose_notices(levels),
            *[UNUSED] * profile.overrides.has_examples,
        ),
        schema_options=profile.options.without_values(),
        fit_options=options,
        unique=profile.unique,
        prose=levels,
    )
    return FittedModel(manifest, network, language_models)


def train(
    examples: Examples,
    options: FitOptions,
    rng: np.random.Generator,
    device: torch.device,
    deadline: float,
    on_step: OnStep,
    ranks: Ranks = ALONE,
    checkpoint: Checkpoint | None = None,
    seed: int = 0,
) -> tuple[Network, History, Scored]:
    """A new network with its best weights, how it came by them, and its validation rows."""
    codec, training, on_gpu = examples.codec, examples.training, device.type == "cuda"
    architecture, plan = plan_for(len(training), codec.slots, options.architecture, on_gpu=on_gpu)
    plan = replace(
        plan, mmd_kernel=options.mmd_kernel, scheduled_sampling=options.scheduled_sampling
    )
    start = generator_on(torch.device("cpu"), rng)
    network = Network(codec.slots, architecture, start, codec.cues).to(device)
    fingerprint = fingerprint_of(examples.common, codec, architecture, plan, seed, ranks.count)
    _check_ranks(ranks, fingerprint, len(training))

    with worker_pool(device) as pool:
        seen, validation = examples.scored(pool)
        own = examples.encoded(training[ranks.share(len(training))], pool)
        with stored_rows(own, device) as store:
            history = TableTrainer(
                network,
                store,
                validation.share(ranks),
                plan,
                examples.drawer(device),
                rng.spawn(ranks.count)[ranks.own],
                pool,
                ranks,
                deadline,
                checkpoint and checkpoint.of_fit(seed, fingerprint),
                seen and seen.share(ranks),
                examples.share_subjects,
            ).fit(on_step)
    return network, history, validation


def _private_model(
    profile: TableProfile,
    options: FitOptions,
    dialect: Dialect,
    seed: int,
    device: torch.device,
    checkpoint: Checkpoint | None,
    on_step: OnStep,
) -> FittedModel:
    """Its baseline comes from its own rows, since no real one may be scored."""
    from synthtab.privacy.examples import OwnExamples
    from synthtab.privacy.fit import fit_privately
    from synthtab.privacy.wording import notices, on_found_rules, unused_thresholds

    assert options.budget
    known, network = fit_privately(
        profile, options.budget, options.architecture, seed, device, checkpoint, on_step
    )
    own = OwnExamples(network, known.codec, seeds.stream(seed, "fit")).rows(MOST_VALIDATION_ROWS)
    with worker_pool(device) as pool:
        baseline = Baseline.of(known.codec, log_probs(network, own, pool).numpy())
    manifest = Manifest(
        known.schema,
        known.codec,
        known.architecture,
        dialect.public(),
        seed,
        device.type,
        profile.min_count,
        training_rows=known.ledger.count,
        validation_rows=0,
        history=None,
        baseline=baseline,
        hidden={},
        notices=(
            *on_found_rules(known.ledger, known.found),
            *notices(known.ledger, known.codec, known.counts),
            *unused_thresholds(profile.overrides.thresholded),
        ),
        ledger=known.ledger,
    )
    return FittedModel(manifest, network)


def _check_subjects(profile: TableProfile) -> None:
    if (count := profile.subjects.max() + 1) == 1:
        raise SynthtabError(
            f"Every row is about the same {profile.schema.subject!r}, so no other's rows can "
            'show whether the model memorises. Choose another subject column, or "" for none.'
        )
    if count < profile.min_count:
        raise SynthtabError(
            f"Nothing can be learned that {profile.min_count} subjects share, because the table "
            f"has only {count}. Choose another subject column, or a lower minimum count."
        )


def _check_ranks(ranks: Ranks, fingerprint: int, rows: int) -> None:
    if len(set(ranks.each(fingerprint))) > 1:
        raise SynthtabError(
            "The processes did not make the same of the table. Give each the same file and "
            "options, and run them on machines of one kind with the same libraries."
        )
    if rows < 2 * ranks.count:
        raise SynthtabError(f"{rows} rows are too few for {ranks.count} processes. Start fewer.")


def training_notices(
    history: History | None, hidden: dict[str, float], invented: Sequence[str], min_count: int
) -> Iterator[str]:
    if invented:
        shares = ", ".join(
            f"{name!r} ({hidden[name]:.0%} of its cells)" for name in hidden if name in invented
        )
        yield (
            f"Some labels of {shares} are invented, and stand in for those that too few subjects "
            "hold. If a column's labels are no secret, set public = true in the schema file."
        )
    hidden = {name: share for name, share in hidden.items() if name not in invented}
    if much := [f"{name!r} ({share:.0%})" for name, share in hidden.items() if share > MUCH_HIDDEN]:
        yield (
            f"Many cells were too rare or extreme to learn safely, and give way to common values: "
            f"{', '.join(much)}. More rows or broader categories would help, as would a minimum "
            f"count (--min-count) below {min_count}, which protects less."
        )
    if history and history.kept.memorisation > history.limit:
        yield (
            "Even the earliest weights tell training rows from others too well "
            f"(AUC {history.kept.memorisation:.2f}; the limit is {history.limit:.2f}). "
            "Read the report's privacy section before you share anything."
        )
    elif history and len(hidden) > WIDE_SLOTS and history.is_stopped_at_once:
        yield (
            f"The table has too few rows for its {len(hidden):,} columns: the model began to "
            "memorise them before it had learned much of how the columns go together. More rows "
            "would help, as would leaving out columns."
        )
    if history and history.ending in ("time", "interrupt"):
        cause = "The time cap" if history.ending == "time" else "Ctrl-C"
        yield (
            f"{cause} ended training early, and the best model so far was kept. It may be less "
            "faithful, and the same seed will not give the same rows again."
        )
