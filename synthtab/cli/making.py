"""The commands that need the network: generate, fit and sample."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from synthtab import modelfile, seeds
from synthtab.cli.guarantee import OUTSIDE, tell_guarantee
from synthtab.cli.holdout import split, usual_share
from synthtab.cli.inspecting import brief, choices, read, read_whole
from synthtab.cli.judging import judge
from synthtab.cli.paths import check_outputs
from synthtab.cli.processes import own_part, shared_seed, together
from synthtab.cli.provenance import provenance_of
from synthtab.cli.requests import Asking, Opening, Reading, Reporting, Training
from synthtab.cli.terminal import complain, count, note, progress, say, text
from synthtab.errors import SynthtabError
from synthtab.evaluation import check_learner, check_targets, share_warnings
from synthtab.filling import check_given
from synthtab.fitted import Fitted
from synthtab.identifiers import overlap
from synthtab.learning import learn
from synthtab.models.devices import choose_device
from synthtab.orders import SampleOrder, count_of
from synthtab.schema import Schema
from synthtab.survey import Survey
from synthtab.tables import Dialect, Table, check_format, is_delimited, split_name, write_table
from synthtab.training import ALONE, Checkpoint, Ranks
from synthtab.training.ranks import is_one_of_many
from synthtab.vocabulary import Vocabulary
from synthtab.wishes import Wishes

KEPT_ROWS = 200_000  # of the output, for checking it
CHECKED_ROWS = 2_000  # enough to see a column that came out blank or all one value
PLAIN_REPORT = (
    "The rows that were asked for differ from the real table on purpose, so the report judges "
    "a plain sample from the same model in their place."
)


def generate(
    reading: Reading,
    training: Training,
    reporting: Reporting,
    asking: Asking,
    *,
    out: Path | None,
    holdout_share: float | None,
    save_holdout: Path | None,
) -> None:
    if is_one_of_many():
        raise SynthtabError("generate runs in one process. Under torchrun, use fit and sample.")
    name, extension = split_name(reading.table)
    out, page = out or Path(f"{name}.synthetic{extension}"), reporting.page(name)
    outputs = {"--out": out, "--model": training.model, "--report": page, "--json": reporting.json}
    checkpoint = _checkpoint(training.model or out, training)
    decided, table = choices(reading), _read(reading, training)
    inputs = [reading.table, reading.schema, asking.given]
    check_outputs({**outputs, "--save-holdout": save_holdout}, inputs)
    given, seed = _given(asking), _seed(training, checkpoint, ALONE)
    rows = count_of(asking.rows or (None if asking.given else table.rows), asking.balance, given)
    check_format(out, rows)
    if save_holdout:
        check_format(save_holdout)
    if reporting.wanted:
        check_learner()
    is_private = training.method.budget is not None
    if holdout_share is None:
        is_needed = reporting.wanted or save_holdout is not None
        holdout_share = is_needed * usual_share(len(table.frame), is_private)
    survey, holdout = split(table.frame, decided, holdout_share, seed, is_private)
    check_targets(survey.schema, reporting.targets)
    if asking.where or asking.balance is not None:
        Wishes.read(Vocabulary.of_table(survey), asking.where, asking.balance)
    if given is not None:
        check_given(Vocabulary.of_table(survey), given)
    if save_holdout:
        note(write_table([holdout], save_holdout, table.dialect))
        say("Wrote ", text(str(save_holdout), "bold"), f": {count(len(holdout), 'real row')}.")

    brief(survey, reading.table.name, len(holdout), with_rules=not is_private)
    fitted, seconds = _fit(survey, table.dialect, training, seed, checkpoint, ALONE)
    if (ledger := fitted.manifest.ledger) and not (asking.rows or asking.given):
        rows = round(ledger.count / (1 - holdout_share))
        note([f"The true number of rows is private too, so {rows:,} is that with noise."])
    order = SampleOrder(
        fitted, seeds.stream(seed, "sample"), rows, asking.where, asking.balance, given
    )
    synthetic = _write(order, out, seed, ALONE, KEPT_ROWS)
    checkpoint.remove()
    _check_identifiers(survey.schema, table.frame, synthetic)
    if order.source:
        # Rows that were asked for differ on purpose, so only a plain sample shows a fault.
        size = min(len(survey.frame), KEPT_ROWS if reporting.wanted else CHECKED_ROWS)
        synthetic = pd.concat(fitted.frames(size, order.rng), ignore_index=True)
    note(share_warnings(survey.schema, survey.frame, synthetic))
    if reporting.wanted:
        unseen = holdout if len(holdout) else None
        provenance = provenance_of(fitted.manifest, seconds)
        if order.source:
            provenance = replace(provenance, notices=(PLAIN_REPORT, *provenance.notices))
            note([PLAIN_REPORT])
        note([OUTSIDE] * is_private)
        judge(survey, synthetic, unseen, reporting, seed, page, out.name, provenance)


def fit(reading: Reading, training: Training) -> None:
    assert training.model
    check_outputs({"--model": training.model}, [reading.table, reading.schema])
    with together(choose_device(training.device)) as ranks:
        checkpoint = _checkpoint(training.model, training)
        seed = _seed(training, checkpoint, ranks)
        decided, table = choices(reading), _read(reading, training)
        survey = Survey(table.frame, decided)
        brief(survey, reading.table.name, with_rules=not training.method.budget)
        _fit(survey, table.dialect, training, seed, checkpoint, ranks)
        if ranks.own == 0:
            checkpoint.remove()


def sample(model: Path, asking: Asking, out: Path, seed: int | None, device: str) -> None:
    with together(choose_device(device)) as ranks:
        fitted = modelfile.load(model, choose_device(device))
        given, seed = _given(asking), shared_seed(seed, ranks)
        rows = count_of(asking.rows, asking.balance, given)
        part = own_part(out, ranks) if ranks.count > 1 else out
        check_outputs({"--out": part}, [model, asking.given])
        check_format(part, rows)
        rng = seeds.stream(seed, "sample")
        _write(
            SampleOrder(fitted, rng, rows, asking.where, asking.balance, given), part, seed, ranks
        )


def _read(reading: Reading, training: Training) -> Table:
    if training.method.budget and is_one_of_many():
        raise SynthtabError("A private fit runs in one process. Start it without torchrun.")
    table = read(reading.opening)
    if training.method.budget and table.rows > len(table.frame):
        raise SynthtabError(
            f"A private fit needs every row in memory, and only {len(table.frame):,} of "
            f"{table.rows:,} fit. Keep each subject by the toss of a coin, and fit on those."
        )
    return table


def _given(asking: Asking) -> pd.DataFrame | None:
    if asking.given is None:
        return None
    return read_whole(Opening(asking.given), has_header=True).frame


def _checkpoint(beside: Path, training: Training) -> Checkpoint:
    path = Path(f"{beside}.checkpoint")
    checkpoint = Checkpoint(path, training.checkpoint_every, training.resume)
    if training.resume and not checkpoint.exists:
        note([f"There is no {path} to resume from, so training starts at the beginning."])
    elif checkpoint.exists and not training.resume:
        note([f"{path} is left from an unfinished fit. To go on from it, add --resume."])
    return checkpoint


def _seed(training: Training, checkpoint: Checkpoint, ranks: Ranks) -> int:
    return shared_seed(checkpoint.saved_seed() if training.seed is None else training.seed, ranks)


def _fit(
    survey: Survey,
    dialect: Dialect,
    training: Training,
    seed: int,
    checkpoint: Checkpoint,
    ranks: Ranks,
) -> tuple[Fitted, float]:
    device, started = choose_device(training.device), time.monotonic()
    with progress("Training") as advance:
        fitted = learn(
            survey,
            seed=seed,
            device=device,
            method=training.method,
            dialect=dialect,
            checkpoint=checkpoint,
            ranks=ranks,
            on_step=advance,
        )
    seconds = time.monotonic() - started
    note(fitted.manifest.notices)
    where = device.type if ranks.count == 1 else f"{device.type}, in {ranks.count} processes"
    ledger = fitted.manifest.ledger
    say(f"Trained in {seconds:.0f} s on {where}{'' if ledger else f', with seed {seed}'}.")
    if ledger:
        tell_guarantee(ledger)
    if training.model and ranks.own == 0:
        modelfile.save(fitted, training.model)
        caution = "" if ledger else " It reveals more than its samples do."
        say("Wrote ", text(str(training.model), "bold"), f".{caution}")
    return fitted, seconds


def _write(order: SampleOrder, out: Path, seed: int, ranks: Ranks, keep: int = 1) -> pd.DataFrame:
    """Returns the first `keep` rows that were written, or a few more."""
    note(order.notices)
    dialect, rows = order.fitted.manifest.dialect, order.rows
    typed = is_delimited(f"table{dialect.extension}") and not is_delimited(out)
    kept: list[pd.DataFrame] = []

    def frames() -> Iterator[pd.DataFrame]:
        done = 0
        for frame in order.frames(typed=typed, ranks=ranks):
            if done < keep:
                kept.append(frame)
            yield frame
            advance(done := done + len(frame), len(ranks.share(rows)) or 1)

    with progress("Sampling") as advance:
        note(write_table(frames(), out, dialect))
    written = count(sum(ranks.each(len(ranks.share(rows)))), "row")
    if ranks.count > 1:
        out, written = out.parent, f"{written} in {ranks.count} parts"
    say("Wrote ", text(str(out), "bold"), f": {written}, with seed {seed}.")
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
