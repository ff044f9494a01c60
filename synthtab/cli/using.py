"""The commands that apply a saved model to real rows: impute and score."""

from pathlib import Path

import pandas as pd

from synthtab import modelfile, seeds
from synthtab.cli.inspecting import read_whole
from synthtab.cli.paths import check_outputs
from synthtab.cli.requests import Opening
from synthtab.cli.terminal import count, note, progress, say, text
from synthtab.errors import SynthtabError
from synthtab.filling import Imputation
from synthtab.models.devices import choose_device
from synthtab.tables import check_format, is_delimited, write_table
from synthtab.tables.formats import format_of

REAL = "It holds the real rows, so it is no safer to share than they are."


def impute(
    model: Path, opening: Opening, out: Path, method: str, seed: int | None, device: str
) -> None:
    job, seed = _Job(model, opening, out, device), seeds.settle(seed)
    imputation, rows = Imputation(job.fitted, job.clean, method), job.table.rows
    frames: list[pd.DataFrame] = []
    with progress("Imputing") as advance:
        for frame in imputation.frames(seeds.stream(seed, "sample")):
            frames.append(frame)
            advance(sum(map(len, frames)), rows)
    note(write_table([job.for_output(pd.concat(frames))], out, job.table.dialect))
    note(imputation.notices)
    filled = f"{count(imputation.filled, 'blank')} filled in {count(rows, 'row')}"
    say("Wrote ", text(str(out), "bold"), f": {filled}, with seed {seed}.")
    say(REAL)


def score(model: Path, opening: Opening, out: Path, device: str) -> None:
    job = _Job(model, opening, out, device)
    with progress("Scoring"):
        scores = job.fitted.score(job.clean).round({"log_likelihood": 3, "percentile": 2})
    if taken := scores.columns.intersection(job.clean.columns).tolist():
        raise SynthtabError(f"{opening.table} already has a column {taken[0]!r}. Rename it.")
    scored = pd.concat([job.for_output(job.clean), scores], axis=1)
    note(write_table([scored], out, job.table.dialect))
    unlikely = f"{(scores.percentile < 1).sum():,} of {count(job.table.rows, 'row')}"
    say("Wrote ", text(str(out), "bold"), f": {unlikely} are below the 1st percentile.")
    say(REAL)


class _Job:
    """The model reads cells without the spaces around them, and the output has those again."""

    def __init__(self, model: Path, opening: Opening, out: Path, device: str) -> None:
        check_outputs({"--out": out}, [model, opening.table])
        check_format(out)
        self.fitted = modelfile.load(model, choose_device(device))
        has_header = self.fitted.manifest.dialect.header
        self.table = read_whole(opening, has_header=has_header, strip=False)
        check_format(out, self.table.rows)
        self._needs_types = is_delimited(opening.table) and not is_delimited(out)
        self._is_spaced = format_of(opening.table) in ("delimited", "excel")
        self.clean = self.table.frame.apply(_stripped) if self._is_spaced else self.table.frame

    def for_output(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self._needs_types:
            return self.fitted.manifest.schema.typed(frame)
        frame = frame.copy()
        for name, cells in self.table.frame.items() if self._is_spaced else ():
            if (spaced := (cells != self.clean[name]).fillna(False) & cells.notna()).any():
                frame[name] = frame[name].mask(spaced, cells)
        return frame


def _stripped(cells: pd.Series) -> pd.Series:
    """A blank keeps its spaces, which may be the file's way to spell it."""
    if not pd.api.types.is_string_dtype(cells.dtype):
        return cells
    stripped = [cell.strip() or cell if isinstance(cell, str) else cell for cell in cells]
    return pd.Series(stripped, cells.index, cells.dtype)
