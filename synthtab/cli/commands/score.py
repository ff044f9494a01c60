from pathlib import Path
from typing import Annotated

from synthtab.cli import flags
from synthtab.cli.flags import file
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

    from synthtab.cli.real_rows import real_rows

    def scored(rows: pd.DataFrame, part: int) -> pd.DataFrame:
        scores = fitted.score(rows).round({"log_likelihood": 3, "percentile": 2})
        if taken := scores.columns.intersection(rows.columns).tolist():
            raise SynthtabError(f"{table} already has a column {taken[0]!r}. Rename it.")
        unlikely.append(int((scores.percentile < 1).sum()))
        return pd.concat([rows, scores], axis=1)

    with real_rows(model, table, reading, out) as real:
        fitted, unlikely = real.model_on(device.value), list[int]()
        real.write("Scoring", scored)
    real.sum_up(f"{sum(unlikely):,} of {counted(real.rows, 'row')} are below the 1st percentile")
