"""The flags of related tables, and refusing those that only one table has a use for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from synthtab.cli.flags import (
    CHECKPOINT_EVERY,
    FitFlags,
    ReadFlags,
    SampleFlags,
    SchemaFlags,
    option,
    place,
)
from synthtab.core.errors import SynthtabError

if TYPE_CHECKING:
    from synthtab.api.inputs import RealData
    from synthtab.api.outputs import Loading
    from synthtab.database.options import DatabaseOptions

DATABASES, SQL = "Related tables", "SQL databases"
NEEDS_DATABASE = "is for related tables, which --database gives. Leave it out."
SEVERAL_TABLES = "is for a whole database, and not for one table of it. Leave it out."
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
        str | None,
        place("Real related tables: a folder of files, a workbook, or a SQL database."),
    ] = None
    include: Annotated[
        list[str] | None,
        option(
            DATABASES, "PATTERN", 'Only these tables or schemas, as in "order*". May be repeated.'
        ),
    ] = None
    exclude: Annotated[
        list[str] | None,
        option(DATABASES, "PATTERN", "Leave out these tables or schemas. May be repeated."),
    ] = None
    query: Annotated[
        str | None, option(SQL, "SELECT", "Take one table: what this query gives on --database.")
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

    def real(self, table: str | None, reading: ReadFlags, flag: str = "--table") -> "RealData":
        """The database, or else the one table that this flag gave."""
        from synthtab.api.inputs import RealData
        from synthtab.io.sql.url import DatabaseUrl, location

        if not (typed := self.database or table):
            raise SynthtabError(f"Give {flag} FILE for one table, or --database PATH for several.")
        is_sql = isinstance(found := location(typed), DatabaseUrl)
        if is_sql and not self.database:
            raise SynthtabError(
                f"{found} is a database. Give it as --database, with {flag} NAME for one table."
            )
        if self.database and table and not is_sql:
            raise SynthtabError(f"{flag} and --database contradict each other. Give one of them.")
        if not is_sql:
            refuse({"--query": self.query}, "runs on a SQL database, which --database gives.")
        if self.database and not (table or self.query):
            patterns = self.include or (), self.exclude or ()
            return RealData(found, True, None, None, *patterns, vars(reading))
        chosen = {"--copy": self.copy, "--synthesise": self.synthesise}
        chosen |= {"--include": self.include, "--exclude": self.exclude}
        refuse(chosen, SEVERAL_TABLES if is_sql else NEEDS_DATABASE)
        return RealData(found, table=table if is_sql else None, query=self.query, how=vars(reading))

    def options(self, columns: SchemaFlags, *, is_private: bool = False) -> "DatabaseOptions":
        from synthtab.database.file import read_database_options

        refuse(
            {"--subject": columns.subject, "--independent-rows": columns.independent_rows},
            "works for one table. A database's subjects follow from its keys, which inspect "
            "shows and a schema file corrects.",
        )
        chosen = self.copy or (), self.synthesise or ()
        strict = columns.strict_schema, columns.column
        return read_database_options(
            columns.schema, *chosen, columns.min_count, columns.locale, is_private, *strict
        )


@dataclass(frozen=True)
class LoadFlags:
    replace: Annotated[
        bool, option(SQL, None, "Empty the tables at --out if they hold rows.", "--replace")
    ] = False
    cover_enums: Annotated[
        bool,
        option(SQL, None, "Write each value that an enum allows at least once.", "--cover-enums"),
    ] = False

    def options(self) -> "Loading":
        from synthtab.api.outputs import Loading

        return Loading(**vars(self))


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
    refuse({"--fair": flags.fair}, ONE_TABLE)


def refuse_scale(scale: float | None) -> None:
    refuse({"--scale": scale}, "is for a database. To size one table, give --rows or --subjects.")


def _refuse_torchrun() -> None:
    from synthtab.runtime.ranks import is_one_of_many

    if is_one_of_many():
        raise SynthtabError("A database takes one process. Start it without torchrun.")
