"""Opening the place that --out or --save-holdout names."""

from collections.abc import Mapping
from pathlib import Path

from synthtab.api.destination import Destination
from synthtab.cli.database_flags import LoadFlags, refuse
from synthtab.core.errors import SynthtabError
from synthtab.io import Dialect, open_sink, split_name
from synthtab.io.formats import is_workbook
from synthtab.io.sinks import FileSink
from synthtab.io.sql.url import DatabaseUrl, Location


def database_out(
    place: Location, dialects: Mapping[str, Dialect], flags: LoadFlags, source: Location | None
) -> Destination:
    _check_replace(place, flags)
    sink = open_sink(place, dialects, replace=flags.replace, source=source)
    return Destination(sink, dialects, flags.cover_enums)


def table_out(
    place: Location, name: str, dialect: Dialect, flags: LoadFlags, source: Location | None
) -> Destination:
    """`name` is for a table from a file, which has none of its own."""
    dialects = {dialect.definition.title if dialect.definition else name: dialect}
    if isinstance(place, DatabaseUrl):
        return database_out(place, dialects, flags, source)
    _check_replace(place, flags)
    return Destination(FileSink(place, dialect), dialects, flags.cover_enums)


def _check_replace(place: Location, flags: LoadFlags) -> None:
    if not isinstance(place, DatabaseUrl):
        why = "is for the tables of a SQL database. Files are replaced without it."
        refuse({"--replace": flags.replace}, why)


def numbered(target: Location, replicates: int | None, *, is_database: bool) -> list[Location]:
    """Where each copy goes. A number comes before a file's extension, and after a folder's name."""
    if replicates is None:
        return [target]
    if not isinstance(target, Path):
        raise SynthtabError(
            "--replicates writes files or folders, and --out names a SQL database. Give it a path, "
            "or sample each copy with a seed of its own."
        )
    whole = target.resolve() if target.name in ("", "..") else target
    stem, extension = (
        split_name(whole) if is_workbook(whole) or not is_database else (whole.name, "")
    )
    return [whole.with_name(f"{stem}.{number}{extension}") for number in range(1, replicates + 1)]
