"""From a surveyed table to a fitted model."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch

from synthtab import seeds
from synthtab.cells import Cells, Measure, Rows, take
from synthtab.codecs import TableCodec, hide_rare_labels
from synthtab.errors import SynthtabError
from synthtab.fitted import Fitted, Manifest
from synthtab.models import TraDE
from synthtab.models.devices import generator_on
from synthtab.sampling import sample_encoded
from synthtab.survey import Survey, set_aside
from synthtab.tables import Dialect
from synthtab.training import History, plan_for, train

VALIDATION_SHARE = 0.1
MOST_VALIDATION_ROWS = 2000
MOST_TRAINING_ROWS = 1_000_000  # the longest training draws no more
MUCH_HIDDEN = 0.1


def learn(
    survey: Survey,
    *,
    seed: int,
    device: torch.device,
    mmd_kernel: str,
    dialect: Dialect,
    deadline: float = math.inf,
    on_step: Callable[[int, int], None] = lambda step, steps: None,
) -> Fitted:
    rng, subjects, min_count = seeds.stream(seed, "fit"), survey.subjects, survey.min_count
    if (people := subjects.max() + 1) < min_count:
        raise SynthtabError(
            f"Nothing can be learned that {min_count} subjects share, because the table has only "
            f"{people}. Choose another subject column, or a lower minimum count."
        )
    rows, measures = _modelled(survey)
    common = hide_rare_labels(rows, subjects, min_count, rng)
    codec = TableCodec.fit(
        common, measures, survey.rules, subjects, min_count=min_count, quasi=survey.quasi, rng=rng
    )
    wanted = min(math.ceil(VALIDATION_SHARE * len(subjects)), MOST_VALIDATION_ROWS)
    aside = set_aside(subjects, wanted, rng)
    parts = rng.permutation(np.flatnonzero(~aside))[:MOST_TRAINING_ROWS], aside
    training, validation = (codec.encode(take(common, part)).to(device) for part in parts)

    architecture, plan = plan_for(training.rows, codec.slots)
    network = TraDE(codec.slots, architecture, generator_on(torch.device("cpu"), rng)).to(device)
    generator = generator_on(device, rng)
    history = train(
        network,
        training,
        validation,
        replace(plan, mmd_kernel=mmd_kernel),
        lambda network, count: sample_encoded(network, codec, count, generator),
        generator,
        deadline=deadline,
        on_step=lambda step: on_step(step, plan.steps),
    )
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
        training.rows,
        validation.rows,
        history,
        hidden,
        tuple(_notices(history, hidden, min_count)),
    )
    return Fitted(manifest, network)


def _modelled(survey: Survey) -> tuple[Rows, dict[str, Measure]]:
    """A table of nothing but identifiers gets one blank column, so that it needs no other path."""
    if survey.rows:
        return survey.rows, survey.schema.measures
    return {"": Cells.of_labels([None] * len(survey.frame))}, {"": "category"}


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
