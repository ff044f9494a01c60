from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from synthtab.cli import database_flags, flags
from synthtab.cli.flags import file
from synthtab.cli.paths import check_outputs
from synthtab.cli.terminal import say

if TYPE_CHECKING:
    from synthtab.cli.inputs import RealData
    from synthtab.database.options import DatabaseOptions
    from synthtab.schema.profile import SchemaOptions


def run(
    *,
    table: flags.RealTable = None,
    related: database_flags.DatabaseFlags,
    out: Annotated[Path | None, file("Write a schema file to edit, such as schema.toml.")] = None,
    columns: flags.SchemaFlags,
    reading: flags.ReadFlags,
) -> None:
    """Show the keys and rules found, and what would be done with each column. Trains nothing."""
    real = related.real(table)
    check_outputs({"--out": out}, real.files)
    if real.is_database:
        _inspect_database(real, out, related.options(columns), reading)
    else:
        _inspect_table(real, out, columns.options(), reading)
    if out:
        say()
        say(f"Wrote {out}. Edit it, and pass it back with --schema.")


def _inspect_table(
    real: "RealData", out: Path | None, options: "SchemaOptions", reading: flags.ReadFlags
) -> None:
    from synthtab.api.reading import SubjectReader
    from synthtab.cli.summaries import show_profile
    from synthtab.schema import write_schema
    from synthtab.schema.profile import TableProfile

    table = real.read_table(reader := SubjectReader(options), reading)
    rules = show_profile(profile := TableProfile(table.frame, reader.options), real.name)
    if out:
        declared = options.overrides.with_flags(options.subject, options.independent_rows)
        write_schema(profile.schema, out, rules, declared)


def _inspect_database(
    real: "RealData", out: Path | None, options: "DatabaseOptions", reading: flags.ReadFlags
) -> None:
    from synthtab.api.database_reading import DatabaseReader
    from synthtab.cli.database_summaries import show_database
    from synthtab.database.file import write_database_schema
    from synthtab.database.profile import DatabaseProfile
    from synthtab.database.stages import rules_of
    from synthtab.rules.syntax import TRY

    tables = real.read_database(reader := DatabaseReader(options), reading)
    profile = DatabaseProfile(tables.frames, reader.options)
    show_database(profile, real.name, rules := rules_of(profile))
    if out:
        tried = {(name, rule) for name, own in reader.options.tables.items() for rule in own.rules}
        remarks = {True: "declared by the database", False: "found in the rows"}
        found = {n: [(r, remarks[(n, TRY + r) in tried]) for r in rules[n]] for n in rules}
        write_database_schema(profile.schema, out, options, found)
