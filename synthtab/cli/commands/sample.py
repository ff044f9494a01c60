from pathlib import Path
from typing import Annotated

from synthtab.cli import database_flags, flags
from synthtab.cli.flags import option, place
from synthtab.cli.paths import check_outputs


def run(
    *,
    model: flags.SavedModel,
    out: Annotated[
        Path, place("The synthetic table, in the format of its extension, or a database's folder.")
    ],
    rows: Annotated[
        int | None,
        option(None, "N", "Rows to write. Needed, unless there is --subjects or --given.", min=1),
    ] = None,
    scale: database_flags.Scale = None,
    seed: flags.Seed = None,
    sampling: flags.SampleFlags,
    device: flags.Device = flags.DeviceName.auto,
) -> None:
    """Write synthetic rows, or a synthetic database, from a saved model."""
    from synthtab.api.database_pipeline import DatabasePipeline
    from synthtab.api.pipeline import Pipeline
    from synthtab.cli.messages import Messages
    from synthtab.cli.torchrun import own_part, together
    from synthtab.io import check_format, open_sink
    from synthtab.model.database.fitted import DatabaseModel
    from synthtab.model.file import load_either

    if isinstance(fitted := load_either(model), DatabaseModel):
        database_flags.refuse_for_sample(sampling, rows)
        check_outputs({"--out": (sink := open_sink(out, fitted.manifest.dialects))}, [model])
        run = DatabasePipeline(seed, device.value, Messages(model))
        run.write(fitted, 1.0 if scale is None else scale, sink)
        return
    database_flags.refuse_scale(scale)
    with together(device.value) as ranks:
        pipeline = Pipeline(seed, device.value, Messages(model), ranks=ranks)
        options = sampling.options(rows)
        count = options.count()
        part = own_part(out, ranks) if ranks.count > 1 else out
        check_outputs({"--out": part}, [model, sampling.given])
        check_format(part, count)
        pipeline.write(pipeline.request(fitted, options, count), part)
