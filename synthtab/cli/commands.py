"""The commands and their arguments. The work is imported late, so that help comes at once."""

from pathlib import Path
from typing import Annotated

import typer

from synthtab import __version__
from synthtab.cli import options as o
from synthtab.cli.requests import Asking, Opening, Reading, Reporting, Training
from synthtab.ledger import budget_of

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
    where: o.Where = None,
    balance: o.Balance = None,
    given: o.Given = None,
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
    epsilon: o.Epsilon = None,
    delta: o.Delta = None,
    device: o.Device = o.DeviceName.auto,
    max_time: o.MaxTime = None,
    resume: o.Resume = False,
    checkpoint_every: o.CheckpointEvery = 60,
    architecture: o.Architecture = "trade",
    mmd_kernel: o.MmdKernel = o.KernelName.gaussians,
    scheduled_sampling: o.ScheduledSampling = 0,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    header: o.Header = None,
) -> None:
    """Learn a table, write a synthetic one, and report on its fidelity and privacy."""
    from synthtab.cli import making
    from synthtab.training import Method

    method = Method(
        architecture, mmd_kernel.value, scheduled_sampling, max_time, budget_of(epsilon, delta)
    )
    making.generate(
        Reading(
            Opening(table, sheet, encoding, separator, header), schema, subject, min_count, locale
        ),
        Training(seed, device.value, method, model, resume, checkpoint_every),
        Reporting(report, no_report, json, check, target or []),
        Asking(rows, where or [], balance or [], given),
        out=out,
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
        Reading(
            Opening(table, sheet, encoding, separator, header), schema, subject, min_count, locale
        ),
        out,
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
    epsilon: o.Epsilon = None,
    delta: o.Delta = None,
    device: o.Device = o.DeviceName.auto,
    max_time: o.MaxTime = None,
    resume: o.Resume = False,
    checkpoint_every: o.CheckpointEvery = 60,
    architecture: o.Architecture = "trade",
    mmd_kernel: o.MmdKernel = o.KernelName.gaussians,
    scheduled_sampling: o.ScheduledSampling = 0,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    header: o.Header = None,
) -> None:
    """Learn a table and save the model."""
    from synthtab.cli import making
    from synthtab.training import Method

    method = Method(
        architecture, mmd_kernel.value, scheduled_sampling, max_time, budget_of(epsilon, delta)
    )
    making.fit(
        Reading(
            Opening(table, sheet, encoding, separator, header), schema, subject, min_count, locale
        ),
        Training(seed, device.value, method, model, resume, checkpoint_every),
    )


@app.command()
def sample(
    model: o.Model,
    out: Annotated[Path, o.file("The synthetic table. Its extension picks the format.")],
    rows: Annotated[
        int | None, o.option(None, "N", "Rows to write. Needed, unless there is --given.", min=1)
    ] = None,
    seed: o.Seed = None,
    where: o.Where = None,
    balance: o.Balance = None,
    given: o.Given = None,
    device: o.Device = o.DeviceName.auto,
) -> None:
    """Write synthetic rows from a saved model."""
    from synthtab.cli import making

    making.sample(model, Asking(rows, where or [], balance or [], given), out, seed, device.value)


@app.command()
def impute(
    model: o.Model,
    table: Annotated[Path, o.file("Real rows with blanks.")],
    out: Annotated[Path, o.file("The same rows, filled in.")],
    method: o.Method = o.MethodName.draw,
    seed: o.Seed = None,
    device: o.Device = o.DeviceName.auto,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    header: o.Header = None,
) -> None:
    """Fill a real table's blanks from the other cells of each row. The result is real data."""
    from synthtab.cli import using

    opening = Opening(table, sheet, encoding, separator, header)
    using.impute(model, opening, out, method.value, seed, device.value)


@app.command()
def score(
    model: o.Model,
    table: Annotated[Path, o.file("The rows to score.")],
    out: Annotated[Path, o.file("The same rows, with three more columns.")],
    device: o.Device = o.DeviceName.auto,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    header: o.Header = None,
) -> None:
    """Find outliers: add each row's likelihood, its percentile and its surprising columns."""
    from synthtab.cli import using

    using.score(model, Opening(table, sheet, encoding, separator, header), out, device.value)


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
        Reading(
            Opening(real, sheet, encoding, separator, header), schema, subject, min_count, locale
        ),
        Reporting(report, no_report, json, check, target or []),
        synthetic,
        holdout,
        seed,
    )
