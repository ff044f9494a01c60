"""The flags that several commands share, in groups. Each group gives the API's own options.

Whatever needs pandas or torch is imported on use, so that `--help` comes at once.
"""

import sys
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify

if TYPE_CHECKING:
    from synthtab.io import Table
    from synthtab.io.spool import Spool
    from synthtab.model.options import FitOptions
    from synthtab.model.request import SampleOptions
    from synthtab.schema.profile import SchemaOptions
    from synthtab.training import Checkpoint

REPORT, COLUMNS, TRAINING, READING = "Report", "Columns and privacy", "Training", "Reading files"
ROWS, NETWORK, PRIVATE = "Which rows", "The network", "Differential privacy"
CHECKPOINT_EVERY = 60

DeviceName = StrEnum("DeviceName", ["auto", "cpu", "cuda", "mps"])
KernelName = StrEnum("KernelName", ["gaussians", "subsets"])


def option(panel: str | None, metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, **more)


def file(text: str, panel: str | None = None, *names: str) -> Any:
    return option(panel, "FILE", text, *names, readable=False)


def place(text: str, panel: str | None = None) -> Any:
    """A file, a database's folder, or its URL. It is text, since a path would spoil a URL."""
    return option(panel, "PATH|URL", text)


RealTable = Annotated[
    str | None,
    file(
        "The real table: CSV, TSV, Parquet, Excel or JSON Lines. With a SQL --database, the name "
        "of one of its tables."
    ),
]
SavedModel = Annotated[Path, file("A model saved by fit or generate.")]
Device = Annotated[
    DeviceName, option(None, None, "Where the network runs. auto takes CUDA for large jobs.")
]
Replicates = Annotated[
    int | None,
    option(None, "M", "Write M copies from one fit, as NAME.1.csv and so on.", min=1, max=1000),
]
Seed = Annotated[
    int | None,
    option(None, "N", "Gives the same output again. Default: a new one, which is printed.", min=0),
]


@dataclass(frozen=True)
class ReadFlags:
    sheet: Annotated[str | None, option(READING, "NAME", "The sheet of a workbook to read.")] = None
    encoding: Annotated[
        str | None,
        option(READING, "NAME", "The text's encoding, such as cp1252. Default: detected."),
    ] = None
    separator: Annotated[
        str | None, option(READING, "CHAR", "The sign between cells. Default: detected.")
    ] = None
    header: Annotated[
        bool | None,
        option(
            READING,
            None,
            "Whether the first row holds column names. Default: detected.",
            "--header/--no-header",
            show_default=False,
        ),
    ] = None

    def read_whole(
        self, path: Path, *, has_header: bool, strip: bool = True, spool: "Spool | None" = None
    ) -> "Table":
        """Every row, however many. A table that goes with a model has a header if its table had.

        With a `spool`, the rows are in the table's `runs` only.
        """
        from synthtab.io import read_table

        header = True if self.header is None and has_header else self.header
        limits = dict.fromkeys(("most_rows", "most_cells", "most_text_bytes"), sys.maxsize)
        how: dict[str, Any] = vars(self) | limits | {"header": header, "spool": spool}
        table = read_table(path, strip=strip, **how)
        notify(table.notices)
        return table


@dataclass(frozen=True)
class SchemaFlags:
    schema: Annotated[Path | None, file("A schema file, as written by inspect --out.", COLUMNS)] = (
        None
    )
    strict_schema: Annotated[
        bool,
        option(
            COLUMNS,
            None,
            "Refuse a column or table that is new, gone, or of another kind than in --schema.",
            "--strict-schema",
        ),
    ] = False
    column: Annotated[
        list[str] | None,
        option(
            COLUMNS,
            "NAME=KIND",
            "Give a column another kind, such as category, code, number, date, key, name or text, "
            "or leave it out with drop. In a database: TABLE.COLUMN=KIND. Overrules --schema. "
            "May be repeated.",
        ),
    ] = None
    subject: Annotated[
        str | None,
        option(COLUMNS, "COLUMN", "The column that says whose row it is. Default: found."),
    ] = None
    min_count: Annotated[
        int, option(COLUMNS, "N", "Hide values that fewer subjects than this hold.", min=1)
    ] = 5
    locale: Annotated[
        str, option(COLUMNS, "NAME", "The locale of invented names and addresses.")
    ] = "en_US"
    independent_rows: Annotated[
        bool,
        option(COLUMNS, None, "Draw each row alone, and keep no histories.", "--independent-rows"),
    ] = False

    def options(self) -> "SchemaOptions":
        from synthtab.schema.profile import SchemaOptions

        return SchemaOptions.read(**vars(self))


