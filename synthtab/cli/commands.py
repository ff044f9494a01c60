"""The commands and their arguments. The work is imported late, so that help comes at once."""

from pathlib import Path
from typing import Annotated

import typer

from synthtab import __version__
from synthtab.cli import options as o
from synthtab.cli.requests import Reading, Reporting, Training

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"synthtab {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["--help", "-h"]})
def synthtab(
    version: Annotated[
        bool, o.option(None, None, "Print the version.", "--version", callback=_print_version)
    ] = False,
) -> None:
    """Synthetic tables that are safe to share. Start with: synthtab generate --table FILE"""


@app.command()
def generate(
    table: o.Table,
    out: Annotated[Path | None, o.file("The synthetic table. Default: NAME.synthetic.EXT.")] = None,
    rows: Annotated[
        int | None, o.option(None, "N", "Rows to write. Default: as many as the table has.", min=1)
    ] = None,
    model: Annotated[Path | None, o.file("Also save the fitted model.")] = None,
    seed: o.Seed = None,
    report: o.Report = None,
    no_report: o.NoReport = False,
    json: o.Json = None,
    check: o.Check = False,
    target: o.Target = None,
    holdout_share: o.HoldoutShare = None,
    save_holdout: o.SaveHoldout = None,
    schema: o.Schema = None,
    subject: o.Subject = None,
    min_count: o.MinCount = 5,
    locale: o.Locale = "en_US",
    device: o.Device = o.DeviceName.auto,
    max_time: o.MaxTime = None,
    mmd_kernel: o.MmdKernel = o.KernelName.gaussians,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    header: o.Header = None,
) -> None:
    """Learn a table, write a synthetic one, and report on its fidelity and privacy."""
    from synthtab.cli import making

    making.generate(
        Reading(table, schema, subject, min_count, locale, sheet, encoding, separator, header),
        Training(seed, device.value, max_time, mmd_kernel.value, model),
        Reporting(report, no_report, json, check, target or []),
        out=out,
        rows=rows,
        holdout_share=holdout_share,
        save_holdout=save_holdout,
    )


@app.command()
def inspect(
    table: o.Table,
    out: Annotated[Path | None, o.file("Write a schema file to edit, such as schema.toml.")] = None,
    schema: o.Schema = None,
    subject: o.Subject = None,
    min_count: o.MinCount = 5,
    locale: o.Locale = "en_US",
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    header: o.Header = None,
) -> None:
    """Show what would be done with each column and why, and the rules found. Trains nothing."""
    from synthtab.cli import inspecting

    inspecting.inspect(
        Reading(table, schema, subject, min_count, locale, sheet, encoding, separator, header), out
    )


@app.command()
def fit(
    table: o.Table,
    model: Annotated[Path, o.file("Where to save the model, such as customers.synthtab.")],
    seed: o.Seed = None,
    schema: o.Schema = None,
    subject: o.Subject = None,
    min_count: o.MinCount = 5,
    locale: o.Locale = "en_US",
    device: o.Device = o.DeviceName.auto,
    max_time: o.MaxTime = None,
    mmd_kernel: o.MmdKernel = o.KernelName.gaussians,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    header: o.Header = None,
) -> None:
    """Learn a table and save the model."""
    from synthtab.cli import making

    making.fit(
        Reading(table, schema, subject, min_count, locale, sheet, encoding, separator, header),
        Training(seed, device.value, max_time, mmd_kernel.value, model),
    )


@app.command()
def sample(
    model: Annotated[Path, o.file("A model saved by fit or generate.")],
    rows: Annotated[int, o.option(None, "N", "Rows to write.", min=1)],
    out: Annotated[Path, o.file("The synthetic table. Its extension picks the format.")],
    seed: o.Seed = None,
    device: o.Device = o.DeviceName.auto,
) -> None:
    """Write synthetic rows from a saved model."""
    from synthtab.cli import making

    making.sample(model, rows, out, seed, device.value)


@app.command()
def evaluate(
    real: Annotated[Path, o.file("The real table that the generator learned.")],
    synthetic: Annotated[Path, o.file("The synthetic table, from synthtab or any other tool.")],
    holdout: Annotated[
        Path | None, o.file("Real rows that the generator never saw. Privacy tests need them.")
    ] = None,
    seed: Annotated[int, o.option(None, "N", "For subsampling and the detectors.", min=0)] = 0,
    report: o.Report = None,
    no_report: o.NoReport = False,
    json: o.Json = None,
    check: o.Check = False,
    target: o.Target = None,
    schema: o.Schema = None,
    subject: o.Subject = None,
    min_count: o.MinCount = 5,
    locale: o.Locale = "en_US",
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    header: o.Header = None,
) -> None:
    """Report on the fidelity, utility and privacy of any synthetic table."""
    from synthtab.cli import judging

    judging.evaluate(
        Reading(real, schema, subject, min_count, locale, sheet, encoding, separator, header),
        Reporting(report, no_report, json, check, target or []),
        synthetic,
        holdout,
        seed,
    )
