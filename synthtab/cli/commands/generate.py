from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from synthtab.cli import database_flags, flags
from synthtab.cli.flags import REPORT, file, option, place
from synthtab.cli.paths import check_outputs
from synthtab.core.errors import SynthtabError

if TYPE_CHECKING:
    from synthtab.api.assessment import Assessment
    from synthtab.api.destination import Destination
    from synthtab.io import Sink


def run(
    *,
    table: flags.RealTable = None,
    related: database_flags.DatabaseFlags,
    out: Annotated[
        str | None,
        place("The copy. Default: NAME.synthetic.EXT, or NAME.synthetic/ for a folder."),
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
        Path | None,
        option(REPORT, "PATH", "Keep those real rows for a later evaluate.", readable=False),
    ] = None,
    columns: flags.SchemaFlags,
    fitting: flags.FitFlags,
    reading: flags.ReadFlags,
) -> None:
    """Learn a table or a database, write a synthetic one, and report on fidelity and privacy."""
    from synthtab.api.assessment import sourced
    from synthtab.api.run import ReportOptions
    from synthtab.cli.messages import Messages, finish_report
    from synthtab.cli.outputs import database_out, numbered, table_out
    from synthtab.io import open_sink
    from synthtab.io.sql.url import location
    from synthtab.runtime.ranks import is_one_of_many

    real, fit_options, device = related.real(table), fitting.options(), fitting.device.value
    report_options = ReportOptions(
        reporting.wanted,
        reporting.target or (),
        holdout_share,
        save_holdout,
        reporting.analyses(real.stem),
    )
    target, reports = location(out) if out else real.default_out, reporting.outputs(real.stem)
    targets = numbered(target, replicates, is_database=real.is_database)
    is_private, messages = fit_options.budget is not None, Messages(real.name)

    def check(
        copies: "list[Destination]", held: "Path | Sink | None", given: Path | None = None
    ) -> None:
        for copy in copies:
            outputs = {"--out": copy.sink, "--model": model, **reports, "--save-holdout": held}
            check_outputs(outputs, [*real.files, columns.schema, reporting.queries, given])

    def of_table() -> "Assessment | None":
        from synthtab.api.pipeline import Pipeline
        from synthtab.api.reading import SubjectReader

        database_flags.refuse_scale(scale)
        if is_one_of_many():
            raise SynthtabError("generate runs in one process. Under torchrun, use fit and sample.")
        beside = target if isinstance(target, Path) else Path(f"{real.stem}.synthetic")
        checkpoint = fitting.checkpoint(model or beside)
        read = real.read_table(reader := SubjectReader(columns.options(), is_private), reading)
        copies = [table_out(each, real.stem, read.dialect, loading, real.place) for each in targets]
        check(copies, save_holdout, sampling.given)
        return Pipeline(seed, device, messages, checkpoint).generate(
            read,
            copies[0],
            model,
            reader.options,
            fit_options,
            sampling.options(rows),
            report_options,
            copies[1:],
        )

    def of_database() -> "Assessment | None":
        from synthtab.api.database_pipeline import DatabasePipeline
        from synthtab.api.database_reading import DatabaseReader

        database_flags.refuse_for_fit(fitting)
        database_flags.refuse_for_sample(sampling, rows)
        reader = DatabaseReader(related.options(columns, is_private=is_private))
        read = real.read_database(reader, reading)
        copies = [database_out(each, read.dialects, loading, real.place) for each in targets]
        held = open_sink(_not_sql(save_holdout), read.dialects) if save_holdout else None
        check(copies, held)
        size = 1.0 if scale is None else scale
        return DatabasePipeline(seed, device, messages).generate(
            read,
            copies[0],
            model,
            reader.options,
            fit_options,
            size,
            report_options,
            held,
            copies[1:],
        )

    if assessment := of_database() if real.is_database else of_table():
        finish_report(sourced(assessment, name=real.name), reports, reporting.check)


def _not_sql(holdout: Path) -> Path:
    from synthtab.io.sql.url import location

    if not isinstance(location(holdout), Path):
        raise SynthtabError(
            "Held-out rows refer to rows that were not held out, which a SQL database would "
            "refuse. Give --save-holdout a folder."
        )
    return holdout
