from typing import Annotated

from synthtab.api.paths import check_outputs, stem_of
from synthtab.cli import database_flags, flags
from synthtab.cli.flags import option, place


def run(
    *,
    model: flags.SavedModel,
    out: Annotated[
        str,
        place("Where the copy goes: a file in its extension's format, a folder or a SQL database."),
    ],
    loading: database_flags.LoadFlags,
    rows: Annotated[
        int | None,
        option(None, "N", "Rows to write. One table needs this, --subjects or --given.", min=1),
    ] = None,
    scale: database_flags.Scale = None,
    replicates: flags.Replicates = None,
    seed: flags.Seed = None,
    sampling: flags.SampleFlags,
    device: flags.Device = flags.DeviceName.auto,
) -> None:
    """Write synthetic rows, or a synthetic database, from a saved model."""
    from synthtab.api.database_pipeline import DatabasePipeline
    from synthtab.api.outputs import database_out, numbered, table_out
    from synthtab.api.pipeline import Pipeline
    from synthtab.cli.messages import Messages
    from synthtab.cli.torchrun import own_part, together
    from synthtab.io.sql.url import location
    from synthtab.model.database.fitted import DatabaseModel
    from synthtab.model.file import load_either

    target, messages = location(out), Messages(model.name)
    position = {"--position": sampling.position}
    if isinstance(fitted := load_either(model), DatabaseModel):
        database_flags.refuse_for_sample(sampling, rows)
        targets = numbered(target, replicates, is_database=True)
        copies = [
            database_out(each, fitted.manifest.dialects, loading.options()) for each in targets
        ]
        for copy in copies:
            check_outputs({"--out": copy.sink, **position}, [model])
        copies[0].prepare(fitted.manifest.schema)
        run = DatabasePipeline(seed, device.value, messages, position_file=sampling.position)
        for number, copy in enumerate(copies):
            run.write(fitted, 1.0 if scale is None else scale, copy, replicate=number)
        return
    database_flags.refuse_scale(scale)
    with together(device.value) as ranks:
        pipeline = Pipeline(
            seed, device.value, messages, ranks=ranks, position_file=sampling.position
        )
        options = sampling.options(rows)
        count = options.count()
        copies = []
        for whole in numbered(target, replicates, is_database=False):
            part = own_part(whole, ranks) if ranks.count > 1 else whole
            copies.append(
                table_out(part, stem_of(model), fitted.manifest.dialect, loading.options())
            )
            check_outputs({"--out": copies[-1].sink, **position}, [model, sampling.given])
        copies[0].check_given(fitted.manifest.schema, options.given)
        copies[0].sink.check_room({copies[0].table: count})
        copies[0].prepare(fitted.manifest.schema)
        for number, copy in enumerate(copies):
            pipeline.write(pipeline.request(fitted, options, count, number), copy)
