from pathlib import Path
from typing import Annotated

from synthtab.api.paths import check_outputs
from synthtab.cli import database_flags, flags
from synthtab.cli.flags import file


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
    from synthtab.api.reading import SubjectReader
    from synthtab.cli.messages import Messages
    from synthtab.cli.torchrun import together

    real, fit_options, device = (
        related.real(table, reading),
        fitting.options(),
        fitting.device.value,
    )
    is_private, messages = fit_options.budget is not None, Messages(real.name)
    check_outputs({"--model": model}, [*real.files, columns.schema])
    if real.is_database:
        from synthtab.api.database_pipeline import DatabasePipeline
        from synthtab.api.database_reading import DatabaseReader

        database_flags.refuse_for_fit(fitting)
        reader = DatabaseReader(related.options(columns, is_private=is_private))
        run = DatabasePipeline(seed, device, messages)
        run.fit_and_save(real.read_database(reader), model, reader.options, fit_options)
        return
    with together(device) as ranks:
        pipeline = Pipeline(seed, device, messages, fitting.checkpoint(model), ranks)
        read = real.read_table(subjects := SubjectReader(columns.options(), is_private))
        pipeline.fit_and_save(read, model, subjects.options, fit_options)
