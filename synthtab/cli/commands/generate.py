from pathlib import Path
from typing import Annotated

from synthtab.cli import flags
from synthtab.cli.flags import REPORT, file, option
from synthtab.cli.paths import check_outputs
from synthtab.core.errors import SynthtabError


def run(
    *,
    table: flags.RealTable,
    out: Annotated[Path | None, file("The synthetic table. Default: NAME.synthetic.EXT.")] = None,
    rows: Annotated[
        int | None, option(None, "N", "Rows to write. Default: as many as the table has.", min=1)
    ] = None,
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
        Path | None, file("Keep those real rows for a later evaluate.", REPORT)
    ] = None,
    columns: flags.SchemaFlags,
    fitting: flags.FitFlags,
    reading: flags.ReadFlags,
) -> None:
    """Learn a table, write a synthetic one, and report on its fidelity and privacy."""
    from synthtab.api.pipeline import Pipeline, ReportOptions
    from synthtab.cli.messages import Messages, finish_report
    from synthtab.io import split_name
    from synthtab.runtime.ranks import is_one_of_many

    fit_options = fitting.options()
    if is_one_of_many():
        raise SynthtabError("generate runs in one process. Under torchrun, use fit and sample.")
    name, extension = split_name(table)
    out, reports = out or Path(f"{name}.synthetic{extension}"), reporting.outputs(name)
    checkpoint = fitting.checkpoint(model or out)
    schema_options = columns.options()
    real = reading.read(table, schema_options)
    outputs = {"--out": out, "--model": model, **reports, "--save-holdout": save_holdout}
    check_outputs(outputs, [table, columns.schema, sampling.given])
    assessment = Pipeline(seed, fitting.device.value, Messages(table), checkpoint).generate(
        real,
        out,
        model,
        schema_options,
        fit_options,
        sampling.options(rows),
        ReportOptions(reporting.wanted, reporting.target or (), holdout_share, save_holdout),
    )
    if assessment:
        finish_report(assessment, reports, reporting.check)
