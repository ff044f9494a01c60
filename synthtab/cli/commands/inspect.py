from pathlib import Path
from typing import Annotated

from synthtab.api.paths import check_outputs
from synthtab.cli import database_flags, flags
from synthtab.cli.flags import file
from synthtab.cli.terminal import say


def run(
    *,
    table: flags.RealTable = None,
    related: database_flags.DatabaseFlags,
    out: Annotated[Path | None, file("Write a schema file to edit, such as schema.toml.")] = None,
    columns: flags.SchemaFlags,
    reading: flags.ReadFlags,
) -> None:
    """Show the keys and rules found, and what would be done with each column. Trains nothing."""
    from synthtab.api.survey import DatabaseSurvey, TableSurvey
    from synthtab.cli.database_summaries import show_database
    from synthtab.cli.summaries import show_profile
    from synthtab.schema.file import write_sections

    real = related.real(table, reading)
    check_outputs({"--out": out}, real.files)
    survey: DatabaseSurvey | TableSurvey
    if real.is_database:
        show_database(survey := DatabaseSurvey(real, related.options(columns)), real.name)
    else:
        show_profile(survey := TableSurvey(real, columns.options()), real.name)
    if out:
        write_sections(survey.sections(), out)
        say()
        say(f"Wrote {out}. Edit it, and pass it back with --schema.")
