from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from synthtab.cli import database_flags, flags
from synthtab.cli.flags import REPORT, file, option, place
from synthtab.cli.paths import check_outputs, stem_of
from synthtab.core.errors import SynthtabError

if TYPE_CHECKING:
    from synthtab.api.assessment import Assessment


def run(
    *,
    table: flags.RealTable = None,
    related: database_flags.DatabaseFlags,
    out: Annotated[
        Path | None,
        place("The copy. Default: NAME.synthetic.EXT, or NAME.synthetic/ for a folder."),
    ] = None,
    rows: Annotated[
        int | None, option(None, "N", "Rows to write. Default: as many as the table has.", min=1)
    ] = None,
    scale: database_flags.Scale = None,
    model: Annotated[Path | None, file("Also save the fitted model.")] = None,
    seed: flags.Seed = None,
    sampling: flags.SampleFlags,
    reporting: flags.ReportFlags,
    holdout_share: Annotated[
        float | None,
        option(
            REPORT,
            "SHARE",
            "Rows set aside as the report's control. Default: 0.1, up to 5,000 rows.",
            min=0,
            max=0.5,
        ),
    ] = None,
    save_holdout: Annotated[
        Path | None, place("Keep those real rows for a later evaluate.", REPORT)
    ] = None,
    columns: flags.SchemaFlags,
    fitting: flags.FitFlags,
    reading: flags.ReadFlags,
) -> None:
    """Learn a table or a database, write a synthetic one, and report on fidelity and privacy."""
    from synthtab.api.run import ReportOptions
    from synthtab.cli.messages import Messages, finish_report
    from synthtab.io import open_sink, open_source, split_name
    from synthtab.runtime.ranks import is_one_of_many

    path, fit_options, device = related.path(table), fitting.options(), fitting.device.value
    report_options = ReportOptions(
        reporting.wanted, reporting.target or (), holdout_share, save_holdout
    )
    name, extension = stem_of(path), "" if path.is_dir() else split_name(path)[1]
    out, reports = out or Path(f"{name}.synthetic{extension}"), reporting.outputs(name)

    def of_table() -> "Assessment | None":
        from synthtab.api.pipeline import Pipeline

        database_flags.refuse_scale(scale)
        if is_one_of_many():
            raise SynthtabError("generate runs in one process. Under torchrun, use fit and sample.")
        checkpoint, options = fitting.checkpoint(model or out), columns.options()
        real = reading.read(path, options)
        outputs = {"--out": out, "--model": model, **reports, "--save-holdout": save_holdout}
        check_outputs(outputs, [path, columns.schema, sampling.given])
        return Pipeline(seed, device, Messages(path), checkpoint).generate(
            real, out, model, options, fit_options, sampling.options(rows), report_options
        )

    def of_database() -> "Assessment | None":
        from synthtab.api.database_pipeline import DatabasePipeline
        from synthtab.api.database_reading import DatabaseReader

        database_flags.refuse_for_fit(fitting)
        database_flags.refuse_for_sample(sampling, rows)
        options = related.options(columns, is_private=fit_options.budget is not None)
        real = DatabaseReader(options).read(source := open_source(path), **vars(reading))
        sink = open_sink(out, real.dialects)
        held = open_sink(save_holdout, real.dialects) if save_holdout else None
        outputs = {"--out": sink, "--model": model, **reports, "--save-holdout": held}
        check_outputs(outputs, [path, *source.files, columns.schema])
        size = 1.0 if scale is None else scale
        return DatabasePipeline(seed, device, Messages(path)).generate(
            real, sink, model, options, fit_options, size, report_options, held
        )

    if assessment := of_database() if related.database else of_table():
        finish_report(assessment, reports, reporting.check)
