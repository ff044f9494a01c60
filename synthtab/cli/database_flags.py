"""The flags of related tables, and refusing those that only one table has a use for."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from synthtab.cli.flags import (
    CHECKPOINT_EVERY,
    FitFlags,
    SampleFlags,
    SchemaFlags,
    option,
    place,
)
from synthtab.core.errors import SynthtabError

if TYPE_CHECKING:
    from synthtab.database.options import DatabaseOptions

DATABASES = "Related tables"
NEEDS_DATABASE = "is for related tables, which --database gives. Leave it out."
ONE_TABLE = "works for one table, and not for a database. Leave it out."

Scale = Annotated[
    float | None,
    option(
        DATABASES, "FACTOR", "Write this many times the real subjects, such as 0.1. Default: 1."
    ),
]


@dataclass(frozen=True)
class DatabaseFlags:
    database: Annotated[
        Path | None, place("Real related tables: a folder of files, or a workbook of sheets.")
    ] = None
    copy: Annotated[
        list[str] | None,
        option(DATABASES, "TABLE", "Write this table's real rows as they are. May be repeated."),
    ] = None
    synthesise: Annotated[
        list[str] | None,
        option(
            DATABASES,
            "TABLE",
            "Never copy this table. May be repeated.",
            "--synthesise",
            "--synthesize",
        ),
    ] = None

    def path(self, table: Path | None, flag: str = "--table") -> Path:
        """Of the database, or else of the one table that this flag gave."""
        if table and self.database:
            raise SynthtabError(f"{flag} and --database contradict each other. Give one of them.")
        if self.database:
            return self.database
        if not table:
            raise SynthtabError(f"Give {flag} FILE for one table, or --database PATH for several.")
        refuse({"--copy": self.copy, "--synthesise": self.synthesise}, NEEDS_DATABASE)
        return table

    def options(self, columns: SchemaFlags, *, is_private: bool = False) -> "DatabaseOptions":
        from synthtab.database.file import read_database_options

        refuse(
            {"--subject": columns.subject, "--independent-rows": columns.independent_rows},
            "works for one table. A database's subjects follow from its keys, which inspect "
            "shows and a schema file corrects.",
        )
        chosen = self.copy or (), self.synthesise or ()
        return read_database_options(
            columns.schema, *chosen, columns.min_count, columns.locale, is_private
        )


def refuse(given: Mapping[str, object], why: str) -> None:
    """`given` has the values of flags that do not apply, for the reason that follows their name."""
    for flag, value in given.items():
        if value is not None and value is not False:
            raise SynthtabError(f"{flag} {why}")


def refuse_for_fit(flags: FitFlags) -> None:
    _refuse_torchrun()
    refuse(
        {
            "--resume": flags.resume,
            "--checkpoint-every": flags.checkpoint_every != CHECKPOINT_EVERY,
        },
        "works for one table: a database's fit saves no checkpoint. Leave it out. "
        "--max-time bounds a long fit.",
    )


def refuse_for_sample(flags: SampleFlags, rows: int | None) -> None:
    _refuse_torchrun()
    refuse(
        {"--rows": rows, "--subjects": flags.subjects},
        "works for one table. To size a database, give --scale, such as 0.1 or 10.",
    )
    refuse({"--where": flags.where, "--balance": flags.balance, "--given": flags.given}, ONE_TABLE)


def refuse_scale(scale: float | None) -> None:
    refuse({"--scale": scale}, "is for a database. To size one table, give --rows or --subjects.")


def _refuse_torchrun() -> None:
    from synthtab.runtime.ranks import is_one_of_many

    if is_one_of_many():
        raise SynthtabError("A database takes one process. Start it without torchrun.")
