"""Opening the place that --out or --save-holdout names."""

from collections.abc import Mapping

from synthtab.api.destination import Destination
from synthtab.cli.database_flags import LoadFlags, refuse
from synthtab.io import Dialect, open_sink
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
