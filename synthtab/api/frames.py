"""Polars frames and Arrow tables: into pandas for the work, and back in their type and schema."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthtab.api.from_text import FROM_TEXT, as_read
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.core.wording import listed
from synthtab.database.schema import DatabaseSchema
from synthtab.io import Dialect, Table, arrow
from synthtab.io.dialect import Enumeration
from synthtab.schema import Column, Schema

Frame: TypeAlias = Any
"""A pandas DataFrame, a Polars DataFrame or LazyFrame, or an Arrow Table or RecordBatch."""
_Column: TypeAlias = tuple[pa.Field, pa.Array | pa.ChunkedArray]


@dataclass(frozen=True, eq=False)
class _ArrowTable(Table):
    source: pa.Table = None


def table_of(frame: Frame, role: str = "The table") -> Table:
    """Its rows in pandas, with the dialect that `like` needs to make another of its kind."""
    if isinstance(frame, pd.DataFrame):
        return Table(frame, Dialect(), len(frame))
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return _from_arrow(pa.table(frame), role, f"pyarrow.{type(frame).__name__}")
    if _is_polars(frame):
        return _from_polars(nw.from_native(frame), role)
    raise SynthtabError(
        f"{role} must be a pandas DataFrame, a Polars DataFrame or LazyFrame, or an Arrow Table or "
        f"RecordBatch, but its type is {type_name(frame)}. Read or convert it first."
    )


def tables_of(tables: object, role: str = "The database") -> dict[str, Table]:
    """With any named pandas index as columns, since it may hold a key."""
    if not isinstance(tables, Mapping):
        raise SynthtabError(
            f"{role} must be a dict of DataFrames, by the names of the tables, but its type is "
            f"{type_name(tables)}."
        )
    for name in (name for name in tables if not isinstance(name, str)):
        raise SynthtabError(f"{role} has a table whose name, {name!r}, is no text. Rename it.")
    return {n: _unindexed(table_of(each, f"{role}'s table {n!r}")) for n, each in tables.items()}


def array_like(given: Any) -> Any:
    """A Polars frame or an Arrow table in pandas, with its numbers as floats. Others stay."""
    if not (isinstance(given, pa.Table | pa.RecordBatch) or _is_polars(given)):
        return given
    frame = table_of(given, "The rows").frame
    return frame.astype({n: float for n in frame if pd.api.types.is_numeric_dtype(frame[n])})


def like(
    frame: pd.DataFrame,
    dialect: Dialect,
    columns: Iterable[Column] = (),
    given: Table | None = None,
) -> Frame:
    """In the type and schema of the table with this dialect. Other columns get natural types.

    The `given` columns that are not modelled, such as keys, keep their own types.
    """
    if dialect.container is None:
        return frame
    known = {column.name: column for column in columns}
    modelled = {name for name, column in known.items() if column.measure}
    theirs = with_index(given.frame).items() if given else ()
    passed = {str(name) for name, cells in theirs if cells.notna().any()} - modelled
    if dialect.container == FROM_TEXT:
        own = {n: as_read(cells, known.get(n)) for n, cells in frame.items() if n not in passed}
        return pd.DataFrame(dict(frame.items()) | own)
    if dialect.container.startswith("polars") and not find_spec("polars"):
        notify(["The model was fitted on a Polars frame. With no Polars here, it gives pandas."])
        return frame
    fields = {n: f for n, f in arrow.stored_fields(dialect.arrow_schema).items() if n not in passed}
    types = arrow.stored_fields(given.dialect.arrow_schema if given else None)
    fields |= {name: field for name, field in types.items() if name in passed}
    return _assembled(with_index(frame), dialect, fields, {})


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index becomes columns, since it may hold a key and only pandas has one."""
    levels = _named_levels(frame)
    return frame.reset_index(levels) if levels else frame


def note_index(frame: pd.DataFrame) -> None:
    """Of one table that is to be learned."""
    if levels := [*map(str, _named_levels(frame))]:
        notify([f"The index {listed(levels)} is left out. To keep it, use reset_index()."])


def amended(table: Table, frame: pd.DataFrame) -> Frame:
    """The table as it was given, with those of the frame's columns that differ from its own."""
    if not isinstance(table, _ArrowTable):
        return frame
    columns = zip(table.source.schema, table.source.columns, strict=True)
    same = {f.name: (f, cells) for f, cells in columns if frame[f.name].equals(table.frame[f.name])}
    return _assembled(frame, table.dialect, {f.name: f for f in table.source.schema}, same)


def tables_like(
    frames: Mapping[str, pd.DataFrame], dialects: Mapping[str, Dialect], schema: DatabaseSchema
) -> dict[str, Frame]:
    """Each table as `tables_of` was given it."""
    return {
        name: like(_indexed(frames[name], each), each, schema.origins(name))
        for name, each in dialects.items()
    }


def storable(dialect: Dialect, *schemas: Schema) -> Dialect:
    """An Enum's labels may be stored only if none that is in use is rare.

    Otherwise they may well have been listed from the rows, so the unused ones go too.
    """
    common = {c.name: c.storage.categories for s in schemas for c in s.columns if c.measure}
    cut = [
        name
        for name, each in dialect.enums.items()
        if not set(each.labels) <= {*each.unused, *(common.get(name) or ())}
        or len(each.unused) == len(each.labels)
    ]
    if shorter := [name for name in cut if name in common and dialect.enums[name].labels]:
        notify([f"The Enum of {listed(shorter)} keeps only the labels that many subjects hold."])
    return replace(dialect, enums=dialect.enums | dict.fromkeys(cut, Enumeration()))


def type_name(value: object) -> str:
    """As its users write it, such as `polars.Series`."""
    kind = type(value)
    return f"{kind.__module__.partition('.')[0]}.{kind.__name__}".removeprefix("builtins.")