@dataclass(frozen=True)
class FitFlags:
    epsilon: Annotated[
        float | None,
        option(PRIVATE, "EPSILON", "Fit with differential privacy. 1 is strong, and 8 is weak."),
    ] = None
    delta: Annotated[
        float | None, option(PRIVATE, "DELTA", "The guarantee's slack. Default: 1e-6.")
    ] = None
    device: Device = DeviceName.auto
    max_time: Annotated[
        float | None,
        option(TRAINING, "SECONDS", "Stop training then, and keep the best model so far.", min=0),
    ] = None
    resume: Annotated[
        bool,
        option(TRAINING, None, "Go on from the checkpoint of a fit that was killed.", "--resume"),
    ] = False
    checkpoint_every: Annotated[
        float, option(TRAINING, "SECONDS", "How often a long fit saves a checkpoint.", min=0)
    ] = CHECKPOINT_EVERY
    architecture: Annotated[
        str,
        option(
            NETWORK,
            "NAME",
            "One of trade, pooled, rnn, rnn-lstm, made, convnade, nade, nade-tied, fvsbn, or an "
            "ablation: trade-no-mmd, trade-sinusoidal, trade-paper, trade-paper-no-mmd, "
            "trade-paper-sinusoidal, trade-no-positions.",
        ),
    ] = "trade"
    mmd_kernel: Annotated[KernelName, option(NETWORK, None, "The MMD regulariser's kernel.")] = (
        KernelName.gaussians
    )
    scheduled_sampling: Annotated[
        float,
        option(
            NETWORK,
            "SHARE",
            "The share of real cells, from 0 to 1, that the model's own draws replace in training.",
            min=0,
            max=1,
        ),
    ] = 0

    def options(self) -> "FitOptions":
        from synthtab.model.options import FitOptions
        from synthtab.privacy.ledger import budget_of

        kernel, budget = self.mmd_kernel.value, budget_of(self.epsilon, self.delta)
        return FitOptions(self.architecture, kernel, self.scheduled_sampling, self.max_time, budget)

    def checkpoint(self, beside: Path) -> "Checkpoint":
        from synthtab.training import Checkpoint

        path = Path(f"{beside}.checkpoint")
        checkpoint = Checkpoint(path, self.checkpoint_every, self.resume)
        if self.resume and not checkpoint.exists:
            notify([f"There is no {path} to resume from, so training starts at the beginning."])
        elif checkpoint.exists and not self.resume:
            notify([f"{path} is left from an unfinished fit. To go on from it, add --resume."])
        return checkpoint


@dataclass(frozen=True)
class SampleFlags:
    subjects: Annotated[
        int | None,
        option(ROWS, "N", "Write this many whole subjects, in place of a number of rows.", min=1),
    ] = None
    where: Annotated[
        list[str] | None,
        option(ROWS, "CONDITION", 'Only rows that meet it, such as "age >= 65". May be repeated.'),
    ] = None
    balance: Annotated[
        list[str] | None,
        option(
            ROWS,
            "COLUMN",
            'Give its values equal shares, or others as in "churn: yes=0.3, no=0.7".',
        ),
    ] = None
    fair: Annotated[
        list[str] | None,
        option(ROWS, "COLUMNS", 'Make a target independent of others, as in "income: sex, race".'),
    ] = None
    given: Annotated[Path | None, file("Partial rows. One row is drawn around each.", ROWS)] = None
    position: Annotated[
        Path | None,
        file("For batches to append: keys go on from this file, which is made or moved on.", ROWS),
    ] = None

    def __post_init__(self) -> None:
        if len(self.balance or ()) > 1:
            raise SynthtabError("Only one column can be balanced. Give --balance once.")
        if len(self.fair or ()) > 1:
            raise SynthtabError(
                'Only one target can be made fair. Give --fair once, as in "income: sex, race".'
            )

    def options(self, rows: int | None) -> "SampleOptions":
        from synthtab.model.request import SampleOptions

        given = ReadFlags().read_whole(self.given, has_header=True).frame if self.given else None
        balance, fair = (next(iter(each or ()), None) for each in (self.balance, self.fair))
        return SampleOptions(rows, self.where or (), balance, given, self.subjects, fair=fair)
