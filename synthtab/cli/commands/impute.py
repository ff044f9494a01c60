from enum import StrEnum
from pathlib import Path
from typing import Annotated

from synthtab.cli import flags
from synthtab.cli.flags import file, option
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
    from synthtab.cli.real_rows import real_rows
    from synthtab.core import seeds
    from synthtab.model.completion import Imputation
    from synthtab.sampling.particles import PARTICLES

    seed = seeds.settle(seed)
    with real_rows(model, table, reading, out) as real:
        fitted = real.model_on(device.value, PARTICLES)
        imputation = Imputation(fitted, method.value, seeds.stream(seed, "sample"))
        real.write("Imputing", imputation)
    notify(imputation.notices)
    filled = f"{counted(imputation.filled, 'blank')} filled in {counted(real.rows, 'row')}"
    real.sum_up(f"{filled}, with seed {seed}")
