from pathlib import Path
from typing import Annotated

from synthtab.cli import flags
from synthtab.cli.flags import file, option
from synthtab.cli.paths import check_outputs


def run(
    *,
    model: flags.SavedModel,
    out: Annotated[Path, file("The synthetic table. Its extension picks the format.")],
    rows: Annotated[
        int | None,
        option(None, "N", "Rows to write. Needed, unless there is --subjects or --given.", min=1),
    ] = None,
    seed: flags.Seed = None,
    sampling: flags.SampleFlags,
    device: flags.Device = flags.DeviceName.auto,
) -> None:
    """Write synthetic rows from a saved model."""
    from synthtab.api.pipeline import Pipeline
    from synthtab.cli.messages import Messages
    from synthtab.cli.torchrun import own_part, together
    from synthtab.io import check_format
    from synthtab.model.file import load_model

    with together(device.value) as ranks:
        pipeline = Pipeline(seed, device.value, Messages(model), ranks=ranks)
        fitted, options = load_model(model), sampling.options(rows)
        count = options.count()
        part = own_part(out, ranks) if ranks.count > 1 else out
        check_outputs({"--out": part}, [model, sampling.given])
        check_format(part, count)
        pipeline.write(pipeline.request(fitted, options, count), part)
