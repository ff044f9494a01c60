"""From a profiled table to a fitted model."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from synthtab.codecs import TableCodec, hide_rare_labels, surplus
from synthtab.core import seeds
from synthtab.core.cells import Bools, Cells, Ints, Measure, Rows, take
from synthtab.core.errors import SynthtabError
from synthtab.core.fingerprint import fingerprint_of
from synthtab.io import Dialect
from synthtab.model.fitted import FittedModel, Manifest
from synthtab.model.options import FitOptions
from synthtab.model.scoring import Baseline
from synthtab.nn import Batch, Network, log_probs
from synthtab.runtime.devices import generator_on
from synthtab.runtime.pool import WorkerPool, worker_pool
from synthtab.runtime.ranks import ALONE, Ranks
from synthtab.sampling import sample_encoded
from synthtab.schema.profile import TableProfile, set_aside
from synthtab.training import Checkpoint, History, OnStep, TableTrainer, plan_for, stored_rows

VALIDATION_SHARE = 0.1
MOST_VALIDATION_ROWS = 2000
MOST_TRAINING_ROWS = 1_000_000  # the longest training draws no more
MUCH_HIDDEN = 0.1
UNUSED = "The schema file's min, max, categories and examples count only in a fit with an epsilon."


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
    deadline = time.monotonic() + (math.inf if options.max_time is None else options.max_time)
    _check_subjects(profile)
    rng, people, min_count = seeds.stream(seed, "fit"), profile.people, profile.min_count

    rows, measures = _modelled(profile)
    common = hide_rare_labels(rows, people, min_count, rng)
    masked = {name: surplus(cells.numbers, people, min_count) for name, cells in common.items()}
    codec = TableCodec.fit(
        common,
        measures,
        profile.row_rules,
        people,
        min_count=min_count,
        quasi=profile.quasi,
        rng=rng,
    )

    wanted = min(math.ceil(VALIDATION_SHARE * len(people)), MOST_VALIDATION_ROWS)
    aside = set_aside(profile.subjects, wanted, rng)
    training = rng.permutation(np.flatnonzero(~aside))[:MOST_TRAINING_ROWS]
    on_gpu = device.type == "cuda"
    architecture, plan = plan_for(len(training), codec.slots, options.architecture, on_gpu=on_gpu)
    plan = replace(
        plan, mmd_kernel=options.mmd_kernel, scheduled_sampling=options.scheduled_sampling
    )
    network = Network(codec.slots, architecture, generator_on(torch.device("cpu"), rng)).to(device)
    fingerprint = fingerprint_of(common, codec, architecture, plan, seed, ranks.count)
    _check_ranks(ranks, fingerprint, len(training))

    with worker_pool(device) as pool:
        encoded = partial(_encoded, codec, common, masked, pool)
        validation = Batch.joined(encoded(np.flatnonzero(aside))).to(device)
        with stored_rows(encoded(training[ranks.share(len(training))]), device) as store:
            history = TableTrainer(
                network,
                store,
                validation.take(slice(ranks.own, None, ranks.count)),
                plan,
                lambda network, count, generator: sample_encoded(network, codec, count, generator),
                rng.spawn(ranks.count)[ranks.own],
                pool,
                ranks,
                deadline,
                checkpoint and checkpoint.of_fit(seed, fingerprint),
            ).fit(on_step)
        baseline = Baseline.of(codec, log_probs(network, validation, pool).numpy())

    hidden = {
        name: float(np.mean(cells.differs(common[name]) | codec.columns[name].withheld(cells)))
        for name, cells in profile.rows.items()
    }
    manifest = Manifest(
        profile.schema,
        codec,
        architecture,
        dialect,
        seed,
        device.type,
        min_count,
        len(training),
        validation.rows,
        history,
        baseline,
        hidden,
        (*_notices(history, hidden, min_count), *[UNUSED] * profile.overrides.declares_values),
        schema_options=profile.options.without_values(),
        fit_options=options,
    )
    return FittedModel(manifest, network)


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
    from synthtab.privacy.fit import fit_privately
    from synthtab.privacy.wording import notices

    assert options.budget
    known, network = fit_privately(
        profile, options.budget, options.architecture, seed, device, checkpoint, on_step
    )
    generator = generator_on(device, seeds.stream(seed, "fit"))
    with worker_pool(device) as pool:
        own = sample_encoded(network, known.codec, MOST_VALIDATION_ROWS, generator)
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
        notices=tuple(notices(known.ledger, known.codec, known.counts)),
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


def _modelled(profile: TableProfile) -> tuple[Rows, dict[str, Measure]]:
    """A table of nothing but identifiers gets one blank column, so that it needs no other path."""
    if profile.rows:
        return profile.rows, profile.schema.measures
    return {"": Cells.of_labels([None] * len(profile.frame))}, {"": "category"}


def _encoded(
    codec: TableCodec, rows: Rows, masked: Mapping[str, Bools], pool: WorkerPool, which: Ints
) -> Iterator[Batch]:
    def encode(span: slice) -> Batch:
        chosen = which[span]
        return codec.encode(take(rows, chosen), {name: m[chosen] for name, m in masked.items()})

    return pool.map(encode, pool.spans(len(which), codec.chunk_rows))


def _check_ranks(ranks: Ranks, fingerprint: int, rows: int) -> None:
    if len(set(ranks.each(fingerprint))) > 1:
        raise SynthtabError(
            "The processes did not make the same of the table. Give each the same file and "
            "options, and run them on machines of one kind with the same libraries."
        )
    if rows < 2 * ranks.count:
        raise SynthtabError(f"{rows} rows are too few for {ranks.count} processes. Start fewer.")


def _notices(history: History, hidden: dict[str, float], min_count: int) -> Iterator[str]:
    if much := [f"{name!r} ({share:.0%})" for name, share in hidden.items() if share > MUCH_HIDDEN]:
        yield (
            f"Many cells were too rare or extreme to learn safely, and give way to common values: "
            f"{', '.join(much)}. More rows or broader categories would help, as would a minimum "
            f"count (--min-count) below {min_count}, which protects less."
        )
    if history.kept.memorisation > history.limit:
        yield (
            "Even the earliest weights tell training rows from others too well "
            f"(AUC {history.kept.memorisation:.2f}; the limit is {history.limit:.2f}). "
            "Read the report's privacy section before you share anything."
        )
    if history.ending in ("time", "interrupt"):
        cause = "The time cap" if history.ending == "time" else "Ctrl-C"
        yield (
            f"{cause} ended training early, and the best model so far was kept. It may be less "
            "faithful, and the same seed will not give the same rows again."
        )
