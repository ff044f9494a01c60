from pathlib import Path
from typing import Annotated

from synthtab.cli import database_flags, flags
from synthtab.cli.flags import file
from synthtab.cli.paths import check_outputs


def run(
    *,
    table: flags.RealTable = None,
    related: database_flags.DatabaseFlags,
    model: Annotated[Path, file("Where to save the model, such as customers.synthtab.")],
    seed: flags.Seed = None,
    columns: flags.SchemaFlags,
    fitting: flags.FitFlags,
    reading: flags.ReadFlags,
) -> None:
    """Learn a table or a database, and save the model."""
    from synthtab.api.pipeline import Pipeline
    from synthtab.cli.messages import Messages
    from synthtab.cli.torchrun import together

    path, fit_options, device = related.path(table), fitting.options(), fitting.device.value
    if related.database:
        from synthtab.api.database_pipeline import DatabasePipeline
        from synthtab.api.database_reading import DatabaseReader
        from synthtab.io import open_source

        database_flags.refuse_for_fit(fitting)
        options = related.options(columns, is_private=fit_options.budget is not None)
        check_outputs({"--model": model}, [*(source := open_source(path)).files, columns.schema])
        run = DatabasePipeline(seed, device, Messages(path))
        tables = DatabaseReader(options).read(source, **vars(reading))
        run.fit_and_save(tables, model, options, fit_options)
        return
    check_outputs({"--model": model}, [path, columns.schema])
    with together(device) as ranks:
        pipeline = Pipeline(seed, device, Messages(path), fitting.checkpoint(model), ranks)
        schema_options = columns.options()
        real = reading.read(path, schema_options)
        pipeline.fit_and_save(real, model, schema_options, fit_options)
