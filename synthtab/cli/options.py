"""The options, each described once for all the commands that take it."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class DeviceName(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"
    mps = "mps"


class KernelName(StrEnum):
    gaussians = "gaussians"
    subsets = "subsets"


class MethodName(StrEnum):
    draw = "draw"
    best = "best"


def option(panel: str | None, metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, **more)


def file(text: str, panel: str | None = None, *names: str) -> Any:
    return option(panel, "FILE", text, *names, readable=False)


REPORT, COLUMNS, TRAINING, READING = "Report", "Columns and privacy", "Training", "Reading files"
ROWS, NETWORK, PRIVATE = "Which rows", "The network", "Differential privacy"

Table = Annotated[Path, file("The real table: CSV, TSV, Parquet, Excel or JSON Lines.")]
Model = Annotated[Path, file("A model saved by fit or generate.")]
Method = Annotated[
    MethodName,
    option(None, None, "A draw keeps the spread; best is the likeliest label or the median."),
]
Seed = Annotated[
    int | None,
    option(None, "N", "Gives the same output again. Default: a new one, printed.", min=0),
]

Where = Annotated[
    list[str] | None,
    option(ROWS, "CONDITION", 'Such as "age >= 65" or "plan != Free". May be repeated.'),
]
Balance = Annotated[
    list[str] | None,
    option(ROWS, "COLUMN", 'Equal shares for its values, or as in "churn: yes=0.3, no=0.7".'),
]
Given = Annotated[Path | None, file("Partial rows. One row is drawn around each.", ROWS)]

Report = Annotated[Path | None, file("The HTML report. Default: NAME.report.html.", REPORT)]
NoReport = Annotated[bool, option(REPORT, None, "Write no HTML report.", "--no-report")]
Json = Annotated[Path | None, file("Also write the results as JSON.", REPORT, "--json")]
Check = Annotated[
    bool, option(REPORT, None, "Exit with 1 if a verdict is fail or untested.", "--check")
]
Target = Annotated[
    list[str] | None,
    option(REPORT, "COLUMN", "A column to predict in the utility test. May be repeated."),
]
HoldoutShare = Annotated[
    float | None,
    option(
        REPORT,
        "SHARE",
        "Rows set aside as the report's control. Default: 0.1, up to 5,000 rows.",
        min=0,
        max=0.5,
    ),
]
SaveHoldout = Annotated[Path | None, file("Keep those real rows for a later evaluate.", REPORT)]

Schema = Annotated[Path | None, file("A schema file, as written by inspect --out.", COLUMNS)]
Subject = Annotated[
    str | None, option(COLUMNS, "COLUMN", "The column that says whose row it is. Default: found.")
]
MinCount = Annotated[
    int, option(COLUMNS, "N", "Hide values that fewer subjects than this hold.", min=1)
]
Locale = Annotated[str, option(COLUMNS, "NAME", "The locale of invented names and addresses.")]

Epsilon = Annotated[
    float | None,
    option(PRIVATE, "EPSILON", "Fit with this guarantee. 1 is strong, and 8 is weak."),
]
Delta = Annotated[float | None, option(PRIVATE, "DELTA", "The guarantee's slack. Default: 1e-6.")]

Device = Annotated[DeviceName, option(TRAINING, None, "Where the network runs.")]
MaxTime = Annotated[
    float | None,
    option(TRAINING, "SECONDS", "Stop then, and keep the best model so far.", min=0),
]
Resume = Annotated[
    bool, option(TRAINING, None, "Go on from the checkpoint of a fit that was killed.", "--resume")
]
CheckpointEvery = Annotated[
    float, option(TRAINING, "SECONDS", "How often a long fit saves a checkpoint.", min=0)
]

Architecture = Annotated[
    str,
    option(
        NETWORK,
        "NAME",
        "trade, rnn, rnn-lstm, made, convnade, nade, nade-tied, fvsbn, or an ablation: "
        "trade-no-mmd, trade-sinusoidal, trade-paper, trade-paper-no-mmd, "
        "trade-paper-sinusoidal, trade-no-positions.",
    ),
]
MmdKernel = Annotated[KernelName, option(NETWORK, None, "The regulariser's kernel.")]
ScheduledSampling = Annotated[
    float,
    option(NETWORK, "SHARE", "Train after this share of the model's own cells.", min=0, max=1),
]

Sheet = Annotated[str | None, option(READING, "NAME", "The sheet of a workbook.")]
Encoding = Annotated[
    str | None, option(READING, "NAME", "Such as utf-8 or cp1252. Default: detected.")
]
Separator = Annotated[str | None, option(READING, "CHAR", "Between cells. Default: detected.")]
Header = Annotated[
    bool | None,
    option(
        READING,
        None,
        "Whether the first row holds column names. Default: detected.",
        "--header/--no-header",
        show_default=False,
    ),
]
