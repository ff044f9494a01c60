"""The file of real rows that `impute` and `score` read, and write again with more in it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd

from synthtab.api.paths import check_outputs
from synthtab.cli.flags import ReadFlags
from synthtab.cli.terminal import progress, say, wrote
from synthtab.core.notices import notify
from synthtab.io import Table, check_format, is_delimited, write_table
from synthtab.io.formats import format_of
from synthtab.io.parquet import with_nans
from synthtab.io.spool import Spool
from synthtab.model.file import load_model
from synthtab.model.fitted import FittedModel
from synthtab.model.parts import Parts, Work
from synthtab.runtime.devices import choose_device

Fetch = Callable[[], pd.DataFrame]


@contextmanager
def real_rows(model: Path, path: Path, flags: ReadFlags, out: Path) -> Iterator["RealRows"]:
    check_outputs({"--out": out}, [model, path])
    check_format(out)
    fitted = load_model(model)
    check_format(path)
    # A workbook is read whole in any case.
    with closing(Spool(None if format_of(path) == "excel" else out.resolve().parent)) as spool:
        has_header = fitted.manifest.dialect.header
        table = flags.read_whole(path, has_header=has_header, strip=False, spool=spool)
        check_format(out, table.rows)
        yield RealRows(fitted, table, spool, path, out)


class RealRows:
    """They wait in a spool, and go through memory a part at a time.

    The model reads cells without the spaces around them, and the output has those again.
    """

    def __init__(
        self, model: FittedModel, table: Table, spool: Spool, path: Path, out: Path
    ) -> None:
        self.rows = table.rows
        self._model, self._table, self._spool, self._out = model, table, spool, out
        self._needs_types = is_delimited(path) and not is_delimited(out)
        self._is_spaced = format_of(path) in ("delimited", "excel")
        self._parquet = path if format_of(path) == format_of(out) == "parquet" else None

    def model_on(self, device: str, passes: int = 1) -> FittedModel:
        """On the device that should take each row through the network so many times."""
        cells = passes * self.rows * len(self._model.manifest.codec.slots)
        return self._model.on(choose_device(device, cells))

    def write(self, task: str, work: Work) -> None:
        """What the work makes of each row, in the table's order."""
        schema, runs, heads, done = self._model.manifest.schema, defaultdict(list), [], 0
        typed = set(schema.measures) if self._needs_types else set()
        with progress(task) as advance:
            for part, pieces in sorted(self._dealt().items()):
                sizes, read = zip(*((len(f), f) for f in (get() for _, get in pieces)), strict=True)
                made, start = self._made(pd.concat(read), part, work), 0
                typed &= schema.typed_columns(made, typed).keys()
                # Built anew, since an empty slice would keep all of the part in memory.
                heads.append(pd.DataFrame({n: pd.Series(dtype=d) for n, d in made.dtypes.items()}))
                for (run, _), size in zip(pieces, sizes, strict=True):
                    runs[run].append(
                        self._spool.put_frame(made.iloc[start : (start := start + size)])
                    )
                advance(done := done + len(made), self.rows)
        dtypes = pd.concat(heads).dtypes
        frames = (_gathered(runs[run]).astype(dtypes) for run in sorted(runs))
        frames = (schema.typed(frame, typed) for frame in frames)
        exact = with_nans(frames, self._parquet) if self._parquet else frames
        notify(write_table(exact, self._out, self._table.dialect))

    def sum_up(self, summary: str) -> None:
        wrote(self._out, f": {summary}.")
        say("It holds the real rows, so it is no safer to share than they are.")

    def _dealt(self) -> dict[int, list[tuple[int, Fetch]]]:
        """Each part's pieces, with the run of the table that they came from."""
        parts = Parts(self._model.manifest.schema, self.rows, self._table.runs)
        pieces, start = defaultdict(list), 0
        for number, run in enumerate(self._table.runs()):
            numbered = run.set_axis(pd.RangeIndex(start, start + len(run)))
            for part, piece in numbered.groupby(parts.of(run, start)):
                pieces[part].append((number, self._spool.put_frame(piece)))
            start += len(run)
        return pieces

    def _made(self, read: pd.DataFrame, part: int, work: Work) -> pd.DataFrame:
        bare = read.apply(_stripped) if self._is_spaced else read
        made = work(bare, part)
        for name, cells in read.items() if self._is_spaced and not self._needs_types else ():
            if (spaced := (cells != bare[name]).fillna(False) & cells.notna()).any():
                made[name] = made[name].mask(spaced, cells)
        return made


def _gathered(pieces: Sequence[Fetch]) -> pd.DataFrame:
    return pd.concat([fetch() for fetch in pieces]).sort_index()


def _stripped(cells: pd.Series) -> pd.Series:
    """A blank keeps its spaces, which may be the file's way to spell it."""
    if not pd.api.types.is_string_dtype(cells.dtype):
        return cells
    stripped = [cell.strip() or cell if isinstance(cell, str) else cell for cell in cells]
    return pd.Series(stripped, cells.index, cells.dtype)
