from pathlib import Path
from typing import Annotated

from synthtab.cli import flags
from synthtab.cli.flags import file
from synthtab.cli.paths import check_outputs
from synthtab.cli.terminal import say


def run(
    *,
    table: flags.RealTable,
    out: Annotated[Path | None, file("Write a schema file to edit, such as schema.toml.")] = None,
    columns: flags.SchemaFlags,
    reading: flags.ReadFlags,
) -> None:
    """Show what would be done with each column and why, and the rules found. Trains nothing."""
    from synthtab.cli.summaries import show_profile
    from synthtab.schema import write_schema
    from synthtab.schema.profile import TableProfile

    check_outputs({"--out": out}, [table])
    options = columns.options()
    profile = TableProfile(reading.read(table, options).frame, options)
    rules = show_profile(profile, table.name)
    if out:
        declared = options.overrides.with_flags(options.subject, options.independent_rows)
        write_schema(profile.schema, out, rules, declared)
        say()
        say(f"Wrote {out}. Edit it, and pass it back with --schema.")
