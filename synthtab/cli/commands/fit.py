from pathlib import Path
from typing import Annotated

from synthtab.cli import flags
from synthtab.cli.flags import file
from synthtab.cli.paths import check_outputs


def run(
    *,
    table: flags.RealTable,
    model: Annotated[Path, file("Where to save the model, such as customers.synthtab.")],
    seed: flags.Seed = None,
    columns: flags.SchemaFlags,
    fitting: flags.FitFlags,
    reading: flags.ReadFlags,
) -> None:
    """Learn a table and save the model."""
    from synthtab.api.pipeline import Pipeline
    from synthtab.cli.messages import Messages
    from synthtab.cli.torchrun import together

    fit_options, device = fitting.options(), fitting.device.value
    check_outputs({"--model": model}, [table, columns.schema])
    with together(device) as ranks:
        pipeline = Pipeline(seed, device, Messages(table), fitting.checkpoint(model), ranks)
        schema_options = columns.options()
        real = reading.read(table, schema_options)
        pipeline.fit_and_save(real, model, schema_options, fit_options)
