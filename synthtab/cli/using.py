"""The commands that apply a saved model to real rows: impute and score."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from synthtab import modelfile, seeds
from synthtab.cli.inspecting import read_whole
from synthtab.cli.paths import check_outputs
from synthtab.cli.requests import Opening
from synthtab.cli.terminal import count, note, progress, say, text
from synthtab.errors import SynthtabError
from synthtab.filling import Imputation
from synthtab.fitted import Fitted
from synthtab.models.devices import choose_device
from synthtab.tables import Table, check_format, write_table

REAL = "It holds the real rows, so it is no safer to share than they are."


def impute(
    model: Path, opening: Opening, out: Path, method: str, seed: int | None, device: str
) -> None:
    fitted, table = _open(model, opening, out, device)
    imputation, seed = Imputation(fitted, table.frame, method), seeds.settle(seed)

    def frames() -> Iterator[pd.DataFrame]:
        done = 0
        for frame in imputation.frames(seeds.stream(seed, "sample")):
            yield frame
            advance(done := done + len(frame), table.rows)

    with progress("Imputing") as advance:
        note(write_table(frames(), out, table.dialect))
    note(imputation.notices)
    filled = f"{count(imputation.filled, 'blank')} filled in {count(table.rows, 'row')}"
    say("Wrote ", text(str(out), "bold"), f": {filled}, with seed {seed}.")
    say(REAL)


def score(model: Path, opening: Opening, out: Path, device: str) -> None:
    fitted, table = _open(model, opening, out, device)
    with progress("Scoring"):
        scores = fitted.score(table.frame).round({"log_likelihood": 3, "percentile": 2})
    if taken := scores.columns.intersection(table.frame.columns).tolist():
        raise SynthtabError(f"{opening.table} already has a column {taken[0]!r}. Rename it.")
    note(write_table([pd.concat([table.frame, scores], axis=1)], out, table.dialect))
    unlikely = f"{(scores.percentile < 1).sum():,} of {count(table.rows, 'row')}"
    say("Wrote ", text(str(out), "bold"), f": {unlikely} are below the 1st percentile.")
    say(REAL)


def _open(model: Path, opening: Opening, out: Path, device: str) -> tuple[Fitted, Table]:
    check_outputs({"--out": out}, [model, opening.table])
    check_format(out)
    fitted = modelfile.load(model, choose_device(device))
    table = read_whole(opening, has_header=fitted.manifest.dialect.header)
    check_format(out, table.rows)
    return fitted, table