def _named_levels(frame: pd.DataFrame) -> list[Hashable]:
    return [name for name in frame.index.names if name is not None and name not in frame]


def _is_polars(given: object) -> bool:
    return nw.dependencies.is_polars_dataframe(given) or nw.dependencies.is_polars_lazyframe(given)


def _from_arrow(table: pa.Table, role: str, container: str) -> Table:
    for name in (name for name, count in Counter(table.column_names).items() if count > 1):
        raise SynthtabError(f"{role} has several columns called {name!r}. Rename them.")
    columns = dict(zip(table.column_names, table.columns, strict=True))
    series = {name: _series(name, cells, role) for name, cells in columns.items()}
    dialect = Dialect(
        arrow_schema=arrow.schema_text(table.schema),
        container=container,
        nan_columns=tuple(
            name
            for name, cells in columns.items()
            if pa.types.is_floating(cells.type) and series[name].isna().sum() > 2 * cells.null_count
        ),
    )
    return _ArrowTable(pd.DataFrame(series, copy=False), dialect, len(table), source=table)


def _series(name: str, cells: pa.ChunkedArray, role: str) -> pd.Series:
    try:
        return arrow.column_of([*map(arrow.flattened, cells.chunks)], cells.type)
    except arrow.UNFIT as error:
        raise _unreadable(name, cells.type, role) from error


def _unreadable(name: str, kind: object, role: str) -> SynthtabError:
    return SynthtabError(
        f"{role} has a column {name!r} of type {kind}, which cannot be read. Cast it to a plainer "
        "type, such as a 64-bit integer, a decimal or a string."
    )


def _from_polars(given: nw.DataFrame[Any] | nw.LazyFrame[Any], role: str) -> Table:
    frame = given.collect() if isinstance(given, nw.LazyFrame) else given
    for name, dtype in frame.schema.items():
        if not _has_arrow_type(dtype):
            raise _unreadable(name, dtype, role)
    # An Enum travels as text, in which there is room for invented labels.
    texts = [frame[n].cast(nw.String) for n, dtype in frame.schema.items() if dtype == nw.Enum]
    exported, enums = frame.with_columns(texts).to_arrow(), {}
    table = _from_arrow(exported, role, f"polars.{type(given).__name__}")
    for name, dtype in frame.schema.items():
        cells = table.frame[name]
        if isinstance(dtype, nw.Enum):
            used = set(cells.unique())
            unused = tuple(label for label in dtype.categories if label not in used)
            enums[name] = Enumeration(dtype.categories, unused)
            table.frame[name] = cells.astype(pd.CategoricalDtype(dtype.categories, ordered=True))
        elif dtype == nw.Categorical:  # sorted, as Polars compares them and as pandas lists them
            table.frame[name] = cells.cat.set_categories(sorted(cells.dropna().unique()))
    return replace(table, dialect=replace(table.dialect, enums=enums))


def _has_arrow_type(dtype: Any) -> bool:
    if isinstance(dtype, nw.Struct):
        return all(_has_arrow_type(field.dtype) for field in dtype.fields)
    if isinstance(dtype, nw.List | nw.Array):
        return _has_arrow_type(dtype.inner)
    return not isinstance(dtype, nw.Int128 | nw.UInt128 | nw.Object)


def _assembled(
    frame: pd.DataFrame,
    dialect: Dialect,
    stored: Mapping[str, pa.Field],
    ready: Mapping[str, _Column],
) -> Frame:
    columns = [
        ready.get(name) or _fitted(cells, str(name), stored.get(name), name in dialect.nan_columns)
        for name, cells in frame.items()
    ]
    table = pa.table([cells for _, cells in columns], pa.schema(field for field, _ in columns))
    if dialect.container == "pyarrow.RecordBatch":
        return pa.record_batch([cells.combine_chunks() for cells in table.columns], table.schema)
    return table if dialect.container == "pyarrow.Table" else _to_polars(table, frame, dialect)


def _fitted(series: pd.Series, name: str, field: pa.Field | None, has_nan: bool) -> _Column:
    """The column in its stored type, or else in one that holds its cells."""
    if field is not None:
        with suppress(*arrow.UNFIT):
            cells = arrow.cast(series, field.with_nullable(True))
            if has_nan:
                cells = pc.fill_null(cells, float("nan"))
            return field.with_nullable(field.nullable or cells.null_count > 0), cells
    natural = arrow.natural_field(name, series)
    if field is not None:
        notify([f"Column {name!r} is {natural.type}, since {field.type} cannot hold its cells."])
    return natural, arrow.cast(series, natural)


def _to_polars(table: pa.Table, rows: pd.DataFrame, dialect: Dialect) -> Frame:
    """An Enum whose labels are invented, as keys are, stays text."""
    frame = nw.from_arrow(table, backend="polars")
    for name, each in dialect.enums.items():
        if name in rows and (each.labels or rows[name].dtype == "category"):
            labels = dict.fromkeys([*each.labels, *rows[name].astype("category").cat.categories])
            frame = frame.with_columns(frame[name].cast(nw.Enum(labels)))
    return (frame.lazy() if dialect.container == "polars.LazyFrame" else frame).to_native()


def _unindexed(table: Table) -> Table:
    frame, names = table.frame, table.frame.index.names
    if frame.columns.nlevels > 1 or any(not isinstance(n, str) or n in frame for n in names):
        return table
    return Table(frame.reset_index(), Dialect(index=tuple((n, n) for n in names)), table.rows)


def _indexed(frame: pd.DataFrame, dialect: Dialect) -> pd.DataFrame:
    levels = [level for _, level in dialect.index if level in frame.columns]
    return frame.set_index(levels) if levels else frame
