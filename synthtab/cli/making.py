"""The commands that need the network: generate, fit and sample."""

import math
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from synthtab import modelfile, seeds
from synthtab.cli.inspecting import brief, choices, read
from synthtab.cli.judging import judge
from synthtab.cli.paths import check_outputs
from synthtab.cli.requests import Reading, Reporting, Training
from synthtab.cli.terminal import complain, count, note, progress, say, text
from synthtab.evaluation import check_targets
from synthtab.fitted import Fitted, Manifest
from synthtab.identifiers import overlap
from synthtab.learning import learn
from synthtab.models.devices import choose_device
from synthtab.report import Checkpoint, Provenance, Treatment
from synthtab.schema import FEWEST_ROWS, Column, Schema
from synthtab.survey import Choices, Survey, set_aside
from synthtab.tables import Dialect, check_format, is_delimited, split_name, write_table

HOLDOUT_SHARE = 0.1
MOST_HOLDOUT_ROWS = 5000
KEPT_ROWS = 200_000  # of the output, for checking it


def generate(
    reading: Reading,
    training: Training,
    reporting: Reporting,
    *,
    out: Path | None,
    rows: int | None,
    holdout_share: float | None,
    save_holdout: Path | None,
) -> None:
    name, extension = split_name(reading.table)
    decided, table = choices(reading), read(reading)
    out, page = out or Path(f"{name}.synthetic{extension}"), reporting.page(name)
    rows, seed = rows or len(table.frame), seeds.settle(training.seed)
    outputs = {"--out": out, "--model": training.model, "--report": page, "--json": reporting.json}
    check_outputs({**outputs, "--save-holdout": save_holdout}, [reading.table, reading.schema])
    check_format(out, rows)
    if save_holdout:
        check_format(save_holdout)
    if holdout_share is None:
        holdout_share = _usual_share(len(table.frame)) if reporting.wanted or save_holdout else 0
    survey, holdout = _split(table.frame, decided, holdout_share, seed)
    check_targets(survey.schema, reporting.targets)
    if save_holdout:
        note(write_table([holdout], save_holdout, table.dialect))
        say("Wrote ", text(str(save_holdout), "bold"), f": {count(len(holdout), 'real row')}.")

    brief(survey, reading.table.name, len(holdout))
    fitted, seconds = _fit(survey, table.dialect, training, seed)
    synthetic = _write(fitted, rows, out, seed)
    _check_identifiers(survey.schema, table.frame, synthetic)
    if reporting.wanted:
        unseen = holdout if len(holdout) else None
        provenance = _provenance(fitted.manifest, seconds)
        judge(survey, synthetic, unseen, reporting, seed, page, out.name, provenance)


def fit(reading: Reading, training: Training) -> None:
    check_outputs({"--model": training.model}, [reading.table, reading.schema])
    decided, table = choices(reading), read(reading)
    survey = Survey(table.frame, decided)
    brief(survey, reading.table.name)
    _fit(survey, table.dialect, training, seeds.settle(training.seed))


def sample(model: Path, rows: int, out: Path, seed: int | None, device: str) -> None:
    check_outputs({"--out": out}, [model])
    check_format(out, rows)
    _write(modelfile.load(model, choose_device(device)), rows, out, seeds.settle(seed))


def _usual_share(rows: int) -> float:
    return min(HOLDOUT_SHARE, MOST_HOLDOUT_ROWS / rows)


def _split(
    frame: pd.DataFrame, decided: Choices, share: float, seed: int
) -> tuple[Survey, pd.DataFrame]:
    """The whole table says only who the subjects are. All else is decided without the holdout."""
    whole = Survey(frame, decided)
    aside = set_aside(whole.subjects, round(share * len(frame)), seeds.stream(seed, "holdout"))
    if not aside.any() or (~aside).sum() < FEWEST_ROWS:
        return whole, frame[:0]
    decided = replace(decided, subject=whole.schema.subject or decided.subject)
    return Survey(frame[~aside].reset_index(drop=True), decided), frame[aside]


def _fit(survey: Survey, dialect: Dialect, training: Training, seed: int) -> tuple[Fitted, float]:
    device, started = choose_device(training.device), time.monotonic()
    with progress("Training") as advance:
        fitted = learn(
            survey,
            seed=seed,
            device=device,
            mmd_kernel=training.mmd_kernel,
            deadline=started + (math.inf if training.max_time is None else training.max_time),
            dialect=dialect,
            on_step=advance,
        )
    seconds = time.monotonic() - started
    note(fitted.manifest.notices)
    say(f"Trained in {seconds:.0f} s on {device.type}, with seed {seed}.")
    if training.model:
        modelfile.save(fitted, training.model)
        say("Wrote ", text(str(training.model), "bold"), ". It reveals more than its samples do.")
    return fitted, seconds


def _write(fitted: Fitted, rows: int, out: Path, seed: int) -> pd.DataFrame:
    """Returns the first of the rows that were written."""
    dialect = fitted.manifest.dialect
    typed = is_delimited(f"table{dialect.extension}") and not is_delimited(out)
    kept: list[pd.DataFrame] = []

    def frames() -> Iterator[pd.DataFrame]:
        done = 0
        for frame in fitted.frames(rows, seeds.stream(seed, "sample"), typed=typed):
            if done < KEPT_ROWS:
                kept.append(frame)
            yield frame
            advance(done := done + len(frame), rows)

    with progress("Sampling") as advance:
        note(write_table(frames(), out, dialect))
    say("Wrote ", text(str(out), "bold"), f": {count(rows, 'row')}, with seed {seed}.")
    return pd.concat(kept, ignore_index=True)


def _check_identifiers(schema: Schema, real: pd.DataFrame, synthetic: pd.DataFrame) -> None:
    overlaps = overlap(
        schema.texts(real), schema.texts(synthetic), schema.identifiers, schema.locale
    )
    copied = [found for found in overlaps if found.copied]
    for found in copied:
        complain(
            f"{found.share:.1%} of the values in {found.column!r} are real ones, and chance "
            f"explains {found.chance_share:.1%}. Drop the column before you share the table."
        )
    if overlaps and not copied:
        checked = count(len(overlaps), "identifier column")
        say(f"Checked {checked}: no more matches with real values than chance gives.")


def _provenance(manifest: Manifest, seconds: float) -> Provenance:
    history = manifest.history
    return Provenance(
        seed=manifest.seed,
        device=manifest.device,
        fit_seconds=seconds,
        training_rows=manifest.training_rows,
        validation_rows=manifest.validation_rows,
        steps=history.checks[-1].step,
        ending=history.ending,
        memorisation=history.kept.memorisation,
        memorisation_limit=history.limit,
        kept_step=history.kept.step,
        curve=tuple(Checkpoint(**asdict(check)) for check in history.checks),
        columns=tuple(
            Treatment(c.name, c.kind, _treatment(c), manifest.hidden.get(c.name, 0.0))
            for c in manifest.schema.columns
        ),
        notices=(*manifest.schema.notices, *manifest.notices),
    )


def _treatment(column: Column) -> str:
    if column.dropped:
        return "left out"
    if column.identifier:
        return "invented; no real value is used"
    if column.measure == "category":
        return "learned, without its rare values"
    exact = "any exact value" if column.quasi else "its extremes"
    return f"learned, without {exact}; written {column.describe().removeprefix('as ')}"
