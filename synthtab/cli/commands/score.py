from pathlib import Path
from typing import Annotated

from synthtab.cli import flags
from synthtab.cli.flags import file
from synthtab.cli.terminal import progress
from synthtab.core.errors import SynthtabError
from synthtab.core.wording import counted


def run(
    *,
    model: flags.SavedModel,
    table: Annotated[Path, file("The rows to score.")],
    out: Annotated[Path, file("The same rows, with three more columns.")],
    device: flags.Device = flags.DeviceName.auto,
    reading: flags.ReadFlags,
) -> None:
    """Find outliers: add each row's likelihood, its percentile and its surprising columns."""
    import pandas as pd

    from synthtab.cli.real_rows import RealRows

    real = RealRows(model, table, reading, out)
    with progress("Scoring"):
        scores = real.model_on(device.value).score(real.frame)
    scores = scores.round({"log_likelihood": 3, "percentile": 2})
    if taken := scores.columns.intersection(real.frame.columns).tolist():
        raise SynthtabError(f"{table} already has a column {taken[0]!r}. Rename it.")
    unlikely = f"{(scores.percentile < 1).sum():,} of {counted(len(scores), 'row')}"
    scored = pd.concat([real.as_read(real.frame), scores], axis=1)
    real.write(scored, f"{unlikely} are below the 1st percentile")
