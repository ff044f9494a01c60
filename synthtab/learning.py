"""From a surveyed table to a fitted model."""

import math
import time
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import torch

from synthtab import seeds
from synthtab.cells import Bools, Cells, Ints, Measure, Rows, take
from synthtab.codecs import TableCodec, hide_rare_labels, surplus
from synthtab.errors import SynthtabError
from synthtab.fitted import Fitted, Manifest
from synthtab.models import Batch, Network
from synthtab.models.crew import Crew, crew_for
from synthtab.models.devices import generator_on
from synthtab.sampling import sample_encoded
from synthtab.scoring import Baseline
from synthtab.survey import Survey, fingerprint_of, set_aside
from synthtab.tables import Dialect
from synthtab.training import ALONE, Checkpoint, History, Method, Ranks, Trainer, plan_for, stored

VALIDATION_SHARE = 0.1
MOST_VALIDATION_ROWS = 2000
MOST_TRAINING_ROWS = 1_000_000  # the longest training draws no more
MUCH_HIDDEN = 0.1
UNUSED = "The schema file's min, max, categories and examples count only in a fit with an epsilon."


def learn(
    survey: Survey,
    *,
    seed: int,
    device: torch.device,
    method: Method,
    dialect: Dialect,
    checkpoint: Checkpoint | None = None,
    ranks: Ranks = ALONE,
    on_step: Callable[[int, int], None] = lambda step, steps: None,
) -> Fitted:
    if method.budget:
        from synthtab.private import learn_privately

        return learn_privately(survey, method, seed, device, dialect, checkpoint, on_step)
    deadline = time.monotonic() + (math.inf if method.max_time is None else method.max_time)
    rng, subjects, min_count = seeds.stream(seed, "fit"), survey.subjects, survey.min_count
    if (people := subjects.max() + 1) == 1:
        raise SynthtabError(
            f"Every row is about the same {survey.schema.subject!r}, so no other's rows can "
            'show whether the model memorises. Choose another subject column, or "" for none.'
        )
    if people < min_count:
        raise SynthtabError(
            f"Nothing can be learned that {min_count} subjects share, because the table has only "
            f"{people}. Choose another subject column, or a lower minimum count."
        )
    rows, measures = _modelled(survey)
    common = hide_rare_labels(rows, survey.people, min_count, rng)
    codec = TableCodec.fit(
        common,
        measures,
        survey.rules,
        survey.people,
        min_count=min_count,
        quasi=survey.quasi,
        rng=rng,
    )
    masked = {name: surplus(c.numbers, survey.people, min_count) for name, c in common.items()}
    wanted = min(math.ceil(VALIDATION_SHARE * len(subjects)), MOST_VALIDATION_ROWS)
    aside = set_aside(subjects, wanted, rng)
    training = rng.permutation(np.flatnonzero(~aside))[:MOST_TRAINING_ROWS]
    architecture, plan = plan_for(len(training), codec.slots, method, on_gpu=device.type == "cuda")
    network = Network(codec.slots, architecture, generator_on(torch.device("cpu"), rng)).to(device)
    fingerprint = fingerprint_of(common, codec, architecture, plan, seed, ranks.count)
    _check_ranks(ranks, fingerprint, len(training))

    with (
        crew_for(device) as crew,
        stored(
            _encoded(codec, common, masked, training[ranks.share(len(training))], crew), device
        ) as own,
    ):
        validation = Batch.joined(_encoded(codec, common, masked, np.flatnonzero(aside), crew)).to(
            device
        )
        trainer = Trainer(
            network,
            own,
            validation.take(slice(ranks.own, None, ranks.count)),
            plan,
            lambda network, count, generator: sample_encoded(network, codec, count, generator),
            rng.spawn(ranks.count)[ranks.own],
            crew,
            ranks,
        )
        history = trainer.run(
            deadline=deadline,
            checkpoint=checkpoint and checkpoint.of_fit(seed, fingerprint),
            on_step=lambda step: on_step(step, plan.steps),
        )
        baseline = Baseline.of(codec, crew.log_probs(network, validation).numpy())
    hidden = {
        name: float(np.mean(cells.differs(common[name]) | codec.columns[name].withheld(cells)))
        for name, cells in survey.rows.items()
    }
    manifest = Manifest(
        survey.schema,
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
        (*_notices(history, hidden, min_count), *[UNUSED] * survey.overrides.declares_values),
        choices=survey.choices.without_values(),
        method=method,
    )
    return Fitted(manifest, network)


def _modelled(survey: Survey) -> tuple[Rows, dict[str, Measure]]:
    """A table of nothing but identifiers gets one blank column, so that it needs no other path."""
    if survey.rows:
        return survey.rows, survey.schema.measures
    return {"": Cells.of_labels([None] * len(survey.frame))}, {"": "category"}


def _encoded(
    codec: TableCodec, rows: Rows, masked: Mapping[str, Bools], which: Ints, crew: Crew
) -> Iterator[Batch]:
    def encode(span: slice) -> Batch:
        chosen = which[span]
        return codec.encode(take(rows, chosen), {name: m[chosen] for name, m in masked.items()})

    return crew.map(encode, crew.spans(len(which), codec.chunk_rows))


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
