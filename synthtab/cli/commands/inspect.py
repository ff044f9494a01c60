from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from synthtab.cli import database_flags, flags
from synthtab.cli.flags import file
from synthtab.cli.paths import check_outputs, name_of
from synthtab.cli.terminal import say

if TYPE_CHECKING:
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
    path = related.path(table)
    if related.database:
        _inspect_database(path, out, related.options(columns), reading)
    else:
        _inspect_table(path, out, columns.options(), reading)
    if out:
        say()
        say(f"Wrote {out}. Edit it, and pass it back with --schema.")


def _inspect_table(
    path: Path, out: Path | None, options: "SchemaOptions", reading: flags.ReadFlags
) -> None:
    from synthtab.cli.summaries import show_profile
    from synthtab.schema import write_schema
    from synthtab.schema.profile import TableProfile

    check_outputs({"--out": out}, [path])
    profile = TableProfile(reading.read(path, options).frame, options)
    rules = show_profile(profile, path.name)
    if out:
        declared = options.overrides.with_flags(options.subject, options.independent_rows)
        write_schema(profile.schema, out, rules, declared)


def _inspect_database(
    path: Path, out: Path | None, options: "DatabaseOptions", reading: flags.ReadFlags
) -> None:
    from synthtab.api.database_reading import DatabaseReader
    from synthtab.cli.database_summaries import show_database
    from synthtab.database.file import write_database_schema
    from synthtab.database.profile import DatabaseProfile
    from synthtab.database.stages import rules_of
    from synthtab.io import open_source

    check_outputs({"--out": out}, (source := open_source(path)).files)
    profile = DatabaseProfile(DatabaseReader(options).read(source, **vars(reading)).frames, options)
    show_database(profile, name_of(path), rules := rules_of(profile))
    if out:
        found = {table: [(rule, "found in the rows") for rule in rules[table]] for table in rules}
        write_database_schema(profile.schema, out, options, found)
