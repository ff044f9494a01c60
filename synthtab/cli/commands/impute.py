from enum import StrEnum
from pathlib import Path
from typing import Annotated

from synthtab.cli import flags
from synthtab.cli.flags import file, option
from synthtab.cli.terminal import progress
from synthtab.core.notices import notify
from synthtab.core.wording import counted

MethodName = StrEnum("MethodName", ["draw", "best"])


def run(
    *,
    model: flags.SavedModel,
    table: Annotated[Path, file("Real rows with blanks.")],
    out: Annotated[Path, file("The same rows, filled in.")],
    method: Annotated[
        MethodName,
        option(None, None, "A draw keeps the spread; best is the likeliest label or the median."),
    ] = MethodName.draw,
    seed: flags.Seed = None,
    device: flags.Device = flags.DeviceName.auto,
    reading: flags.ReadFlags,
) -> None:
    """Fill a real table's blanks from the other cells of each row. The result is real data."""
    import pandas as pd

    from synthtab.cli.real_rows import RealRows
    from synthtab.core import seeds
    from synthtab.model.completion import Imputation
    from synthtab.sampling.particles import PARTICLES

    real, seed = RealRows(model, table, reading, out), seeds.settle(seed)
    fitted, rows = real.model_on(device.value, PARTICLES), len(real.frame)
    imputation = Imputation(fitted, real.frame, method.value)
    frames: list[pd.DataFrame] = []
    with progress("Imputing") as advance:
        for frame in imputation.frames(seeds.stream(seed, "sample")):
            frames.append(frame)
            advance(sum(map(len, frames)), rows)
    notify(imputation.notices)
    filled = f"{counted(imputation.filled, 'blank')} filled in {counted(rows, 'row')}"
    real.write(real.as_read(pd.concat(frames)), f"{filled}, with seed {seed}")
