"""Opening the places that a copy and its replicates go to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

from synthtab.api.destination import Destination
from synthtab.api.inputs import Real
from synthtab.api.memory import Nowhere
from synthtab.core.errors import SynthtabError
from synthtab.io import Dialect, open_sink, split_name
from synthtab.io.formats import is_workbook
from synthtab.io.sinks import FileSink
from synthtab.io.sql.url import DatabaseUrl, Location


@dataclass(frozen=True)
class Loading:
    """How a SQL database is filled."""

    replace: bool = False
    cover_enums: bool = False


@dataclass(frozen=True)
class Outputs:
    place: Location | None
    replicates: int | None
    loading: Loading
    keeps: bool = False  # the rows in memory too

    def __post_init__(self) -> None:
        if not (
            self.replicates is None
            or (isinstance(self.replicates, Integral) and self.replicates > 0)
        ):
            raise SynthtabError(f"--replicates must be 1 or more, but is {self.replicates!r}.")

    def of_table(self, real: Real, dialect: Dialect) -> list[Destination]:
        if self.place is None:
            return self._unwritten("Synthetic table", _named(real.stem, dialect))
        places = numbered(self.place, self.replicates, is_database=False)
        return self._kept(
            table_out(p, real.stem, dialect, self.loading, real.place) for p in places
        )

    def of_database(self, real: Real, dialects: Mapping[str, Dialect]) -> list[Destination]:
        if self.place is None:
            return self._unwritten("Synthetic database", dialects)
        places = numbered(self.place, self.replicates, is_database=True)
        return self._kept(database_out(p, dialects, self.loading, real.place) for p in places)

    def _unwritten(self, title: str, dialects: Mapping[str, Dialect]) -> list[Destination]:
        _check_replace(None, self.loading)
        sinks = [Nowhere(title)] * (self.replicates or 1)
        return self._kept(Destination(each, dialects, self.loading.cover_enums) for each in sinks)

    def _kept(self, copies: Iterable[Destination]) -> list[Destination]:
        return [copy.keeping() if self.keeps else copy for copy in copies]


def database_out(
    place: Location,
    dialects: Mapping[str, Dialect],
    loading: Loading,
    source: Location | None = None,
) -> Destination:
    _check_replace(place, loading)
    sink = open_sink(place, dialects, replace=loading.replace, source=source)
    return Destination(sink, dialects, loading.cover_enums)


def table_out(
    place: Location, name: str, dialect: Dialect, loading: Loading, source: Location | None = None
) -> Destination:
    dialects = _named(name, dialect)
    if isinstance(place, DatabaseUrl):
        return database_out(place, dialects, loading, source)
    _check_replace(place, loading)
    return Destination(FileSink(place, dialect), dialects, loading.cover_enums)


def _named(name: str, dialect: Dialect) -> dict[str, Dialect]:
    """`name` is for a table from a file, which has none of its own."""
    return {dialect.definition.title if dialect.definition else name: dialect}


def _check_replace(place: Location | None, loading: Loading) -> None:
    if loading.replace and not isinstance(place, DatabaseUrl):
        raise SynthtabError(
            "--replace is for the tables of a SQL database. Files are replaced without it."
        )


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
