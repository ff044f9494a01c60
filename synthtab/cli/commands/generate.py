from dataclasses import replace
from pathlib import Path
from typing import Annotated

from synthtab.cli import database_flags, flags, report_flags
from synthtab.cli.flags import REPORT, file, option, place


def run(
    *,
    table: flags.RealTable = None,
    related: database_flags.DatabaseFlags,
    out: Annotated[
        str | None,
        place(
            "Where the copy goes: a file, a folder or a SQL database. Default: "
            "NAME.synthetic.EXT, or NAME.synthetic/ for a folder."
        ),
    ] = None,
    loading: database_flags.LoadFlags,
    rows: Annotated[
        int | None, option(None, "N", "Rows to write. Default: as many as the table has.", min=1)
    ] = None,
    scale: database_flags.Scale = None,
    replicates: flags.Replicates = None,
    model: Annotated[Path | None, file("Also save the fitted model.")] = None,
    seed: flags.Seed = None,
    sampling: flags.SampleFlags,
    reporting: report_flags.ReportFlags,
    withhold: Annotated[
        bool,
        option(
            REPORT,
            None,
            "As --check, and write the copy and the model only if it passes.",
            "--withhold",
        ),
    ] = False,
    holdout_share: Annotated[
        float | None,
        option(
            REPORT,
            "SHARE",
            "The share of the rows, up to 0.5, to set aside as the report's control. Default: "
            "0.1, up to 5,000 rows.",
            min=0,
            max=0.5,
        ),
    ] = None,
    save_holdout: Annotated[
        Path | None,
        option(REPORT, "PATH", "Write those real rows, for a later evaluate.", readable=False),
    ] = None,
    columns: flags.SchemaFlags,
    fitting: flags.FitFlags,
    reading: flags.ReadFlags,
) -> None:
    """Learn a table or a database, write a synthetic one, and report on fidelity and privacy."""
    from synthtab.api.job import Job
    from synthtab.api.outputs import Outputs
    from synthtab.api.run import ReportOptions
    from synthtab.cli.messages import Messages, check, finish_report
    from synthtab.database.options import DatabaseOptions
    from synthtab.io.sql.url import location
    from synthtab.schema.profile import SchemaOptions

    reporting = replace(reporting, check=reporting.check or withhold)
    real, fit_options = related.real(table, reading), fitting.options()
    target, reports = location(out) if out else real.default_out, reporting.outputs(real.stem)
    declared: DatabaseOptions | SchemaOptions
    if real.is_database:
        database_flags.refuse_for_fit(fitting)
        database_flags.refuse_for_sample(sampling, rows)
        declared, checkpoint = related.options(columns, is_private=bool(fit_options.budget)), None
    else:
        database_flags.refuse_scale(scale)
        beside = target if isinstance(target, Path) else Path(f"{real.stem}.synthetic")
        declared, checkpoint = columns.options(), fitting.checkpoint(model or beside)
    analyses = reporting.analyses(real.stem)
    job = Job(
        real,
        declared,
        fit_options,
        sampling.options(rows),
        scale,
        ReportOptions(
            reporting.wanted, reporting.target or (), holdout_share, save_holdout, analyses
        ),
        Outputs(target, replicates, loading.options()),
        model,
        reports,
        [columns.schema, reporting.queries, sampling.given],
        sampling.position,
        withhold,
    )
    outcome = job.run(seed, fitting.device.value, Messages(real.name), checkpoint)
    if outcome.assessment:
        finish_report(outcome.assessment, reports)
        if reporting.check:
            copies = [copy.sink.path for copy in outcome.copies]
            check(outcome.assessment, copies, model, withheld=withhold)
