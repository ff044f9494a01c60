"""Holding a database against its schema file, and against `--column`."""

from collections.abc import Iterable
from dataclasses import replace

from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.database.options import DatabaseOptions
from synthtab.database.tables import Frames
from synthtab.schema import Overrides
from synthtab.schema.corrections import corrected
from synthtab.schema.drift import Drift, check_flagged
from synthtab.schema.headers import named_columns


def with_corrections(options: DatabaseOptions, frames: Frames) -> DatabaseOptions:
    """A name may hold dots, so only the tables can show where `TABLE.COLUMN` parts."""
    tables, columns = dict(options.tables), {t: list(named_columns(f)) for t, f in frames.items()}
    for whole, kind in options.corrections.items():
        ways = [(t, whole[len(t) + 1 :]) for t in frames if whole.startswith(f"{t}.")]
        if not ways:
            known = [f"{table}.{name}" for table in columns for name in columns[table]]
            alike = [each for each in known if each.endswith(f".{whole}")]
            raise SynthtabError(
                f"In a database, --column takes TABLE.COLUMN=KIND, and {whole!r} begins with no "
                f"table's name. {nearest_name(whole, alike or known)}"
            )
        table, name = max(ways, key=lambda way: (way[1] in columns[way[0]], len(way[0])))
        check_flagged([name], columns[table], table)
        tables[table] = corrected(tables.get(table, Overrides()), {name: kind})
    return replace(options, tables=tables, corrections={})


def drift_of(frames: Frames, options: DatabaseOptions) -> Drift:
    """It is refused if the schema is strict. With no schema file, there is none."""
    if not (options.strict_schema or options.named):
        return Drift()
    named = {*options.named, *(t for t, asked in options.tables.items() if asked.flagged)}
    drift = Drift()
    for table, frame in frames.items():
        asked = options.tables.get(table, Overrides())
        drift += Drift.of_columns(named_columns(frame), asked).within(table)
    new = [table for table in frames if table not in named]
    if new and (options.strict_schema or drift.known > len(drift.new)):
        theirs = {f"{table}.{name}" for table in new for name in named_columns(frames[table])}
        drift = replace(drift, new=tuple(name for name in drift.new if name not in theirs))
        drift += Drift(others=(f"The schema file does not name {_tables(new)}.",))
    if gone := [table for table in options.named if table not in frames]:
        drift += Drift(others=(f"The schema file names {_tables(gone)}, which the data lacks.",))
    if options.strict_schema:
        drift.refuse()
    return drift


def _tables(names: Iterable[str]) -> str:
    quoted = list(map(repr, names))
    return f"the table{'s' * (len(quoted) > 1)} {', '.join(quoted)}"
