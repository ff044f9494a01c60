from typing import Annotated

from synthtab.cli import database_flags, flags
from synthtab.cli.flags import option, place
from synthtab.cli.paths import check_outputs, stem_of


def run(
    *,
    model: flags.SavedModel,
    out: Annotated[
        str, place("The copy: a file in the format of its extension, a folder, or a SQL database.")
    ],
    loading: database_flags.LoadFlags,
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
    from synthtab.cli.outputs import database_out, table_out
    from synthtab.cli.torchrun import own_part, together
    from synthtab.io.sql.url import location
    from synthtab.model.database.fitted import DatabaseModel
    from synthtab.model.file import load_either

    target, messages = location(out), Messages(model.name)
    if isinstance(fitted := load_either(model), DatabaseModel):
        database_flags.refuse_for_sample(sampling, rows)
        copy = database_out(target, fitted.manifest.dialects, loading, None)
        check_outputs({"--out": copy.sink}, [model])
        copy.prepare(fitted.manifest.schema)
        run = DatabasePipeline(seed, device.value, messages)
        run.write(fitted, 1.0 if scale is None else scale, copy)
        return
    database_flags.refuse_scale(scale)
    with together(device.value) as ranks:
        pipeline = Pipeline(seed, device.value, messages, ranks=ranks)
        options = sampling.options(rows)
        count = options.count()
        part = own_part(target, ranks) if ranks.count > 1 else target
        copy = table_out(part, stem_of(model), fitted.manifest.dialect, loading, None)
        check_outputs({"--out": copy.sink}, [model, sampling.given])
        copy.sink.check_room({copy.table: count})
        copy.prepare(fitted.manifest.schema)
        pipeline.write(pipeline.request(fitted, options, count), copy)
