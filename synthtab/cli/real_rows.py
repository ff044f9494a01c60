"""The file of real rows that `impute` and `score` read, and write again with more in it."""

from pathlib import Path

import pandas as pd

from synthtab.api.paths import check_outputs
from synthtab.cli.flags import ReadFlags
from synthtab.cli.terminal import say, wrote
from synthtab.core.notices import notify
from synthtab.io import check_format, is_delimited, write_table
from synthtab.io.formats import format_of
from synthtab.model.file import load_model
from synthtab.model.fitted import FittedModel
from synthtab.runtime.devices import choose_device


class RealRows:
    """The model reads cells without the spaces around them, and the output has those again."""

    def __init__(self, model: Path, path: Path, flags: ReadFlags, out: Path) -> None:
        check_outputs({"--out": out}, [model, path])
        check_format(out)
        self.model, self._out = load_model(model), out
        has_header = self.model.manifest.dialect.header
        self._table = flags.read_whole(path, has_header=has_header, strip=False)
        check_format(out, self._table.rows)
        self._needs_types = is_delimited(path) and not is_delimited(out)
        self._is_spaced = format_of(path) in ("delimited", "excel")
        self.frame = self._table.frame.apply(_stripped) if self._is_spaced else self._table.frame

    def model_on(self, device: str, passes: int = 1) -> FittedModel:
        """On the device that should take each row through the network so many times."""
        cells = passes * len(self.frame) * len(self.model.manifest.codec.slots)
        return self.model.on(choose_device(device, cells))

    def as_read(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self._needs_types:
            return self.model.manifest.schema.typed(frame)
        frame = frame.copy()
        for name, cells in self._table.frame.items() if self._is_spaced else ():
            if (spaced := (cells != self.frame[name]).fillna(False) & cells.notna()).any():
                frame[name] = frame[name].mask(spaced, cells)
        return frame

    def write(self, frame: pd.DataFrame, summary: str) -> None:
        notify(write_table([frame], self._out, self._table.dialect))
        wrote(self._out, f": {summary}.")
        say("It holds the real rows, so it is no safer to share than they are.")


def _stripped(cells: pd.Series) -> pd.Series:
    """A blank keeps its spaces, which may be the file's way to spell it."""
    if not pd.api.types.is_string_dtype(cells.dtype):
        return cells
    stripped = [cell.strip() or cell if isinstance(cell, str) else cell for cell in cells]
    return pd.Series(stripped, cells.index, cells.dtype)
